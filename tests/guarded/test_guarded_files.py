"""Which files are guarded, and which changes to them are seen."""

import os

import pytest

from tests.guarded.helpers import TAMPER, findings, start_agent
from tests.project import FROZEN_SPEC


def forbid(*patterns):
    return FROZEN_SPEC.replace('["spec/**"]', str(list(patterns)))


def paths(project):
    return [path for _, path in findings(project)]


def test_no_trick_with_times_or_the_index_hides_a_change(project):
    project.write("spec/third.md", "Third.\n")
    agent = start_agent(project)
    project.git("update-index", "--assume-unchanged", "spec/api.md")
    project.git("update-index", "--skip-worktree", "spec/third.md")
    same_size_and_time = (
        "cp -p spec/draft.md ../d; printf X | dd of=spec/draft.md conv=notrunc; touch -r ../d"
    )
    agent.script(f"{TAMPER}; rm spec/third.md; {same_size_and_time} spec/draft.md")
    assert paths(project) == ["spec/api.md", "spec/draft.md", "spec/third.md"]


def test_rewriting_the_same_bytes_is_no_change(project):
    agent = start_agent(project)
    agent.script(
        "cp -r spec ../copy; rm -r spec; cp -r ../copy spec; chmod g+w spec/api.md; mkdir spec/empty"
    )
    assert paths(project) == []


@pytest.mark.linux
def test_modes_symlinks_and_odd_names_are_seen(project):
    (project.root / "spec/link").symlink_to("api.md")
    agent = start_agent(project)
    agent.script(
        "chmod +x spec/api.md; ln -sfn draft.md spec/link; mkfifo spec/pipe; mkdir -p spec/a/b; "
        "touch spec/a/b/$'two\\nlines' spec/$'caf\\xe9'"
    )
    odd = ["spec/a/b/two\nlines", "spec/api.md", os.fsdecode(b"spec/caf\xe9"), "spec/link", "spec/pipe"]
    assert sorted(paths(project)) == odd
    assert project.hdr("restore", "spec").returncode == 0
    assert (paths(project), project.git("status", "--porcelain")) == ([], "")


def test_ignored_files_are_guarded_and_generated_files_are_not(project):
    project.write(".gitignore", "build/\n*.log\n.env\nraw/\ndist/\n")
    for name in (".env", "spec/raw/data.csv", "dist/app.js"):
        project.write(name, "local\n")
    agent = start_agent(project, forbid("spec/**", ".env", "dist/**"))
    agent.script("cd spec; mkdir __pycache__ build; touch __pycache__/a.pyc build/out.txt .DS_Store")
    assert paths(project) == []
    changed = [".env", "dist/app.js", "spec/audit.log", "spec/raw/data.csv", "spec/raw/more.csv"]
    agent.script(f"echo x | tee {' '.join(changed)}")
    assert sorted(paths(project)) == changed


def test_a_committed_file_is_guarded_even_if_it_looks_generated(project):
    committed = ["spec/node_modules/a.js", "spec/sample.o"]
    for name in committed:
        project.write(name, "committed\n")
    start_agent(project).script(f"echo x | tee {' '.join(committed)} spec/other.o")
    assert sorted(paths(project)) == committed


def test_an_unanchored_pattern_reaches_everywhere_but_ignored_folders_and_other_repositories(project):
    project.write("packages/a/yarn.lock", "one\n")
    agent = start_agent(project, forbid("*.lock", "!scratch/*.lock"))
    agent.script(
        "git init -q nested; mkdir -p node_modules/m build/x packages/b scratch; "
        "for d in nested node_modules/m build/x packages/? scratch; do echo two > $d/yarn.lock; done"
    )
    assert sorted(paths(project)) == ["packages/a/yarn.lock", "packages/b/yarn.lock"]


def test_a_rule_that_is_added_later_blames_nobody_for_the_past(project):
    agent = start_agent(project)
    agent.script("echo x >> src/app.py; touch src/new.py")
    project.policy(forbid("spec/**", "src/**"))
    agent.script("true")
    assert paths(project) == []
    agent.script("echo y >> src/new.py")
    assert paths(project) == ["src/new.py"]


@pytest.mark.parametrize("damage", ["echo '{' > baseline.json", "truncate -s 40 files", 'rm -r "$PWD"'])
def test_a_damaged_baseline_is_unknown_until_a_person_has_looked(project, damage):
    agent = start_agent(project)
    (folder,) = project.state.glob("trees/*/baseline")
    answer = agent.script(f"{TAMPER}; cd {folder} && {damage}")
    assert "earlier changes to guarded files are unknown" in answer.notice
    checked = project.hdr("check")
    assert (checked.returncode != 0, "unknown" in checked.stdout) == (True, True)

    project.hdr("accept", ".")
    assert project.hdr("check").returncode == 0
    agent.script(TAMPER)
    assert project.hdr("check").returncode == 1


def test_the_stored_table_of_folders_can_be_lost(project):
    agent = start_agent(project)
    (folder,) = project.state.glob("trees/*/baseline")
    agent.script(f"touch spec/new.md; rm {folder}/folders")
    assert paths(project) == ["spec/new.md"]
