"""Counts the warnings that `hdr check --base` gives by default on the commits of other repositories.

    python benchmarks/false_alarms.py CACHE_FOLDER REPOSITORY...

Each of a repository's last 100 commits that touch a test is judged against its parent, in this process and
without a checkout. Results are kept in CACHE_FOLDER: delete those that a change of hdr may alter.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hdr.checks.diff import Diff, Tree
from hdr.checks.registry import checks_of
from hdr.checks.results import CheckReport
from hdr.checks.sequence.files import part_of
from hdr.checks.weakened_tests.languages import language_of
from hdr.policy.compile import compile_policy
from hdr.repo import GitError
from hdr.workspace import Workspace

_LANGUAGES = ("python", "javascript", "go", "java", "ruby", "php")


def git(folder: str, *arguments: str) -> str:
    output = subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True).stdout
    return output.decode(errors="replace")


def commits_with_tests(repository: str) -> Iterator[tuple[str, str]]:
    """Each commit and its parent, from the newest. Merges are left out."""
    log = git(repository, "log", "-3000", "--no-merges", "--no-renames", "--name-only", "--format=%x01%H %P")
    for entry in log.split("\x01")[1:]:
        header, *paths = entry.split("\n")
        commit, _, parent = header.partition(" ")
        if parent and any(part_of(path) == "test" or language_of(path) in _LANGUAGES for path in paths):
            yield commit, parent


def judge(workspace: Workspace, commit: str, parent: str) -> list[list[str]]:
    old, new = (Tree.of_commit(workspace.require_tree(), each) for each in (parent, commit))
    diff, report = Diff(workspace, old, new, compile_policy(old.policy_sources())), CheckReport("")
    for check in checks_of(workspace):
        check.check_diff(diff, report)
    unread = [["not checked", each.id, each.path] for each in report.not_checked if each.path]
    return [[each.level, each.id, each.message] for each in report.results if each.level != "none"] + unread


def measure(repository: str, cache: Path, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # An empty repository that borrows the objects, so that the measured one is only read.
        git(scratch, "init", "-q", "project")
        root = os.path.realpath(f"{scratch}/project")
        objects = git(repository, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        Path(root, ".git/objects/info/alternates").write_text(objects)
        workspace = Workspace(root, {"HOME": scratch, "PATH": os.environ["PATH"]})
        commits, warned = list(commits_with_tests(repository))[:count], 0
        for commit, parent in commits:
            if not (saved := cache / commit).exists():
                try:
                    saved.write_text(json.dumps(judge(workspace, commit, parent)))
                except GitError as error:  # a partial clone can lack a large file
                    print(f"  {commit[:9]} could not be judged: {error.message}")
                    continue
            results = json.loads(saved.read_text())
            warned += any(level in ("warning", "error") for level, _, _ in results)
            for level, rule, message in results:
                print(f"  {commit[:9]} {level} {rule}: {message}", flush=True)
    print(f"{repository}: {warned} of {len(commits)} commits warned about", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--commits", type=int, default=100)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    for repository in options.repositories:
        measure(repository, options.cache, options.commits)


if __name__ == "__main__":
    main()
