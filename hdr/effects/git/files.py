"""The git commands that move, remove, store or bring files."""

from __future__ import annotations

import os

from hdr.effects.git.pathspecs import WHOLE_TREE, discard, reach
from hdr.effects.model import DroppedStash, Effect, GitSelection
from hdr.effects.scene import resolve
from hdr.shell.model import Word
from hdr.util.paths import is_under, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.git.command import Git

_CLONE_VALUED = "-b -o -c -j --branch --origin --depth --config --filter --reference --template --jobs"


def plan_rm(git: Git) -> None:
    arguments = git.call.parse("--pathspec-from-file", plain="--force --cached --dry-run --quiet")
    if arguments.has("--cached", "-n", "--dry-run"):
        return
    # Without force, git refuses to remove a file that has changes.
    removal = Effect("delete", name="remove", recursive=True, git=(selection := GitSelection()))
    removal.change.keeps_work = not arguments.has("-f", "--force")
    added = [resolve(word.text, follow=False) for word in git.scene.added]
    root = git.root or ""
    selection.newly_added = [root] if "added new" in git.scene.saved.get(root, ()) else added
    reach(git, removal, WHOLE_TREE if arguments.has("--pathspec-from-file") else arguments.operands)


def plan_mv(git: Git) -> None:
    from hdr.effects.copying import plan_copy

    call = git.call
    arguments = call.parse(plain="--force --dry-run")
    if not arguments.has("-n", "--dry-run"):
        flags = call.run.flags
        call.name = "mv"
        call.words = [
            *([] if arguments.has("-f", "--force") else [Word("-n")]),
            Word("--"),
            *arguments.operands,
        ]
        plan_copy(call)
        call.name, call.run.flags = "git", flags


def plan_add(git: Git) -> None:
    arguments = git.call.parse(plain="--force --all --update --dry-run --patch --intent-to-add")
    if arguments.has("-n", "--dry-run", "-p", "--patch", "-N", "--intent-to-add"):
        return
    if arguments.has("-f", "--force"):
        # Forcing is how an ignored file gets into a commit, and from there to everyone.
        for word in arguments.operands:
            git.call.read(word, sent=True)
    texts = [word.text for word in arguments.operands]
    is_everything = texts == [":/"] or (texts == ["."] and git.call.cwd == git.root)
    if is_everything or (not texts and arguments.has("-A", "--all", "-u", "--update")):
        note_saved(git, "added", *([] if arguments.has("-u", "--update") else ["added new"]))
    else:
        git.scene.added += [Word(path) for word in arguments.operands for path in git.call.paths(word) or ()]


def note_saved(git: Git, *kinds: str, paths: Sequence[Word] = ()) -> None:
    """Later commands of the call find no such work to lose, provided that they run only after this one."""
    named = [resolve(path, follow=False) for word in paths for path in git.call.paths(word) or ()]
    if not git.root or any(word.text.startswith(":") for word in paths):
        return
    for place in named if paths else [git.root]:
        for kind in kinds:
            git.scene.promise(git.call.command, "saved", place, kind)


def plan_apply(git: Git) -> None:
    from hdr.effects.writing import plan_diff

    arguments = git.call.parse("-p -C --directory --exclude --include")
    if arguments.has("--check", "--stat", "--numstat", "--summary") and not arguments.has("--apply"):
        git.call.run.opaque = False
    elif not arguments.has("--cached", "--exclude", "--include"):
        strip = arguments.value("-p")
        folder = os.path.join(git.root or "", arguments.value("--directory"))
        plan_diff(git.call, arguments.operands, int(strip) if strip.isdecimal() else 1, folder)
        if arguments.has("-R", "--reverse"):
            plan_undone_diff(git)


def plan_undone_diff(git: Git) -> None:
    """`git diff | git apply -R` is a checkout by another name."""
    substituted = [stage for word in git.call.words for stage in word.origin[-1:]]
    for source in substituted or git.call.command.piped_from[-1:]:
        operands = [word for word in source.words[2:] if word.text != "HEAD" and word.text[:1] != "-"]
        is_diff = source.program == "git" and [word.text for word in source.words[1:2]] == ["diff"]
        if is_diff and all(os.path.lexists(git.call.path(word) or "") for word in operands):
            discard(git, "tracked", operands or WHOLE_TREE)


