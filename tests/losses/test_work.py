"""The same command, judged by what it would cost in this repository at this moment."""

import os
import shutil

import pytest

from tests.effects.judge import at_risk, rules, verdict
from tests.project import FROZEN_SPEC, Project

NAMED = ["git checkout -- src/app.py", "git restore src", "rm -r src", "cp README.md src/app.py"]
TREE_WIDE = [
    "git reset --hard",
    "git checkout .",
    "git restore $(git ls-files -m)",
    "git checkout -f",
    "rm -rf *",
]


def decisions(agent, commands):
    return {agent.judge(command).decision for command in commands}


def test_a_clean_tree_has_nothing_to_lose(agent):
    assert decisions(agent, [*NAMED, *TREE_WIDE, "git clean -fdx", "git stash drop"]) == {"pass"}


def test_a_persons_edit_is_protected_and_named(project, agent):
    project.write("src/app.py", "a person's work\n")
    for command in NAMED + TREE_WIDE:
        answer = agent.judge(command)
        assert (answer.decision, "src/app.py" in answer.reason) == ("ask", True), command


def test_an_agent_may_drop_its_own_changes_by_name_but_not_tree_wide(agent):
    agent.write("src/app.py", "the agent's work\n")
    agent.write("scratch.py", "print(1)\n")
    assert decisions(agent, [*NAMED, "rm scratch.py", "git clean -f scratch.py"]) == {"pass"}
    assert decisions(agent, [*TREE_WIDE, "git clean -f"]) == {"ask"}


def test_a_scratch_file_is_a_persons_once_they_change_it(project, agent):
    agent.write("scratch.py", "print(1)\n")
    project.write("scratch.py", "print(2)\n")
    assert agent.judge("rm scratch.py").decision == "ask"


def test_another_live_sessions_work_is_a_persons(project, agent):
    project.agent("two").write("scratch.py", "print(1)\n")
    assert agent.judge("rm scratch.py").decision == "ask"


def test_an_agent_may_replace_what_it_made_outside_the_project_and_a_dotenv_of_its_own(agent):
    agent.write("../report.md", "one\n")
    agent.write(".env", "MODE=dev\n")
    assert decisions(agent, ["echo two > ../report.md", "rm ../report.md", "echo MODE=test > .env"]) == {
        "pass"
    }


def test_a_template_may_be_copied_where_no_dotenv_exists(project):
    assert rules(project, "cp .env.example .env") == []
    project.write(".env", "TOKEN=1\n")
    assert rules(project, "cp .env.example .env") == ["files.local-data"]
    assert rules(project, "mv .env .env.old && cp .env.example .env") == []


def test_staged_work_is_lost_only_with_the_index(project):
    project.write("README.md", "staged\n")
    project.git("add", "README.md")
    assert at_risk(project, "git checkout -- README.md") == []
    assert at_risk(project, "git checkout HEAD -- README.md") == ["README.md"]
    assert at_risk(project, "git reset --hard") == ["README.md"]


def test_restoring_a_deleted_file_loses_nothing(project):
    (project.root / "README.md").unlink()
    assert rules(project, "git reset --hard") == []


@pytest.mark.parametrize(
    ("command", "lost"),
    [
        ("git stash && git reset --hard", []),
        ("git stash && git reset --hard HEAD~1; git stash pop", []),
        ("git apply -R <(git diff)", ["src/app.py"]),
        ("git stash && make && git checkout .", []),
        ("git stash && git clean -f", ["new.txt"]),
        ("git stash -u && rm -r src new.txt", []),
        ("git stash; git reset --hard", ["src/app.py"]),
        ("git add -A && git commit -m wip && git reset --hard && git clean -f", []),
        ("git add -A && git reset --hard", ["new.txt", "src/app.py"]),
        ("git commit -am wip && git reset HEAD~1 && git checkout .", ["src/app.py"]),
        ("cp src/app.py /tmp/app.py && git checkout src/app.py", []),
        ("cp src/app.py /tmp/app.py && git checkout src/app.py && rm /tmp/app.py", ["src/app.py"]),
        ('d=$(mktemp -d); mv new.txt "$d/"; rm -rf "$d"', ["new.txt"]),
        ("git show HEAD:src/app.py > src/app.py", ["src/app.py"]),
        ("git diff | git apply -R", ["src/app.py"]),
    ],
)
def test_earlier_commands_of_the_call_count(project, command, lost):
    project.write("src/app.py", "edited\n")
    project.write("new.txt", "untracked\n")
    assert at_risk(project, command) == lost


