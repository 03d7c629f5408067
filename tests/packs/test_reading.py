"""Reads that depend on more than the command: a project's rule, or the variables that are set."""

import pytest

from tests.effects.judge import at_risk

PRIVATE = """
[[rule]]
id = "private"
verdict = "deny"
read = ["data/private/**", "build/**"]
reason = "These are customers' records."
"""
RECORDS, BUILT = "data/private/people.csv", "build/people.js"


@pytest.fixture
def private(project):
    project.write(RECORDS, "Ada\n")
    project.write(BUILT, "Ada\n")
    project.policy(PRIVATE)
    return project


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("grep -rn Ada .", [BUILT, RECORDS]),
        ("cd data && grep -R Ada *", [RECORDS]),
        ("grep -r Ada --exclude-dir=private .", [BUILT]),
        ("grep -r Ada --include='*.py' .", []),
        ("grep -rl Ada .", []),
        ("grep -r Ada . | wc -l", []),
        ("grep -r Ada src", []),
        ("rg Ada", [RECORDS]),
        ("rg --no-ignore Ada", [BUILT, RECORDS]),
        ("rg Ada -g '!data/private/**'", []),
        ("rg Ada -g '*.{csv,md}'", [RECORDS]),
        ("rg -t py Ada", []),
        ("grep -rn total .", []),
        ("grep -rn ada .", []),
        ("grep -rni ada data", [RECORDS]),
        ("grep -r -e total -e '^A.a$' data", [RECORDS]),
        ("grep -rF A.a data", []),
        ("grep -r 'total|Ada' data", []),
        ("grep -r 'total\\|Ada' data", [RECORDS]),
        ("egrep -r 'total|Ada' data", [RECORDS]),
        ("grep -rv total data", [RECORDS]),
        ('grep -r "$(./word)" data', [RECORDS]),
    ],
)
def test_a_read_rule_covers_a_search_from_a_folder_above(private, command, shown):
    assert at_risk(private, command) == shown


@pytest.mark.parametrize("pattern", ["people.csv", "private/", "/private/people.csv", "private/*.csv"])
def test_a_search_is_followed_to_each_place_that_a_pattern_names(project, pattern):
    project.write("private/people.csv", "Ada\n")
    project.write("people.csv", "Ada\n")
    project.policy(PRIVATE.replace("data/private/**", pattern))
    assert at_risk(project, "grep -r Ada .") == [pattern if pattern == "people.csv" else "private/people.csv"]


def test_a_replay_repeats_the_verdict_on_a_search(private):
    agent = private.agent()
    assert [agent.judge(f"grep -r {word} .").decision for word in ("Ada", "total")] == ["deny", "pass"]
    private.write(RECORDS, "total\n")
    replay = private.hdr_json("replay")
    assert (replay["changed"], replay["uncertain"]) == ([], [])


def test_the_search_tool_is_held_to_the_same_rule(private):
    agent = private.agent()
    answer = agent.before("Grep", pattern="Ada", output_mode="content")
    assert (answer.decision, "Instead: Search other folders" in answer.reason) == ("deny", True)
    assert agent.before("Grep", pattern="def total", output_mode="content").decision == "pass"
    assert agent.before("Grep", pattern="Ada", output_mode="content", glob="*.py").decision == "pass"
    assert agent.before("Grep", pattern="Ada", output_mode="files_with_matches").decision == "pass"


@pytest.mark.parametrize("command", ["echo $GITHUB_TOKEN", "printenv GITHUB_TOKEN"])
def test_printing_a_variable_is_stopped_only_where_it_is_set(project, agent, command):
    assert agent.judge(command).decision == "pass"
    project.env["GITHUB_TOKEN"] = "made-up"
    assert agent.judge(command).decision == "ask"
    assert agent.judge(f"{command} | wc -c").decision == "pass"
