import json

import pytest

from hdr.events import Reply
from hdr.harnesses import NAMES, encode, encode_failure
from tests.harnesses.captured import ROOT, event, names, payload

DENY, ASK = Reply("deny", "why"), Reply("ask", "why")
REWRITE, SHORT, NOTE = Reply(command="new"), Reply(output="short"), Reply(for_agent="note")
BLOCK = {"decision": "block", "reason": "why"}
REFUSAL = {"permissionDecision": "deny", "permissionDecisionReason": "why"}
QUESTION = {"permissionDecision": "ask", "permissionDecisionReason": "why"}


def specific(name, **fields):
    return {"hookSpecificOutput": {"hookEventName": name, **fields}}


def replaced(response):
    return specific("PostToolUse", updatedToolOutput=response)


STREAMS = {"stdout": "short", "stderr": "", "interrupted": False, "isImage": False, "noOutputExpected": False}
FILE = {"filePath": f"{ROOT}/a.txt", "content": "short", "numLines": 3, "startLine": 1, "totalLines": 3}
MATCHES = {
    "mode": "content",
    "numFiles": 0,
    "filenames": [],
    "content": "short",
    "numLines": 1,
    "totalLines": 1,
}
REPLIES = [
    ("claude", "PreToolUse.Read", DENY, specific("PreToolUse", **REFUSAL)),
    ("claude", "PreToolUse.Read", ASK, specific("PreToolUse", **QUESTION)),
    (
        "claude",
        "PreToolUse.Bash.background",
        REWRITE,
        specific("PreToolUse", updatedInput={"command": "new", "run_in_background": True}),
    ),
    ("claude", "PostToolUse.Bash", SHORT, replaced(STREAMS)),
    ("claude", "PostToolUse.Read", SHORT, replaced({"type": "text", "file": FILE})),
    ("claude", "PostToolUse.Grep", SHORT, replaced(MATCHES)),
    ("claude", "PostToolUse.mcp__demo__echo", SHORT, replaced([{"type": "text", "text": "short"}])),
    ("claude", "PostToolUseFailure.Bash.exit3", SHORT, None),
    (
        "claude",
        "PostToolUseFailure.Bash.exit3",
        NOTE,
        specific("PostToolUseFailure", additionalContext="note"),
    ),
    ("claude", "Stop.active", DENY, BLOCK),
    ("claude", "Stop.active", Reply(for_agent="note", for_person="card"), {"systemMessage": "card"}),
    ("claude", "ConfigChange.local_settings", DENY, BLOCK),
    ("codex", "pre_patch_move", DENY, specific("PreToolUse", **REFUSAL)),
    ("codex", "pre_patch_move", ASK, specific("PreToolUse", **REFUSAL)),
    (
        "codex",
        "pre_bash_workdir_relative",
        REWRITE,
        specific("PreToolUse", permissionDecision="allow", updatedInput={"command": "new"}),
    ),
    ("codex", "post_mcp", SHORT, {"continue": False, "stopReason": "short"}),
    ("codex", "post_code_mode_bash", SHORT, None),
    ("codex", "stop_after_block", DENY, BLOCK),
    ("gemini", "BeforeTool.glob", ASK, {"decision": "deny", "reason": "why"}),
    (
        "gemini",
        "BeforeTool.run_shell_command.dir_path",
        REWRITE,
        specific("BeforeTool", tool_input={"command": "new", "dir_path": "sub"}),
    ),
    ("gemini", "AfterAgent.active", DENY, {"decision": "deny", "reason": "why"}),
    ("opencode", "after_mcp", Reply(output=""), {"output": ""}),
    ("pi", "tool_call_bash", ASK, {"decision": "ask", "reason": "why"}),
    (
        "cursor",
        "preToolUse.Shell",
        DENY,
        {"permission": "deny", "user_message": "why", "agent_message": "why"},
    ),
    ("cursor", "postToolUse.Shell", NOTE, {"additional_context": "note"}),
    ("cursor", "stop", DENY, {"followup_message": "why"}),
    ("copilot", "PreToolUse.Bash", ASK, QUESTION),
    ("copilot", "preToolUse.bash", REWRITE, {"modifiedArgs": {"command": "new"}}),
    ("copilot", "agentStop", DENY, BLOCK),
]


