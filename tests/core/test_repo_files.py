"""The lists of files that `WorkTree` gets from git."""

import pytest

from hdr.repo import GitError

ODD = "a*\tb é.txt"


@pytest.fixture
def tree(project):
    for name in (ODD, "lib/one.py", "lib/two.py"):
        project.write(name, "12345")
    project.write(".gitignore", "lib/ignored.py\n")
    project.commit("Add files")
    project.write("lib/new.py", "")
    project.write("lib/ignored.py", "")
    return project.workspace().require_tree()


def test_files_are_tracked_or_at_least_not_ignored(tree):
    assert tree.files(["lib"]) == ["lib/one.py", "lib/two.py"]
    assert sorted(tree.files(["lib"], untracked=True)) == ["lib/new.py", "lib/one.py", "lib/two.py"]


def test_a_commit_and_a_clean_index_hold_the_same_files(tree):
    committed = {path: (file.mode, file.id) for path, file in tree.commit_files("HEAD").items()}
    assert committed == {path: (file.mode, file.id) for path, file in tree.index_files().items()}
    assert tree.commit_files("HEAD", [ODD], sizes=True)[ODD].size == 5


def test_a_missing_commit_is_an_error_and_not_an_empty_list(tree):
    with pytest.raises(GitError):
        tree.commit_files("no-such-branch")


def test_flagged_files_have_their_tags(project, tree):
    project.git("update-index", "--assume-unchanged", "lib/one.py")
    project.git("update-index", "--skip-worktree", "lib/two.py")
    assert tree.flagged_files() == {"lib/one.py": "h", "lib/two.py": "S"}
