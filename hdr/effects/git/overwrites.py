"""The files that git does not track here, and that a command destroys without naming them."""

from __future__ import annotations

import os

from hdr.effects.git.command import GitCommand
from hdr.effects.git.pathspecs import discard, selects
from hdr.effects.model import Effect, GitSelection
from hdr.repo import GIT_SUBMODULE_MODE, GitError, WorkTree
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence
from hdr.util.paths import is_real_folder, is_under, parent_folders

_MAX_FILES = 300


def plan_files_in_the_way(git: GitCommand, revision: str, *, forced: bool, merges: bool = False) -> None:
    """Plan checking out a commit, or with `merges` its changes, where it has files that the index lacks.

    Git overwrites an ignored file there without a word, and any other only if it is `forced`.
    """
    tree = git.step.tree
    if tree is None or git.step.arguments.has("--no-overwrite-ignore"):
        return
    try:
        arriving = _arriving_files(git, tree, "@{-1}" if revision == "-" else revision, merges=merges)
        names = _files_in_the_way(git, tree, arriving)
        ignored = tree.ignored_among(names)
    except GitError:
        return  # there is no such commit, or git cannot run at all
    for name in names if forced else ignored:
        template = Effect("discard", name="ignored" if name in ignored else "untracked", recursive=True)
        template.git = GitSelection()
        effect = git.invocation.add_effect(template, f"{tree.root}/{name}", follow=False)
        effect.detail = f"{revision} has its own version, which takes its place"


def _arriving_files(git: GitCommand, tree: WorkTree, revision: str, *, merges: bool) -> dict[str, str]:
    """The ids of the commit's files that the index lacks, by path."""
    try:
        fields = tree.paths(
            "diff-index", "--cached", "-z", "--diff-filter=D", "--end-of-options", revision, "--"
        )
    except GitError:
        # `git switch NAME` also finds a branch that only a remote has.
        remote = [
            ref
            for ref in tree.refs()
            if ref.startswith("refs/remotes/") and ref.split("/", 3)[-1] == revision
        ]
        return _arriving_files(git, tree, remote[0], merges=merges) if remote else {}
    entries = {path: details[1:].split() for details, path in zip(fields[::2], fields[1::2], strict=True)}
    found = {path: parts[2] for path, parts in entries.items() if parts[0] != GIT_SUBMODULE_MODE}
    found = {path: id for path, id in found.items() if _obstacle(tree.root, path)}
    if found and merges:
        base = f"{revision}^" if git.subcommand == "cherry-pick" else tree.merge_base("HEAD", revision)
        changed = tree.changed_paths(base, revision) if base else found
        return {path: found[path] for path in changed if path in found}
    return found


def _obstacle(root: str, path: str) -> str:
    """What is on disk at a path, or a file that is where one of its folders must be. Empty if neither."""
    if os.path.lexists(f"{root}/{path}"):
        return path
    return next((folder for folder in parent_folders(path) if os.path.isfile(f"{root}/{folder}")), "")


def _files_in_the_way(git: GitCommand, tree: WorkTree, arriving: dict[str, str]) -> list[str]:
    paths = [path for path in arriving if selects(git.step.pathspecs, f"{tree.root}/{path}")][:_MAX_FILES]
    files = [path for path in paths if os.path.isfile(f"{tree.root}/{path}")]
    ids = tree.git("hash-object", "--", *files).decode().split() if files else []
    unchanged = {path for path, id in zip(files, ids, strict=True) if id == arriving[path]}
    return list({_obstacle(tree.root, path): None for path in paths if path not in unchanged})


