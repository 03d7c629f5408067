"""Every pack's rules, held to their own examples and their own advice."""

import re
import tomllib
from pathlib import Path

import pytest

import hdr
from hdr.apply_policy import project_paths
from hdr.gate.message import refusal
from tests.effects.judge import busy_project, verdict

PACKS = sorted((Path(hdr.__file__).parent / "policy/packs").glob("*.toml"))
RULES = [rule for pack in PACKS for rule in tomllib.loads(pack.read_text("utf-8"))["rule"]]
# These rules speak of state that the shared repository lacks, and have tests of their own.
NEED_STATE = ("tests.", "task.", "mask.", "core.publish", "core.finding")
OFF_PACKS = [pack.stem for pack in PACKS if tomllib.loads(pack.read_text("utf-8")).get("off_by_default")]


@pytest.fixture(scope="module")
def with_every_pack(tmp_path_factory):
    project = busy_project(tmp_path_factory.mktemp("every-pack"))
    project.write(".hdr/policy.toml", "version = 1\n[packs]\n" + "".join(f"{p} = true\n" for p in OFF_PACKS))
    project.agent().start()
    return project


@pytest.fixture
def busy(busy, rule, request):
    return request.getfixturevalue("with_every_pack") if rule.partition(".")[0] in OFF_PACKS else busy


def examples(key):
    rules = [rule for rule in RULES if key == "spares" or not rule["id"].startswith(NEED_STATE)]
    return [(rule["id"], example) for rule in rules for example in rule.get(key, ())]


def ways_forward():
    """Commands in backticks, except those that the advice leaves to a person."""
    sentences = [(r["id"], text) for r in RULES for text in re.split(r"(?<=[.;]) (?=[A-Z`a])", r["instead"])]
    return [
        (id, command)
        for id, text in sentences
        for command in re.findall(r"`([^`]+)`", text)
        if not (command.startswith("hdr ") and re.search(r"\b(user|person)\b", text))
        if command[0].isalpha()
    ]


@pytest.mark.parametrize(("rule", "command"), examples("catches"))
def test_a_rule_catches_its_examples_in_a_short_refusal(busy, rule, command):
    found = verdict(busy, command)
    assert rule in found.rule_ids
    message = refusal(found, project_paths(busy.workspace()), "abc123")
    assert len(message) <= 620
    assert "Instead: " in message
    assert "..." not in message.partition("Instead: ")[2].replace(" ...`", "")


@pytest.mark.parametrize(("rule", "command"), examples("spares"))
def test_a_rule_spares_its_examples(busy, rule, command):
    assert not {rule, "hdr.unsure"} & set(verdict(busy, command).rule_ids)


@pytest.mark.parametrize(("rule", "command"), ways_forward())
def test_every_way_forward_passes_the_gate(busy, rule, command):
    found = verdict(busy, command)
    assert not found.refuses, f"{rule} advises what {found.rule_ids} refuses"


@pytest.mark.parametrize("rule", RULES, ids=[rule["id"] for rule in RULES])
def test_a_rule_gives_a_reason_and_a_way_forward(rule):
    assert rule["reason"].endswith(".")
    assert rule["instead"].endswith(".")
