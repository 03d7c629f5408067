"""The examples on the reference pages load, and give what the pages show."""

import re
import shlex

import pytest

from hdr.policy.compile import compile_policy
from hdr.policy.sources import Sources
from tests.docs.pages import ROOT, blocks, by_page

DOCS = ROOT / "docs"


@by_page
def test_policies_and_decisions_load(page):
    for text in blocks(page, "toml"):
        whole = text if "version = 1" in text else f"version = 1\n{text}"
        assert compile_policy(Sources(project=whole.encode())).remarks == []
    for text in blocks(page, "json"):
        if name := re.search(r"HDR-\d+", text):
            assert compile_policy(Sources(decisions={f"{name[0]}.json": text.encode()})).remarks == []


def run_console_blocks(project, page):
    """Runs each command, and checks that its output begins with what the page shows."""
    commands = re.findall(r"(?m)^\$ hdr (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")))
    assert commands
    for arguments, shown in commands:
        result = project.hdr(*shlex.split(arguments))
        assert (result.returncode, result.stdout[: len(shown)]) == (0, shown), arguments


def test_the_commands_on_the_policy_page(project):
    project.write(".hdr/policy.toml", blocks(DOCS / "policy.md", "toml")[0])
    run_console_blocks(project, DOCS / "policy.md")


def test_the_command_on_the_gates_page(project):
    project.write("Makefile", "release:\n\trm -r src\n")
    project.commit()
    project.write("src/app.py", "a person's edit\n")
    run_console_blocks(project, DOCS / "gate.md")


def test_the_commands_on_the_undo_page(project, agent):
    project.write("tidy.sh", "#!/bin/sh\nrm src/notes.txt\n")
    (project.root / "tidy.sh").chmod(0o755)
    project.write("src/notes.txt", "notes\n")
    project.commit()
    agent.write("src/app.py", "edited = True\n")
    agent.shell("./tidy.sh")
    run_console_blocks(project, DOCS / "undo.md")


@pytest.mark.parametrize("column", [0, 1], ids=["asked about", "passes"])
def test_the_commands_in_the_table_of_secrets(project, agent, column):
    project.write(".env", "PORT=80\nAPI_KEY=4f8a1c9e7b2d6035a1e9c7d4b8f20e63\n")
    rows = [re.split(r"(?<!\\)\|", row) for row in (DOCS / "secrets.md").read_text().splitlines()]
    cells = "".join(row[column + 1] for row in rows if len(row) == 4)
    commands = [text for text in re.findall(r"`([^`]+)`", cells) if " " in text]
    commands = [text.replace("\\|", "|").replace("URL", "https://example.com") for text in commands]
    assert {agent.judge(command).decision for command in commands} == {("ask", "pass")[column]}
