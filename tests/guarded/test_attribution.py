"""Who could have made a change: a running call, or else a person."""

import json

import pytest

from tests.guarded.helpers import TAMPER, changes, findings, start_agent
from tests.project import FROZEN_SPEC, LOCKFILE, Project

FROZEN = [("frozen-spec", "spec/api.md")]


def let_time_pass(project, seconds):
    """Move the running calls into the past."""
    (path,) = project.state.glob("trees/*/baseline/baseline.json")
    document = json.loads(path.read_text())
    for call in document["calls"]:
        call["until"] -= seconds
    path.write_text(json.dumps(document))


def test_a_persons_edits_are_listed_and_are_no_finding(project):
    agent = start_agent(project)
    project.write("spec/api.md", "Between calls.\n")
    agent.script("true")
    agent.judge("grep -r interface spec")
    project.write("spec/new.md", "During a read-only call.\n")
    agent.after()
    agent.before("Write", file_path=str(project.root / "src/b.py"), content="")
    project.write("spec/draft.md", "During a call that writes elsewhere.\n")
    agent.after()
    assert agent.stop().decision == "pass"
    assert findings(project) == []
    assert sorted(changes(project)) == [("person", f"spec/{name}.md") for name in ("api", "draft", "new")]


def test_only_the_named_program_may_change_the_lockfile(project):
    project.write("uv.lock", "one\n")
    agent = start_agent(project, LOCKFILE)
    agent.judge("uv add rich")
    project.write("uv.lock", "two\n")
    agent.after()
    assert (findings(project), changes(project)) == ([], [("command", "uv.lock")])

    agent.judge("uv --version && ./fix.sh")
    project.write("uv.lock", "three\n")
    agent.after()
    assert findings(project) == [("lockfile-by-tool", "uv.lock")]


@pytest.mark.parametrize(
    ("allowed", "command", "is_allowed"),
    [
        ("uv", "uv run pytest tests/test_lock.py", True),
        ("uv", "uv run tools/report.py", True),
        ("uv", "uv run ./tools/fix.py && uv lock", True),
        ("uv run tools/fix.py", "uv run tools/fix.py", True),
        ("uv", "uv run ./tools/fix.py", False),
        ("uv", "cd tools && uv run --with rich python -u fix.py", False),
        ("uv", "uv run tools/fix", False),
        ("uv", "uv run dash tools/fix", False),
        ("uv", "uv run python -m tools.fix", False),
        ("uv", "uv run python3.12 tools/fix.py", False),
        ("uv", "uv run node20 tools/fix", False),
        ("uv", "uv run node20 tools/report.py", True),
        ("uv run", "uv run taplo format uv.lock", False),
        ("uv", "uv run --frozen pytest", False),
    ],
)
def test_a_wrapper_may_change_the_lockfile_unless_its_script_names_it(project, allowed, command, is_allowed):
    for name in ("tools/fix.py", "tools/fix", "tests/test_lock.py"):
        project.write(name, "open('uv.lock', 'a').write('x')\n")
    project.write("tools/report.py", "print(1)\n")
    project.write("uv.lock", "one\n")
    agent = start_agent(project, LOCKFILE.replace('"uv"', f'"{allowed}"'))
    agent.judge(command)
    project.write("uv.lock", "two\n")
    agent.after()
    assert findings(project) == ([] if is_allowed else [("lockfile-by-tool", "uv.lock")])


def test_a_wrapper_in_the_background_does_not_exempt_a_later_call(project):
    agent = start_agent(project, LOCKFILE)
    agent.before("Bash", command="uv run uvicorn app:app", run_in_background=True)
    agent.after()
    project.write("uv.lock", "As uv leaves it.\n")
    assert agent.script("true").context == ""
    assert "hdr restore uv.lock" in agent.script("echo x >> uv.lock").context


def test_an_approval_covers_only_the_paths_that_were_named(project):
    agent = start_agent(project, FROZEN_SPEC.replace("deny", "ask"))
    agent.write("spec/api.md", "Approved.\n", approve=True)
    assert (findings(project), changes(project)) == ([], [("approval", "spec/api.md")])

    project.write("fix", "echo x >> spec/draft.md\n").chmod(0o755)
    assert agent.judge("echo more >> spec/api.md && make").decision == "ask"
    project.run("bash", "-c", "echo more >> spec/api.md && ./fix")
    agent.after()
    assert findings(project) == [("frozen-spec", "spec/draft.md")]


def test_a_call_that_was_refused_at_the_prompt_is_no_author(project):
    agent = start_agent(project, FROZEN_SPEC.replace("deny", "ask"))
    assert agent.judge("echo more >> spec/api.md && make").decision == "ask"
    project.write("spec/draft.md", "The person does it instead.\n")
    agent.send("PostToolBatch", tool_calls=[agent.last])
    assert (findings(project), changes(project)) == ([], [("person", "spec/draft.md")])


