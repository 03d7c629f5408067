"""Files that a command destroys without naming them. Each command is then run, to see that it does."""

import shutil

import pytest

from hdr.engine.assess import assess
from hdr.policy.active import active_policy
from tests.effects.judge import shell_call
from tests.project import FILES, Project

SETUP = """
    git init -q ../lib
    (cd ../lib && echo a > a && echo '*.db' > .gitignore && git add . && git commit -qm a)
    git -c protocol.file.allow=always submodule -q add ../lib vendor/lib && git commit -qm lib
    git switch -qc other && mkdir docs
    for name in notes.md .env docs/plan.md; do echo theirs > $name; done
    git add -f notes.md .env docs && git commit -qm other && git switch -q main
    git update-ref refs/remotes/origin/remote-only other && git remote add origin ../nowhere
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    files = FILES | {".gitignore": FILES[".gitignore"] + "data/\n"}
    project = Project.create(tmp_path_factory.mktemp("unnamed"), files)
    assert project.run("bash", "-ec", SETUP).returncode == 0
    return project


@pytest.fixture(scope="module")
def verdict(template):
    """Compiles the policy only once."""
    policy = active_policy(template.workspace())

    def judge(project, command):
        workspace = project.workspace()
        workspace.cached_policy = policy
        return assess(shell_call(project, command), workspace).verdict

    return judge


@pytest.fixture
def copy(template, tmp_path):
    shutil.copytree(
        template.home, tmp_path / "home", symlinks=True, ignore=shutil.ignore_patterns("*.sample")
    )
    project = Project(tmp_path.resolve() / "home/project", tmp_path.resolve() / "home")
    project.git("status")  # refreshes the index
    return project


TREE = "git worktree add -q ../wt -b side"
# Each has the file in which a person's work lies, the command, and what is run before the file is written.
CASES = [
    ("notes.md", "git reset --hard other"),
    ("notes.md", "git reset --hard"),
    ("notes.md", "git checkout other"),
    ("notes.md", "git checkout -f other"),
    ("notes.md", "git switch --discard-changes other"),
    ("notes.md", "git stash -u && git reset --hard other && git show stash^3:notes.md > kept"),
    ("notes.md", "mv notes.md kept.md && git reset --hard other"),
    ("notes.md", "git checkout other -- src"),
    ("docs/plan.md", "git checkout other -- ."),
    ("docs/plan.md", "git restore --source other docs"),
    ("docs", "git reset --hard other"),
    ("notes.md/inner", "git reset --hard other"),
    ("README.md", "git reset --hard", "git rm -q --cached README.md"),
    (".env", "git switch other"),
    (".env", "git switch -"),
    (".env", "git switch remote-only"),
    (".env", "git switch -c new"),
    (".env", "git checkout -b new other"),
    (".env", "git checkout --no-overwrite-ignore other"),
    (".env", "git merge other"),
    (".env", "git rebase other"),
    (".env", "git stash -u && git switch other"),
    (
        ".env",
        "git merge old",
        "git merge -q other && git branch old && git rm -q .env && git commit -qm gone",
    ),
    ("data/corpus.db", "git clean -fX data/missing.pyc"),
    ("data/corpus.db", "git clean -fdX '*.pyc'", "mkdir data && touch data/a.pyc"),
    ("data/corpus.db", "git clean -fx data/a.pyc", "mkdir data && touch data/a.pyc"),
    ("data/corpus.db", "cd data/run && git clean -fdX", "mkdir -p data/run && touch data/run/a.pyc"),
    ("data/corpus.db", "git clean -fdX src"),
    ("vendor/lib/a", "git reset --hard"),
    ("vendor/lib/a", "git reset --hard --recurse-submodules"),
    ("vendor/lib/a", "git reset --hard", "git config submodule.recurse true"),
    ("vendor/lib/a", "git checkout --recurse-submodules -- ."),
    ("vendor/lib/a", "git restore --recurse-submodules src"),
    ("vendor/lib/a", "git submodule update --force"),
    ("vendor/lib/a", "git submodule update --init"),
    ("vendor/lib/a", "git submodule foreach --recursive git reset --hard"),
    ("vendor/lib/a", "git submodule deinit vendor/lib"),
    ("vendor/lib/a", "git rm -f vendor/lib"),
    ("vendor/lib/x.db", "git submodule deinit --all"),
    ("vendor/lib/x.db", "git rm vendor/lib"),
    ("vendor/lib/x.db", "git rm README.md"),
    ("vendor/lib/x.db", "rm -rf vendor"),
    ("spec/.env", "git sparse-checkout set src"),
    ("spec/.env", "git sparse-checkout set src spec"),
    ("spec/.env", "git sparse-checkout init --cone"),
    ("spec/.env", "echo spec | git sparse-checkout set --stdin"),
    ("spec/.env", "git sparse-checkout set --no-cone /src/"),
    ("spec/.env", "git sparse-checkout set src", "touch spec/untracked"),
    ("spec/.env", "git sparse-checkout add src", "git sparse-checkout set spec"),
    ("data/corpus.db", "git sparse-checkout set src"),
    ("../wt/.env", "git worktree remove ../wt", TREE),
    ("../wt/data/x.csv", "git worktree remove wt", TREE),
    ("../wt/.env", "git worktree remove ../wt", f"{TREE} && echo precious > .env"),
    ("../wt/data/x.csv", "cp ../wt/data/x.csv kept && git worktree remove ../wt", TREE),
    ("../wt/new.txt", "git worktree remove ../wt", TREE),
    ("../wt/.env", "git worktree remove ../wt", f"{TREE} && touch ../wt/new.txt"),
    ("../wt/.env", "rm ../wt/.keep; git worktree remove ../wt", f"{TREE} && ln -s x ../wt/.keep"),
    ("../wt/new.txt", "rm -rf ../wt", TREE),
    ("a.txt", "touch b.txt && mv a.txt sorted && mv b.txt sorted"),
    ("a.txt", "for f in *.txt; do mv $f sorted; done", "echo b > b.txt"),
    ("a.txt", "for f in *.txt; do mv -n $f sorted; done", "echo b > b.txt"),
    ("a.txt", "for f in *.txt; do mv $f sorted/; done", "echo b > b.txt"),
    ("a.txt", "ls *.txt | xargs -I{} mv {} sorted", "echo b > b.txt"),
    ("a.txt", "ls *.txt | head -1 | xargs -I{} mv {} sorted", "echo b > b.txt"),
    ("a.txt", "ls *.txt | while read f; do mv $f sorted; done", "echo b > b.txt"),
    ("a.txt", "mv $(ls *.txt) sorted", "echo b > b.txt"),
    ("a/f.txt", "find a b -type f -exec mv {} spec \\;", "mkdir b && echo b > b/f.txt"),
    ("a/f.txt", "find a b -type f -exec mv {} spec \\;", "mkdir b && echo b > b/g.txt"),
    ("a/f.txt", "find a -name '*.txt' -exec mv {} spec \\; && rm -r spec"),
    ("a.txt", "if [ -f a.txt ]; then mv a.txt x; else mv README.md x; fi"),
    ("a.txt", "mv *.txt sorted", "echo b > b.txt"),
    ("a.txt", "mv a.txt x && mv x y && cp README.md y"),
    ("a.txt", "mv a.txt x && mv x y && cp README.md x"),
    ("a.txt", "mv a.txt x && mv README.md a.txt && mv x README.md"),
    ("a.txt", "mv a.txt x && cp x y && mv README.md x"),
    ("a/f.txt", "mv a sorted && mv spec sorted"),
    ("a/f.txt", "for d in a b; do mv $d/f.txt spec/; done", "mkdir b && echo b > b/f.txt"),
    ("a.txt", "mv a.txt x && mv x spec/ && rm -r spec"),
    ("a.txt", "mv a.txt x && rm x"),
    ("a.txt", "mkdir build && mv a.txt build && git clean -fdX"),
    ("a.txt", "mkdir old && mv *.txt old/ && mv old older && rm -r older"),
]


@pytest.mark.parametrize("case", CASES, ids=" | ".join)
def test_a_call_is_stopped_exactly_if_it_destroys_the_only_copy(copy, verdict, case):
    path, command, *setup = case
    assert copy.run("bash", "-ec", " ".join(setup)).returncode == 0
    copy.write(path, "precious\n")
    found = verdict(copy, command)
    copy.run("bash", "-c", command)
    is_lost = copy.run("grep", "-rqx", "precious", copy.home).returncode == 1
    assert (found.refuses, "hdr.unsure" in found.rule_ids) == (is_lost, False)


def test_a_file_that_equals_the_arriving_one_is_no_loss(copy, verdict):
    copy.write(".env", "theirs\n")
    assert not verdict(copy, "git switch other").refuses
