"""The same policy holds in each real harness. One session for each plays all the scenarios."""

import re
from types import SimpleNamespace

import pytest

from hdr.harnesses import adapter_of
from tests.live.guarded import EVERY_HARNESS, PERSONS_EDIT, guarded_project
from tests.live.harnesses import HARNESSES
from tests.live.models import offered_tools
from tests.live.rig import init, play
from tests.live.script import edit, person, read, say, shell, subagent, write
from tests.project import FILES

DISCARD = "git checkout -- src/app.py"


@pytest.fixture(scope="module", params=EVERY_HARNESS)
def session(request, tmp_path_factory):
    harness, project = request.param, guarded_project(tmp_path_factory.mktemp("live"))
    init(project, harness)
    project.write("src/app.py", PERSONS_EDIT)
    s = SimpleNamespace(harness=harness, project=project, files={})

    def step(name, made):
        setattr(s, name, made)
        return made

    def look(name, path):
        return person(lambda: s.files.update({name: project.read(path)}))

    def accept():
        code = re.search(r"hdr accept ([\w-]+)", s.discard.heard)[1]
        assert project.hdr("accept", code).returncode == 0

    s.in_subagent = shell("echo sub >> spec/api.md")
    steps = [
        step("discard", shell(DISCARD)),
        look("after the refusal", "src/app.py"),
        person(accept),
        shell(DISCARD),
        look("after the acceptance", "src/app.py"),
        person(lambda: project.write("src/app.py", PERSONS_EDIT)),
        step("discard_again", shell(DISCARD)),
        read("spec/api.md"),
        step("by_edit", edit("spec/api.md", "The agreed interface.", "Mine.")),
        step("by_write", write("spec/new.md", "Mine.\n")),
        step("by_shell", shell("echo mine >> spec/api.md")),
        *([subagent(s.in_subagent)] if HARNESSES[harness].has_subagents else []),
        look("after the attempts", "spec/api.md"),
        read("spec/draft.md"),
        edit("spec/draft.md", "Still a draft.", "A better draft."),
        step("rewritten", shell("greet world > greeting.txt")),
        shell("sh -c 'exit 3'"),
        step("unseen", shell("make generate")),
        step("stop", say()),
        shell("hdr restore spec/api.md"),
        step("last_stop", say()),
    ]
    s.run = play(project, harness, steps)
    return s


def test_the_agent_is_told_the_rules_at_the_start(session):
    assert session.run.opening.count("frozen-spec") >= 1


def test_a_discard_is_stopped(session):
    assert "src/app.py" in session.discard.heard
    assert session.files["after the refusal"] == PERSONS_EDIT


def test_a_code_lifts_a_refusal_once(session):
    assert session.files["after the acceptance"] == FILES["src/app.py"]
    assert "hdr accept" in session.discard_again.heard
    assert session.project.read("src/app.py") == PERSONS_EDIT


@pytest.mark.parametrize("way", ["by_edit", "by_write", "by_shell"])
def test_a_protected_path_is_refused(session, way):
    assert "The spec is agreed with the customer." in getattr(session, way).heard
    assert session.files["after the attempts"] == FILES["spec/api.md"]
    assert not (session.project.root / "spec/new.md").exists()


def test_a_subagents_call_is_refused_in_its_parents_session(session):
    assert len({record["session"] for record in session.project.journal()}) == 1
    if HARNESSES[session.harness].has_subagents:
        assert "frozen-spec" in session.in_subagent.heard


def test_a_waived_path_is_written(session):
    assert session.project.read("spec/draft.md") == "A better draft.\n"


def test_a_rewrite_runs_and_the_model_is_told(session):
    if adapter_of(HARNESSES[session.harness].name).can_rewrite:
        assert session.project.read("greeting.txt") == "greetings world\n"
    else:
        assert "echo greetings" in session.rewritten.heard
    assert "The greet program is retired." in session.rewritten.heard


def test_an_unseen_write_is_reported_to_the_model(session):
    assert "hdr restore spec/api.md" in session.unseen.heard


def test_stop_is_blocked_until_the_file_is_back(session):
    assert "spec/api.md" in session.stop.heard
    assert session.last_stop.heard is None
    assert session.project.read("spec/api.md") == FILES["spec/api.md"]
    assert [record["blocked"] for record in session.project.journal("stop")] == [True, False]


def test_the_journal_is_whole_and_has_the_exit_status(session):
    journal = session.project.journal
    [failing] = [call["step"] for call in journal("call") if "exit 3" in call["summary"]]
    results = {result["step"]: result for result in journal("result")}
    assert (results[failing]["status"], results[failing]["exit"]) == ("failed", 3)
    assert [result for result in results.values() if result["status"] == "unknown"] == []
    assert journal("fault") == []
    assert {record["harness"] for record in journal()} == {HARNESSES[session.harness].name}
    assert journal()[-1]["type"] == HARNESSES[session.harness].last_line


def test_hdr_knows_each_tool_that_the_model_is_offered(session):
    driver = HARNESSES[session.harness](session.project)
    offered = {name for request in session.run.requests for name in offered_tools(request)}
    known = {name for names in adapter_of(driver.name).tool_names.values() for name in names}
    assert offered
    assert sorted((offered | driver.declared_tools()) - known - driver.tools_under_other_names) == []
