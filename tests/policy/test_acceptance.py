import pytest

from hdr.policy.changes import pending_changes
from tests.project import FROZEN_SPEC, Project

WAIVER = '[[waiver]]\nrule = "frozen-spec"\njustification = "Draft."\n'
REWRITE = (
    '[[rule]]\nid = "use-uv"\nverdict = "rewrite"\ncommand = "pip install"\nto = "uv add"\nreason = "uv."\n'
)
NO_GIT = "[packs]\ngit = false\n"
PUSH = "git push --force origin main"


def edit(project, text):
    project.write(".hdr/policy.toml", f"version = 1\n{text}")


def test_a_first_found_policy_applies_but_for_its_rewrites_and_loosenings(project, agent):
    project.policy(FROZEN_SPEC + WAIVER + REWRITE + NO_GIT)
    assert "hdr accept --policy" in agent.start().notice
    assert agent.judge("tee spec/api.md").decision == "pass"
    assert agent.judge(PUSH).decision == "ask"
    waiting = agent.judge("pip install a")
    assert (waiting.command, "waits for a person" in waiting.context) == (None, True)

    assert project.hdr("accept", "--policy").stdout == (
        "Accepted the policy:\n  use-uv rewrites `pip install` to `uv add`\n  the git pack is switched off\n"
    )
    assert agent.judge(PUSH).decision == "pass"
    assert agent.judge("pip install a").command == "uv add a"
    again = project.hdr("accept", "--policy")
    assert (again.returncode, again.stdout) == (0, "Nothing in the policy was waiting.\n")


def test_a_linked_work_tree_shares_an_acceptance_and_a_clone_does_not(project):
    project.policy(NO_GIT)
    project.hdr("accept", "--policy")
    project.git("worktree", "add", "-q", "../linked")
    project.git("clone", "-q", ".", "../clone")
    assert Project(project.home / "linked", project.home).agent("a").judge(PUSH).decision == "pass"
    assert Project(project.home / "clone", project.home).agent("b").judge(PUSH).decision == "ask"


@pytest.mark.parametrize("loosened", ["", FROZEN_SPEC + WAIVER, f'mode = "warn"\n{FROZEN_SPEC}', "[[broken"])
def test_an_edit_loosens_nothing_until_it_is_accepted(project, agent, loosened):
    project.policy(FROZEN_SPEC)
    agent.start()
    edit(project, loosened)
    assert agent.judge("tee spec/api.md").decision == "deny"
    assert agent.judge("tee src/new.py").decision == "pass"
    accepted = project.hdr("accept", "--policy").returncode == 0
    assert accepted == (loosened != "[[broken")
    assert agent.judge("tee spec/api.md").decision == ("pass" if accepted else "deny")


def test_a_new_rule_applies_at_once_and_a_person_may_take_it_back(project, agent):
    project.policy("")
    agent.start()
    edit(project, FROZEN_SPEC)
    assert agent.judge("tee spec/api.md").decision == "deny"
    agent.script("true")
    edit(project, "")
    assert agent.judge("tee spec/api.md").decision == "pass"


def test_a_script_cannot_take_back_a_rule_that_was_never_accepted(project, agent):
    project.policy("")
    agent.start()
    edit(project, FROZEN_SPEC)
    agent.script("echo 'version = 1' > .hdr/policy.toml")
    assert agent.judge("tee spec/api.md").decision == "deny"


def test_a_policy_that_appears_later_is_first_found(project, agent):
    agent.start()
    edit(project, FROZEN_SPEC)
    agent.judge("ls")
    edit(project, "")
    assert agent.judge("tee spec/api.md").decision == "deny"


