"""How a finding is opened after a call, reported, kept open and closed."""

import json

from tests.guarded.helpers import AGREED, TAMPER, changes, decide, findings, start_agent
from tests.project import FROZEN_SPEC

FROZEN = [("frozen-spec", "spec/api.md")]


def test_a_failing_script_is_caught_and_the_agent_is_told_how_to_restore(project):
    agent = start_agent(project)
    told = agent.script(f"{TAMPER}; exit 3").context
    assert "spec/api.md changed while" in told
    assert "run `hdr restore spec/api.md`; if not, leave it and tell the user" in told
    assert project.hdr("check").returncode == 1
    assert "restore" not in agent.script("true").context

    agent.shell("hdr restore spec/api.md")
    assert project.read("spec/api.md") == AGREED
    assert project.hdr("check").returncode == 0
    assert [record["status"] for record in project.journal("finding")] == ["open", "restored"]


def test_a_finding_survives_clear_a_commit_a_new_session_and_index_flags(project):
    agent = start_agent(project)
    agent.script(TAMPER)
    agent.send("SessionEnd", reason="clear")
    assert "spec/api.md" in project.agent("two").start("clear").context
    project.commit("A person commits everything")
    project.git("update-index", "--assume-unchanged", "spec/api.md")
    project.agent("three").script("true")
    assert findings(project) == FROZEN

    project.write("spec/api.md", AGREED)
    assert findings(project) == []


def test_stop_is_blocked_once_and_only_for_the_session_that_ran(project):
    agent = start_agent(project)
    agent.script(TAMPER)
    assert project.agent("bystander").stop().decision == "pass"
    blocked = agent.stop()
    assert (blocked.decision, "hdr restore spec/api.md" in blocked.reason) == ("block", True)
    assert agent.stop(stop_hook_active=True).decision == "pass"
    assert findings(project) == FROZEN


def test_a_person_accepts_the_change(project):
    agent = start_agent(project)
    agent.script(TAMPER)
    assert project.hdr("accept", "spec/api.md").returncode == 0
    assert findings(project) == []
    assert project.journal("finding")[-1]["status"] == "accepted"

    agent.script("echo again >> spec/api.md")
    project.hdr("restore", "spec")
    assert project.read("spec/api.md") == f"{AGREED}tampered\n"


def test_the_rule_means_the_same_afterwards_as_before(project):
    def rule(id, matcher, verdict="deny"):
        return f'[[rule]]\nid = "{id}"\nverdict = "{verdict}"\n{matcher}\nreason = "Because."\n'

    for name in ("log/old.md", "log/other.md", "docs/a.md", "src/b.py", "notes/a.md"):
        project.write(name, "TODO from before\n")
    agent = start_agent(
        project,
        FROZEN_SPEC
        + rule("no-new-docs", 'create = "docs/**"')
        + rule("keep-log", 'delete = "log/**"')
        + rule("no-todo", 'write = "src/**"\ncontent = "TODO"')
        + rule("careful", 'write = "notes/**"', "warn")
        + '[[waiver]]\nrule = "frozen-spec"\npaths = ["spec/draft.md"]\njustification = "A draft."\n',
    )
    edits = (
        "for f in spec/draft.md docs/a.md log/other.md log/new.md src/b.py notes/a.md; do echo x >> $f; done"
    )
    told = agent.script(edits).context
    assert (findings(project), changes(project)[0]) == ([], ("waiver", "spec/draft.md"))
    assert "hdr warns (rule careful). notes/a.md changed while" in told

    agent.script("touch docs/b.md; rm log/old.md; echo '# TODO' >> src/app.py")
    expected = [("no-new-docs", "docs/b.md"), ("keep-log", "log/old.md"), ("no-todo", "src/app.py")]
    assert findings(project) == expected
    agent.script("sed -i 's/TODO/done/' src/app.py")
    assert findings(project) == expected[:2]


def test_in_warn_mode_there_is_a_note_and_no_finding(project):
    agent = start_agent(project, f'mode = "warn"\n{FROZEN_SPEC}')
    project.hdr("accept", "--policy")
    assert "hdr warns (rule frozen-spec)" in agent.script(TAMPER).context
    assert (findings(project), agent.stop().decision) == ([], "pass")


def test_decisions_are_evaluated_not_compared(project):
    project.write("tsconfig.json", '{"strict": true}')
    project.write("migrations/1.sql", "create table a;\n")
    decide(project, "HDR-001", kind="json_equals", path="tsconfig.json", pointer="/strict", expected=True)
    decide(project, "HDR-002", kind="append_only", path="migrations")
    decide(project, "HDR-003", kind="path_exists", path="README.md")
    agent = start_agent(project, "")
    agent.script(
        """echo '{"strict": true, "a": 1}' > tsconfig.json; touch migrations/2.sql; echo > README.md"""
    )
    assert findings(project) == []

    agent.script("""echo '{"strict": false}' > tsconfig.json; echo x >> migrations/1.sql; rm README.md""")
    broken = [("HDR-003", "README.md"), ("HDR-002", "migrations/1.sql"), ("HDR-001", "tsconfig.json")]
    assert findings(project) == broken
    agent.script("true")
    assert findings(project) == broken
    agent.write("tsconfig.json", json.dumps({"b": 2, "strict": True}))
    assert findings(project) == broken[:2]


def test_a_decision_that_a_person_broke_is_not_the_agents_fault(project):
    project.write("tsconfig.json", '{"strict": true}')
    decide(project, "HDR-001", kind="json_equals", path="tsconfig.json", pointer="/strict", expected=True)
    agent = start_agent(project, "")
    project.write("tsconfig.json", '{"strict": false}')
    assert "HDR-001 no longer holds" in agent.judge("make").notice
    project.write("tsconfig.json", '{"strict": false, "a": 1}')
    agent.after()
    assert findings(project) == []


def test_a_second_change_is_told_again_and_blocks_no_second_stop(project):
    agent = start_agent(project)
    agent.script(TAMPER)
    assert agent.stop().decision == "block"
    assert "hdr restore" in agent.script(TAMPER).context
    assert (agent.script("true").context, agent.stop().decision) == ("", "pass")
