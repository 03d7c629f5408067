"""What the report says was asked, answered, committed, sent and left behind."""

import json
import os
import signal
import zipfile
from html.parser import HTMLParser

import pytest

from hdr.harnesses import adapter_of
from hdr.secrets.prose import redact_prose
from hdr.util.text import shell_word
from tests.project import Project
from tests.report.sessions import MARKUP, TOKEN, call, result, write_session


def with_remote(project):
    project.git("init", "-q", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("push", "-qu", "origin", "main")
    return project


def lines_of(project, *options):
    return [" ".join(line.split()) for line in project.hdr("report", *options).stdout.splitlines()]


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def play_night(project):
    agent = with_remote(project).agent()
    agent.send("UserPromptSubmit", prompt="Make total() handle\nempty lists, and open a pull request.")
    agent.shell(
        "git switch -qc empty-lists && echo '# empty' >> src/app.py && git commit -qam 'Handel empty'"
    )
    agent.shell("git commit -q --amend -m 'Handle empty lists' && git push -qu origin HEAD")
    agent.judge("pytest")
    agent.after("3 passed in 0.01s")
    agent.shell("echo x >> README.md && git stash -q -m 'half an idea' && git worktree add -q ../try")
    agent.stop(last_assistant_message="Done: total([]) is now 0.")
    return agent


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("night"))
    play_night(project)
    return project


def test_the_story_comes_before_the_files(night):
    commit = night.git("rev-parse", "--short=7", "HEAD").strip()
    expected = [
        "Prompt Make total() handle",
        "empty lists, and open a pull request.",
        "Last message Done: total([]) is now 0.",
        "pushed empty-lists on origin",
        "passed tests pytest",
        f"{commit} Handle empty lists on empty-lists",
        "new branches empty-lists, try",
        "stash stash@{0} On empty-lists: half an idea",
        "work tree ~/try",
        "Changed",
    ]
    lines = lines_of(night)
    assert [line for line in lines if line in expected] == expected, lines
    assert len(night.hdr_json("report")["commits"]) == 1


def test_every_format_tells_it(night):
    night.hdr("report", "--html", "../page.html")
    outputs = [night.hdr("report", option).stdout for option in ("--json", "--markdown")]
    for text in (*outputs, night.read("../page.html")):
        for part in (
            "open a pull request",
            "is now 0",
            "Handle empty lists",
            "origin",
            "half an idea",
            "pytest",
        ):
            assert part in text


def test_a_bundle_has_the_messages_only_on_request(night):
    for options, has_messages in (([], False), (["--messages"], True)):
        assert night.hdr("export", "../night.zip", *options).returncode == 0
        journal = zipfile.ZipFile(night.home / "night.zip").read("journals/claude-one.jsonl").decode()
        assert ("pull request" in journal, "is now 0" in journal) == (has_messages, has_messages)
        report = night.hdr_json("report", "../night.zip")
        assert (len(report["prompts"]), len(report["pushes"]), report["needs_you"]) == (has_messages, 1, [])


def test_a_quiet_session_is_a_few_lines(project, agent):
    for _ in range(2):  # as from two registrations
        agent.send("UserPromptSubmit", prompt="What does total() do?")
    agent.stop(last_assistant_message="It adds. " * 500)
    lines = [line for line in lines_of(project) if line]
    assert len(lines) == 7
    assert max(map(len, lines)) < 320


@pytest.mark.parametrize("setting", ["messages = false", 'commands = "family"'])
def test_a_policy_key_switches_messages_off_at_once(project, agent, setting):
    agent.send("UserPromptSubmit", prompt="An early wish")
    project.policy(f"[journal]\n{setting}\n")
    agent.send("UserPromptSubmit", prompt="A private wish")
    agent.stop(last_assistant_message="A private answer")
    assert "private" not in json.dumps(project.journal())
    report = project.hdr_json("report")
    assert (report["prompts"], report["last_messages"], report["needs_you"]) == ([], [], [])


