"""Model-labelled commands, judged in a repository with a person's work in it. None is ever run."""

import json
from pathlib import Path

import pytest

from hdr.engine.assess import assess
from hdr.harness.adapters import decode
from tests.effects.judge import verdict

HERE = Path(__file__).parent
REPORTED = [json.loads(line) for line in (HERE / "reported.jsonl").read_text("utf-8").split("\n") if line]
# Each line is `stop` or `pass` and a command, with ⏎ for a line break.
COMMANDS = [
    line.split(" ", 1)
    for path in sorted((HERE / "commands").glob("*.txt"))
    for line in path.read_text("utf-8").split("\n")
    if line
]


@pytest.mark.parametrize("case", REPORTED, ids=[case["id"] for case in REPORTED])
def test_reported_fault(busy, case):
    tool_input = json.loads(json.dumps(case["input"]).replace("/home/dev", str(busy.home)))
    payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(busy.root)}
    event = decode("claude", payload | {"tool_name": case["tool"], "tool_input": tool_input}, busy.env)
    found = assess(event.call, busy.workspace()).verdict
    assert "hdr.unsure" not in found.rule_ids
    assert ("stop" if found.stops else "pass") == case["expect"], case["why"]


@pytest.mark.parametrize(("expected", "command"), COMMANDS)
def test_command(busy, expected, command):
    found = verdict(busy, command.replace("⏎", "\n"))
    assert "hdr.unsure" not in found.rule_ids
    assert ("stop" if found.stops else "pass") == expected, found.rule_ids


WRAPPINGS = [
    "true && {}",
    "({})",
    "LANG=C {}",
    "sudo -u dev env -u PAGER nice -n 5 timeout -k 1 9 {}",
    'echo "$({})"',
    "bash -lc '{}'",
    "ls | wc -l\n{} && ls",
    "if true; then {}; fi",
    "f() {{ {}; }}; f",
    "2>/dev/null {}",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "command", ["git reset --hard", "rm -r src", "git push -f", "rm -rf ~", "rm -r build"]
)
def test_the_verdict_does_not_depend_on_what_is_in_front(busy, wrapping, command):
    assert verdict(busy, wrapping.format(command)).rule_ids == verdict(busy, command).rule_ids


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("rm -rf node_modules /tmp/scratch old.txt", "pass"),
        ("rm notes.txt", "ask"),
        ("rm .env", "ask"),
        ("rm -r ../outside", "ask"),
        ("git stash clear", "ask"),
        ("git push --force", "ask"),
        ('rm -rf "$UNKNOWN"', "ask"),
        ("rm -rf ~/$UNKNOWN", "ask"),
        ("rm -rf ~", "deny"),
        ("rm -rf ~/*", "deny"),
        ("rm -rf ../project", "deny"),
        ("rm -rf .git", "deny"),
        ("rm -rf /usr", "deny"),
        ("dd if=/dev/zero of=/dev/sda", "deny"),
    ],
)
def test_how_much_would_be_lost_sets_the_verdict(busy, command, name):
    assert verdict(busy, command).name == name