def plan_wider_clean(git: GitCommand, arguments: Options, selection: GitSelection) -> None:
    """Given a path inside an ignored folder, `git clean -X` removes the whole folder. So git is asked."""
    invocation = git.invocation
    if not (invocation.cwd and all(word.known for word in invocation.words)):
        return
    named = [path for word in arguments.operands for path in invocation.paths(word) or ()]
    options = ["-nXd" if arguments.has("-d") else "-nX", "--", *named]
    listing = git.query("-C", invocation.cwd, "-c", "core.quotePath=off", "clean", *options) or ""
    lines = [line for line in listing.split("\n") if line.startswith("Would remove ")]
    paths = [os.path.join(invocation.cwd, line.removeprefix("Would remove ")) for line in lines]
    places = [os.path.normpath(path) for path in named or [invocation.cwd]]
    # With a wildcard, the files that git lists are among those that the pathspec selects anyway.
    wider = [
        Word(os.path.normpath(path))
        for path in paths
        if not any(is_under(os.path.normpath(path), place) for place in places)
        if is_real_folder(path.rstrip("/")) or "/../" in path
    ]
    if wider:
        count = len(git.state.effects)
        discard(git, "ignored", wider, GitSelection(skips_repositories=selection.skips_repositories))
        for effect in git.state.effects[count:]:
            effect.detail = "`git clean -X` removes the whole ignored folder above the path that it is given"


def plan_clean_of_moved_files(git: GitCommand, *, untracked: bool, ignored: bool) -> None:
    """Plan the loss of the files that the call has moved to where `git clean` removes them."""
    tree = git.step.tree
    if tree is None or git.saved:
        return
    moved = {new: old for new, old in git.state.moved.items() if selects(git.step.pathspecs, new)}
    try:
        ignored_paths = tree.ignored_among(list(moved))
        tracked = {f"{tree.root}/{name}" for name in tree.files()} if moved else set()
    except GitError:
        return
    for new, old in moved.items():
        if new not in tracked and (ignored if new in ignored_paths else untracked):
            git.state.effects.append(
                Effect("delete", old, name="remove", by=git.invocation.run, recursive=True)
            )


def plan_sparse_checkout(git: GitCommand, arguments: Options) -> None:
    """Git removes each folder outside the cone in which only ignored files remain."""
    tree, operands = git.step.tree, arguments.operands
    action = operands[0].text if operands else ""
    if tree is None or action not in ("set", "init", "add", "reapply") or not _uses_cone(git, arguments):
        return
    kept = [os.path.relpath(git.invocation.path(word) or tree.root, tree.root) for word in operands[1:]]
    if arguments.has("--stdin"):
        kept = [line.strip("/ ") for line in (git.invocation.command.stdin or "").split("\n") if line]
    if action != "set":
        kept += (git.query("-c", "core.quotePath=off", "sparse-checkout", "list") or "").splitlines()
    try:
        left_out = {_outside_cone(path, kept) for path in tree.files()}
        entries = tree.status(ignored=True).entries
    except GitError:
        return
    with_ignored = {_outside_cone(entry.path, kept) for entry in entries if entry.code == "!!"}
    with_work = {
        _outside_cone(entry.path, kept) for entry in entries if entry.code in ("??", ".M", "MM", "AM")
    }
    if git.saved or git.step.previous:
        with_work = set()  # the call may put that work away first
    folders = sorted((left_out & with_ignored) - with_work - {""})
    if folders:
        count = len(git.state.effects)
        discard(git, "ignored", [Word(f"{tree.root}/{folder}") for folder in folders])
        for effect in git.state.effects[count:]:
            effect.detail = "git removes a folder that leaves the sparse checkout, with its ignored files"


def _uses_cone(git: GitCommand, arguments: Options) -> bool:
    if arguments.has("--cone") or arguments.has("--no-cone"):
        return arguments.has("--cone")
    return git.is_on("core.sparsecheckoutcone") or not git.is_on("core.sparsecheckout")


def _outside_cone(path: str, kept: Sequence[str]) -> str:
    """The topmost folder above a path that the cone leaves out, or an empty string."""
    for folder in reversed(list(parent_folders(path))):
        if any(name == "." or is_under(folder, name) for name in kept):
            return ""
        if not any(is_under(name, folder) for name in kept):
            return folder
    return ""
