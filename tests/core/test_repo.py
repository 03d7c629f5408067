import pytest

from hdr.repo import GitError, WorkTree, find_root
from tests.project import Project


def test_status_names_each_kind_of_difference(project):
    project.write("src/app.py", "changed\n")
    project.write("a b\nc.txt", "odd name\n")
    project.write("build/out", "ignored\n")
    tree = project.workspace().tree
    assert [(e.code, e.path) for e in tree.status().entries] == [(".M", "src/app.py"), ("??", "a b\nc.txt")]
    assert [e.path for e in tree.status(ignored=True).entries if e.code == "!!"] == ["build/"]
    assert (tree.status().head, tree.status().branch) == (project.git("rev-parse", "HEAD").strip(), "main")


def test_blobs_tells_missing_from_empty(project):
    project.write("empty", "")
    project.commit()
    names = ["HEAD:README.md", "HEAD:empty", "HEAD:no such", "HEAD:src"]
    assert list(project.workspace().tree.blobs(names).values()) == [b"# Demo\n", b"", None, None]


def test_a_linked_work_tree_shares_its_common_directory(project):
    project.git("worktree", "add", "-q", "../linked")
    linked = WorkTree(find_root(str(project.home / "linked/src")), project.env)
    assert (linked.root, linked.common_dir) == (str(project.home / "linked"), str(project.root / ".git"))


def test_a_repository_with_no_commit_has_no_head(tmp_path):
    assert Project.create(tmp_path, files={}).workspace().tree.status().head is None


def test_a_hanging_git_is_an_error_and_not_a_clean_tree(project):
    project.git("config", "alias.wait", "!sleep 60")
    with pytest.raises(GitError, match="no answer"):
        WorkTree(str(project.root), project.env, timeout=0.3).git("wait")


@pytest.mark.parametrize("path", ["/", "//", "//nonexistent/folder"])
def test_the_search_for_a_root_ends(path):
    assert find_root(path) is None
