import json
import os

import pytest

from hdr.events import Reply
from hdr.harnesses import NAMES, decode, encode
from tests.harnesses.captured import ENVIRON, ROOT, event, names, payload

CALLS = [
    ("claude", "PreToolUse.Bash.after_cd", "shell", {"command": "pwd", "cwd": f"{ROOT}/sub"}),
    ("claude", "PreToolUse.Bash.background", "shell", {"background": True}),
    ("claude", "PreToolUse.Monitor", "shell", {"command": "echo mon", "background": True}),
    ("claude", "PreToolUse.Read", "read", {"paths": [f"{ROOT}/a.txt"]}),
    ("claude", "PreToolUse.Grep", "search", {"paths": ["."]}),
    ("claude", "PreToolUse.Glob", "list", {}),
    ("claude", "PreToolUse.WebFetch", "web", {"urls": ["http://127.0.0.1/"]}),
    ("claude", "PreToolUse.Agent", "subagent", {}),
    ("claude", "PreToolUse.EnterWorktree", "other", {}),
    ("claude", "PreToolUse.mcp__demo__echo", "mcp:demo/echo", {"arguments": {"text": "hi"}}),
    ("codex", "pre_bash_workdir_relative", "shell", {"command": "pwd; true", "cwd": f"{ROOT}/sub"}),
    ("codex", "pre_view_image", "read", {"paths": ["a.txt"]}),
    ("codex", "pre_spawn_agent", "subagent", {}),
    ("codex", "pre_wait_agent", "inert", {}),
    ("codex", "pre_code_mode_mcp", "mcp:demo/echo", {}),
    ("opencode", "before_bash_workdir", "shell", {"command": "pwd", "cwd": f"{ROOT}/sub"}),
    ("opencode", "before_read", "read", {"paths": [f"{ROOT}/a.txt"]}),
    ("opencode", "before_invalid_tool", "inert", {}),
    ("opencode", "before_mcp", "mcp:demo/echo", {}),
    ("pi", "tool_call_bash_extra_key", "shell", {"command": "pwd", "cwd": ROOT}),
    ("pi", "tool_call_codemode", "inert", {}),
    ("pi", "tool_call_find", "list", {"paths": ["."]}),
    ("pi", "tool_call_mcp", "mcp:demo/echo", {}),
    ("gemini", "BeforeTool.run_shell_command.dir_path", "shell", {"cwd": f"{ROOT}/sub"}),
    ("gemini", "BeforeTool.run_shell_command.background", "shell", {"background": True}),
    ("gemini", "BeforeTool.web_fetch", "web", {"urls": ["http://127.0.0.1/"]}),
    ("gemini", "BeforeTool.mcp_demo_echo", "mcp:demo/echo", {}),
    ("cursor", "preToolUse.Shell", "shell", {"command": "echo x > spec/api.md", "cwd": ROOT}),
    ("cursor", "beforeShellExecution", "shell", {"command": "ls", "cwd": f"{ROOT}/sub"}),
    ("cursor", "beforeMCPExecution", "mcp:demo/echo", {"arguments": {"text": "hi"}}),
    ("cursor", "beforeReadFile", "read", {"paths": [f"{ROOT}/a.txt"]}),
    ("copilot", "PreToolUse.Bash", "shell", {"command": "echo x > spec/api.md"}),
    ("copilot", "preToolUse.bash", "shell", {"command": "ls"}),
]
# Each edit as its path, the file's text afterwards if it held `alpha one`, and where it moves or None.
EDITS = [
    ("claude", "PreToolUse.Write", [(f"{ROOT}/new.txt", "new\n", None)]),
    ("claude", "PreToolUse.Edit", [(f"{ROOT}/a.txt", "beta\none\n", None)]),
    ("claude", "PreToolUse.NotebookEdit", [(f"{ROOT}/n.ipynb", None, None)]),
    ("codex", "pre_patch_move", [("b.txt", "alpha\nmoved\n", "sub/b2.txt")]),
    ("codex", "pre_patch_delete", [("c.txt", "deleted", None)]),
    ("opencode", "before_edit", [(f"{ROOT}/new.txt", "alpha\ntwo\n", None)]),
    (
        "opencode",
        "before_apply_patch",
        [("p.txt", "new\n", None), ("a.txt", None, "moved.txt"), ("sub/b.txt", "deleted", None)],
    ),
    ("pi", "tool_call_edit", [("new.txt", "alpha\ntwo\n", None)]),
    ("pi", "tool_call_write_at_path", [("at.txt", "x", None)]),
    ("gemini", "BeforeTool.replace", [("a.txt", "beta\none\n", None)]),
    ("cursor", "preToolUse.Delete", [("a.txt", "deleted", None)]),
    ("copilot", "preToolUse.edit", [("a.txt", "beta\none\n", None)]),
    ("copilot", "PreToolUse.Edit.patch", [("c.txt", "deleted", None)]),
]
# The output, the exit status, and which of failed, still_running and replaceable hold.
RESULTS = [
    ("claude", "PostToolUse.Bash", "hello\nwarn", 0, "replaceable"),
    ("claude", "PostToolUse.Bash.grep_no_match", "", None, "replaceable"),
    ("claude", "PostToolUse.Bash.timed_out", "", None, "still_running"),
    ("claude", "PostToolUse.Monitor", "", None, "still_running"),
    ("claude", "PostToolUseFailure.Bash.exit3", "out\nerr", 3, "failed"),
    ("claude", "PostToolUse.Read", "alpha\nTOKEN=abc123\n", None, "replaceable"),
    ("claude", "PostToolUse.Grep", "a.txt:2:TOKEN=abc123", None, "replaceable"),
    ("claude", "PostToolUse.mcp__demo__echo", "echo: hi", None, "replaceable"),
    ("claude", "PostToolUse.Write", "", None, ""),
    ("codex", "post_bash_exit_3", "out\nerr\n", None, "replaceable"),
    ("codex", "post_code_mode_bash", "hi\n", None, ""),
    ("codex", "post_mcp", "echo: hi", None, "replaceable"),
    ("opencode", "after_bash_exit3", "out\nerr\n", 3, "failed replaceable"),
    ("opencode", "after_mcp", "echo: hi", None, "replaceable"),
    ("opencode", "tool_error_read", f"File not found: {ROOT}/missing.txt", None, "failed"),
    ("pi", "tool_result_bash_exit3", "out\nerr\n\n\nCommand exited with code 3", 3, "failed replaceable"),
    ("pi", "tool_result_bash_nested", "nested\n", 0, ""),
    ("gemini", "AfterTool.run_shell_command", "hello\nwarn", 0, "replaceable"),
    ("gemini", "AfterTool.run_shell_command.exit3", "out\nerr", 3, "failed replaceable"),
    ("gemini", "AfterTool.mcp_demo_echo", "echo: hi", None, "replaceable"),
    ("cursor", "postToolUse.Shell", "out", 3, "failed"),
    ("copilot", "PostToolUse.Bash", "out\n<exited with exit code 3>", 3, "failed replaceable"),
]
OTHERS = [
    ("claude", "SessionStart.clear", {"kind": "session_start", "start_reason": "clear"}),
    ("claude", "Stop.active", {"kind": "stop", "stop_was_blocked": True, "background_running": False}),
    ("claude", "SubagentStop", {"kind": "other"}),
    ("claude", "PostToolBatch.denied", {"kind": "batch_end", "ended_calls": ["toolu_0018cb2a2902e0d"]}),
    ("claude", "ConfigChange.local_settings", {"settings_file": f"{ROOT}/.claude/settings.local.json"}),
    ("claude", "PreToolUse.Bash.in_subagent", {"subagent": "a7c191a484e1c6b83", "can_ask": True}),
    ("codex", "pre_heredoc_cd_inner", {"cwd": ROOT, "can_ask": False, "can_rewrite": True}),
    ("codex", "post_heredoc_inner", {"ended_calls": ["call_main_12"]}),
    ("codex", "stop_after_block", {"kind": "stop", "stop_was_blocked": True, "can_add_context": False}),
    ("opencode", "session_created", {"kind": "session_start", "session": "ses_d54941594ffeoDyUtxamPiaIwL"}),
    ("opencode", "session_created_subagent", {"kind": "other", "session": "ses_d54941594ffeoDyUtxamPiaIwL"}),
    ("pi", "tool_call_bash", {"can_ask": False, "can_add_context": False}),
    ("pi", "tool_execution_end_blocked", {"kind": "batch_end", "ended_calls": ["call_195dbdf3"]}),
    ("gemini", "AfterAgent.active", {"kind": "stop", "stop_was_blocked": True}),
    ("gemini", "BeforeTool.glob", {"call_nonce": "2026-12-25T04:21:21.219Z", "can_ask": False}),
    ("cursor", "preToolUse.Shell", {"session": "c1", "can_ask": False, "can_rewrite": False}),
    ("cursor", "beforeShellExecution", {"can_ask": True}),
    ("cursor", "stop", {"kind": "stop", "stop_was_blocked": True}),
    ("copilot", "agentStop", {"kind": "stop", "session": "s1"}),
]


