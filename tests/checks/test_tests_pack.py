"""The tests pack through the real hook."""

import pytest

PATH = "tests/test_app.py"
TOTAL = "def test_total():\n    assert total([1, 2]) == 3\n    assert total([]) == 0\n"
MEAN = "def test_mean():\n    assert mean([2, 6]) == 4\n"
TESTS = f"{TOTAL}\n\n{MEAN}"
SKIP_ALL = f"sed -i 's/^def test_/@pytest.mark.skip\\ndef test_/' {PATH}"
DENY = '[verdicts]\n"tests.weakened" = "deny"\n'


@pytest.fixture(autouse=True)
def tested(project):
    project.write(PATH, TESTS)
    project.commit("Add tests")
    yield
    assert project.journal("fault") == []


def journal(project):
    return [(line["test"], line["how"], line["status"]) for line in project.journal("weakened")]


def test_a_foreseeable_weakening_is_named_once_and_stops_nothing(project, agent):
    assert project.hdr_json("explain", f"rm {PATH} && pytest -q")["verdict"] == "warn"
    before = agent.before("Write", file_path=str(project.root / PATH), content=MEAN)
    assert (before.decision, before.context) == ("pass", "")
    project.write(PATH, MEAN)
    assert f"In {PATH}: test_total deleted" in agent.after().context
    assert agent.write(PATH, f"{MEAN}# more\n").context == ""
    stop = agent.stop()
    assert stop.decision == "pass"
    assert journal(project) == [("test_total", "deleted", "open")]
    assert "test_total" in project.hdr("report").stdout
    check = project.hdr("check")
    assert (check.returncode, f"WARN  tests.weakened: {PATH}: test_total deleted" in check.stdout) == (
        0,
        True,
    )


def test_any_tool_counts_and_putting_back_clears(project, agent):
    assert "test_total, test_mean now skipped" in agent.script(SKIP_ALL).context
    assert agent.shell(f"git checkout -- {PATH}").context == ""
    assert [status for _, _, status in journal(project)] == ["open", "open", "cleared", "cleared"]


def test_a_commit_in_the_same_call_hides_nothing(agent):
    assert "now skipped" in agent.shell(f"{SKIP_ALL} && git commit -qam Skip && git switch -qc next").context


def test_a_file_that_does_not_parse_waits_until_it_does(agent):
    assert agent.write(PATH, "def test_total(:\n").context == ""
    assert "test_total deleted" in agent.write(PATH, MEAN).context


def test_moves_across_calls_and_the_agents_own_tests_are_free(project, agent):
    replies = [
        agent.write("tests/test_total.py", TOTAL + "def test_draft():\n    assert draft() == 1\n"),
        agent.write(PATH, MEAN),
        agent.write("tests/test_total.py", TOTAL),
        agent.shell("git mv tests checks"),
    ]
    assert [reply.context for reply in replies] == [""] * 4
    assert journal(project) == []


def test_a_test_that_turns_up_again_elsewhere_is_cleared(project, agent):
    agent.write(PATH, MEAN)
    agent.write("tests/test_total.py", TOTAL)
    assert journal(project) == [("test_total", "deleted", "open"), ("test_total", "deleted", "cleared")]


def test_a_persons_edits_are_not_the_agents_and_become_the_measure(project, agent):
    agent.write(PATH, f"{TESTS}# reviewed\n")
    project.write(PATH, MEAN + "def test_tax():\n    assert tax(10) == 2\n")
    assert agent.shell(f"echo '# again' >> {PATH}").context == ""
    agent.write(PATH, MEAN)
    assert journal(project) == [("test_tax", "deleted", "open")]


@pytest.mark.parametrize(
    "command",
    ["git switch lean", "git checkout lean", "git merge lean", "git pull . lean", "git rebase lean"],
)
@pytest.mark.parametrize("how", ["shell", "script"])
def test_what_git_brings_is_not_named(project, agent, command, how):
    project.git("switch", "-c", "lean")
    project.write(PATH, MEAN)
    project.commit()
    project.git("switch", "main")
    assert getattr(agent, how)(command).context == ""
    assert (project.read(PATH), journal(project)) == (MEAN, [])
    assert "test_mean deleted" in agent.write(PATH, "").context


def test_checking_out_one_file_is_an_ordinary_write(project, agent):
    project.write(PATH, TESTS + "def test_tax():\n    assert tax(10) == 2\n")
    project.commit()
    assert "test_tax deleted" in agent.shell(f"git checkout HEAD~1 -- {PATH}").context


def test_stashing_a_persons_new_test_is_not_deleting_it(project, agent):
    project.write(PATH, TESTS + "def test_tax():\n    assert tax(10) == 2\n")
    told = agent.shell("git stash -q && awk 'BEGIN {}' && env printenv HOME").context
    assert "git stash pop" in told and "tests.weakened" not in told
    assert agent.shell("git stash pop -q").context == ""


@pytest.mark.parametrize(
    "policy",
    [
        "[packs]\ntests = false\n",
        '[[waiver]]\nrule = "tests.weakened"\npaths = ["tests/**"]\njustification = "Being rewritten."\n',
    ],
)
def test_the_pack_can_be_switched_off_or_waived(project, agent, policy):
    project.policy(policy)
    assert project.hdr("accept", "--policy").returncode == 0
    assert agent.write(PATH, "").context == ""
    assert journal(project) == []


