"""The docs agree with the program: its rules, commands, layers and messages."""

import re
import tomllib
from xml.etree import ElementTree

import click

from hdr.cli.main import cli
from scripts import commands_doc, rules_doc
from tests.docs.pages import ROOT, blocks, by_page


def test_the_page_of_rules_is_current():
    assert rules_doc.PAGE.read_text() == rules_doc.page(), "run scripts/rules_doc.py"


@by_page
def test_each_command_and_flag_that_is_named_exists(page):
    lines = "".join(blocks(page, "(?:sh|console)")).replace("$ ", "").splitlines()
    inline = re.findall(r"`([^`\n]+)`", page.read_text())
    for name, rest in re.findall(r"(?m)^hdr ([a-z]+)\b([^\n#|]*)", "\n".join([*lines, *inline])):
        command = cli.get_command(click.Context(cli), name)
        assert command, name
        commands = [command, *getattr(command, "commands", {}).values()]
        options = [option for each in commands for option in each.params]
        flags = {flag for option in options for flag in option.opts + option.secondary_opts}
        own_words = re.split(r" -- |['\"]", rest)[0]
        assert set(re.findall(r"(?<!\S)--[a-z-]+", own_words)) <= flags | {"--help"}, f"hdr {name}{rest}"


def test_the_architecture_lists_the_layers_that_are_enforced():
    (contract, *_) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    table = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    rows = [" | ".join(re.findall(r"`(\w+)`", cell)) for cell in re.findall(r"(?m)^\| (`[^|]*) \|", table)]
    assert rows == contract["layers"]


def test_the_page_of_commands_is_current():
    assert commands_doc.PAGE.read_text() == commands_doc.page(), "run scripts/commands_doc.py"


def test_the_readmes_recording_shows_a_real_refusal(project, agent):
    project.write("shop.py", "")
    project.commit()
    project.write("shop.py", "a person's edit\n")
    drawn = " ".join(ElementTree.parse(ROOT / "docs/terminal.svg").getroot().itertext())
    reason = agent.judge("git reset --hard").reason.rpartition(" ")[0]  # without its code
    assert reason in " ".join(drawn.split()), "run python -m scripts.record_terminal"
    assert not re.search(r"/(tmp|home|root|Users)/", drawn)


def test_completion_and_version(project):
    words = {"_HDR_COMPLETE": "bash_complete", "COMP_WORDS": "hdr un", "COMP_CWORD": "1"}
    assert project.hdr(env=words).stdout.split() == ["plain,uninstall", "plain,undo"]
    assert re.fullmatch(r"hdr \d+\.\d+\.\d+\n", project.hdr("--version").stdout)


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/(\w+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}