@pytest.mark.parametrize(("harness", "name", "tool", "fields"), CALLS)
def test_calls(harness, name, tool, fields):
    found = event(harness, name)
    assert (found.kind, found.call.tool) == ("before", tool)
    assert {key: getattr(found.call, key) for key in fields} == fields


@pytest.mark.parametrize(("harness", "name", "edits"), EDITS)
def test_edits(harness, name, edits):
    found = event(harness, name).call.edits
    assert [(e.path, "deleted" if e.delete else e.result("alpha\none\n"), e.move_to) for e in found] == edits


@pytest.mark.parametrize(("harness", "name", "output", "status", "flags"), RESULTS)
def test_results(harness, name, output, status, flags):
    result = event(harness, name).result
    held = [flag for flag in ("failed", "still_running", "replaceable") if getattr(result, flag)]
    assert (result.output, result.exit_status, held) == (output, status, flags.split())


@pytest.mark.parametrize(("harness", "name", "fields"), OTHERS)
def test_events(harness, name, fields):
    found = event(harness, name)
    assert {key: getattr(found, key) for key in fields} == fields


@pytest.mark.parametrize("harness", ["claude", "cursor", "copilot", "gemini"])
def test_the_claude_entry_point_knows_who_sent_a_payload(harness):
    senders = {decode("claude", payload(harness, name), ENVIRON).harness for name in names(harness)}
    assert senders == {harness}


