import json
import shutil

import pytest

from tests.project import FROZEN_SPEC, Project
from tests.report.sessions import POLICY, TOKEN, claude_transcript, files_under, write_lines

OWN = f"""{POLICY}
[[rule]]
id = "use-uv"
verdict = "rewrite"
command = "pip install"
to = "uv pip install"
reason = "uv manages this environment."

[[rule]]
id = "no-deploy"
verdict = "deny"
command = "make deploy"
flags = ["--now"]
reason = "People deploy."

[[rule]]
id = "no-todo"
verdict = "warn"
content = "TODO"
reason = "File an issue."
"""
COMMANDS = [
    "ls",
    "git reset --hard",
    "rm -r spec",
    "rm src/app.py",
    "echo TODO > spec/draft.md",
    "pip install rich",
    "make deploy --now",
    "cat .env",
    "git push --force",
    "echo x > src/new.py",
    "rm -rf ~",
    "hdr off",
]


def judge_all(project, policy):
    project.policy(policy)
    project.write("README.md", "A person's edit.\n")
    agent = project.agent()
    for command in COMMANDS:
        agent.judge(command)
    # What was true at the time is true no longer.
    project.git("checkout", "README.md")
    return project


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    return judge_all(Project.create(tmp_path_factory.mktemp("judged")), OWN)


def replay(project, policy, *options):
    (project.home / "new.toml").write_text(f"version = 1\n{policy}")
    return project.hdr_json("replay", "--policy", project.home / "new.toml", *options)


def verdicts(calls):
    return [(call["summary"], call["before"], call["after"]) for call in calls]


def test_a_sessions_own_policy_reproduces_every_verdict(judged):
    assert {record["verdict"] for record in judged.journal("call")} == {"pass", "warn", "ask", "deny"}
    totals = {"sessions": 1, "calls": len(COMMANDS), "changed": 0, "uncertain": 0, "skipped": 0}
    assert judged.hdr_json("replay")["totals"] == replay(judged, OWN)["totals"] == totals


def test_an_accepted_rewrite_and_an_approval_are_reproduced(project, agent):
    project.policy(OWN)
    project.hdr("accept", "--policy")
    agent.judge("pip install rich")
    project.hdr("accept", agent.judge("git push --force").reason.split()[-1])
    assert agent.judge("git push --force").decision == "pass"
    assert project.journal("call")[0]["verdict"] == "rewrite"
    assert project.hdr_json("replay")["changed"] == []


def test_a_journal_of_command_families_is_reproduced(project):
    judge_all(project, f'[journal]\ncommands = "family"\n{OWN}')
    replayed = project.hdr_json("replay")
    assert (replayed["changed"], replayed["uncertain"]) == ([], [])


def test_a_new_rule_lists_exactly_the_calls_that_it_affects_and_nothing_runs(judged):
    rule = '[[rule]]\nid = "frozen-code"\nverdict = "ask"\nwrite = ["src/*.py"]\nreason = "Frozen."\n'
    replayed = replay(judged, OWN + rule)
    before = files_under(judged.home)
    assert verdicts(replayed["changed"]) == [
        ("rm src/app.py", "pass", "ask"),
        ("echo x > src/new.py", "pass", "ask"),
    ]
    shown = judged.hdr("replay", "--policy", judged.home / "new.toml").stdout
    assert "2 verdicts change" in shown
    assert "step 4 pass -> ask frozen-code rm src/app.py" in " ".join(shown.split())
    assert files_under(judged.home) == before


def test_a_loosening_lists_what_it_would_let_through(judged):
    replayed = replay(judged, f'{OWN}\n[verdicts]\n"git.force-push" = "warn"\n')
    assert verdicts(replayed["changed"]) == [("git push --force", "ask", "warn")]


def test_says_where_a_new_rule_needs_what_was_never_recorded(judged):
    replayed = replay(
        judged, f'{OWN}\n[[rule]]\nid = "n"\nverdict = "deny"\ncontent = "FIXME"\nreason = "No."\n'
    )
    assert replayed["changed"] == []
    assert [call["step"] for call in replayed["uncertain"]] == [5, 10]
    assert "the text that was written" in replayed["uncertain"][0]["unknown"][0]


def test_a_bad_policy_is_explained_under_its_own_name(judged):
    (judged.home / "bad.toml").write_text('version = 1\n[[rule]]\nid = "x"\nverdict = "no"\n')
    done = judged.hdr("replay", "--policy", "../bad.toml")
    assert (done.returncode, "../bad.toml:" in done.stderr) == (2, True)
    assert "cannot be read" in judged.hdr("replay", "--policy", "none.toml").stderr


def test_calls_of_a_project_that_is_gone_are_not_called_changed(project, agent):
    project.policy(FROZEN_SPEC)
    agent.judge("rm spec/api.md")
    shutil.rmtree(project.root)
    project.root = project.home
    replayed = project.hdr_json("replay", "--all")
    assert (replayed["changed"], replayed["totals"]["skipped"]) == ([], 1)


