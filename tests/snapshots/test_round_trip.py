"""Random opaque changes, in every kind of repository, come back byte for byte."""

import os
import random
import shutil
import stat
import subprocess
import sys

import pytest

from tests.project import FILES, Project
from tests.snapshots.player import Player, state_of

NAMES = [
    *("a.txt", "b.dat", "with space.txt", "naïve ☃.txt", "line\nbreak", 'quote"s', "-dash", ":colon", "*"),
    *("back\\slash", "tab\there", ".github", "%41", "\x1b[31mred"),
    *[os.fsdecode(b"not-utf8-\xff")] * (sys.platform == "linux"),  # APFS takes only UTF-8
]
CONTENTS = [
    b"",
    b"one\ntwo\n",
    b"no end",
    b"crlf\r\nlines\r\n",
    b"mixed\r\nends\n",
    b"\0\1\2\xff",
    b"caf\xe9\n",
]


def change_at_random(root, rng):
    state = state_of(root)
    files = [root / name for name, (mode, _) in sorted(state.items()) if mode[0] != "d"]
    files = [file for file in files if file.name not in (".git", ".gitmodules", ".gitignore")]
    folders = [root, *[root / name for name, (mode, _) in sorted(state.items()) if mode[0] == "d"]]
    plain = [folder for folder in folders[1:] if not any(folder.rglob(".git"))]
    file, new = rng.choice(files or [None]), rng.choice(folders) / rng.choice(NAMES)
    content = rng.choice(CONTENTS) + rng.choice([b"", b"%d\n" % rng.randrange(99)])
    kind = rng.choice("create create edit edit delete rename chmod link nest flatten wipe mkdir".split())
    if os.path.lexists(new) or file is None:
        return
    if kind == "create":
        new.write_bytes(content)
    elif kind == "edit" and not file.is_symlink():
        file.write_bytes(rng.choice([b"", file.read_bytes()]) + content)
    elif kind == "chmod" and not file.is_symlink():
        file.chmod(rng.choice([0o600, 0o644, 0o664, 0o700, 0o755]))
    elif kind == "rename":
        file.rename(new)
    elif kind == "mkdir":
        new.mkdir(rng.choice([0o700, 0o755]))
    elif kind in ("delete", "link", "nest"):
        file.unlink()
        if kind == "link":
            file.symlink_to(rng.choice(["README.md", "src", "nowhere", "."]))
        elif kind == "nest":
            file.mkdir()
            (file / "inner").write_bytes(content)
    elif kind in ("flatten", "wipe") and plain:
        shutil.rmtree(folder := rng.choice(plain))
        if kind == "flatten":
            folder.write_bytes(content) if rng.random() < 0.5 else folder.symlink_to(root / "spec")


def plain(folder):
    return Project.create(folder)


def split_index(folder):
    project = plain(folder)
    project.git("update-index", "--split-index")
    return project


def sparse(folder):
    project = plain(folder)
    project.git("sparse-checkout", "set", "--sparse-index", "src")
    return project


def sha256(folder):
    return Project.create(folder, init=["--object-format=sha256"])


def autocrlf(folder):
    project = plain(folder)
    project.git("config", "core.autocrlf", "true")
    for name, content in {"dos.txt": b"a\r\nb\r\n", "unix.txt": b"a\nb\n", "both.txt": b"a\r\nb\n"}.items():
        project.write(f"src/{name}", content)
    project.commit()
    return project


def filtered(folder):
    project = plain(folder)
    project.git("config", "filter.big.clean", "tr a-z n-za-m")
    project.git("config", "filter.big.smudge", "tr a-z n-za-m")
    project.git("config", "filter.lossy.clean", "sed /output/d")
    project.write(".git/info/attributes", "*.dat filter=big\n*.ipynb filter=lossy\n")
    project.write("src/model.dat", "weights\n")
    project.write("src/study.ipynb", "code\noutput\n")
    project.commit()
    return project


def nested(folder):
    project, library = plain(folder), Project.create(folder / "elsewhere")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "library")
    project.commit()
    project.git("clone", library.root, "inner")
    project.git("init", "unborn")
    project.write("unborn/first.txt", "first\n")
    return project


def linked(folder):
    project = plain(folder)
    project.git("worktree", "add", "../linked")
    return Project(project.home / "linked", project.home)


