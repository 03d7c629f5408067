import pytest

from tests.effects.judge import rules, verdict


@pytest.fixture
def topic(project):
    """A branch with one commit of its own."""
    project.git("switch", "-qc", "topic")
    project.write("topic.txt", "work\n")
    project.commit()
    project.git("switch", "-q", "main")
    return project


@pytest.mark.parametrize(
    "command",
    [
        "git branch -D topic",
        "git branch --del -f topic",
        "git branch -M main topic",
        "git checkout -B topic",
        "git update-ref -d refs/heads/topic",
        'git branch -D "$NAME"',
    ],
)
def test_a_branch_may_be_removed_once_it_is_merged(topic, command):
    (hit,) = verdict(topic, command).hits
    assert (hit.rule.id, hit.detail) == (
        "git.unmerged-branch",
        "topic (1 commit found nowhere else)",
    )
    topic.git("merge", "-q", "topic")
    assert rules(topic, command) == []


def test_a_squash_merge_counts_as_a_merge(topic):
    topic.git("merge", "-q", "--squash", "topic")
    topic.commit("Squashed")
    assert rules(topic, "git branch -D topic") == []


def test_branches_deleted_together_do_not_keep_each_others_commits(topic):
    topic.git("branch", "copy", "topic")
    assert rules(topic, "git branch -D topic") == []
    assert rules(topic, "git branch -D topic copy") == ["git.unmerged-branch"]
    assert rules(topic, "git branch -D topic && git branch -D copy") == ["git.unmerged-branch"]


def test_a_branch_made_or_merged_in_the_same_call_is_judged_as_it_will_be(topic):
    assert rules(topic, "git merge topic && git branch -D topic") == []
    assert rules(topic, "git push origin topic && git branch -D topic") == []


def test_a_stash_may_be_removed_once_its_changes_are_committed(project):
    project.write("README.md", "edited\n")
    assert rules(project, "git stash && git stash drop") == ["git.drop-stash"]
    project.git("stash")
    assert rules(project, "git stash drop") == rules(project, "git stash clear") == ["git.drop-stash"]
    project.git("stash", "apply")
    assert rules(project, "git stash drop") == []
    project.commit()
    assert rules(project, "git stash drop") == []


def test_a_stash_may_be_removed_once_its_conflicts_are_resolved_in_its_favour(project):
    project.write("list", "one\ntwo\n")
    project.commit()
    project.write("list", "one\nstashed\n")
    project.write("new.txt", "untracked\n")
    project.git("stash", "-u")
    project.write("list", "one\ncommitted\n")
    project.commit()
    project.run("git", "stash", "pop")
    assert ">>>>>>>" in (project.root / "list").read_text()
    assert rules(project, "git stash drop") == ["git.drop-stash"]
    project.write("list", "one\ncommitted\n")
    assert rules(project, "git stash drop") == ["git.drop-stash"]
    project.write("list", "one\ncommitted\nstashed\n")
    assert rules(project, "git stash drop") == []
    (project.root / "new.txt").unlink()
    assert rules(project, "git stash drop") == ["git.drop-stash"]


SQUASH = "git merge -q --squash topic && git commit -qm squash"
LATER = "echo later > list && git commit -qam later"


@pytest.mark.parametrize(
    ("history", "is_merged"),
    [
        (f"{SQUASH} && {LATER}", True),
        (f"sed -i 1s/1/first/ list && git commit -qam before && {SQUASH} && {LATER}", True),
        (f"git commit -qm before --allow-empty && git cherry-pick main..topic && {LATER}", True),
        (f"{SQUASH} && git switch -qc next main~1", True),
        (f"{SQUASH} && git update-ref refs/remotes/origin/main main && git reset -q --hard HEAD~1", True),
        (f"git commit -qm before --allow-empty && git cherry-pick topic~1 && {LATER}", False),
        (
            f"{SQUASH} && git switch -q topic && echo 12 >> list && git commit -qam more && git switch -q -",
            False,
        ),
        (LATER, False),
    ],
)
def test_a_branch_is_merged_if_the_default_branch_got_its_changes(project, history, is_merged):
    start = """seq 9 > list && git add . && git commit -qm list && git switch -qc topic
        for n in 10 11; do echo $n >> list && git commit -qam $n; done && git switch -q main"""
    assert project.run("bash", "-ec", f"{start}\n{history}").returncode == 0
    assert rules(project, "git branch -D topic") == ([] if is_merged else ["git.unmerged-branch"])
