"""What hdr could not see or record is never a person's change, a clean report or a silent pass."""

import os

import pytest

from hdr.engine.lifecycle import MAX_BLOCKED_STOPS
from hdr.state import home
from hdr.util.child_process import ChildProcess
from tests.engine.test_faults import hook, payload, unprivileged
from tests.guarded.helpers import changes, findings
from tests.guarded.test_attribution import let_time_pass
from tests.machine.forked import Fault, run_hdr
from tests.project import FROZEN_SPEC, HDR

FROZEN = [("frozen-spec", "spec/api.md")]


@pytest.fixture
def guarded(project, agent):
    project.policy(FROZEN_SPEC)
    agent.start()
    return project


def needs(project):
    return [need["kind"] for need in project.hdr_json("report")["needs_you"]]


def test_what_a_person_writes_while_a_question_waits_stays_protected(project, agent):
    project.write("README.md", "dirty\n")
    assert agent.judge("git reset --hard").decision == "ask"
    project.write("notes.txt", "mine\n")
    project.git("reset", "--hard")
    agent.after()
    assert agent.judge("rm notes.txt").decision == "ask"
    assert "notes.txt: a person may have changed it" in project.hdr("undo", "--yes").stdout
    assert (project.read("notes.txt"), project.read("README.md")) == ("mine\n", "dirty\n")


def test_an_edit_of_the_very_file_that_a_question_is_about_stays_protected(project, agent):
    project.policy(FROZEN_SPEC.replace("deny", "ask").replace("write =", 'command = ["echo"]\nwrite ='))
    for name, persons_line in (("api", ""), ("draft", "mine\n")):
        assert agent.judge(f"echo more >> spec/{name}.md").decision == "ask"
        project.write(f"spec/{name}.md", project.read(f"spec/{name}.md") + persons_line + "more\n")
        agent.after()
    assert [agent.judge(f"rm spec/{name}.md").decision for name in ("api", "draft")] == ["pass", "ask"]


def test_the_agent_may_clean_up_after_its_program(project, agent):
    agent.script("echo 1 > out.txt; echo 2 >> README.md")
    assert agent.judge("rm out.txt; git checkout -- README.md").decision == "pass"


def test_a_report_leaves_out_what_git_brought_and_marks_what_is_unknown(project, agent):
    project.run(
        "bash", "-ec", "git switch -qc x; touch ci.yml; git add .; git commit -qm x; git switch -q main"
    )
    agent.shell("git merge -q x")
    agent.judge("make")
    project.write("notes.txt", "mine")
    agent.after()
    assert [(file["path"], file["origin"]) for file in project.hdr_json("report")["files"]] == [
        ("notes.txt", "unknown")
    ]
    assert "A ci.yml  (by Git)\n" in project.hdr("log").stdout


def test_a_call_on_a_full_disk_is_asked_about_and_stays_an_author(guarded, agent):
    agent.write("earlier", "1")
    answer = hook(guarded, payload(guarded, "make", tool_use_id="lost"), file_size=0)
    assert (answer.decision, "cannot record this call" in answer.reason) == ("ask", True)
    guarded.write("spec/api.md", "spoiled\n")
    hook(guarded, payload(guarded, "make", tool_use_id="lost", hook_event_name="PostToolUse"), file_size=0)
    assert "unknown" in needs(guarded)
    assert "could not record the last call" in guarded.hdr("undo", "--yes").stderr
    agent.shell("touch later")
    assert (findings(guarded), changes(guarded)) == (FROZEN, [])
    guarded.hdr("undo", "--yes")
    assert "what step 2 changed is unknown" in guarded.hdr("undo", "--yes").stderr
    assert guarded.read("earlier") == "1" and "fault" in needs(guarded)


def test_a_call_behind_a_busy_lock_is_asked_about(guarded, monkeypatch):
    from hdr import harnesses
    from hdr.engine.dispatch import handle
    from hdr.util import jsontext

    monkeypatch.setattr(home, "_LOCK_TIMEOUT_SECONDS", 0)
    held = os.open(guarded.workspace().tree_state.path, os.O_RDONLY)
    home.fcntl.flock(held, home.fcntl.LOCK_EX)
    events = [
        harnesses.decode("claude", jsontext.loads(payload(guarded, c)), guarded.env) for c in ("make", "ls")
    ]
    assert [handle(event, guarded.env, lambda _: None).decision for event in events] == ["ask", "pass"]
    os.close(held)


@pytest.mark.parametrize("after_hook", ["never starts", "cannot write"])
def test_an_approved_call_whose_after_hook_fails_can_be_undone(project, agent, after_hook):
    project.write("README.md", "mine\n")
    assert agent.judge("git reset --hard").decision == "ask"
    project.git("reset", "--hard")
    if after_hook == "cannot write":
        hook(project, payload(project, "", hook_event_name="PostToolUse", **agent.last), file_size=0)
    agent.send("PostToolBatch", tool_calls=[agent.last])
    result = project.journal("result")[-1]
    assert (result["status"], result["approved"]) == ("unknown", after_hook == "cannot write")
    project.hdr("undo", "--yes")
    assert project.read("README.md") == "mine\n"


def test_a_refused_call_stays_refused_although_a_person_edits(project, agent):
    project.write("README.md", "mine\n")
    agent.judge("git reset --hard")
    project.write("src/app.py", "mine too\n")
    agent.send("PostToolBatch", tool_calls=[agent.last])
    assert [(line["status"], line["changes"]) for line in project.journal("result")] == [("refused", [])]


