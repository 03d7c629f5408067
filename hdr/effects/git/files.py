"""The git commands that add, move, remove or stash files, or that create work trees."""

from __future__ import annotations

import os

from hdr.effects.git.command import TRACKED_STAGED, UNTRACKED_STAGED, GitCommand
from hdr.effects.git.pathspecs import WHOLE_TREE, add_for_pathspecs, discard, note_pathspecs
from hdr.effects.model import DroppedStash, Effect, GitSelection
from hdr.effects.plan_state import resolve
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import shell_word


def plan_rm(git: GitCommand, arguments: Options) -> None:
    note_pathspecs(git, arguments.operands)
    if arguments.has("--cached", "-n", "--dry-run"):
        return
    selection = GitSelection()
    removal = Effect("delete", name="remove", recursive=True, git=selection)
    # Without force, git refuses to remove a file that has changes.
    removal.change.loses_nothing = not arguments.has("-f", "--force")
    added = [resolve(word.text, follow=False) for word in git.state.added]
    selection.newly_added = [git.root or ""] if UNTRACKED_STAGED in git.saved else added
    paths = WHOLE_TREE if arguments.has("--pathspec-from-file") else arguments.operands
    add_for_pathspecs(git, removal, paths)


def plan_mv(git: GitCommand, arguments: Options) -> None:
    """Plan it as `mv`, which without force is `mv -n`."""
    from hdr.effects.handlers.copying import plan_copy

    if not arguments.has("-n", "--dry-run"):
        no_clobber = [] if arguments.has("-f", "--force") else [Word("-n")]
        git.invocation.name = "mv"
        plan_copy(git.invocation, Options([*no_clobber, Word("--"), *arguments.operands]))


def plan_add(git: GitCommand, arguments: Options) -> None:
    note_pathspecs(git, WHOLE_TREE if arguments.has("--pathspec-from-file") else arguments.operands)
    if arguments.has("-n", "--dry-run", "-p", "--patch", "-N", "--intent-to-add", "--pathspec-from-file"):
        return
    if arguments.has("-f", "--force"):
        # With force, an ignored file such as `.env` gets into a commit, which others can then read.
        for word in arguments.operands:
            git.invocation.read(word, sent=True)
    texts = [word.text for word in arguments.operands]
    is_everything = texts == [":/"] or (texts == ["."] and git.invocation.cwd == git.root)
    if is_everything or (not texts and arguments.has("-A", "--all", "-u", "--update")):
        git.note_saved(TRACKED_STAGED)
        if not arguments.has("-u", "--update"):
            git.note_saved(UNTRACKED_STAGED)
    else:
        git.state.added += [
            Word(path) for word in arguments.operands for path in git.invocation.paths(word) or ()
        ]


def plan_apply(git: GitCommand, arguments: Options) -> None:
    from hdr.effects.handlers.writing import plan_diff

    if arguments.has("--check", "--stat", "--numstat", "--summary") and not arguments.has("--apply"):
        git.invocation.run.opaque = False
    elif not arguments.has("--cached", "--exclude", "--include"):
        strip = arguments.value("-p")
        folder = os.path.join(git.root or "", arguments.value("--directory"))
        plan_diff(git.invocation, arguments.operands, int(strip) if strip.isdecimal() else 1, folder)
        if arguments.has("-R", "--reverse"):
            from hdr.effects.git.discards import plan_reversed_diff

            plan_reversed_diff(git)


def plan_stash(git: GitCommand, arguments: Options) -> None:
    state, operands = git.state, arguments.operands
    has_action = bool(operands) and arguments.before_dashes != 0
    action = operands[0].text if has_action else "push"
    entry = operands[1] if len(operands) > 1 else Word("stash@{0}")
    if action in ("push", "save"):
        state.stash_pushed, state.stash_applied = True, ""
        state.stash_certain = not operands[1:] and _has_appended_to_tracked_file(git)
        paths = operands[1:] if has_action else operands
        _note_stashed(git, arguments, [] if action == "save" else paths)
    elif action in ("apply", "pop", "branch"):
        state.forget_saved()
        state.stash_pushed = False
        state.stash_applied = (
            entry.text if action == "apply" and git.invocation.command.later_commands_need_it else ""
        )
    elif action == "clear" or (action == "drop" and not (entry.text and state.stash_applied == entry.text)):
        drops_newest = action == "drop" and not operands[1:]
        effect = git.invocation.add_action(
            "git.drop-stash", "every stash" if action == "clear" else entry.source
        )
        effect.dropped = DroppedStash(
            git.root,
            entry.text if action == "drop" and entry.known else "",
            after_push=state.stash_pushed,
            is_pushed_entry=drops_newest and state.stash_certain,
        )
        if drops_newest:
            state.stash_certain = False


