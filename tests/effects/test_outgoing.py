"""Where commits and pushes land and what they carry, compared with what git then really does."""

import shutil

import pytest

from hdr.effects.git.outgoing import branches_of, outgoing
from hdr.effects.plan import plan_call
from tests.effects.judge import shell_call
from tests.project import Project


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """`main` and `topic` each have one commit that the remote lacks. `topic` is checked out, with edits."""
    project = Project.create(tmp_path_factory.mktemp("outgoing"))
    setup = """
        git init -q --bare ../origin.git && git remote add origin ../origin.git
        git push -qu origin main && git push -q origin main:release/1 && git remote set-head origin main
        git switch -qc topic && git push -qu origin topic && git switch -q main
        echo 1 > on-main && git add . && git commit -qm main && git switch -q topic
        echo 1 > on-topic && git add . && git commit -qm topic && git tag v1
        echo edit >> README.md && echo edit >> src/app.py && git add src/app.py
        echo new > notes.txt && echo new > src/new.py && echo A=1 > .env
    """
    assert project.run("bash", "-ec", setup).returncode == 0
    return project


@pytest.fixture
def copy(template, tmp_path):
    shutil.copytree(template.home, tmp_path / "home", symlinks=True)
    return Project(tmp_path.resolve() / "home/project", tmp_path.resolve() / "home")


def last_effect(project, command, name):
    workspace = project.workspace()
    effects = plan_call(shell_call(project, command), workspace).effects
    return next((effect for effect in reversed(effects) if effect.name == name), None), workspace


def landing(project, command, name):
    effect, workspace = last_effect(project, command, name)
    return sorted(branches_of(effect, workspace).names) if effect else None


def remote_branches(project):
    listing = project.git(
        "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads", cwd="../origin.git"
    )
    return set(listing.splitlines())


PUSHES = [
    "git push",
    "git push origin HEAD",
    "git push origin @:refs/heads/other",
    "git push origin main topic:fix/main-menu",
    'git push -u origin "$(git branch --show-current)"',
    'b=$(git rev-parse --abbrev-ref HEAD); git push origin "$b"',
    "git push --all",
    "git push origin v1",
    "git push --tags",
    "git push origin 'refs/heads/*:refs/heads/*' ^refs/heads/topic",
    "git push origin :release/1",
    "git push origin :",
    "git -c push.default=matching push",
    "git -c remote.origin.push=HEAD:release/1 push",
    "git config remote.origin.push refs/heads/topic:refs/heads/main && git push origin topic",
    "git -c alias.up='push origin HEAD:main' up",
    "git -C src push",
    "git stash -q && git switch main && git push",
    "git stash -q && git checkout main && git checkout - && git push",
    "git checkout -b fix; git push -u origin HEAD",
    "git checkout -b main; git push",
    "git checkout missing; git push",
    "git checkout -- README.md && git push",
    "git branch -m renamed && git push origin HEAD",
    "git branch -u origin/main && git -c push.default=upstream push",
    "git branch -u origin/main && git -c push.default=upstream push origin topic",
    "git switch -c fix origin/main && git commit -qm x && git -c push.default=upstream push",
    "git switch release/1 && git commit -qm x && git push",
    "git worktree add -q ../w main && cd ../w && git push",
]


@pytest.mark.parametrize("command", PUSHES)
def test_a_push_lands_where_git_sends_it(copy, command):
    predicted, before = landing(copy, command, "git.push"), remote_branches(copy)
    done = copy.run("bash", "-c", command)
    assert done.returncode == 0, done.stderr
    assert predicted == sorted({line.split()[0] for line in before ^ remote_branches(copy)})


@pytest.mark.parametrize(
    ("command", "branches"),
    [
        ("git commit -m x", ["topic"]),
        ("git commit --dry-run", None),
        ("git merge main", ["topic"]),
        ("git merge --squash main", None),
        ("git merge --abort", None),
        ("git cherry-pick main", ["topic"]),
        ("git cherry-pick -n main", None),
        ("git revert HEAD", ["topic"]),
        ("git am x.patch", ["topic"]),
        ("git rebase origin/main", ["topic"]),
        ("git rebase topic main", ["main"]),
        ("git rebase -i HEAD~2", ["topic"]),
        ("git subtree add -P lib ../lib main", ["topic"]),
        ("gh pr checkout 7 && git commit -m x", ["(pull request)"]),
        ("git pull", None),
        ("git switch main && git pull origin main", None),
        ("git switch main && git merge --ff-only origin/main", None),
        ("git switch main && git rebase origin/main", None),
        ("git switch main && git pull origin topic", ["main"]),
        ("git checkout v1 && git commit -m x", []),
        ('git switch -c "fix-$(./name)" && git commit -m x', ["fix-*"]),
        ('git switch -c "$(./name)" && git commit -m x', []),
        ("git worktree add ../w -b side && git -C ../w commit -m x", ["side"]),
        ("git init /tmp/no-such-folder && cd /tmp/no-such-folder && git commit -m x", []),
    ],
)
def test_commands_that_put_commits_on_a_branch(template, command, branches):
    assert landing(template, command, "git.commit") == branches


