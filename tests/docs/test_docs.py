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
    for name, rest in re.findall(r"(?m)(?:`|^\$ |^)hdr ([a-z]+)\b([^`\n#|]*)(?:`|#)", page.read_text()):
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