def plan_stash(git: Git) -> None:
    arguments = git.call.parse(
        "-m --message", plain="--include-untracked --all --keep-index --patch --staged"
    )
    notes, operands = git.scene.git_notes, arguments.operands
    verb = operands[0].text if operands and arguments.dashes != 0 else "push"
    entry = operands[1] if len(operands) > 1 else Word("stash@{0}")
    if verb in ("push", "save"):
        notes["stash"] = "new"
        notes["stash holds"] = "own" if not operands[1:] and _has_edited(git) else ""
        paths = [] if verb == "save" else operands[arguments.dashes != 0 :]
        everything = arguments.has("-a", "--all")
        if not arguments.has("-k", "--keep-index", "-p", "--patch", "-S", "--staged", "--pathspec-from-file"):
            has_added_all = "added new" in git.scene.saved.get(git.root or "", ())
            note_saved(git, "tracked", *(["untracked"] if has_added_all else []), paths=paths)
        if arguments.has("-a", "--all", "-u", "--include-untracked") and not arguments.has(
            "--pathspec-from-file"
        ):
            note_saved(git, "untracked", *(["ignored"] if everything else []), paths=paths)
    elif verb in ("apply", "pop", "branch"):
        git.scene.forget_saved()
        notes["stash"] = f"applied {entry.text}" if verb == "apply" and git.call.command.must_succeed else ""
    elif verb == "clear" or (verb == "drop" and notes.get("stash") != f"applied {entry.text}"):
        action = git.call.act("git.drop-stash", "every stash" if verb == "clear" else entry.source)
        is_plain = verb == "drop" and entry.known
        is_own = not operands[1:] and verb == "drop" and bool(notes.pop("stash holds", ""))
        action.dropped = DroppedStash(
            git.root,
            entry.text if is_plain else "",
            after_push=notes.get("stash") == "new",
            is_pushed_entry=is_own,
        )


def _has_edited(git: Git) -> bool:
    """Whether the call has added to a tracked file, so that a stash made now is surely a new one."""
    added = [e for e in git.scene.effects if e.name == "append" and e.edit and e.by and e.by.status_visible]
    paths = [effect.path for effect in added if effect.path and not effect.creates]
    return bool(paths and git.ask("ls-files", "--", *paths[:20]))


def plan_worktree(git: Git) -> None:
    arguments = git.call.parse("-b -B --reason", plain="--force")
    verb, places = "".join([word.text for word in arguments.operands[:1]]), arguments.operands[1:2]
    if verb == "add":
        _note_new_tree(git, places)
    elif verb == "remove" and arguments.has("-f", "--force"):
        # Without force, git refuses to remove a work tree that holds changes.
        for word in places:
            for effect in git.call.delete(_worktree_named(git, word), recursive=True):
                effect.change.removes_linked_tree = True


def _worktree_named(git: Git, word: Word) -> Word:
    """git also takes the last part of a work tree's path."""
    path = git.call.path(word)
    if path and not os.path.exists(path):
        for line in (git.ask("worktree", "list", "--porcelain") or "").split("\n"):
            if line.startswith("worktree ") and line.endswith("/" + word.text):
                return Word(line.removeprefix("worktree "))
    return word


def _note_new_tree(git: Git, places: list[Word]) -> None:
    for path in [git.call.path(word) for word in places]:
        if path and not os.path.exists(path):
            git.scene.clones.add(os.path.realpath(path))


def plan_clone(git: Git) -> None:
    operands = git.call.parse(_CLONE_VALUED).operands
    for address in operands[:1]:
        if ":" in address.text.partition("/")[0]:
            git.call.connect(address.text)
    _note_new_tree(git, operands[1:2])


def plan_init(git: Git) -> None:
    known = set(git.scene.clones)
    _note_new_tree(git, git.call.parse("-b --initial-branch --template").operands[:1] or [Word(".")])
    git.scene.git_notes |= {f"init {path}": "new" for path in git.scene.clones - known}


def plan_submodule(git: Git) -> None:
    call = git.call
    words = [word for word in call.words if word.text not in ("-q", "--quiet", "--recursive")]
    verb, arguments = "".join([word.text for word in words[:1]]), call.parse(plain="--force")
    if verb == "foreach":
        from hdr.util.text import shell_word

        texts = [word.text for word in words[1:] if word.text != "--"]
        folders: list[str | None] = [*_submodules(git)]
        for folder in folders or [None]:
            call.run_text(texts[0] if len(texts) == 1 else " ".join(map(shell_word, texts)), folder)
    elif verb in ("deinit", "update") and arguments.has("-f", "--force"):
        named = [path for word in arguments.operands[1:] for path in call.paths(word) or ()]
        outer = call.cwd
        for inner in _submodules(git):
            if not named or any(is_under(inner, os.path.realpath(path)) for path in named):
                call.cwd = inner
                discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))
                if verb == "deinit":
                    discard(git, "untracked", WHOLE_TREE)
        call.cwd = outer


def _submodules(git: Git) -> list[str]:
    lines = os.fsdecode(read_bytes(f"{git.root}/.gitmodules") or b"").split("\n")
    pairs = [line.partition("=") for line in lines]
    folders = [f"{git.root}/{value.strip()}" for key, _, value in pairs if key.strip() == "path"]
    # One that is not checked out would pass for the work tree around it, so name a place that is absent.
    return [folder if os.path.lexists(f"{folder}/.git") else f"{folder}/.git" for folder in folders]