def test_a_long_call_is_judged_when_it_ends_although_another_session_looked_first(guarded, agent):
    agent.judge("make")
    let_time_pass(guarded, 1200)
    was = guarded.read("spec/api.md")
    guarded.write("spec/api.md", "spoiled\n")
    guarded.agent("other").start()
    assert (changes(guarded), needs(guarded)) == ([("unknown", "spec/api.md")], ["origin.unknown"])
    assert "cannot tell who changed it" in guarded.hdr("check").stdout
    assert "hdr restore spec/api.md" in agent.after().context
    guarded.hdr("restore", "spec/api.md")
    assert (guarded.read("spec/api.md"), needs(guarded)) == (was, [])


def test_a_call_with_no_result_is_neither_clean_nor_skipped(project, agent):
    agent.write("earlier", "1")
    assert "Nothing needs you" in project.hdr("report").stdout
    agent.judge("make")
    for start in project.state.glob("trees/*/snapshots/sessions/*/open/*"):
        start.unlink()
    assert "Nothing that hdr saw needs you" in project.hdr("report").stdout
    assert "what step 2 changed is unknown" in project.hdr("undo", "--yes").stderr
    agent.stop()
    assert needs(project) == ["step.unknown"]


def test_a_guarded_folder_that_cannot_be_listed_is_not_called_clean(guarded):
    (guarded.root / "spec/closed").mkdir(mode=0)
    prefix = [word.replace("-dac_override", "-dac_override,-dac_read_search") for word in unprivileged()]
    assert "cannot see new files" in guarded.run(*prefix, HDR, "check").stdout
    hook(guarded, payload(guarded, "make"), prefix=prefix)
    assert "fault" in needs(guarded)
    (guarded.root / "spec/closed").rmdir()


def test_step_numbers_outlive_an_emptied_session_file(project, agent):
    agent.write("a", "1")
    next(project.state.glob("sessions/*/session.json")).write_text("")
    agent.write("b", "2")
    assert [line["step"] for line in project.journal("call")] == [1, 2]


def test_two_registrations_do_not_reset_the_limit_of_blocked_stops(guarded, agent):
    decisions = []
    for number in range(MAX_BLOCKED_STOPS + 1):
        agent.judge("make")
        guarded.write(f"spec/{number}.md", "x")
        decisions.append({agent.stop().decision, agent.stop().decision})
    assert decisions == [{"block", "pass"}] * MAX_BLOCKED_STOPS + [{"pass"}]
    assert f"hdr restore spec/{MAX_BLOCKED_STOPS}.md" in agent.judge("ls").context


def test_an_edit_among_many_files_that_git_overlooks_is_protected(project, agent):
    names = [f"many/{number:03}" for number in range(320)]
    for name in names:
        project.write(name, "")
    project.commit()
    project.git("update-index", "--assume-unchanged", *names)
    project.write(names[-1], "mine")
    assert [agent.judge(f"rm {name}").decision for name in names[-2:]] == ["pass", "ask"]


def test_ending_a_child_that_has_ended_is_no_error(monkeypatch):
    def refuse(*_):
        raise PermissionError  # as macOS does for a zombie

    child = ChildProcess(["true"], os.environ)
    pid = child._pid
    monkeypatch.setattr(os, "killpg", refuse)
    child.close()
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, 0)


def test_restore_replaces_a_file_that_took_a_guarded_folders_place(guarded, agent):
    policy = guarded.read(".hdr/policy.toml")
    agent.judge("make")
    guarded.run("bash", "-ec", "rm -r .hdr; echo x > .hdr")
    agent.after()
    assert guarded.hdr("restore", ".").returncode == 0
    assert guarded.read(".hdr/policy.toml") == policy


@pytest.mark.parametrize(
    ("command", "headline"),
    [("echo 1 > notes.md", "1 thing needs you"), ("make", "Nothing that hdr saw needs you")],
)
def test_lines_that_go_during_an_interrupted_call_are_not_called_clean(project, agent, command, headline):
    project.write("notes.md", "one\ntwo\nthree\n")
    agent.judge(command)
    project.write("notes.md", "1\n")
    agent.send("UserPromptSubmit", prompt="Stop that.")
    assert headline in project.hdr("report").stdout


def test_an_undo_with_no_room_to_merge_says_so_and_can_be_run_again(project, agent):
    project.write("list", "1\n2\n3\n4\n")
    agent.shell("sed -i s/1/one/ list")
    project.write("list", "one\n2\n3\nfour\n")
    status, said = run_hdr(project, "undo", "--yes", fault=Fault("file size", 10))
    assert status == 2 and "Make room" in said
    project.hdr("undo", "--yes")
    assert project.read("list") == "1\n2\n3\nfour\n"


def test_a_call_is_not_forgotten_before_the_journal_has_its_line(project, agent):
    agent.write("earlier", "1")
    hook(project, payload(project, "make", tool_use_id="lost"), file_size=0)
    journal = next((project.state / "journals").glob("*.jsonl"))
    aside = journal.rename(journal.with_name("aside"))
    journal.mkdir()  # everything but the journal can be written
    agent.stop()
    journal.rmdir()
    aside.rename(journal)
    assert needs(project) == ["unknown"]
