"""Output that a command gives again. Most cases call the engine in this process, which is quicker."""

import json
import time

import pytest

from hdr.engine.dispatch import handle
from hdr.events import Result
from hdr.harnesses import decode
from hdr.output.shortening.changes import describe_repeat
from tests.output.samples import DIAGNOSTICS, NOISE, REF, TOKEN, cuts, lines

REPORT = lines("the shelf {word} holds {name}", 80)
CHANGED = REPORT.replace("holds stock", "lacks stock", 1)
FAILED = Result(exit_status=1, failed=True)


class Conversation:
    """Sends a harness's payloads to the engine, and returns the text that the model would read."""

    def __init__(self, project, harness="claude"):
        self.project, self.harness, self.number = project, harness, 0
        self.transcript = project.home / "transcript.jsonl"
        self.transcript.write_text('{"type":"session"}\n')
        self.extra = {"compactions": 0}

    def note(self, entry):
        with self.transcript.open("a") as file:
            file.write(json.dumps(entry, separators=(",", ":")) + "\n")

    def send(self, **payload):
        cwd = str(self.project.root)
        common = {"session_id": "one", "cwd": cwd, "transcript_path": str(self.transcript)}
        common["ctx"] = {"sessionId": "one", "cwd": cwd, "sessionFile": str(self.transcript)}
        event = decode(self.harness, common | self.extra | payload, self.project.env)
        return handle(event, self.project.env, lambda _: None)

    def start(self, command="./report", **more):
        self.number += 1
        id, arguments = f"call-{self.number}", {"command": command}
        if self.harness == "opencode":
            call = {"input": {"sessionID": "one", "callID": id, "tool": "bash", "args": arguments}}
            self.send(hook="tool.execute.before", output={"args": arguments}, **call)
        elif self.harness == "pi":
            call = {"toolCallId": id, "toolName": "bash", "input": arguments}
            self.send(hook="tool_call", event=call)
        else:
            call = {"tool_use_id": id, "tool_name": "Bash", "tool_input": arguments, **more}
            self.send(hook_event_name="PreToolUse", **call)
        return call

    def end(self, call, text=REPORT, status=0, **details):
        if self.harness == "opencode":
            payload = {"hook": "tool.execute.after", **call}
            payload["output"] = {"output": text, "metadata": {"exit": status, **details}}
        elif self.harness == "pi":
            result = {"content": text, "structuredContent": {"exit_code": status}, "details": details}
            payload = {"hook": "tool_result", "event": call | result | {"isError": bool(status)}}
        elif self.harness == "codex":
            item = {"type": "CommandExecution", "id": call["tool_use_id"], "exit_code": status}
            self.note({"payload": {"item": item}})
            payload = {"hook_event_name": "PostToolUse", "tool_response": text, **call}
        elif status:
            payload = {
                "hook_event_name": "PostToolUseFailure",
                "error": f"Exit code {status}\n{text}",
                **call,
            }
        else:
            payload = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": text, **details}, **call}
        return self.send(**payload).output or text

    def run(self, command="./report", text=REPORT, status=0, **more):
        return self.end(self.start(command, **more), text, status)

    def look(self, times=1):
        for _ in range(times):
            self.run("ls", "src")


@pytest.fixture
def claude(project):
    return Conversation(project)


def is_reference(text):
    return text.startswith("[cut the same output as this command's last run") and "\n" not in text


def test_through_the_hook_a_repeat_is_one_line_and_the_next_is_whole(project, agent):
    heard = []
    for _ in range(3):
        agent.judge("./report")
        heard.append(agent.after(f"{REPORT}{TOKEN}").output["stdout"])
    masked = f"{REPORT}[hdr-masked:github-token]"
    assert heard[0] == heard[2] == masked
    assert is_reference(heard[1])
    assert project.hdr("expand", cuts(heard[1])[0][0]).stdout == masked
    assert [result["bytes_after"] for result in project.journal("result")] == list(map(len, heard))
    assert not any(TOKEN.encode() in path.read_bytes() for path in project.state.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("harness", "compaction", "cut"),
    [
        ("claude", {"type": "system", "subtype": "compact_boundary"}, "persistedOutputPath"),
        ("codex", {"type": "compacted"}, None),
        ("pi", {"type": "compaction"}, "fullOutputPath"),
        ("pi", {"type": "context_edit"}, "fullOutputPath"),
        ("opencode", None, "outputPath"),
    ],
)
def test_no_reference_to_compacted_or_cut_output(project, harness, compaction, cut):
    talk = Conversation(project, harness)
    talk.run()
    if compaction:
        talk.note(compaction)
    else:
        talk.extra["compactions"] += 1
    assert talk.run() == REPORT
    assert is_reference(talk.run())
    text = REPORT if cut else f"{REPORT}…900 tokens truncated…\n{REPORT}"
    for _ in range(2):
        assert talk.end(talk.start("./other"), text, **({cut: "/nowhere"} if cut else {})) == text


@pytest.mark.parametrize("harness", ["opencode", "pi"])
def test_no_reference_where_a_compaction_would_not_show(project, harness):
    talk = Conversation(project, harness)
    talk.extra = {}  # as from the plugin of hdr 0.1.0
    talk.transcript.unlink()
    assert talk.run() == talk.run() == REPORT