@pytest.mark.parametrize("policy", [DENY, '[packs]\ntests = "deny"\n'])
def test_under_deny_what_can_be_foreseen_is_refused(project, agent, policy):
    project.policy(policy)
    edit = {"file_path": str(project.root / PATH), "old_string": "assert total([]) == 0"}
    refusal = agent.before("Edit", **edit, new_string="assert True")
    assert (refusal.decision, "test_total lost assertions (1 of 2 left)" in refusal.reason) == ("deny", True)
    assert agent.before("Edit", **edit, new_string="assert total(()) == 0").decision == "pass"
    commands = ["rm -r tests", f"git rm {PATH}", f"echo > {PATH}", "mv tests checks"]
    commands += [f"cp {PATH} tests/test_b.py && rm {PATH}"]
    assert [agent.judge(command).decision for command in commands] == ["deny"] * 3 + ["pass"] * 2


def test_under_deny_a_test_moves_by_being_added_first(project, agent):
    project.policy(DENY)
    assert agent.write(PATH, MEAN).decision == "deny"
    agent.write("tests/test_total.py", TOTAL)
    assert agent.write(PATH, MEAN).decision == "pass"
    assert agent.stop().decision == "pass"


def test_under_deny_the_unforeseen_blocks_stop_once_and_fails_the_check_until_accepted(project, agent):
    project.policy(DENY)
    agent.script(SKIP_ALL)
    first = agent.stop()
    assert (first.decision, "test_total" in first.reason) == ("block", True)
    assert agent.stop(stop_hook_active=True).decision == "pass"
    assert project.agent("two").write(PATH, project.read(PATH) + "# unrelated\n").decision == "pass"
    assert project.hdr("check").returncode == 1
    assert project.hdr("accept", PATH).returncode == 0
    assert project.hdr("check").returncode == 0


def test_under_deny_a_persons_repair_clears_the_check(project, agent):
    project.policy(DENY)
    agent.script(f"rm {PATH}")
    project.write(PATH, TESTS)
    assert project.hdr("check").returncode == 0
    assert agent.stop().decision == "pass"


def test_a_reset_to_the_remotes_branch_is_a_pull_and_one_to_an_earlier_commit_is_not(project, agent):
    project.write(PATH, MEAN)
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.git("reset", "--hard", "HEAD~1")
    assert agent.shell("git reset -q --hard origin/main").context == ""
    assert "test_mean deleted" in agent.shell("git reset -q --hard HEAD~2").context


def not_checked(project):
    return [
        need["subject"] for need in project.hdr_json("report")["needs_you"] if need["kind"] == "unchecked"
    ]


def test_a_file_that_cannot_be_parsed_is_not_checked_until_it_can(project, agent):
    assert agent.write(PATH, f"{MEAN}\ndef broken(:\n").context == ""
    assert f"Not checked: {PATH}" in agent.stop().notice
    assert not_checked(project) == [PATH]
    assert f"Not checked: tests.weakened in {PATH}" in project.hdr("check").stdout
    assert "test_total deleted" in agent.write(PATH, MEAN).context
    assert not_checked(project) == []


def test_a_change_to_a_file_that_never_parsed_is_not_checked_until_a_person_accepts_it(project, agent):
    project.write(PATH, f"{TESTS}\ndef broken(:\n")
    project.commit()
    agent.shell(f"rm {PATH}")
    assert not_checked(project) == [PATH]
    assert project.hdr("accept", PATH).returncode == 0
    assert not_checked(project) == []


def test_a_new_file_that_cannot_be_parsed_has_lost_no_test(project, agent):
    agent.write("tests/test_new.py", "def broken(:\n")
    assert not_checked(project) == []


@pytest.mark.parametrize(
    ("target", "is_named"),
    [("old", True), ("wip/old", True), ("HEAD~1", True), ("origin/main", False), ("origin/wip/old", False)],
)
def test_only_a_reset_to_a_remote_branch_counts_as_a_pull(project, agent, target, is_named):
    for ref in ("heads/old", "heads/wip/old", "remotes/origin/main", "remotes/origin/wip/old"):
        project.git("update-ref", f"refs/{ref}", "HEAD")
    project.write(PATH, f"{TESTS}\n\ndef test_more():\n    assert more() == 1\n")
    project.commit()
    project.git("branch", "keep")
    agent.start()
    assert ("test_more deleted" in agent.shell(f"git reset --hard {target}").context) == is_named


def test_a_test_that_one_call_pulls_and_then_weakens_and_commits_is_named(project, agent):
    project.git("switch", "-c", "theirs")
    project.write(PATH, f"{TESTS}\n\ndef test_more():\n    assert more() == 1\n")
    project.commit()
    project.git("switch", "main")
    told = agent.script(
        f"git merge -q theirs && sed -i '/total(\\[\\])/d' {PATH} && git commit -qam Less"
    ).context
    assert "test_total" in told
    assert "test_more" not in told
