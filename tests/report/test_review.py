"""What `hdr review` lists and plans, without a screen. tests/live/test_review.py drives the screen."""

import shutil
import threading

import pytest

from hdr.cli.review import inbox
from hdr.cli.review.model import Entry
from hdr.cli.review.worker import Worker
from hdr.report.sessions import SessionFilter
from hdr.report.summary import LatestRows
from hdr.util.errors import HdrError
from tests.project import FROZEN_SPEC, Project


def inbox_of(project):
    return inbox.Inbox(project.workspace(), SessionFilter(None, 0, everywhere=True))


def read(source):
    return list(source(lambda *_: None))


def entries(source):
    return [row for row in read(source)[-1].rows if isinstance(row, Entry)]


def plain(text):
    return "\n".join("".join(span.text for span in paragraph.spans) for paragraph in text)


def plan_of(entry, key):
    return next(choice for choice in entry.choices if choice.key == key).plan()


def test_it_needs_a_terminal_and_a_person(project, agent):
    piped, by_agent = project.hdr("review"), project.hdr("review", env={"CLAUDECODE": "1"})
    assert (piped.returncode, piped.stdout, "`hdr report`" in piped.stderr) == (2, "", True)
    assert (by_agent.returncode, "coding agent's shell" in by_agent.stderr) == (1, True)
    assert agent.judge("hdr review --all").decision == "deny"


def test_nothing_needs_you_is_not_said_before_every_session_is_read(project, monkeypatch):
    monkeypatch.setattr(inbox, "_FIRST_SESSIONS", 1)
    monkeypatch.setattr(inbox, "_MANY_SESSIONS", 1)
    project.agent("old").judge("git push --force")
    project.agent("new").judge("ls")
    assert [each.headline.text for each in read(inbox_of(project).overview)] == ["", "1 thing needs you"]


def test_answered_questions_do_not_push_an_older_one_off_the_list(project, monkeypatch):
    monkeypatch.setattr(LatestRows.__init__, "__defaults__", (1,))
    project.agent("old").judge("git push --force origin old")
    project.agent("new").judge("git push --force origin new")
    overview = inbox_of(project).overview
    for branch in ("new", "old"):
        question = entries(overview)[0]
        assert question.subtitle.text == f"git push --force origin {branch}"
        plan_of(question, "d").carry_out("")
    assert read(overview)[-1].headline.text == "Nothing needs you"


def test_a_journal_that_is_edited_after_it_was_read_is_reported_from_then_on(project, agent):
    agent.judge("ls src")
    overview = inbox_of(project).overview
    assert not any(entry.is_need for entry in entries(overview))
    (journal,) = (project.state / "journals").glob("*.jsonl")
    journal.write_text(journal.read_text().replace("ls src", "ls doc"))
    assert [entries(overview)[0].title.text for _ in range(2)] == ["Damaged journal"] * 2


def test_secret_files_and_their_copies_are_named_but_not_shown(project, agent):
    project.policy(
        FROZEN_SPEC + '[[rule]]\nid = "pay"\nverdict = "deny"\nread = ["pay.csv"]\nreason = "Private."\n'
    )
    agent.script("echo Ann earns plenty > pay.csv; cp pay.csv spec/api.md; cp pay.csv copy.txt")
    finding, session = entries(inbox_of(project).overview)
    (step,) = entries(session.contents)
    texts = [entry.details() for entry in (finding, session, step, *entries(step.contents))]
    texts += [plan_of(finding, "r").text, plan_of(finding, "k").text, plan_of(step, "u").text]
    for text in map(plain, texts):
        assert "the file may hold secrets" in text and "plenty" not in text


def test_a_weakened_test_is_undone_and_a_changed_policy_is_approved(project, agent):
    test = "def test_a():\n    assert f(1) == 1\n    assert f(2) == 2\n"
    project.write("tests/test_a.py", test)
    project.policy(FROZEN_SPEC)
    agent.write("tests/test_a.py", "def test_a():\n    assert f(1) == 1\n", approve=True)
    project.write(".hdr/policy.toml", "version = 1\n")
    overview = inbox_of(project).overview
    policy, weakened, _ = entries(overview)
    assert "-    assert f(2) == 2" in plain(weakened.details())
    plan_of(weakened, "u").carry_out("")
    approval = plan_of(policy, "a")
    assert "frozen-spec" in plain(approval.text)
    approval.carry_out("")
    assert (project.read("tests/test_a.py"), read(overview)[-1].headline.text) == (test, "Nothing needs you")


def test_a_removed_project_is_not_mistaken_for_the_one_around_it(project):
    inner = Project(project.root / "inner", project.home)
    inner.root.mkdir()
    inner.git("init", "-q")
    inner.agent().write("README.md", "inner\n")
    shutil.rmtree(inner.root)
    (session,) = entries(inbox_of(project).overview)
    assert "there is no Git repository at ~/project/inner" in plain(session.details())
    with pytest.raises(HdrError, match="no Git repository"):
        plan_of(session, "u")


def test_a_long_listing_lets_other_jobs_go_first_and_gives_way_to_a_newer_one():
    worker, done, has_ended = Worker(), [], threading.Event()

    def listing():
        worker.submit("listing", has_ended.set)
        for kind, name in (("details", "replaced"), ("details", "details"), ("change", "change")):
            worker.submit(kind, lambda name=name: done.append(name))
        worker.pause_listing()
        done.append("the older listing")

    worker.submit("listing", listing)
    assert has_ended.wait(30)
    assert done == ["change", "details"]