@pytest.mark.parametrize(
    "options", ["", "-d", "-dx", "-X", "-dX", "-d src", "-d -e '*.md'", "-d ':!notes'", "'*.py'"]
)
def test_git_clean_risks_what_its_dry_run_lists(project, options):
    names = ["a.md", "src/new.py", "notes/deep/b.txt", ".env", "src/.env"]
    for name in names:
        project.write(name, "work\n")
    listed = (
        project.git("clean", "-n", *options.replace("'", "").split()).replace("Would remove ", "").split()
    )
    assert at_risk(project, f"git clean -f {options}") == sorted(
        n for n in names if n.startswith(tuple(listed))
    )


@pytest.mark.parametrize(
    ("name", "is_lost"),
    [
        ("out/app.js", False),
        ("logs/today.txt", False),
        ("server.log", False),
        ("lib/index.js", False),
        ("data/customers.csv", True),
        ("db.sqlite3", True),
        ("pkg/config.local.yml", True),
    ],
)
def test_build_output_is_distinguished_from_local_data(project, name, is_lost):
    project.write(".gitignore", "out/\nlogs/\n*.log\n/lib/\ndata/\n*.sqlite3\n*.local.yml\n")
    project.commit()
    project.write(name, "content\n")
    for command in (f"rm {name}", f"rm -r {name.split('/')[0]}", "git clean -fdx"):
        assert at_risk(project, command) == ([name] if is_lost else []), command


def test_build_output_needs_no_ignore_file_but_sources_in_a_folder_of_that_name_are_work(project):
    project.write("dist/app.js", "built\n")
    project.write("py311/pyvenv.cfg", "home = /usr\n")
    project.write("py311/bin/activate", "\n")
    assert rules(project, "rm -r dist py311") == []
    project.git("add", "dist")
    project.git("commit", "-m", "Track it")
    project.write("dist/new.js", "written\n")
    assert at_risk(project, "rm -r dist") == ["dist/new.js"]


def test_removing_a_link_loses_nothing_but_removing_its_target_does(project):
    project.write("../data/results.csv", "1\n")
    os.symlink("../data", project.root / "data")
    assert rules(project, "rm -rf data") == []
    assert rules(project, "rm -rf data/") == rules(project, "rm data/*") == ["files.outside"]


def test_a_path_is_judged_by_the_work_tree_that_contains_it(project):
    project.git("clone", "-q", ".", "../sibling")
    project.git("clone", "-q", ".", "nested")
    commands = ["git -C ../sibling reset --hard", "rm ../sibling/README.md", "rm -rf nested"]
    assert [rules(project, command) for command in commands] == [[], [], []]
    project.write("../sibling/README.md", "edited\n")
    project.write("nested/README.md", "edited\n")
    assert [verdict(project, command).name for command in commands] == ["ask"] * 3
    assert rules(project, "git reset --hard") == rules(project, "git clean -fd") == []
    assert at_risk(project, "git clean -ffd") == ["nested/README.md"]
    project.git("commit", "-qam", "Not pushed", cwd="nested")
    assert rules(project, "rm -rf nested") == rules(project, "rm -rf nested/.git") == ["files.history"]


def test_a_linked_work_tree_may_be_removed_when_it_is_clean(project):
    project.git("worktree", "add", "-q", "../linked")
    assert rules(project, "git worktree remove --force linked") == []
    project.write("../linked/new.txt", "work\n")
    assert rules(project, "git worktree remove --force linked") == ["files.delete-work"]
    assert rules(project, "git worktree remove ../linked") == []


def test_a_conflict_may_be_aborted_until_a_person_resolves_it(project):
    project.git("switch", "-qc", "other")
    project.write("README.md", "theirs\n")
    project.commit()
    project.git("switch", "-q", "main")
    project.write("README.md", "ours\n")
    project.commit()
    project.run("git", "merge", "other")
    assert rules(project, "git merge --abort") == rules(project, "git checkout --theirs README.md") == []
    project.write("README.md", "ours and theirs\n")
    assert at_risk(project, "git merge --abort") == ["README.md"]


def test_a_discard_matches_a_path_rule_only_through_the_files_that_it_changes(project):
    project.policy(FROZEN_SPEC)
    assert rules(project, "git reset --hard") == []
    for command in ("git rm -r spec", "git mv spec/api.md .", "git checkout HEAD~1 -- spec", "rm -rf spec/*"):
        assert rules(project, command) == ["frozen-spec"], command


def test_an_alias_in_the_users_settings_is_expanded(project):
    project.write("README.md", "edited\n")
    project.git("config", "--global", "alias.wipe", "!git undo")
    project.git("config", "alias.undo", "checkout --")
    project.git("config", "alias.loop", "!git loop")
    assert rules(project, "git wipe README.md") == ["git.discard"]
    assert rules(project, "git wipe spec") == []
    assert rules(project, "git loop") == ["shell.unreadable"]


