"""The docs' examples are run, and their links followed."""

import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest

from hdr.cli.main import cli
from hdr.policy.compile import compile_policy
from hdr.policy.document import schema
from hdr.policy.sources import Sources
from scripts import rules_doc

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_the_page_of_rules_is_current():
    assert rules_doc.PAGE.read_text() == rules_doc.page(), "run scripts/rules_doc.py"


@by_page
def test_policy_examples_load(page):
    for text in blocks(page, "toml"):
        if tomllib.loads(text).keys() & schema()["properties"].keys():
            whole = text if "version = 1" in text else f"version = 1\n{text}"
            remarks = compile_policy(Sources(project=whole.encode())).remarks
            assert [str(remark) for remark in remarks if "frozen-spec" not in remark.cause] == []


def test_the_commands_on_the_policy_page_work(project):
    page = ROOT / "docs/policy.md"
    project.write(".hdr/policy.toml", blocks(page, "toml")[0])
    lines = [line[2:] for block in blocks(page, "console") for line in block.splitlines()]
    assert [project.hdr(*shlex.split(line)[1:]).returncode for line in lines] == [0] * 4


@by_page
def test_each_command_and_flag_that_is_named_exists(page):
    lines = "".join(blocks(page, "(?:sh|console)")).replace("$ ", "").splitlines()
    inline = re.findall(r"`([^`\n]+)`", page.read_text())
    for name, rest in re.findall(r"(?m)^hdr ([a-z]+)\b([^\n#|]*)", "\n".join([*lines, *inline])):
        command = cli.get_command(click.Context(cli), name)
        assert command, name
        commands = [command, *getattr(command, "commands", {}).values()]
        flags = {flag for each in commands for option in each.params for flag in option.opts}
        own_words = re.split(r" -- |['\"]", rest)[0]
        assert set(re.findall(r"(?<!\S)--[a-z-]+", own_words)) <= flags | {"--help"}, f"hdr {name}{rest}"


@by_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_architecture_lists_the_layers_that_are_enforced():
    (contract, *_) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    table = (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    rows = [" | ".join(re.findall(r"`(\w+)`", cell)) for cell in re.findall(r"(?m)^\| (`[^|]*) \|", table)]
    assert rows == contract["layers"]


def test_the_readme_shows_a_real_refusal(project, agent):
    project.write("src/app.py", "a person's edit\n")
    (shown,) = blocks(ROOT / "README.md", "text")
    assert agent.judge("git reset --hard").reason.startswith(" ".join(shown.split()))


def test_completion_and_version(project):
    words = {"_HDR_COMPLETE": "bash_complete", "COMP_WORDS": "hdr un", "COMP_CWORD": "1"}
    assert project.hdr(env=words).stdout.split() == ["plain,uninstall", "plain,undo"]
    assert re.fullmatch(r"hdr \d+\.\d+\.\d+\n", project.hdr("--version").stdout)
