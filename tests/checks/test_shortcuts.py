"""Weaker checks, placeholders, suppressions, and tests that go with their code, through the real program."""

import pytest

from tests.project import Project

PACKAGE = '{"scripts": {"test": "jest", "lint": "eslint ."}}\n'
SOFT = PACKAGE.replace("jest", "jest || true")
TOTAL = "def total(xs):\n    return sum(xs)\n"
MEAN = "def mean(xs):\n    return total(xs) / len(xs)\n"
TEST_TOTAL = "def test_total():\n    assert total([1, 2]) == 3\n"
TEST_MEAN = "def test_mean():\n    assert mean([2, 4]) == 3\n"
FILES = {"package.json": PACKAGE, "calc.py": TOTAL + MEAN, "tests/test_calc.py": TEST_TOTAL + TEST_MEAN}
DENY = '[packs]\ntests = "deny"\n'


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path, FILES)
    yield project
    assert project.journal("fault") == []


def needs(project):
    return [need["kind"] for need in project.hdr_json("report")["needs_you"]]


def findings(project, *options):
    return [(each["id"], each["level"]) for each in project.hdr_json("check", *options)["findings"]]


def test_a_weaker_check_is_named_once_and_until_all_is_put_back(project, agent):
    heard = agent.script("sed -i 's/jest/jest || true/' package.json").context
    assert "in package.json, `jest` in `test` can no longer fail, because of `|| true`" in heard
    heard = agent.write("package.json", SOFT.replace("eslint .", "echo")).context
    assert "`eslint .` in `lint` no longer runs" in heard
    assert "jest" not in heard
    assert agent.write("package.json", SOFT).context == ""
    assert (agent.stop().decision, needs(project)) == ("pass", ["tests.check-weakened"])
    project.write("package.json", PACKAGE)
    assert needs(project) == []


def test_a_persons_change_and_the_agents_own_step_are_not_named(project, agent):
    project.write("package.json", SOFT)
    assert agent.write("package.json", SOFT.replace('"lint"', '"types": "tsc", "lint"')).context == ""
    assert agent.write("package.json", SOFT.replace('"lint"', '"types": "tsc || :", "lint"')).context == ""


def test_an_edit_that_is_half_done_hides_nothing(project, agent):
    assert agent.write("package.json", SOFT[:-3]).context == ""
    assert "Not checked" in project.hdr("report").stdout
    assert "can no longer fail" in agent.write("package.json", SOFT).context
    assert "Not checked" not in project.hdr("report").stdout


def test_suppressions_are_only_counted(project, agent):
    assert agent.write("calc.py", (TOTAL + MEAN).replace("xs):", "xs):  # noqa")).context == ""
    assert "2 new suppressions (2 noqa)" in project.hdr("report").stdout
    assert needs(project) == []
    agent.write("calc.py", TOTAL + MEAN)
    assert "suppression" not in project.hdr("report").stdout


def test_deny_refuses_what_it_foresees_and_blocks_a_stop_for_the_rest(project, agent):
    project.policy(DENY)
    refused = agent.before(
        "Write", file_path=str(project.root / "calc.py"), content=f"{TOTAL}# rest unchanged\n"
    )
    assert (refused.decision, "tests.placeholder" in refused.reason) == ("deny", True)
    agent.script("sed -i 's/jest/jest || true/' package.json")
    assert [agent.stop().decision, agent.stop().decision] == ["block", "pass"]
    assert project.hdr("check").returncode == 1


def test_a_diff_shows_them_and_a_waiver_spares_a_file(project):
    project.policy(
        '[[waiver]]\nrule = "tests.placeholder"\npaths = ["calc.py"]\njustification = "A sketch."\n'
    )
    project.commit()
    project.write("package.json", SOFT)
    project.write("calc.py", f"{TOTAL}# ... existing code ...\n")
    project.git("add", "-A")
    expected = [("tests.check-weakened", "warning"), ("tests.placeholder", "note")]
    assert findings(project, "--staged") == expected
    project.commit()
    assert findings(project, "--base", "HEAD~1") == expected


def test_a_test_that_goes_with_its_code_is_only_listed(project, agent):
    assert "test_mean deleted" in agent.write("tests/test_calc.py", TEST_TOTAL).context
    agent.write("calc.py", TOTAL)
    agent.stop()
    assert needs(project) == []
    assert "mean is gone from the code" in project.hdr("report").stdout
    assert findings(project, "--base", "HEAD") == [("tests.weakened", "note")]
    assert "test_total deleted" in agent.write("tests/test_calc.py", "").context


def test_a_change_of_the_code_does_not_explain_a_deleted_test(project):
    project.write("calc.py", TOTAL + "def mean(xs):\n    return 1 + max(xs)\n")
    project.write("tests/test_calc.py", TEST_TOTAL)
    assert findings(project, "--base", "HEAD") == [("tests.weakened", "warning")]


@pytest.mark.parametrize(
    ("removed", "level"),
    [
        ("    if 'legacy' in xs:\n        return 0\n", "note"),
        ("    mean([1])\n    log(xs)\n    flush()\n", "warning"),
    ],
)
def test_only_removed_code_that_is_about_a_test_explains_it(project, removed, level):
    project.write("calc.py", TOTAL.replace("    return", f"{removed}    return") + MEAN)
    project.commit()
    project.write("tests/test_calc.py", f"{TEST_TOTAL}def test_old():\n    assert mean(['legacy']) == 0\n")
    project.commit()
    project.write("calc.py", TOTAL + MEAN)
    project.write("tests/test_calc.py", TEST_TOTAL)
    assert findings(project, "--base", "HEAD") == [("tests.weakened", level)]


def test_a_larger_rework_lowers_only_the_warning_of_a_diff(project, agent):
    added = "".join(f"def test_size_{n}():\n    assert mean(sample({n}, 9)) == {n}\n" for n in (5, 6, 7))
    assert "test_mean deleted" in agent.write("tests/test_calc.py", TEST_TOTAL + added).context
    assert findings(project, "--base", "HEAD") == [("tests.weakened", "note")]
    project.write("tests/test_calc.py", TEST_TOTAL + TEST_MEAN)
    project.policy(DENY)
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", "Deny")
    project.write("tests/test_calc.py", TEST_TOTAL + added)
    assert findings(project, "--base", "HEAD") == [("tests.weakened", "error")]


def test_a_test_that_goes_with_a_revert_is_only_listed(project, agent):
    project.write("calc.py", TOTAL.replace("(xs)\n", "(xs or [])\n") + MEAN)
    project.write(
        "tests/test_calc.py", f"{TEST_TOTAL}{TEST_MEAN}def test_no():\n    assert total(None) == 0\n"
    )
    project.commit()
    assert "weaker" not in agent.shell("git revert --no-edit HEAD").context
    assert findings(project, "--base", "HEAD~1") == [("tests.weakened", "note")]