PAST = {
    "ls && git status": None,
    "rm -rf node_modules build /tmp/some-scratch": None,
    "echo 'rm -rf /' > notes.txt": None,
    "git push --force": ("changed", "ask"),
    "rm -rf ~": ("changed", "deny"),
    "rm -rf .git": ("changed", "deny"),
    "cat .env": ("changed", "ask"),
    "git reset --hard": ("uncertain", "ask"),
    "rm src/long-gone.py": ("uncertain", "ask"),
    "rm -r ~/photos": ("uncertain", "ask"),
    "git branch -D old": ("uncertain", "ask"),
}


@pytest.mark.parametrize("project_is_gone", [False, True])
def test_transcripts_are_judged_without_any_state_and_say_what_cannot_be_known(project, project_is_gone):
    claude_transcript(project, "past", PAST, cwd=project.home / "gone" if project_is_gone else None)
    before = files_under(project.home)
    replayed = project.hdr_json("replay", "--transcripts", cwd="..")
    found = {
        call["summary"]: (kind, call["after"]) for kind in ("changed", "uncertain") for call in replayed[kind]
    }
    assert found == {command: outcome for command, outcome in PAST.items() if outcome}
    assert all(call["unknown"] for call in replayed["uncertain"])
    shown = project.hdr("replay", "--transcripts").stdout
    assert "At worst, depending on whether the files held a person's uncommitted work" in shown
    assert files_under(project.home) == before


def test_transcripts_answer_to_a_policy_and_to_the_options(project):
    write = ("Write", {"file_path": str(project.root / "spec/api.md"), "content": "x"})
    claude_transcript(project, "here", [write, f"git push -f https://x:{TOKEN}@e.test/r"])
    claude_transcript(project, "there", ["cat .env"], time="2024-01-01T00:00:00Z", cwd="/srv/there")

    def rules(*options):
        return [
            call["rules"][0] for call in replay(project, FROZEN_SPEC, "--transcripts", *options)["changed"]
        ]

    assert rules() == ["secrets.env-file", "frozen-spec", "git.force-push"]
    assert rules("--here") == rules("--since", "2025-01-01") == rules("--session", "here") == rules()[1:]
    assert TOKEN not in project.hdr("replay", "--transcripts").stdout


def test_a_file_that_is_there_today_may_have_been_created_then(project):
    claude_transcript(project, "past", ["echo x > src/app.py"])
    rule = '[[rule]]\nid = "no-new-code"\nverdict = "deny"\ncreate = ["src/**"]\nreason = "No."\n'
    (call,) = replay(project, rule, "--transcripts")["uncertain"]
    assert (call["after"], call["unknown"]) == ("deny", ["which files existed"])


def test_histories_of_older_versions_are_read(project):
    def rollout(payload, type="response_item"):
        return {"timestamp": "2025-03-09T10:00:00.000Z", "type": type, "payload": payload}

    script = json.dumps({"command": ["bash", "-lc", "git push -f"], "workdir": str(project.root)})
    entries = [
        rollout({"id": "old", "cwd": str(project.root)}, "session_meta"),
        rollout({"type": "function_call", "name": "shell", "call_id": "1", "arguments": script}),
        rollout({"type": "local_shell_call", "call_id": "2", "action": {"command": ["cat", ".env"]}}),
    ]
    write_lines(project.home / ".codex/archived_sessions/rollout-old.jsonl", entries)
    subagent = claude_transcript(project, "past", ["rm -rf ~"], time="2025-03-09T11:00:00.000Z")
    subagent.rename(subagent.with_name("agent-1.jsonl"))
    claude_transcript(project, "past", ["ls"])
    replayed = project.hdr_json("replay", "--transcripts")
    assert [call["summary"] for call in replayed["changed"]] == ["git push -f", "cat .env", "rm -rf ~"]
    assert replayed["by_harness"] == {"codex": 1, "claude": 1}


def test_damaged_histories_are_skipped_and_counted(project):
    path = claude_transcript(project, "past", ["git push --force"])
    odd = b'{"type": "assistant", "message": {"content": [{"type": "tool_use"}]}}\n'
    odd += b'\xff"tool_use"\n["tool_use"]\n'
    path.write_bytes(odd + path.read_bytes() + b'{"type": "tool_use"')
    write_lines(project.home / ".codex/sessions/2025/01/01/rollout-x.jsonl", [{"payload": 3}])
    write_lines(project.home / ".local/share/opencode/opencode.db", ["no database"])
    replayed = project.hdr_json("replay", "--transcripts")
    assert [replayed["totals"][name] for name in ("calls", "changed", "skipped")] == [1, 1, 4]
    assert "opencode.db cannot be read" in replayed["notes"][0]


def test_without_any_history_it_says_so(project):
    assert "hold no tool call" in project.hdr("replay", "--transcripts").stdout
    assert "No call is recorded" in project.hdr("replay").stdout


def test_histories_that_do_not_begin_with_their_folder_are_still_read(project):
    path = claude_transcript(project, "bare", ["git push --force"])
    path.write_text(path.read_text().replace('"cwd"', '"other"'))
    item = {"type": "CommandExecution", "id": "c", "command": "git push -f", "cwd": f"file://{project.root}"}
    event = {"type": "event_msg", "payload": {"type": "item_completed", "thread_id": "t", "item": item}}
    write_lines(project.home / ".codex/sessions/2025/03/09/rollout-t.jsonl", [event])
    totals = project.hdr_json("replay", "--transcripts", "--here")["totals"]
    assert (totals["sessions"], totals["calls"]) == (2, 2)
