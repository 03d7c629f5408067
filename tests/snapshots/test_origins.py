"""Which changes during a call count as the call's, as Git's, or as perhaps a person's."""

import os
import time

import pytest

from hdr.worktree import evidence
from hdr.worktree.evidence import CallEvidence
from tests.snapshots.player import changes_of, state_of


def origins_of(captured):
    return {change.path: change.recorded_origin for change in captured.changes}


def test_only_what_something_shows_to_be_the_calls_becomes_the_agents(project, player):
    project.write("package.json", "{}")
    project.write("tests/test_app.py", "")
    project.write("Makefile", "docs:\n\tgen > api.adoc\n")
    project.write("docs.md", "See notes.txt.")
    project.commit()
    player.run("echo 1 > own.py", "own.py")
    project.write(
        "../tool", "echo > page_$x.tex; for n in 1 2; do echo > part$n.txt; done; cp a docs/index.rst"
    )
    by_call = [
        *(
            "named.txt",
            "part1.txt",
            "docs/index.rst",
            "told.md",
            "inline.py",
            "run.log",
            "plot.png",
            "3f9a1c7e5b2d8046.json",
        ),
        *("package.json", "package-lock.json", "a.go", "b.go", "c.go", "d.go"),
        *("api.adoc", "page_a.tex", "test-results.yml", "scratch.x1Yz"),
        *("site2/a.md", "site2/b.js", "site2/c/d.css", "site2/e"),
    ]
    by_person = [
        "notes.txt",
        "README.md",
        "src/report.py",
        "tests/test_app.py",
        "listed.md",
        "survey.csv",
        "own.py",
    ]
    words = "job ../tool tests/test_app.py --out=named.txt"
    step = player.begin(words=words)
    for path in by_call + by_person:
        project.write(path, f"in {path}")
    output = "FAILED tests/test_app.py\n?? listed.md\nWrote ./told.md.\n"
    captured = player.end(step, evidence=CallEvidence(f"{words} -c \"open('inline.py', 'w')\"", output))
    assert origins_of(captured) == dict.fromkeys(by_call, "call") | dict.fromkeys(by_person, "unknown")
    assert player.made(*by_call, *by_person) == set(by_call)


@pytest.mark.parametrize("was_asked", [False, True])
def test_a_long_wait_gives_a_person_time_to_add_data_or_edit_the_agents_file(
    project, player, monkeypatch, was_asked
):
    if not was_asked:
        monkeypatch.setattr(evidence, "_SHORT_CALL_SECONDS", 0)
    player.run("echo 1 > own.py", "own.py")
    step = player.begin()
    for path in ("survey.csv", "own.py", "run.log"):
        project.write(path, f"in {path}")
    player.end(step, evidence=CallEvidence(was_asked=was_asked))
    assert player.made("survey.csv", "own.py", "run.log") == {"run.log"}


def test_a_file_from_before_the_call_is_told_by_the_clock_that_stamps_files(project, player, monkeypatch):
    """On a busy machine that clock lags, which made a new file look older than its step."""
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + 10**9)
    assert changes_of(player.run("echo 1 > new")) == {"new": "added"}


@pytest.fixture
def other_branch(project):
    commands = "git switch -qc other; mkdir ci; echo ci > ci/job.yml; echo theirs > README.md; git add -A"
    project.run("bash", "-ec", f"{commands}; git commit -qm theirs; git switch -q main")


@pytest.mark.parametrize(
    "command", ["git merge -q other", "git switch -q other", "true; git rebase -q other"]
)
def test_undoing_all_keeps_what_git_brought(project, player, other_branch, command):
    player.run("echo 1 > first", "first")
    assert set(origins_of(player.run(command)).values()) == {"git"}
    player.run("echo mine >> README.md", "README.md")
    said = player.undo("--all")
    assert "What Git brought stays: README.md, ci/job.yml" in said and "\n  git " not in said
    assert (project.git("status", "--porcelain"), project.read("README.md")) == ("", "theirs\n")


