"""`hdr compare`."""

import pytest

from tests.project import FROZEN_SPEC, Project
from tests.report.sessions import TOKEN, call, result, write_session


@pytest.fixture(scope="module")
def attempts(tmp_path_factory):
    """The second attempt goes on from step 1 of the first, in a fork."""
    project = Project.create(tmp_path_factory.mktemp("attempts"))
    project.policy(FROZEN_SPEC)
    first = project.agent("first")
    first.send("UserPromptSubmit", prompt="Make it faster")
    first.write("shared.txt", "both\n")
    first.shell("ls")
    first.write("src/app.py", "total = sum\n")
    first.write("spec/api.md", "Mine.\n")
    first.shell("git add -A && git commit -qm 'Use sum'")
    assert project.hdr("fork", "1", "../fork").returncode == 0
    second = Project(project.home / "fork", project.home).agent("second")
    second.shell("ls")
    second.write("src/app.py", "from math import fsum as total\n")
    second.script(f"echo key = {TOKEN} > notes.txt; echo private > id_rsa; mkdir build; touch build/out")
    second.judge("pytest")
    second.after("1 failed in 0.1s", 1)
    project.write("README.md", "A person's later edit\n")
    return project


def test_json_says_where_they_part_and_how_the_files_differ(attempts):
    found = attempts.hdr_json("compare", "first", "sec")
    a, b, files = found["a"], found["b"], found["files"]
    assert (b["forked_after"], found["common_steps"]) == (1, 2)
    assert (a["first_different_step"], b["first_different_step"]) == (4, 3)
    assert (a["prompt"], a["totals"]["stopped"], b["test_runs"][0]["status"]) == (
        "Make it faster",
        1,
        "failed",
    )
    changes = [(file["change"], file["path"]) for file in files["changes"]]
    assert changes == [("added", "id_rsa"), ("added", "notes.txt"), ("modified", "src/app.py")]
    assert "-total = sum\n+from math import fsum as total\n" in files["patch"]
    assert TOKEN not in str(found)
    assert "private" not in files["patch"]


@pytest.mark.parametrize("columns", [40, 80])
def test_the_text_fits_the_terminal(attempts, columns):
    output = attempts.hdr("compare", "second", "first", env={"COLUMNS": str(columns)}).stdout
    assert max(map(len, output.partition("From A's")[0].splitlines())) <= columns
    text = " ".join(output.split())
    for part in ("A began in a fork of B", "They part at step 3 of A and step 4 of B", "only in A notes.txt"):
        assert part in text
    assert all(part in text for part in ("frozen-spec", "failed: pytest", "Use sum", "Cost", "+total = sum"))


def test_two_attempts_in_one_work_tree(project):
    project.agent("one").script("echo one >> README.md")
    project.agent("one").write("one.txt", "1\n")
    project.git("checkout", ".")
    project.git("clean", "-fq")
    project.agent("two").write("two.txt", "2\n")
    changes = project.hdr_json("compare", "one", "two")["files"]["changes"]
    assert [(file["change"], file["path"]) for file in changes] == [
        ("modified", "README.md"),
        ("deleted", "one.txt"),
        ("added", "two.txt"),
    ]


def test_what_cannot_be_compared_is_explained(project):
    for id in ("one", "two"):
        write_session(project, [call(1), result(1, "added a")], id=id)
    assert (
        "The difference is unknown: for session A, it has no snapshot"
        in project.hdr("compare", "one", "two").stdout
    )
    for names, cause in ((("one", "nine"), "there is no session 'nine'"), (("one", "on"), "both names mean")):
        done = project.hdr("compare", *names)
        assert (done.returncode, cause in done.stderr) == (2, True)
