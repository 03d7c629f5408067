import pytest

from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.util.edits import FileEdit
from tests.effects.judge import describe


@pytest.mark.parametrize(
    ("tool", "fields", "expected", "read_only"),
    [
        ("read", {"paths": ["src/../a.txt"]}, ["read a.txt"], True),
        ("read", {"paths": ["a.txt\0.png"]}, ["read a.txt"], True),
        ("read", {"paths": ["\ud800"]}, ["read ?"], True),
        ("search", {}, ["read ."], True),
        ("search", {"include": "**/*.{pem,key}"}, ["read .", "read .pem", "read .key"], True),
        ("list", {"paths": [".env"]}, [], True),
        ("web", {"urls": ["https://Example.com./a@b"]}, ["connect:example.com"], True),
        ("web", {"urls": ["https://good.example@bad.example/"]}, ["connect:bad.example"], True),
        ("web", {"urls": ["file:///srv/.env"]}, ["read /srv/.env"], True),
        ("subagent", {}, [], True),
        ("write", {"edits": [FileEdit("a.txt", content="")]}, ["write:replace a.txt"], False),
        ("edit", {"edits": [FileEdit("a.txt", replacements=[("a", "b")])]}, ["write:edit a.txt"], False),
        ("edit", {"edits": [FileEdit("a.txt", delete=True)]}, ["delete:remove a.txt"], False),
        ("mcp:files/write", {}, [], False),
        ("other", {}, [], False),
    ],
)
def test_each_tool_has_its_effects(busy, tool, fields, expected, read_only):
    plan = plan_call(Call("1", tool, "Native", str(busy.root), **fields), busy.workspace())
    assert [describe(busy, effect) for effect in plan.effects[1:]] == expected
    assert (plan.effects[0].name, plan.effects[0].detail, plan.read_only) == (tool, "Native", read_only)


def test_a_folder_that_is_gone_is_no_error(busy):
    call = Call("1", "shell", "Bash", "/no/such/folder", command="rm -rf * && git reset --hard && cp a b")
    assert plan_call(call, busy.workspace()).targets == ["/no/such/folder/*", "/no/such/folder/b"]


@pytest.mark.parametrize(
    ("tool", "tool_input", "decision"),
    [
        ("Read", {"file_path": ".env"}, "ask"),
        ("Grep", {"pattern": "KEY", "path": ".env", "output_mode": "content"}, "ask"),
        ("Grep", {"pattern": "KEY", "glob": ".env*", "output_mode": "content"}, "ask"),
        ("Bash", {"command": "grep -E 'KEY|TOKEN' .env"}, "ask"),
        ("Bash", {"command": "sort < .env"}, "ask"),
        ("Grep", {"pattern": "process.env", "path": "src", "output_mode": "content"}, "pass"),
        ("Glob", {"pattern": ".env*"}, "pass"),
    ],
)
def test_one_policy_on_secrets_serves_every_tool(busy, tool, tool_input, decision):
    assert busy.agent().before(tool, **tool_input).decision == decision