def test_of_two_agents_only_the_one_that_could_have_done_it_is_told(project):
    builder, editor = start_agent(project), project.agent("editor")
    builder.judge("make")
    project.run("bash", "-c", TAMPER)
    assert "restore" not in editor.write("src/b.py", "x = 1\n").context
    assert editor.stop().decision == "pass"
    assert "hdr restore spec/api.md" in builder.after().context
    assert [(record["session"], record["step"]) for record in project.journal("finding")] == [("one", 1)]


def test_each_linked_work_tree_has_its_own_baseline(project):
    agent = start_agent(project)
    project.git("worktree", "add", "-q", ".claude/worktrees/side")
    linked = Project(project.root / ".claude/worktrees/side", project.home)
    agent.judge("make")
    linked.agent("side").script(f"{TAMPER}; git commit -qam Side")
    agent.after()
    assert (findings(project), findings(linked)) == ([], FROZEN)

    agent.shell("git merge -q side")
    assert findings(project) == FROZEN


@pytest.mark.parametrize("ending", ["PostToolBatch", "Stop"])
def test_a_call_with_no_after_event_ends_with_its_batch_or_at_stop(project, ending):
    agent = start_agent(project)
    agent.judge("make")
    project.run("bash", "-c", TAMPER)
    answer = agent.send(ending, tool_calls=[agent.last], background_tasks=[])
    assert "hdr restore spec/api.md" in answer.context + answer.reason
    project.write("spec/draft.md", "A person, later.\n")
    assert findings(project) == FROZEN


def test_a_background_job_is_an_author_until_it_is_over(project):
    agent = start_agent(project)
    agent.before("Bash", command="make watch", run_in_background=True)
    agent.after()
    assert agent.stop(background_tasks=[{"id": "b1", "status": "running"}]).decision == "pass"
    let_time_pass(project, 3600)
    project.run("bash", "-c", TAMPER)
    assert agent.stop().decision == "block"
    project.write("spec/draft.md", "A person, later.\n")
    assert findings(project) == FROZEN


def test_a_first_call_with_no_session_start_is_watched(project):
    project.policy(FROZEN_SPEC)
    project.write("spec/draft.md", "Uncommitted before hdr came.\n")
    project.agent().script(TAMPER)
    assert findings(project) == FROZEN


@pytest.mark.parametrize("session", ["one", "another"])
def test_a_crashed_session_is_not_blamed_for_a_later_edit(project, session):
    start_agent(project).judge("make")
    let_time_pass(project, 2 * 3600)
    project.write("spec/api.md", "A person, two hours later.\n")
    project.agent(session).start("resume")
    assert (findings(project), changes(project)) == ([], [("unknown", "spec/api.md")])


def test_a_long_call_is_the_author_when_it_reports_its_end(project):
    agent = start_agent(project)
    agent.judge("make")
    let_time_pass(project, 3600)
    project.run("bash", "-c", TAMPER)
    agent.after()
    assert findings(project) == FROZEN


def test_what_changes_while_hdr_is_off_is_the_persons(project):
    agent = start_agent(project)
    agent.judge("make")
    project.run("bash", "-c", TAMPER)
    project.hdr("off")
    project.write("spec/draft.md", "While it is off.\n")
    project.hdr("on")
    agent.after()
    assert findings(project) == FROZEN


def test_an_unanswered_question_does_not_approve_another_calls_change(project):
    agent = start_agent(project, FROZEN_SPEC.replace("deny", "ask"))
    assert agent.judge("echo more >> spec/api.md").decision == "ask"
    agent.script(TAMPER)
    assert findings(project) == FROZEN


def test_a_call_whose_start_was_missed_is_an_author(project):
    agent = start_agent(project)
    project.run("bash", "-c", TAMPER)
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "unseen"}
    assert "hdr restore spec/api.md" in agent.after(call=call).context


def test_an_edit_of_an_unguarded_file_leaves_the_comparison_for_later(project):
    agent = start_agent(project)
    project.write("spec/api.md", "A person's.\n")
    agent.write("src/b.py", "x = 1\n")
    assert changes(project) == []
    agent.script(TAMPER)
    project.hdr("restore", "spec/api.md")
    assert project.read("spec/api.md") == "A person's.\n"


def test_an_edit_of_an_unguarded_file_reports_changes_by_background_work(project):
    agent = start_agent(project)
    agent.before("Bash", command="make watch", run_in_background=True)
    agent.after()
    agent.before("Write", file_path=str(project.root / "src/b.py"), content="")
    project.run("bash", "-c", TAMPER)
    assert "hdr restore spec/api.md" in agent.after().context
