"""What a harness does without a payload that says so, and how hdr finds it out."""

import hashlib
import json

import pytest

from hdr.harnesses import decode
from hdr.harnesses.codex.code_mode import shell_calls
from tests.harnesses.captured import event, payload
from tests.project import FROZEN_SPEC


def send(project, harness, name, **changes):
    sent = json.dumps(payload(harness, name, project.root, **changes))
    return project.hdr("hook", "--harness", harness, stdin=sent).stdout


def lines(*entries):
    return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)


@pytest.mark.parametrize(
    ("text", "waiting"), [("The user doesn't want to proceed.", False), ("hdr needs", True)]
)
@pytest.mark.parametrize("subagent", ["", "a1"])
def test_a_refused_call_ends_at_the_next_call(project, agent, text, waiting, subagent):
    common = {"transcript_path": str(project.home / "t.jsonl"), "agent_id": subagent, "tool_name": "Bash"}
    project.write("spec/draft.md", "A person's edit.\n")
    agent.send("PreToolUse", **common, tool_input={"command": "rm spec/draft.md"}, tool_use_id="one")
    result = {"type": "tool_result", "tool_use_id": "one", "content": text, "is_error": True}
    name = f"../t/subagents/agent-{subagent}.jsonl" if subagent else "../t.jsonl"
    project.write(name, lines({"type": "user", "message": {"content": [result]}}))
    agent.send("PreToolUse", **common, tool_input={"command": "ls"}, tool_use_id="two")
    assert [(each["step"], each["status"]) for each in project.journal("result")] == [(1, "refused")]
    assert ("hdr accept" in project.hdr("report").stdout) == waiting


def test_a_call_with_no_result_in_the_transcript_stays_open(project, agent):
    use = {"type": "tool_use", "id": "one", "input": {"command": 'grep "tool_result"'}}
    path = project.write("../t.jsonl", lines({"type": "assistant", "message": {"content": [use]}}))
    common = {"transcript_path": str(path), "tool_name": "Bash", "tool_input": {"command": "make"}}
    for id in ("one", "two"):
        agent.send("PreToolUse", **common, tool_use_id=id)
    assert project.journal("result") == []


def test_a_monitor_of_a_web_socket_is_a_web_call():
    call = event(
        "claude", "PreToolUse.Read", tool_name="Monitor", tool_input={"ws": {"url": "wss://a.test"}}
    ).call
    assert (call.tool, call.urls) == ("web", ["wss://a.test"])


@pytest.mark.parametrize(
    ("file", "text", "verdict"),
    [
        (".claude/skills/go/SKILL.md", "Status: !`echo x > spec/api.md`", "deny"),
        (".claude/commands/go.md", "```!\nls\nrm $ARGUMENTS\n```", "deny"),
        ("../.claude/skills/go/SKILL.md", "!`rm $0`", "deny"),
        (".claude/skills/go/SKILL.md", "- !`git status`\nNever!`rm spec/api.md` or `rm spec/api.md`", "pass"),
    ],
)
def test_the_commands_of_a_skill_are_judged(project, agent, file, text, verdict):
    project.policy(FROZEN_SPEC)
    project.write(file, text)
    assert agent.before("Skill", skill="go", args="spec/api.md").decision == verdict


@pytest.mark.parametrize(
    ("prompt", "is_stopped"), [("See @.env.", True), ("@README.md a@.env `@.env`", False)]
)
def test_a_file_that_opencode_gives_to_a_subagent_is_judged_as_a_read(project, prompt, is_stopped):
    project.write(".env", "API_KEY=made-up-value-8f3k29dk3\n")
    sent = {"hook": "tool.execute.before", "directory": str(project.root / "src")}
    sent |= {
        "input": {"tool": "task", "sessionID": "s", "callID": "c"},
        "output": {"args": {"prompt": prompt}},
    }
    reply = json.loads(project.hdr("hook", "--harness", "opencode", stdin=json.dumps(sent)).stdout)
    assert ("decision" in reply) == is_stopped


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        ('await tools.exec_command({cmd:"a \\"b\\"\\n", workdir: \'src\'})', [('a "b"\n', "src")]),
        ('tools.exec_command({"cmd": `x, y}`, yield_time_ms: 5, rule: ["a", "b"],\n})', [("x, y}", "")]),
        (
            "tools.exec_command({cmd: `rm ${f}`}); tools.exec_command({cmd, workdir})",
            [(None, ""), (None, None)],
        ),
        ('tools.exec_command({cmd: "a" + b, workdir: join(a, "b")})', [(None, None)]),
        (
            'tools.exec_command({cmd: "a", ...more}); calls.map(tools.exec_command)',
            [("a", None), (None, None)],
        ),
    ],
)
def test_the_calls_in_a_script_of_code_mode(script, calls):
    assert list(shell_calls(script)) == calls