@pytest.mark.parametrize(
    ("command", "action", "branches"),
    [
        ("git push origin main", "git.force-push", None),
        ("git push origin +topic main", "git.force-push", ["topic"]),
        ("git push --mirror", "git.force-push", ["main", "topic"]),
        ("git push --force-with-lease origin topic main", "git.force-with-lease", ["main", "topic"]),
        ("git push --force-with-lease=topic:abc origin topic main", "git.force-with-lease", ["topic"]),
        ("git subtree push --prefix spec origin main", "git.push", ["main"]),
        ("git push origin :release/1 topic", "git.delete-remote", ["release/1"]),
    ],
)
def test_an_action_lands_only_on_the_refs_that_it_is_about(template, command, action, branches):
    assert landing(template, command, action) == branches


COMMITS = [
    "git commit -m x",
    "git commit -am x",
    "git commit -m x README.md",
    "git commit -im x README.md",
    "git add -A && git commit -m x",
    "git add -u && git commit -m x",
    "cd src && git add . && git commit -m x",
    "git stage '*.py' && git commit -m x",
    "git add . ':!notes.txt' && git commit -m x",
    "git add -f .env && git commit -m x",
    "git add -A && git reset -q notes.txt && git commit -m x",
    "git add -A && git restore --staged src && git commit -m x",
    "git add -A && git rm -q --cached notes.txt && git commit -m x",
    "git reset -q && git add notes.txt && git commit -m x",
    "echo notes.txt >> .gitignore && git add -A && git commit -m x",
    "echo '*.py' > src/.gitignore && git add -A && git commit -m x",
    "rm notes.txt && echo x > made.txt && mkdir build && echo x > build/o && git add -A && git commit -m x",
    "git stash -qu && echo x > made.txt && git add -A && git commit -m x",
    "git mv spec/api.md api.md && git commit -m x",
    "git commit -m one && git add notes.txt && git commit -m two",
    "git commit --amend --no-edit",
    "git rm -q --cached on-topic && git commit --amend --no-edit",
    "git reset --soft HEAD~1 && git commit -m x",
    "git reset -q HEAD~1 && git commit -am x",
]


@pytest.mark.parametrize("command", COMMITS)
def test_a_commit_takes_the_files_that_git_takes(copy, command):
    predicted = [file.path for file in outgoing(last_effect(copy, command, "git.commit")[0]).files]
    done = copy.run("bash", "-c", command)
    assert done.returncode == 0, done.stderr
    taken = copy.git("show", "--format=", "--name-only", "--no-renames", "--diff-filter=d")
    assert predicted == taken.split()


@pytest.mark.parametrize(
    ("command", "subjects", "files"),
    [
        ("git push", ["topic"], []),
        ("git push origin main", ["main"], []),
        ("git push origin :topic", [], []),
        ("git commit -m x && git push", ["topic"], ["src/app.py"]),
        ("git commit -m x && git push origin main", ["main"], []),
        ("git commit -m x && git push origin HEAD~1:topic", ["topic"], []),
        ("git commit --amend -m x && git push", [], ["on-topic", "src/app.py"]),
        (
            "git commit -m x && git switch main && git merge topic && git push",
            ["main", "topic"],
            ["src/app.py"],
        ),
        ("git switch -c fix origin/main && git cherry-pick main && git push origin HEAD", ["main"], []),
        ("git reset --hard origin/topic && git push", [], []),
    ],
)
def test_a_push_sends_commits_that_no_remote_has(template, command, subjects, files):
    sent = outgoing(last_effect(template, command, "git.push")[0])
    assert sorted(template.git("log", "-1", "--format=%s", id).strip() for id in sent.commits) == subjects
    assert [file.path for file in sent.files] == files