def no_commit(folder):
    project = Project.create(folder, files={})
    for name, content in FILES.items():
        project.write(name, content)
    project.git("add", "src")
    return project


def merging(folder):
    project = plain(folder)
    for branch in (["-c", "side"], ["main"]):
        project.git("switch", *branch)
        project.write("src/app.py", f"{branch}\n")
        project.commit()
    assert project.run("git", "merge", "side").returncode == 1
    return project


def flagged(folder):
    project = plain(folder)
    project.git("update-index", "--assume-unchanged", "README.md", "spec/api.md")
    project.git("update-index", "--skip-worktree", "src/app.py")
    project.write("src/app.py", "a person's own setting\n")
    return project


LAYOUTS = [split_index, sparse, sha256, autocrlf, filtered, nested, linked, no_commit, merging, flagged]
SEEDS = int(os.environ.get("HDR_TEST_SEEDS", 1))


def git_data(project):
    found = state_of(project.home, with_git=True)
    return {path: entry for path, entry in found.items() if ".git" in path.split("/")[:-1]}


def play(project, seed, steps):
    player, rng = Player(project), random.Random(seed)
    project.write("notes.txt", "a person's untracked notes\n")
    project.write("README.md", "# A person's edit\n")
    states = [state_of(project.root)]
    for _ in range(steps):
        with player.step():
            for _ in range(rng.randrange(2, 8)):
                change_at_random(project.root, rng)
        states.append(state_of(project.root))
    return player, states


@pytest.mark.parametrize(
    ("layout", "seed"),
    [(plain, seed) for seed in range(4 * SEEDS)]
    + [(layout, f"{layout.__name__} {seed}") for layout in LAYOUTS for seed in range(SEEDS)],
)
def test_every_step_restores_and_git_is_untouched(tmp_path, layout, seed):
    project = layout(tmp_path)
    untouched = git_data(project)
    player, states = play(project, seed, steps=4)
    player.undo("--all")
    assert state_of(project.root) == states[0]
    player.undo(5)
    for step in range(4, 0, -1):
        assert state_of(project.root) == states[step]
        player.undo(step)
    assert state_of(project.root) == states[0]
    assert git_data(project) == untouched
    player.fsck()


@pytest.mark.parametrize("layout", [*LAYOUTS, plain])
def test_wiping_everything_is_undone(tmp_path, layout):
    project = layout(tmp_path)
    start, player = state_of(project.root), Player(project)
    player.run("rm -rf *")
    player.undo()
    assert state_of(project.root) == start


def as_git_sees(state):
    files = {path: entry for path, entry in state.items() if entry[0][0] != "d"}
    return {path: (mode[0], mode[3], content) for path, (mode, content) in files.items()}


@pytest.mark.parametrize(
    ("layout", "seed"), [(one, seed) for one in (plain, sha256) for seed in range(SEEDS)]
)
def test_forks_hold_each_state_and_patches_lead_between_them(tmp_path, layout, seed):
    project = layout(tmp_path)
    player, states = play(project, f"fork {layout.__name__} {seed}", steps=3)
    for step, state in enumerate(states):
        player.hdr("fork", step, tmp_path / f"fork{step}")
        assert state_of(tmp_path / f"fork{step}") == state
    for start, end, words in [(0, 3, ["--all"]), (1, 2, [2]), (3, 1, [3, 1]), (2, 3, [2, 3])]:
        folder, patch = tmp_path / f"fork{start}", player.hdr("diff", *words).stdout_bytes
        apply = ["git", "apply", "--allow-empty", "--whitespace=nowarn"]
        for empty in sorted(folder.rglob("*"), reverse=True):
            if ".git" not in empty.parts and stat.S_ISDIR(empty.lstat().st_mode) and not any(empty.iterdir()):
                empty.rmdir()
        subprocess.run(apply, input=patch, cwd=folder, env=project.env, check=True)
        assert as_git_sees(state_of(folder)) == as_git_sees(states[end])


@pytest.mark.parametrize("layout", [autocrlf, filtered, no_commit, linked, merging])
def test_a_fork_has_the_bytes_that_were_on_disk(tmp_path, layout):
    project = layout(tmp_path)
    player, states = play(project, "fork", steps=2)
    player.hdr("fork", 1, tmp_path / "fork")
    forked = state_of(tmp_path / "fork")
    assert forked == {path: entry for path, entry in states[1].items() if path != ".git"}