def rollout(project, version, *scripts):
    header = {"id": "s", "cwd": str(project.root), "cli_version": version}
    calls = [
        {"type": "custom_tool_call", "name": "exec", "call_id": f"c{n}", "input": script}
        for n, script in enumerate(scripts)
    ]
    entries = [{"type": "response_item", "payload": call} for call in calls]
    text = lines({"type": "session_meta", "payload": header}, *entries)
    return str(project.write("../.codex/sessions/rollout-s.jsonl", text))


@pytest.mark.parametrize(
    ("version", "fields", "said"),
    [
        ("0.160.0", 'cmd: "rm api.md", workdir: "spec"', "frozen-spec"),
        ("0.160.0", 'cmd: "rm api.md", workdir: folder', "give `workdir` as plain text"),
        ("0.160.0", "cmd: command", ""),
        ("0.177.3", 'cmd: "rm api.md", workdir: folder', ""),
    ],
)
def test_an_old_codex_has_its_folder_from_the_transcript(project, version, fields, said):
    project.policy(FROZEN_SPEC)
    sent = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project.root), "tool_name": "Bash"}
    sent |= {"tool_input": {"command": "rm api.md"}, "tool_use_id": "exec-1"}
    sent["transcript_path"] = rollout(project, version, f"tools.exec_command({{{fields}}})")
    reply = project.hdr("hook", "--harness", "codex", stdin=json.dumps(sent)).stdout
    assert (said in reply, "deny" in reply) == (True, bool(said))


def test_replay_reads_scripts_and_older_histories(project):
    push = "git push --force origin main"
    rollout(project, "0.160.0", f'tools.exec_command({{cmd: "{push}"}})', "tools.exec_command({cmd})")
    call = {"id": "1", "name": "run_shell_command", "args": {"command": push}}
    history = {"sessionId": "g", "messages": [{"type": "user"}, {"type": "gemini", "toolCalls": [call]}]}
    folder = hashlib.sha256(str(project.root).encode()).hexdigest()
    project.write(f"../.gemini/tmp/{folder}/chats/session-1.json", json.dumps(history, indent=2))
    totals = project.hdr_json("replay", "--transcripts")["totals"]
    assert (totals["sessions"], totals["calls"], totals["skipped"]) == (2, 2, 1)


def test_an_old_claude_code_is_not_credited_with_masking():
    sent = payload("claude", "PreToolUse.Read", hook_event_name="PostToolUse", tool_response="text")
    old = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
    found = [decode("claude", sent, environ).result.replaceable for environ in (old, old | {"AI_AGENT": "x"})]
    assert found == [False, True]


def test_copilots_searches_and_subagents():
    assert event("copilot", "PreToolUse.Grep").call.paths == ["/home/dev/project/.env"]
    assert event("copilot", "PreToolUse.Grep", tool_input={"paths": ".env"}).call.tool == "list"
    assert event("copilot", "PreToolUse.subagent").session == event("copilot", "PreToolUse.Grep").session
    assert event("copilot", "Stop.subagent").kind == "other"


@pytest.mark.parametrize("status", [0, 1])
def test_a_long_command_in_copilot_counts_when_its_end_shows(project, status):
    project.policy('[[done]]\nid = "tests"\ncommand = "make test"\nwhen = ["src/**"]\n')
    assert project.hdr("accept", "--policy").returncode == 0

    def call(tool, arguments, shown, action=lambda: None):
        fields = {"tool_name": tool, "tool_input": arguments}
        send(project, "copilot", "PreToolUse.Grep", **fields)
        action()
        send(project, "copilot", "PostToolUse.async", **fields, tool_result={"text_result_for_llm": shown})

    call(
        "Write", {"path": "src/new.py", "file_text": "x"}, "Created", lambda: project.write("src/new.py", "x")
    )
    call("Bash", {"command": "make test"}, "<command with shellId: 4 is still running after 30 seconds.>")
    call("read_bash", {"shellId": "4"}, f"ok\n<shellId: 4 completed with exit code {status}>")
    ends = [each["status"] for each in project.journal("result") if each["step"] == 2]
    assert ends == ["running", "failed" if status else "ok"]
    assert ("block" in send(project, "copilot", "PreToolUse.Grep", hook_event_name="Stop")) == bool(status)


def test_qwens_results_and_its_empty_prompts():
    failed = event("qwen", "PostToolUseFailure.shell").result
    assert (failed.output, failed.exit_status, failed.replaceable) == ("(empty)", 3, False)
    assert event("qwen", "PostToolUse.shell").result.exit_status == 0
    prompts = [event("qwen", "Stop", hook_event_name="UserPromptSubmit", prompt=text) for text in ("Go", "")]
    assert [each.kind for each in prompts] == ["prompt", "batch_end"]


def test_copilots_mcp_tools_are_split_at_the_configured_server(project):
    project.write(".mcp.json", json.dumps({"mcpServers": {"my-docs": {}}}))
    names = ("my-docs-find-page", "other-db-run_query")
    sent = [payload("copilot", "PreToolUse.Grep", project.root, tool_name=name) for name in names]
    tools = [decode("copilot", each, project.env).call.tool for each in sent]
    assert tools == ["mcp:my-docs/find-page", "mcp:other-db/run_query"]