def readable(harness):
    return [event(harness, name) for name in names(harness) if name != "before_bash_bad_args"]


@pytest.mark.parametrize(("harness", "name", "reply", "wanted"), REPLIES)
def test_replies(harness, name, reply, wanted):
    assert encode(event(harness, name), reply) == wanted


@pytest.mark.parametrize("harness", NAMES)
def test_no_objection_is_no_decision(harness):
    assert [answer for found in readable(harness) if (answer := encode(found, Reply()))] == []


@pytest.mark.parametrize("harness", NAMES)
def test_only_a_rewrite_for_codex_says_allow(harness):
    replies = [DENY, ASK, SHORT, NOTE, Reply("ask", "why", command="new")]
    replies += [] if harness == "codex" else [REWRITE]
    answers = [encode(found, reply) for found in readable(harness) for reply in replies]
    assert '"allow"' not in json.dumps(answers)


@pytest.mark.parametrize("harness", NAMES)
def test_an_unreadable_payload_is_not_let_through(harness):
    verdict = "ask" if harness in ("claude", "pi", "copilot", "qwen") else "deny"
    assert f'"{verdict}"' in json.dumps(encode_failure(harness, "why"))


def test_large_output_is_read_whole_and_no_longer_shown_as_a_preview(tmp_path):
    (spill := tmp_path / "spill.txt").write_text("head\nthe true end\n")
    response = STREAMS | {"stdout": "head", "persistedOutputPath": str(spill), "persistedOutputSize": 18}
    found = event("claude", "PostToolUse.Bash", tool_response=response)
    assert found.result.output == "head\nthe true end\n"
    assert encode(found, SHORT) == replaced(STREAMS)


def test_output_that_hdr_saw_only_in_part_keeps_its_file(tmp_path):
    (spill := tmp_path / "spill.txt").write_bytes(b"x" * (5 << 20))
    response = STREAMS | {"stdout": "head", "persistedOutputPath": str(spill)}
    found = event("claude", "PostToolUse.Bash", tool_response=response)
    assert found.result.output == "head"
    assert encode(found, SHORT) == replaced(response | {"stdout": "short"})


def test_an_image_beside_replaced_text_stays():
    image = {"type": "image", "data": "AAAA"}
    found = event(
        "claude", "PostToolUse.mcp__demo__echo", tool_response=[{"type": "text", "text": "a"}, image]
    )
    assert encode(found, SHORT) == replaced([{"type": "text", "text": "short"}, image])


def test_geminis_replacement_keeps_the_exit_status():
    reason = encode(event("gemini", "AfterTool.run_shell_command.exit3"), SHORT)["reason"]
    assert reason.startswith("The call ran and failed")
    assert "short\nExit Code: 3\n" in reason


def test_a_plugins_cut_output_is_read_whole_and_its_replacement_stays_short(tmp_path):
    (saved := tmp_path / "whole").write_text("an early error\nthe tail\n")
    output = {"output": "the tail\n", "metadata": {"exit": 3, "outputPath": str(saved)}}
    about = payload("pi", "tool_result_bash_exit3")["event"] | {"details": {"fullOutputPath": str(saved)}}
    for found in (
        event("opencode", "after_bash_exit3", output=output),
        event("pi", "tool_result_bash_exit3", event=about),
    ):
        assert found.result.output.startswith("an early error\nthe tail\n")
        shown = encode(found, Reply(output=f"start{'.' * 99_000}end"))["output"]
        assert (shown[:5], shown[-3:], len(shown) < 50_000, str(saved) in shown) == (
            "start",
            "end",
            True,
            True,
        )