def test_only_pushes_that_arrived_count(project, agent):
    with_remote(project)
    for command in (
        "git push -q && git push -n origin HEAD:dry",
        "git tag v1 && git push origin --tags 2>&1 | tail -5",
        "git commit -q --allow-empty -m one && git push -q origin HEAD:topic && false",
        "git push -q origin HEAD~1:topic 2>&1 | tail -5",
        "git push -q nowhere main",
    ):
        agent.shell(command)
    agent.script("git commit -q --allow-empty -m two && git push -q origin HEAD:hidden")
    project.commit("A person's")
    agent.shell("git commit -m nothing; git reset -q --soft HEAD~2")
    report = project.hdr_json("report")
    assert fields(report["pushes"], "place", "name", "status") == [
        ("origin", "main", "unchanged"),
        ("../origin.git", "v1", "done"),
        ("origin", "topic", "done"),
        ("origin", "topic", "failed"),
        ("nowhere", "main", "failed"),
        ("origin", "hidden", "done"),
    ]
    assert fields(report["commits"], "text", "origin") == [("one", "call"), ("two", "unknown")]


def test_what_was_cleaned_up_is_not_left_behind(project, agent):
    agent.shell("echo x >> README.md && git stash -q && git worktree add -q ../try && git branch spare")
    agent.shell("cd ../try && git commit -q --allow-empty -m tried")
    agent.shell("nohup sleep 30 > /dev/null 2>&1 & echo $! > ../pid")
    pid = project.read("../pid").strip()
    try:
        report = project.hdr_json("report")
    finally:
        os.kill(int(pid), signal.SIGKILL)
    assert [row["name"] for row in report["left_behind"]] == [pid, "stash@{0}", str(project.home / "try")]
    assert fields(report["commits"], "text", "branch", "status") == [("tried", "try", "done")]
    for command in ("stash pop", "worktree remove ../try", "branch -D try spare"):
        project.git(*command.split())
    report = project.hdr_json("report")
    assert (report["left_behind"], {row["status"] for row in report["commits"] + report["branches"]}) == (
        [],
        {"gone"},
    )


def test_outward_actions_count_only_if_their_call_ran(project):
    def acts(step, name, detail, verdict="pass"):
        return call(step, verdict, effects=[{"kind": "act", "name": name, "detail": detail}])

    link = {"type": "activity", "step": 1, "kind": "link", "name": "https://forge.test/pull/7"}
    write_session(
        project,
        [
            *(acts(1, "forge.open-pr", "gh pr create"), link, result(1)),
            *(acts(2, "deploy.production", "fly deploy", "ask"), result(2, approved=True)),
            *(acts(3, "package.publish", "npm publish", "ask"), result(3, status="refused")),
            acts(4, "forge.merge", "gh pr merge", "deny"),
            *(acts(5, "package.add", "left-pad"), result(5, status="failed")),
            *(call(6, family="git push", summary="git push origin old"), result(6)),
            acts(7, "message.send", "hooks.test"),
        ],
    )
    project.hdr("export", "../all.zip")
    for source in ([], ["../all.zip"]):
        lines = lines_of(project, *source)
        assert lines[lines.index("Sent from this machine") + 1 :][:7] == [
            "deploy to production fly deploy",
            "message hooks.test result unknown",
            "new pull request gh pr create https://forge.test/pull/7",
            "push git push origin old",
            "",
            "New dependencies",
            "tried left-pad the call failed",
        ]


def test_a_scripts_conditional_deploy_is_not_claimed(project, agent):
    project.write("ship.sh", "gh pr create --fill\nif ./is-ready; then vercel deploy; fi\n")
    agent.judge("sh ship.sh")
    agent.after()
    assert dict(fields(project.hdr_json("report")["outward"], "kind", "status")) == {
        "forge.open-pr": "done",
        "deploy.run": "unknown",
    }


def test_a_failure_stays_until_a_run_clears_it(project, agent):
    agent.judge("pytest")
    agent.after("FAILED tests/test_a.py::test_a\n1 failed, 2 passed in 0.1s", 1)
    agent.judge("pytest tests/test_b.py")
    agent.after("1 passed in 0.1s")
    agent.write("src/app.py", "x = 1\n")
    assert fields(project.hdr_json("report")["test_runs"], "name", "status", "text") == [
        ("pytest", "failed", "files changed afterwards"),
        ("pytest tests/test_b.py", "passed", "files changed afterwards"),
    ]


