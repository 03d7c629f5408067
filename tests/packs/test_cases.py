"""Model-labelled commands, judged in a repository with a person's work in it. None is ever run."""

import pytest

from tests.effects.judge import verdict
from tests.packs.record import CASES, judged, recorded

RECORDED = recorded()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(busy, case):
    found = judged(busy, case)
    assert "hdr.unsure" not in found["rules"]
    assert ("stop" if found["verdict"] in ("ask", "deny") else "pass") == case["expect"], case.get("why")
    assert found == RECORDED.get(case["id"]), "if this is meant, run `python -m tests.packs.record`"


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