def test_a_persons_file_during_a_merge_is_not_gits(project, player, other_branch):
    step = player.begin(words="git merge other")
    project.write("notes.txt", "mine")
    project.git("merge", "other")
    assert origins_of(player.end(step)) == {"README.md": "git", "ci/job.yml": "git", "notes.txt": "unknown"}
    assert player.made("notes.txt") == set()


@pytest.mark.parametrize(
    "commands",
    [["git stash -qu"], ["git stash -qu", "git stash pop -q"], ["git switch -qf other"]],
)
def test_undoing_all_brings_back_work_that_git_took_away(project, player, other_branch, commands):
    project.write("README.md", "mine\n")
    start = state_of(project.root)
    player.run("echo 1 >> src/app.py", "src/app.py")
    for command in commands:
        player.run(command)
    player.undo("--all")
    assert {path: state_of(project.root)[path] for path in start} == start


@pytest.mark.parametrize(
    ("command", "output", "path", "origin"),
    [
        ("make test", "", "survey.csv", "unknown"),
        ("make test", "", "local/photo.jpg", "unknown"),
        ("make test; ls", "survey.csv", "survey.csv", "unknown"),
        ("make test", "", "coverage.json", "call"),
        ("make test", "", "local/dev.db", "call"),
        ("make test", "", "core.1234", "call"),
        ("make test", "", "local/9c1b2e7a-01f3-4a6d-b1aa-5d0e8f7c6b5a.jpg", "call"),
        ("make test", "", "rows.csv", "call"),
        ("npm pack", "demo-1.0.0.tgz", "demo-1.0.0.tgz", "call"),
        ("pdflatex talk.tex", "", "talk.pdf", "call"),
        ("job --into local", "", "local/a.jpg", "call"),
        ("python -c 'save(name+\".png\")'", "", "a.png", "call"),
    ],
)
def test_new_data_is_the_calls_only_with_some_sign(project, player, command, output, path, origin):
    project.write(".gitignore", "local/\ncore.*\n")
    project.write("local/earlier", "1")
    project.write("src/export.py", "open('rows.csv', 'w')")
    step = player.begin(words=command.rpartition("; ")[2])
    os.utime(project.write(path, "1"), (0, 0))  # as when it is moved here
    assert origins_of(player.end(step, evidence=CallEvidence(command, output))) == {path: origin}


@pytest.mark.parametrize(
    ("command", "text", "origin"),
    [
        ("make test", "say('a', b)\nmine()\n", "unknown"),
        ("make test", 'say(\n    "a",\n    b,\n)\n', "call"),
        ("make lint", "say('a', b=b, strict=True)\n", "call"),
    ],
)
def test_an_edit_of_the_agents_file_is_the_calls_only_with_some_sign(project, player, command, text, origin):
    player.run("echo \"say('a', b)\" > own.py", "own.py")
    step = player.begin(words=command)
    project.write("own.py", text)
    assert origins_of(player.end(step, evidence=CallEvidence(command))) == {"own.py": origin}


@pytest.mark.parametrize("evidence", [CallEvidence(was_asked=True), CallEvidence(ran_from=2**62)])
def test_a_file_saved_in_a_target_folder_during_a_question_is_not_the_calls(project, player, evidence):
    step = player.begin("src")
    time.sleep(0.03)
    project.write("src/new.py", "mine")
    assert origins_of(player.end(step, evidence=evidence)) == {"src/new.py": "unknown"}


@pytest.mark.parametrize(
    "commands",
    [
        ["git merge -q other; echo 9 >> list; echo 9 >> ci.yml; rm README.md"],
        ["echo 9 >> list; git commit -qam mine; git merge -q --no-edit other"],
        ["echo 9 >> list", "git merge -q --autostash other; echo 10 >> list"],
    ],
)
def test_undoing_all_keeps_gits_part_of_a_file_that_the_call_also_edited(project, player, commands):
    setup = "seq 8 > list; git add .; git commit -qm list; git switch -qc other; seq 0 8 > list"
    setup += "; echo theirs | tee ci.yml README.md; git add .; git commit -qm theirs; git switch -q main"
    project.run("bash", "-ec", setup)
    for command in commands:
        player.run(f"true; {command}")
    player.undo("--all")
    assert project.git("diff", "other") == ""
    player.fsck()