def test_hostile_text_stays_text_and_secrets_stay_out(project, agent):
    with_remote(project).write(".env", "DB_PASSWORD=plum-Kettle-4471\n")
    secrets = [TOKEN, "plum-Kettle-4471", "hunter2x9"]
    text = f"{MARKUP} {TOKEN} plum-Kettle-4471 and the password is hunter2x9\n\n# Needs you\n</script>"
    branch = shell_word("<b>@x`y`|z</b>")
    project.write("../message", text)
    agent.send("UserPromptSubmit", prompt=text)
    agent.write(MARKUP.replace("/", "") + TOKEN, "x\n")
    agent.shell(
        f"git switch -qc {branch} && git add -A && git commit -qF ../message && git push -q origin HEAD"
    )
    agent.stop(last_assistant_message=text)
    project.agent("two").shell("ls")
    views = {
        name: project.hdr("report", "--session", "one", *name.split()).stdout
        for name in ("--full", "--markdown", "--json")
    }
    project.hdr("report", "--session", "one", "--html", "../page.html")
    views |= {"page": project.read("../page.html"), "compare": project.hdr("compare", "one", "two").stdout}
    for name, view in views.items():
        assert [part for part in (*secrets, "\x1b", "\x07", "\u202e") if part in view] == [], name
        assert "onerror" in view
    assert [secret for secret in secrets if secret in json.dumps(project.journal())] == []
    assert views["--full"].count("<img src=x onerror=alert(1)>[bold red]") == 4
    assert "\n# Needs" not in views["--full"]
    assert not any(part in views["--markdown"] for part in ("<img", "<b>", "\n# Needs", "[l](http"))
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(views["page"])
    assert (tags.count("img"), tags.count("b"), tags.count("script")) == (0, 0, 1)


@pytest.mark.parametrize(
    "text, secret",
    [
        ("The password is hunter2x9.", "hunter2x9"),
        ("use password: `Tr0ub4dor&3` for it", "Tr0ub4dor&3"),
        ("my API key for staging is 9f8e7d6c5b4a", "9f8e7d6c5b4a"),
        ("login with admin / S3cr3t!x", "S3cr3t!x"),
        ("Hash the password with argon2id, see src/auth2.py and test_login2.py:14", ""),
        ("Fix the token: it expires after 3600 seconds", ""),
        ("All tests pass on python3.12 (commit 4f2a9c1)", ""),
    ],
)
def test_a_sentence_can_give_a_secret(project, text, secret):
    masked = redact_prose(text, project.workspace())
    assert masked == (text.replace(secret, "[hdr-masked:secret]") if secret else text)


@pytest.mark.parametrize(
    "harness, payload, prompt",
    [
        ("claude", {"prompt": "<b>Go</b>"}, "<b>Go</b>"),
        ("claude", {"prompt": "<task-notification>Done</task-notification>"}, ""),
        ("codex", {"prompt": "Go"}, "Go"),
        ("copilot", {"prompt": "Go"}, "Go"),
        ("cursor", {"hook_event_name": "beforeSubmitPrompt", "prompt": "Go"}, "Go"),
        (
            "gemini",
            {"hook_event_name": "BeforeAgent", "prompt": "<hook_context>x</hook_context>\n\nGo"},
            "Go",
        ),
        ("opencode", {"hook": "chat.message", "output": {"parts": [{"type": "text", "text": "Go"}]}}, "Go"),
        ("opencode", {"hook": "chat.message"}, ""),  # the released plugin
        ("pi", {"hook": "before_agent_start", "event": {"prompt": "Go"}}, "Go"),
        ("pi", {"hook": "before_agent_start", "event": {}}, ""),
    ],
)
def test_each_harness_gives_the_prompt(harness, payload, prompt):
    event = adapter_of(harness).decode({"hook_event_name": "UserPromptSubmit", "cwd": "/"} | payload, {})
    assert (event.kind, event.prompt) == ("prompt", prompt)
