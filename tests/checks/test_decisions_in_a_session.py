"""Decisions through the real hook."""

from hashlib import sha256

import pytest

from tests.checks.records import FILE, RETIRED, TSCONFIG, entry, old_record, record
from tests.guarded.helpers import branch, start_agent

LAX = TSCONFIG.replace("true", "false")


@pytest.fixture(autouse=True)
def decided(project):
    project.write("tsconfig.json", TSCONFIG)
    project.write(FILE, record())
    project.commit("Decide")
    yield
    assert project.journal("fault") == []


def decide(project, **check):
    project.write(".hdr/decisions/HDR-008.json", record(entry(check), id="HDR-008"))
    project.commit("Decide more")


def decisions(agent, *commands):
    return [agent.judge(command).decision for command in commands]


def test_a_predicted_violation_is_refused_and_other_edits_are_not(project, agent):
    refusal = agent.write("tsconfig.json", LAX)
    assert refusal.decision == "deny"
    assert all(part in refusal.reason for part in ("HDR-007", "Null bugs", "is false, not true"))
    edit = {"file_path": str(project.root / "tsconfig.json")}
    assert agent.before("Edit", **edit, old_string="true", new_string="1").decision == "deny"
    assert agent.before("Edit", **edit, old_string="a/*", new_string="c/*").decision == "pass"
    assert (
        decisions(agent, "rm tsconfig.json", "mv tsconfig.json a", "echo {} > tsconfig.json") == ["deny"] * 3
    )
    assert (
        decisions(agent, "rm tsconfig.json && npx tsc --init", "sed -i s/a/b/ tsconfig.json") == ["pass"] * 2
    )


def test_an_unpredicted_violation_is_a_finding_once(project, agent):
    assert "HDR-007" in agent.script("sed -i s/true/false/ tsconfig.json").context
    found = project.hdr_json("check")["findings"]
    assert [(f["id"], f["status"], f["paths"]) for f in found] == [
        ("HDR-007", "FAIL", ["tsconfig.json"]),
        ("tests.check-weakened", "PASS", ["tsconfig.json"]),
    ]


def test_a_decision_that_already_fails_is_reported_and_not_blamed_on_the_agent(project, agent):
    project.write("tsconfig.json", LAX)
    assert agent.write("tsconfig.json", LAX.replace("a/*", "c/*")).decision == "pass"
    assert agent.stop().decision == "pass"
    check = project.hdr("check")
    assert (check.returncode, "FAIL  HDR-007" in check.stdout) == (1, True)


def test_pinned_bytes(project, agent):
    decide(project, kind="file_sha256", path="README.md", sha256=sha256(b"# Demo\n").hexdigest())
    assert decisions(agent, "sed -i s/a/b/ README.md", "date >> README.md") == ["deny"] * 2
    assert (
        decisions(agent, "echo '# Demo' > README.md", "chmod +x README.md", "touch README.md") == ["pass"] * 3
    )


def test_a_path_that_must_exist(project, agent):
    decide(project, kind="path_exists", path="spec/api.md")
    assert decisions(agent, "rm -r spec", "git mv spec docs") == ["deny"] * 2
    assert decisions(agent, "echo x > spec/api.md", "rm spec/draft.md") == ["pass"] * 2


def test_an_append_only_folder(project, agent):
    decide(project, kind="append_only", path="spec")
    project.write("spec/__pycache__/a.pyc", "")
    assert decisions(agent, "echo x >> spec/api.md", "rm -r spec", "mv spec/api.md spec/b.md") == ["deny"] * 3
    assert (
        decisions(agent, "echo x > spec/new.md", "cp README.md spec/", "rm -r spec/__pycache__")
        == ["pass"] * 3
    )


@pytest.mark.parametrize("tool", ["Bash", "shell"])
def test_a_denied_tool(project, agent, tool):
    decide(project, kind="tool_denied", tools=[tool])
    assert agent.judge("ls").decision == "deny"
    assert agent.before("Read", file_path=str(project.root / "README.md")).decision == "pass"


def test_an_agent_may_add_a_decision_and_is_then_bound_by_it(project, agent):
    added = record(entry({"kind": "path_exists", "path": "README.md"}), id="HDR-008")
    reply = agent.write(".hdr/decisions/HDR-008.json", added)
    assert (reply.decision, reply.context) == ("pass", "")
    assert agent.judge("rm README.md").decision == "deny"
    assert project.hdr("check").returncode == 0


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("HDR-007", record(entry(), RETIRED), "add to a decision's history"),
        ("HDR-007", record(entry(title="Lax")), "rewrite a decision's history"),
        ("HDR-008", record(entry(), entry(), id="HDR-008"), "one entry"),
        ("HDR-008", old_record(id="HDR-008", supersedes=["HDR-007"]), "retires no other"),
        ("HDR-008", record(entry(dat=""), id="HDR-008"), "unknown field `dat`"),
        ("HDR-000", record(), "already used"),
        ("HDR-008", record(), "already used"),
    ],
    ids=range(7),
)
def test_an_agent_may_make_no_other_change_to_decision_records(agent, name, content, cause):
    refusal = agent.write(f".hdr/decisions/{name}.json", content)
    assert (refusal.decision, cause in refusal.reason) == ("deny", True)


def test_shell_commands_may_not_change_decision_records_either(agent):
    assert decisions(agent, f"rm {FILE}", "rm -r .hdr", f"sed -i s/true/false/ {FILE}") == ["deny"] * 3
    assert decisions(agent, f"cat {FILE}", "mkdir -p .hdr/decisions") == ["pass"] * 2


@pytest.fixture
def migrating(project):
    project.write("migrations/1.sql", "create table a;\n")
    decide(project, kind="append_only", path="migrations")
    return start_agent(project, "")


def test_an_agent_may_rework_its_own_new_file_until_it_is_committed(project, migrating):
    migrating.script("echo draft > migrations/2.sql; echo draft > migrations/3.sql")
    assert migrating.write("migrations/2.sql", "create table b;\n").reply == {}
    assert migrating.shell("rm migrations/3.sql").reply == {}
    assert migrating.script("echo more >> migrations/2.sql; git add -A; git commit -qm Add").reply == {}
    assert migrating.write("migrations/2.sql", "").decision == "deny"
    assert "HDR-008" in migrating.script("rm migrations/2.sql").context


def test_an_agent_may_mend_what_its_branch_added_until_that_is_merged(project, migrating):
    migrating.script("git switch -qc work; echo a > migrations/2.sql; git add -A; git commit -qm Add")
    assert migrating.script("echo b > migrations/2.sql; git commit -qam Mend").reply == {}
    assert decisions(migrating, "echo c > migrations/2.sql", "echo c > migrations/1.sql") == ["pass", "deny"]
    project.git("update-ref", "refs/remotes/origin/develop", "HEAD")
    assert decisions(migrating, "echo c > migrations/2.sql") == ["deny"]


def test_an_agent_may_not_edit_a_persons_new_file_in_an_append_only_folder(project, migrating):
    project.write("migrations/2.sql", "create table b;\n")
    migrating.script("true")
    assert migrating.write("migrations/2.sql", "").decision == "deny"


def test_a_switch_to_a_branch_with_fewer_files_breaks_nothing(project, migrating):
    branch(project, "more", {"migrations/2.sql": "create table b;\n"})
    assert [migrating.shell(f"git switch -q {name}").reply for name in ("more", "main")] == [{}, {}]
