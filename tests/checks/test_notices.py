"""A notice reaches the agent once, and stays in the report until it is settled."""

from hdr.checks import notify
from hdr.checks.protocol import Notes
from hdr.state.notices import Notice
from hdr.state.session import Session


def give(project, **fields):
    """Give a notice to the session "one", as a check would, and return what its agent is told."""
    workspace, notes = project.workspace(), Notes()
    session = Session.of(workspace.state, "claude", "one")
    notice = Notice(
        "work.example", "notes.txt", "It is gone", "Step 1 removed it.", "Bring it back.", **fields
    )
    notify.notify(workspace, session, notes, notice)
    session.record(workspace.root, notes.records)
    return notes.agent


def test_a_notice_that_needs_a_person_outlives_its_session_until_it_is_accepted(project):
    project.agent().start()
    undo = {"words": ["hdr", "undo", "1"], "paths": ["notes.txt"], "effect": "bring it back"}
    assert give(project, needs_person=True, commands=[undo]) == ["Bring it back."]
    assert give(project, needs_person=True, commands=[undo]) == []
    project.agent("two").start()

    (need,) = project.hdr_json("report")["needs_you"]
    commands = [each["command"] for each in need["commands"]]
    assert (need["title"], commands[0]) == ("It is gone", "hdr undo 1 notes.txt")

    assert project.hdr(*commands[1].split()[1:]).stdout == "Left as it is: It is gone: notes.txt\n"
    assert project.hdr_json("report", "--all")["needs_you"] == []
    assert give(project, needs_person=True) == []


def test_accepting_its_path_closes_a_notice(project):
    project.agent().start()
    give(project, needs_person=True, paths=["notes.txt"])
    project.hdr("accept", "notes.txt")
    assert [notice["status"] for notice in project.hdr_json("report")["notices"]] == ["accepted"]


def test_any_other_notice_is_only_listed_and_its_reminder_blocks_one_stop(project):
    agent = project.agent()
    agent.start()
    give(project, before_stop="Bring it back before you stop.")
    assert "Bring it back before you stop." in agent.stop().reason
    assert not agent.stop().reason
    shown = project.hdr("report").stdout
    assert "Nothing needs you" in shown and "Step 1 removed it." in shown