def test_what_may_have_changed_the_context_makes_the_next_run_whole(claude, monkeypatch):
    now = time.time
    for between in [
        lambda: claude.send(hook_event_name="SessionStart", source="compact"),
        lambda: claude.send(hook_event_name="SessionStart", source="resume"),
        lambda: claude.send(hook_event_name="UserPromptSubmit", prompt="Again"),
        lambda: claude.run(text="short"),
        lambda: claude.run(status=1),  # Claude Code does not let hdr replace it
        lambda: claude.look(4),
        lambda: monkeypatch.setattr(time, "time", lambda: now() + 301),
    ]:
        claude.run(text="short")
        claude.run()
        between()
        assert claude.run() == REPORT


def test_a_repeat_after_other_calls_refers_to_the_whole_run_while_that_is_recent(claude):
    heard = []
    for _ in range(4):
        heard.append(claude.run())
        claude.look()
    assert [is_reference(text) for text in heard] == [False, True, True, False]


def test_other_agents_sessions_and_folders_share_nothing(project, claude):
    for others in [{"agent_id": "a1"}, {"session_id": "two"}, {"cwd": str(project.root / "src")}]:
        command = f"./report {claude.number}"
        assert claude.run(command) == claude.run(command, **others) == REPORT
    assert claude.run("./new", agent_id="a1") == claude.run("./new", agent_id="a1") == claude.run("./new")


def test_requested_content_always_comes_whole(claude):
    for command in [
        "cat README.md",
        "make | tail -90",
        "hdr run -- make",
        "python3 -c \"print(open('a').read())\"",
    ]:
        assert claude.run(command) == claude.run(command) == REPORT


def test_parallel_calls_do_not_refer_to_each_other(claude):
    first, second = claude.start(), claude.start()
    assert claude.end(second) == claude.end(first) == REPORT


def test_a_second_registration_gets_the_same_answer(claude):
    for text, is_whole in (REPORT, True), (REPORT, False), (REPORT, True), (CHANGED, False):
        call = claude.start()
        answer = claude.end(call, text)
        assert (claude.end(call, text), answer == text) == (answer, is_whole)


def test_after_a_change_no_reference_goes_to_the_older_text(claude):
    claude.run()
    assert "\n+ the shelf" in claude.run(text=CHANGED)
    claude.look()
    assert claude.run() == REPORT


def test_a_diff_does_not_quote_what_has_become_a_secret(project, claude):
    claude.run(text=f"{REPORT}correct-horse-battery\n")
    project.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    assert claude.run(text=f"{REPORT}done\n").endswith("- [hdr-masked:env-value]\n+ done")


def test_shortened_output_is_referred_to_and_expands_to_the_original(project, claude):
    log = lines(NOISE["log"], 300)
    claude.run(text=log)
    reference = claude.run(text=log)
    assert is_reference(reference)
    assert project.hdr("expand", cuts(reference)[0][0]).stdout == log


def test_a_failure_is_stated_and_another_status_comes_whole(project):
    talk = Conversation(project, "opencode")
    assert talk.run() == talk.run(status=2) == REPORT
    assert "(exit status 2 again)" in talk.run(status=2)


@pytest.mark.parametrize("setting", ["repeats", "shorten", "mask"])
def test_the_switches_of_the_policy(project, claude, setting):
    project.write("../.config/hdr/policy.toml", f"version = 1\n[output]\n{setting} = false\n")
    text = REPORT + TOKEN * (setting == "mask")
    assert claude.run(text=text) == claude.run(text=text) == text


def test_a_change_is_shown_as_a_diff_with_the_failures_under_their_headings():
    failures = "src/cart.js\n  3:1  error  'tax' is not defined\n"
    old = f"{REPORT}{failures}{lines('the bin {word} is empty', 20)}gone\n"
    new = old.replace("gone", "new")
    assert describe_repeat(old, new, REF, FAILED, []).split("\n")[1:] == [
        "[+ is new, - is gone, and unchanged errors are shown again]",
        "[80 unchanged lines]",
        "  src/cart.js",
        "    3:1  error  'tax' is not defined",
        "[18 unchanged lines]",
        *[f"  {line}" for line in old.split("\n")[-4:-2]],
        "- gone",
        "+ new",
    ]


@pytest.mark.parametrize("template", DIAGNOSTICS)
def test_an_unchanged_failure_is_still_named_or_the_output_comes_whole(template):
    failure = lines(template, 1, start=7)
    old = REPORT + failure + lines("the bin {word} is empty", 20)
    text = describe_repeat(old, f"{old}done\n", REF, FAILED, [])
    assert text is None or failure.split("\n")[0] in text


def test_kept_lines_stay():
    kept = REPORT.split("\n")[40]
    for text in (REPORT, CHANGED):
        assert kept in describe_repeat(REPORT, text, REF, Result(), [kept])


def test_much_change_or_a_failure_in_unknown_words_comes_whole():
    assert (
        describe_repeat(REPORT, REPORT.replace("s t", "s  t").replace("s a", "s  a"), REF, Result(), [])
        is None
    )
    assert describe_repeat(REPORT, REPORT.replace("holds", "has", 1), REF, FAILED, []) is None