def _note_stashed(git: GitCommand, arguments: Options, paths: Sequence[Word]) -> None:
    note_pathspecs(git, paths)
    if arguments.has("--pathspec-from-file"):
        return
    if not arguments.has("-k", "--keep-index", "-p", "--patch", "-S", "--staged"):
        git.note_saved("tracked", paths=paths)
        if UNTRACKED_STAGED in git.saved:
            git.note_saved("untracked", paths=paths)
    if arguments.has("-a", "--all"):
        git.state.removes_ignored = True
        git.note_saved("untracked", "ignored", paths=paths)
    elif arguments.has("-u", "--include-untracked"):
        git.note_saved("untracked", paths=paths)


def _has_appended_to_tracked_file(git: GitCommand) -> bool:
    """Whether the call has appended to a tracked file, so that `git stash` will have something to store."""
    added = [e for e in git.state.effects if e.name == "append" and e.edit and e.by and e.by.status_visible]
    paths = [effect.path for effect in added if effect.path and not effect.creates]
    return bool(paths and git.query("ls-files", "--", *paths[:20]))


def plan_worktree(git: GitCommand, arguments: Options) -> None:
    action, places = arguments.operands[0].text if arguments.operands else "", arguments.operands[1:2]
    if action == "add":
        _note_new_tree(git, places)
    elif action == "remove" and arguments.has("-f", "--force"):
        # Without force, git refuses to remove a work tree that holds changes.
        for word in places:
            for effect in git.invocation.delete(_worktree_named(git, word), recursive=True):
                effect.change.removes_linked_tree = True


def _worktree_named(git: GitCommand, word: Word) -> Word:
    """The work tree that a word names. git also accepts the last part of its path."""
    path = git.invocation.path(word)
    if path and not os.path.exists(path):
        for line in (git.query("worktree", "list", "--porcelain") or "").split("\n"):
            if line.startswith("worktree ") and line.endswith("/" + word.text):
                return Word(line.removeprefix("worktree "))
    return word


def _note_new_tree(git: GitCommand, places: list[Word]) -> None:
    for path in [git.invocation.path(word) for word in places]:
        if path and not os.path.exists(path):
            git.step.new_tree = os.path.realpath(path)
            git.state.clones.add(git.step.new_tree)


def plan_clone(git: GitCommand, arguments: Options) -> None:
    if arguments.operands and ":" in arguments.operands[0].text.partition("/")[0]:
        git.invocation.connect(arguments.operands[0].text)
    _note_new_tree(git, arguments.operands[1:2])


def plan_init(git: GitCommand, arguments: Options) -> None:
    known = set(git.state.clones)
    _note_new_tree(git, arguments.operands[:1] or [Word(".")])
    git.state.new_repositories |= git.state.clones - known


def plan_submodule(git: GitCommand, arguments: Options) -> None:
    invocation = git.invocation
    words = [word for word in invocation.words if word.text not in ("-q", "--quiet", "--recursive")]
    action = words[0].text if words else ""
    if action == "foreach":
        texts = [word.text for word in words[1:] if word.text != "--"]
        folders: list[str | None] = [*_submodules(git)]
        for folder in folders or [None]:
            invocation.run_text(texts[0] if len(texts) == 1 else " ".join(map(shell_word, texts)), folder)
    elif action in ("deinit", "update") and arguments.has("-f", "--force"):
        named = [path for word in arguments.operands[1:] for path in invocation.paths(word) or ()]
        outer = invocation.cwd
        for inner in _submodules(git):
            if not named or any(is_under(inner, os.path.realpath(path)) for path in named):
                invocation.cwd = inner
                discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))
                if action == "deinit":
                    discard(git, "untracked", WHOLE_TREE)
        invocation.cwd = outer


def _submodules(git: GitCommand) -> list[str]:
    lines = os.fsdecode(read_bytes(f"{git.root}/.gitmodules") or b"").split("\n")
    pairs = [line.partition("=") for line in lines]
    folders = [f"{git.root}/{value.strip()}" for key, _, value in pairs if key.strip() == "path"]
    # The folder of one that is not checked out belongs to the outer tree, so return a missing path for it.
    return [folder if os.path.lexists(f"{folder}/.git") else f"{folder}/.git" for folder in folders]


PLANNERS = {
    "rm": plan_rm,
    "mv": plan_mv,
    "add": plan_add,
    "stage": plan_add,
    "apply": plan_apply,
    "stash": plan_stash,
    "worktree": plan_worktree,
    "submodule": plan_submodule,
    "clone": plan_clone,
    "init": plan_init,
}