def test_the_users_policy_applies_everywhere_and_a_project_cannot_lift_it(project, agent):
    rule = '[[rule]]\nid = "no-make"\nverdict = "deny"\ncommand = "make"\nreason = "No."\n'
    user_file = project.write("../.config/hdr/policy.toml", f"version = 1\n{rule}")
    project.policy('[[waiver]]\nrule = "no-make"\njustification = "Ours."\n')
    assert agent.judge("make").decision == "deny"
    agent.script(f"echo 'version = 1' > {user_file}")
    assert Project(project.home, project.home).agent("elsewhere").judge("make").decision == "deny"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_waive_keeps_the_file_as_it_was_saved(project, agent, encoding):
    original = f"# Ours.\nversion = 1\n{FROZEN_SPEC}# The end.\n".replace("\n", "\r\n")
    path = project.write(".hdr/policy.toml", original.encode(encoding))
    agent.start()
    done = project.hdr("waive", "frozen-spec", "--path", "draft.md", "--why", 'A "draft".', cwd="spec")
    assert done.stdout == "Waived frozen-spec for spec/draft.md, in .hdr/policy.toml.\n"
    added = (
        '\n[[waiver]]\nrule = "frozen-spec"\npaths = ["spec/draft.md"]\njustification = "A \\"draft\\"."\n'
    )
    assert path.read_bytes() == (original + added.replace("\n", "\r\n")).encode(encoding)
    assert agent.judge("tee spec/draft.md").decision == "pass"
    assert agent.judge("tee spec/api.md").decision == "deny"
    assert project.hdr("check").returncode == 0


def test_waive_accepts_only_what_it_wrote(project, agent):
    project.policy(FROZEN_SPEC)
    agent.start()
    (rule,) = project.hdr_json("explain", PUSH)["rules"]
    agent.script(f"printf '%s' '{WAIVER}' >> .hdr/policy.toml")
    assert project.hdr("waive", rule, "--why", "My own fork.", "--expires", "3d").returncode == 0
    assert agent.judge(PUSH).decision != "ask"
    assert agent.judge("tee spec/api.md").decision == "deny"
    assert project.hdr("check").returncode == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["frozen-spek", "--why", "x"], 2, "did you mean `frozen-spec`?"),
        (["frozen-spec", "--why", " "], 2, "needs a justification"),
        (["frozen-spec"], 2, "--justification"),
        (["frozen-spec", "--why", "x", "--expires", "2020-01-01"], 2, "in the past"),
        (["frozen-spec", "--why", "x", "--expires", "soon"], 2, "not a date"),
        (["core.policy", "--why", "x"], 1, "cannot be waived"),
    ],
)
def test_a_bad_waiver_changes_nothing(project, arguments, status, message):
    project.policy(FROZEN_SPEC)
    done = project.hdr("waive", *arguments)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("arguments", [["accept", "--policy"], ["waive", "x", "--why", "y"], ["off"]])
def test_commands_that_loosen_do_not_run_in_an_agents_shell(project, arguments):
    done = project.hdr(*arguments, env={"CODEX_THREAD_ID": "1"})
    assert (done.returncode, "another terminal" in done.stderr) == (1, True)


def test_an_agents_stash_neither_drops_a_rule_nor_revokes_a_waiver(project, agent):
    project.policy("")
    agent.start()
    edit(project, FROZEN_SPEC)
    agent.shell("git stash")
    assert agent.judge("tee spec/api.md").decision == "deny"
    agent.shell("git stash pop")
    project.commit()
    project.hdr("accept", "--policy")
    project.hdr("waive", "frozen-spec", "--why", "Open for now.")
    agent.shell("git stash")
    agent.shell("git stash pop")
    assert agent.judge("tee spec/api.md").decision == "pass"


def test_a_waiver_that_could_lift_nothing_is_refused_and_one_that_waits_is_mentioned(project, agent):
    project.policy('[[rule]]\nid = "no-add"\nverdict = "deny"\ncommand = "git add"\nreason = "No."\n')
    agent.start()
    before = project.read(".hdr/policy.toml")
    done = project.hdr("waive", "no-add", "--path", "src/**", "--why", "Fine there.")
    assert (done.returncode, "--command" in done.stderr, project.read(".hdr/policy.toml")) == (
        2,
        True,
        before,
    )
    assert project.hdr("explain", "git add src").stderr == ""
    project.write(".hdr/policy.toml", "version = 1\n")
    assert "waits for `hdr accept --policy`" in project.hdr("explain", "git add src").stderr


def test_each_waiting_change_is_listed_once(project, agent):
    project.policy(FROZEN_SPEC)
    agent.start()
    edit(project, 'mode = "warn"\n' + FROZEN_SPEC + REWRITE + WAIVER.replace("frozen-spec", "git.discard"))
    assert sorted(pending_changes(project.workspace())) == [
        "a waiver of git.discard",
        'mode = "warn" lifts built-in and user rules',
        "use-uv rewrites `pip install` to `uv add`",
    ]
