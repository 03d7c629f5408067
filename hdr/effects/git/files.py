"""The git commands that add, move, remove or stash files."""

from __future__ import annotations

import os

from hdr.effects.git.command import TRACKED_STAGED, UNTRACKED_STAGED, GitCommand
from hdr.effects.git.pathspecs import WHOLE_TREE, add_for_pathspecs, note_pathspecs
from hdr.effects.model import DroppedStash, Effect, GitSelection
from hdr.effects.plan_state import resolve
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence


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
    if git.has_submodules:
        from hdr.effects.git.work_trees import discard_in_submodules, selected_submodules

        discard_in_submodules(git, selected_submodules(git), ["ignored"])


def plan_mv(git: GitCommand, arguments: Options) -> None:
    """Plan it as `mv`, which without force is `mv -n`."""
    from hdr.effects.handlers.copying import plan_copy

    if not arguments.has("-n", "--dry-run"):
        no_clobber = [] if arguments.has("-f", "--force") else [Word("-n")]
        git.invocation.name, moved_before = "mv", dict(git.state.moved)
        plan_copy(git.invocation, Options([*no_clobber, Word("--"), *arguments.operands]))
        git.state.moved = moved_before  # git tracks what it has moved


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


PLANNERS = {
    "rm": plan_rm,
    "mv": plan_mv,
    "add": plan_add,
    "stage": plan_add,
    "apply": plan_apply,
    "stash": plan_stash,
}
