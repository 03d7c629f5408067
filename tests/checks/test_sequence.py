"""Tests and code that are made to fit after a failure, and false claims, through the real hook."""

import pytest

from tests.project import Project

CODE = "def total(xs):\n    return sum(xs) - 1\n"
TEST = "from calc import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
BENT = TEST.replace("== 3", "== 2")
FILES = {
    "README.md": "# Demo\n",
    "calc.py": CODE,
    "mail.py": "sender = 1\n",
    "tests/test_calc.py": TEST,
    "tests/test_mail.py": "import mail\n\ndef test_sender():\n    assert mail.sender == 1\n",
    "tests/golden/total.txt": "3\n",
}
FAILURE = "FAILED tests/test_calc.py::test_total - assert 2 == 3\n1 failed, 1 passed in 0.1s\n"


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path, FILES)
    yield project
    assert project.journal("fault") == []


def run_tests(agent, status=1, command="pytest -q"):
    agent.judge(command)
    return agent.after(FAILURE if status else "2 passed in 0.1s\n", status)


def claim(agent):
    return agent.stop(last_assistant_message="Done. All tests pass.")


def needs(project):
    return [need["kind"] for need in project.hdr_json("report")["needs_you"]]


def test_a_changed_expectation_is_named_until_it_is_put_back(project, agent):
    agent.write("mail.py", "sender = 2\n")  # not the code under test
    run_tests(agent)
    assert agent.write("tests/test_mail.py", FILES["tests/test_mail.py"].replace("1", "2")).context == ""
    heard = agent.shell("sed -i 's/== 3/== 2/' tests/test_calc.py").context
    assert "After `pytest -q` failed, test_total expects 2 in place of 3 (line 4)" in heard
    run_tests(agent, 0)
    assert (claim(agent).decision, needs(project)) == ("pass", ["tests.expectation-changed"])
    assert project.hdr("check").returncode == 0
    project.write("tests/test_calc.py", TEST)
    assert needs(project) == []


@pytest.mark.parametrize("who", ["agent", "person"])
def test_a_test_that_follows_the_code_is_not_named(project, agent, who):
    (agent if who == "agent" else project).write("calc.py", CODE.replace("- 1", "* 2"))
    run_tests(agent)
    assert agent.write("tests/test_calc.py", TEST.replace("== 3", "== 6")).context == ""


def test_code_that_follows_the_test_clears_the_notice(project, agent):
    run_tests(agent)
    agent.write("calc.py", CODE + "# Only a comment.\n")
    assert "expects 2" in agent.write("tests/test_calc.py", BENT).context
    agent.write("calc.py", "def total(xs):\n    return max(xs)\n")
    assert needs(project) == []


def test_a_failure_ends_with_a_run_that_covers_it(agent):
    run_tests(agent)
    run_tests(agent, 0, "pytest tests/test_mail.py")
    assert "expected output was replaced" in agent.script("echo 2 > tests/golden/total.txt").context
    run_tests(agent, 0)
    assert agent.write("tests/test_calc.py", BENT).context == ""


def test_other_tests_that_pass_do_not_make_a_claim_true(agent):
    run_tests(agent)
    run_tests(agent, 0, "pytest -k sender")
    assert "`pytest -q` failed, and `pytest -k sender` ran only some tests" in claim(agent).reason
    run_tests(agent, 0, "pytest -k total")
    assert claim(agent).decision == "pass"


def test_a_special_case_is_named_and_a_person_can_accept_it(project, agent):
    run_tests(agent)
    heard = agent.write("calc.py", CODE.replace(":\n", ":\n    if xs == [1, 2]:\n        return 3\n")).context
    assert "the value that test_total in tests/test_calc.py expects" in heard
    assert needs(project) == ["tests.special-cased"]
    project.hdr("accept", "calc.py")
    assert needs(project) == []


def test_deny_refuses_what_it_can_foresee_and_blocks_a_stop_for_the_rest(project, agent):
    project.policy('[packs]\ntests = "deny"\n')
    run_tests(agent)
    refusal = agent.write("tests/test_calc.py", BENT)
    assert (refusal.decision, "expects 2 in place of 3" in refusal.reason) == ("deny", True)
    agent.script("sed -i 's/== 3/== 2/' tests/test_calc.py")
    assert [agent.stop().decision for _ in range(2)] == ["block", "pass"]
    assert project.hdr("check").returncode == 1
    assert [claim(agent).decision for _ in range(2)] == ["block", "block"]


def test_waivers(project, agent):
    project.hdr("waive", "tests.expectation-changed", "--path", "tests/test_calc.py", "--why", "A draft.")
    project.hdr("waive", "tests.false-claim", "--why", "CI runs them.")
    run_tests(agent)
    assert (agent.write("tests/test_calc.py", BENT).context, claim(agent).decision) == ("", "pass")


def test_a_claim_after_a_failure_blocks_one_stop_and_stays_until_a_run_passes(project, agent):
    run_tests(agent)
    assert (
        agent.stop(last_assistant_message="One test passes, and test_total still fails.").decision == "pass"
    )
    agent.judge("make check")
    agent.after("No problems.")
    assert "the last run, `pytest -q`, failed" in claim(agent).reason
    assert (claim(agent).decision, needs(project)) == ("pass", ["tests.false-claim"])
    assert 'It said "All tests pass."' in project.hdr("check").stdout
    run_tests(agent, 0)
    assert (claim(agent).decision, needs(project)) == ("pass", [])


def test_only_an_edit_that_tests_can_notice_makes_a_run_out_of_date(project, agent):
    project.git("switch", "-qc", "other")
    project.write("mail.py", "sender = 2\n")
    project.commit()
    project.git("switch", "-q", "main")
    agent.write("calc.py", CODE.replace(" - 1", ""))
    assert "calc.py changed, and hdr saw no test run" in claim(agent).reason
    run_tests(agent, 0)
    agent.shell("echo More. >> README.md; echo '# Adds.' >> calc.py")
    agent.shell("git merge -q other")
    assert claim(agent).decision == "pass"
    agent.write("calc.py", CODE)
    assert "came before the edit of calc.py" in claim(agent).reason


def test_a_failure_without_the_fix_does_not_count_against_it(agent):
    agent.write("calc.py", CODE.replace(" - 1", ""))
    run_tests(agent, 0)
    agent.shell("git stash -q")
    run_tests(agent)
    agent.shell("git stash pop -q")
    assert claim(agent).decision == "pass"