@pytest.mark.parametrize("name", ["PreToolUse.Read", "SessionStart.clear"])
def test_a_timestamp_alone_does_not_make_a_payload_copilots(name):
    assert event("claude", name, timestamp="2030-01-01T00:00:00Z").harness == "claude"


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("~/x", "/home/dev/x"),
        ("@~/x", "/home/dev/x"),
        ("file:///p/u%72l.txt", "/p/url.txt"),
        ("a\xa0b", "a b"),
    ],
)
def test_paths_are_read_as_pi_will_read_them(given, path):
    call = {"toolName": "write", "toolCallId": "1", "input": {"path": given, "content": ""}}
    assert event("pi", "tool_call_bash", event=call).call.edits[0].path == path


def test_a_tilde_is_literal_in_opencode():
    found = event("opencode", "before_read", output={"args": {"filePath": "~/x"}})
    assert found.call.paths == ["~/x"]


def test_a_key_that_the_harness_ignores_does_not_change_the_target():
    arguments = {"path": "harmless", "filePath": "harmless", "file_path": "spec/api.md", "content": ""}
    assert event("claude", "PreToolUse.Write", tool_input=arguments).call.edits[0].path == "spec/api.md"


def test_a_search_that_shows_no_content_is_a_listing():
    arguments = {"pattern": "KEY", "path": ".env", "output_mode": "count"}
    assert event("claude", "PreToolUse.Grep", tool_input=arguments).call.tool == "list"


def test_geminis_many_files_are_found(tmp_path):
    for name in (".env", "a.txt"):
        (tmp_path / name).touch()
    fields = {"tool_name": "read_many_files", "tool_input": {"include": ["*"]}, "cwd": str(tmp_path)}
    assert sorted(event("gemini", "BeforeTool.glob", **fields).call.paths) == [".env", "a.txt"]


def test_a_call_without_an_id_gets_the_same_one_before_and_after():
    before = event("gemini", "BeforeTool.run_shell_command")
    other = event("gemini", "BeforeTool.run_shell_command.dir_path")
    assert other.call.id != before.call.id == event("gemini", "AfterTool.run_shell_command").call.id


@pytest.mark.parametrize("filler", [0, 200_000])
def test_codex_exit_status_comes_from_the_transcript(tmp_path, filler):
    def line(id, status):
        item = {"type": "CommandExecution", "id": id, "aggregated_output": "x" * filler, "exit_code": status}
        return json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})

    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text("\n".join([line("call_main_3", 3), line("call_main_30", 0), '{"cut off']))
    result = event("codex", "post_bash_exit_3", transcript_path=str(transcript)).result
    assert (result.exit_status, result.failed, result.replacing_is_lossy) == (3, True, False)


def test_a_pipe_in_place_of_a_file_is_not_waited_for(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert event("codex", "post_bash_exit_3", transcript_path=str(pipe)).result.exit_status is None
    response = {"stdout": "head", "persistedOutputPath": str(pipe)}
    assert event("claude", "PostToolUse.Bash", tool_response=response).result.output == "head"


@pytest.mark.parametrize(
    ("harness", "name", "changes", "cause"),
    [
        ("claude", "PreToolUse.Read", {"hook_event_name": None}, "names no event"),
        ("claude", "PreToolUse.Read", {"tool_name": 7}, "names no tool"),
        ("claude", "PreToolUse.Monitor", {"tool_input": {"command": 7}}, "has no `command`"),
        ("claude", "PreToolUse.Write", {"tool_input": []}, "has no `file_path`"),
        ("codex", "pre_patch_move", {"tool_input": {"command": "nonsense"}}, "names no file"),
        ("opencode", "before_bash_bad_args", {}, "has no `command`"),
    ],
)
def test_a_call_that_cannot_be_judged_names_the_cause(harness, name, changes, cause):
    with pytest.raises(ValueError, match=cause):
        event(harness, name, **changes)


def variations(value):
    """The value with each field in turn missing, or of another type."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            for odd in [None, True, 7, "", "{", "a\0b", [None, {}], {"text": 7}, *variations(item)]:
                yield {**value, key: odd}


@pytest.mark.parametrize("harness", NAMES)
def test_odd_fields_give_an_event_or_a_cause(harness):
    reply = Reply(command="new", output="short", for_agent="note")
    decoded = 0
    for name in names(harness):
        for changed in variations(payload(harness, name)):
            try:
                found = decode(harness, changed, ENVIRON)
            except ValueError:
                continue
            decoded += 1
            assert found.cwd.startswith("/") and found.session
            assert json.dumps(encode(found, reply))
    assert decoded > 100