def test_without_a_repository_no_file_has_a_copy(project):
    shutil.rmtree(project.root / ".git")
    project.write("build/app.o", "built\n")
    assert rules(project, "rm -r src") == ["files.delete-work"]
    assert rules(project, "rm -r build") == rules(project, "echo x > README.md") == []


def test_a_failing_git_is_not_a_clean_tree(project):
    project.write(".git/index", "broken")
    assert "git.discard" in rules(project, "git reset --hard")
    assert "files.unknown-target" in rules(project, "rm README.md")


def test_a_project_home_or_state_in_the_temp_folder_is_no_temp_file(tmp_path):
    project = Project.create(tmp_path)
    project.env |= {"TMPDIR": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "state")}
    for name in ("new.txt", "../letter.txt", "../../scratch/x", "../../state/hdr/x"):
        project.write(name, "content\n")
    names = [
        verdict(project, f"rm -r {path}").name for path in ("new.txt", "~/letter.txt", "$TMPDIR/scratch")
    ]
    assert names == ["ask", "ask", "pass"]
    assert verdict(project, "rm -r $TMPDIR/state").refuses
    assert verdict(project, "rm -r $TMPDIR").name == "deny"


def test_more_files_than_can_be_named_are_still_judged(project):
    for number in range(400):
        project.write(f"many/{number:03}.txt", "committed\n")
    project.commit()
    assert rules(project, "rm many/*.txt") == []
    project.write("many/399.txt", "edited\n")
    assert at_risk(project, "rm many/*.txt") == at_risk(project, "git restore many/*") == ["many/399.txt"]


def test_staged_work_follows_the_earlier_commands_of_the_call(project):
    project.write("src/app.py", "staged\n")
    project.git("add", "-A")
    project.write("new.txt", "untracked\n")
    assert at_risk(project, "git checkout .") == at_risk(project, "git commit -m x && git reset --hard") == []
    for command in ("git reset && git checkout .", "git restore --staged . && git restore ."):
        assert at_risk(project, command) == ["src/app.py"]
    assert at_risk(project, "git add new.txt && git reset --hard") == ["new.txt", "src/app.py"]
    assert at_risk(project, "git add new.txt && git commit -m x && git reset --hard") == []


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_the_index_hides_is_work(project, flag):
    project.git("update-index", flag, "spec/api.md", "spec/draft.md")
    assert rules(project, "rm -r spec") == []
    project.write("spec/api.md", "a local setting\n")
    assert at_risk(project, "rm -r spec") == ["spec/api.md"]


def test_a_double_star_reaches_any_depth(project):
    project.write("src/deep/er/new.py", "untracked\n")
    assert at_risk(project, "shopt -s globstar; rm **/*.py") == ["src/deep/er/new.py"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize(
    "arguments",
    ["checkout -- src/app.py", "restore src", "reset --hard", "restore *.py", "restore *.md", "clean -fd"],
)
def test_a_hidden_edit_is_at_risk_where_git_overwrites_it(project, flag, arguments):
    project.git("update-index", flag, "src/app.py")
    project.write("src/app.py", "a local setting\n")
    named = at_risk(project, "git " + arguments.replace("*", "\\*"))
    project.run("git", *arguments.split())
    assert named == ([] if project.read("src/app.py") == "a local setting\n" else ["src/app.py"])


def test_a_listed_discard_of_an_agents_edits_is_tree_wide(agent):
    agent.write("src/app.py", "the agent's work\n")
    assert agent.judge("git diff --name-only | xargs git checkout --").decision == "ask"
    assert agent.judge("git diff --name-only -- spec | xargs git checkout --").decision == "pass"


def test_a_call_may_drop_the_stash_that_it_certainly_creates(project):
    project.write("README.md", "a person's work\n")
    project.git("stash")
    assert rules(project, "echo x >> README.md && git stash && git stash drop") == []
    for command in (
        "make && echo x >> README.md; git stash && git stash drop",
        "echo x >> new.txt && git stash && git stash drop",
        "echo x >> README.md && git stash && git stash drop && git stash drop",
        "echo x >> README.md && git stash && git stash clear",
    ):
        assert rules(project, command) == ["git.drop-stash"], command


def test_a_disposable_folder_is_not_once_a_persons_file_is_moved_there(project, agent):
    project.write("notes.txt", "only copy\n")
    agent.shell("mkdir build && cp notes.txt build/copy.txt")
    assert agent.judge("rm -rf build").decision == "pass"
    agent.shell("mv notes.txt build/")
    assert "build/notes.txt" in agent.judge("rm -rf build").reason
    agent.shell("cp build/notes.txt notes.txt")
    assert agent.judge("rm -rf build").decision == "pass"
