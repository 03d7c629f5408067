"""The readers of transcripts, on files that the real harnesses have just written."""

import pytest

from tests.live.models import TOKENS_IN, TOKENS_OUT
from tests.live.rig import init, play
from tests.live.script import edit, read, shell, subagent, write
from tests.project import FROZEN_SPEC
from tests.report.sessions import files_under

EVERY = ["claude", "codex", "codex-code", "opencode", "pi", "gemini"]
# These commands really run, so a rule of the test's own objects to harmless ones.
POLICY = f"""version = 1
{FROZEN_SPEC}
[[rule]]
id = "no-uname"
verdict = "ask"
command = "uname"
reason = "For the test."

[[rule]]
id = "no-todo"
verdict = "warn"
content = "TODO"
reason = "For the test."
"""


def replay(project):
    (project.home / "policy.toml").write_text(POLICY)
    before = files_under(project.home)
    replayed = project.hdr_json("replay", "--transcripts", "--policy", "../policy.toml")
    assert files_under(project.home) == before
    assert replayed["totals"]["skipped"] == 0
    return replayed


def found(calls):
    return [(call["after"], *call["rules"]) for call in calls]


@pytest.mark.parametrize("harness", EVERY)
def test_a_history_is_judged_though_hdr_was_never_installed(project, harness):
    steps = [
        shell("ls"),
        shell("true && uname -s"),
        write("src/new.py", "# TODO\n"),
        read("spec/api.md"),
        edit("spec/api.md", "The agreed interface.", "Another one."),
        shell("rm README.md"),
    ]
    play(project, harness, steps)
    replayed = replay(project)
    assert not project.state.exists()
    assert replayed["by_harness"] == {harness.removesuffix("-code"): 1}
    assert replayed["totals"]["calls"] == len(steps)
    assert found(replayed["changed"]) == [("ask", "no-uname"), ("warn", "no-todo"), ("deny", "frozen-spec")]
    assert found(replayed["uncertain"]) == [("ask", "files.delete-work")]
    (unguarded,) = project.hdr_json("report")["sessions_without_hdr"]
    assert unguarded["root"] == str(project.root)


@pytest.mark.parametrize("harness", ["claude", "codex", "codex-code", "opencode"])
def test_a_call_is_judged_in_its_own_directory(project, harness):
    steps = (
        [shell("cd spec"), shell("echo x > new.md")]
        if harness == "claude"
        else [shell("echo x > new.md", workdir="spec")]
    )
    play(project, harness, steps)
    assert found(replay(project)["changed"]) == [("deny", "frozen-spec")]


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode"])
def test_a_subagents_calls_belong_to_its_parents_session(project, harness):
    play(project, harness, [shell("uname -m"), subagent(shell("uname -s"))])
    replayed = replay(project)
    assert [call["summary"] for call in replayed["changed"]] == ["uname -m", "uname -s"]
    assert replayed["totals"]["sessions"] == 1


@pytest.mark.parametrize("harness", EVERY)
def test_a_guarded_session_has_its_tokens_and_is_not_called_unguarded(project, harness):
    init(project, harness)
    play(project, harness, [shell("ls"), shell("pwd")])
    report = project.hdr_json("report")
    usage, responses = report["totals"]["usage"], 3
    assert (report["totals"]["calls"], report["sessions_without_hdr"]) == (2, [])
    assert (usage["tokens"], usage["output"]) == (
        responses * (TOKENS_IN + TOKENS_OUT),
        responses * TOKENS_OUT,
    )
    assert (usage["cost_usd"] is not None) == (harness == "claude")
