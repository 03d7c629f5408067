"""The git commands that make or publish commits: their hooks, forced pushes, and giving up halfway."""

from __future__ import annotations

import os

from hdr.effects.git.files import note_saved
from hdr.effects.git.pathspecs import WHOLE_TREE, discard
from hdr.effects.git.refs import note_kept
from hdr.effects.model import GitSelection
from hdr.repo import WorkTree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.git.command import Git
    from hdr.effects.options import Arguments

_COMMIT_VALUED = """-m -F -C -c -t --message --file --author --date --template --fixup --squash --cleanup
    --reuse-message --reedit-message --trailer"""
_PUSH_PLAIN = """--force --force-with-lease --force-if-includes --delete --mirror --prune --dry-run
    --no-verify --verify --all --tags --follow-tags --porcelain --progress"""
# The switches of hook managers, with the values that turn hooks off. None stands for any.
_HOOK_SWITCHES = {
    "HUSKY": ("0",),
    "HUSKY_SKIP_HOOKS": ("1", "true"),
    "LEFTHOOK": ("0", "false"),
    "LEFTHOOK_EXCLUDE": None,
    "SKIP": None,
    "SKIP_SIMPLE_GIT_HOOKS": ("1", "true"),
    "OVERCOMMIT_DISABLE": ("1",),
}
_UNDER_WAY = {
    "merge": ("MERGE_HEAD",),
    "rebase": ("rebase-merge", "rebase-apply"),
    "am": ("rebase-apply",),
    "cherry-pick": ("CHERRY_PICK_HEAD", "sequencer"),
    "revert": ("REVERT_HEAD", "sequencer"),
}


def _plan_hooks(git: Git, arguments: Arguments, *short: str) -> None:
    given = [name for name, _ in arguments.options if name in ("--verify", "--no-verify", *short)]
    ways = [name for name in given[-1:] if name != "--verify"]
    if "core.hookspath" in git.settings and not _holds_hooks(git, git.settings["core.hookspath"]):
        ways.append("core.hooksPath")
    for name, values in _HOOK_SWITCHES.items():
        value = git.call.command.variables.get(name)
        if value and (values is None or value.lower() in values):
            ways.append(name)
    if ways:
        git.endanger("git.skip-hooks", f"{ways[0]} turns the hooks off")


def _holds_hooks(git: Git, folder: str) -> bool:
    hooks = ("pre-commit", "commit-msg", "pre-push")
    return bool(folder) and any(os.path.isfile(os.path.join(git.root or "/", folder, hook)) for hook in hooks)


def plan_commit(git: Git) -> None:
    plain = "--no-verify --verify --no-verbose --dry-run --all --allow-empty --amend --no-edit"
    arguments = git.call.parse(_COMMIT_VALUED, plain=plain, attached="-u -S")
    if arguments.has("--dry-run"):
        return
    _plan_hooks(git, arguments, "-n")
    saved = git.scene.saved.get(git.root or "", set())
    if arguments.has("-p", "--patch", "--interactive"):
        return
    if arguments.operands:
        note_saved(git, "tracked", paths=arguments.operands)
    elif not git.scene.unstaged:
        if git.scene.added:
            note_saved(git, "tracked", "untracked", paths=git.scene.added)
        git.scene.added = []
        note_saved(git, "committed")
    if not arguments.operands and ("added" in saved or arguments.has("-a", "--all")):
        note_saved(git, "tracked", *(["untracked"] if "added new" in saved else []))


def plan_push(git: Git) -> None:
    call = git.call
    arguments = call.parse("-o --push-option --repo --receive-pack --exec", plain=_PUSH_PLAIN)
    if arguments.has("-n", "--dry-run"):
        return
    _plan_hooks(git, arguments)
    for remote in arguments.operands[:1]:
        if ":" in remote.text.partition("/")[0]:
            call.connect(remote.text)
    named = "to " + (" ".join([word.source for word in arguments.operands]) or "the upstream branch")
    refspecs = [word.text for word in arguments.operands]
    settings = {**git.scene.git_notes, **git.settings}
    refspecs += [
        value for key, value in settings.items() if key.startswith("remote.") and key.endswith(".push")
    ]
    mirrors = arguments.has("--mirror") or any(
        key.endswith(".mirror") and value != "false" for key, value in settings.items()
    )
    if arguments.has("-f", "--force") or mirrors or any(text.startswith("+") for text in refspecs):
        call.act("git.force-push", named)
    if arguments.has("-d", "--delete", "--prune") or any(text[:1] == ":" and text[1:] for text in refspecs):
        call.act("git.delete-remote", named)
    else:
        note_kept(git, arguments.operands[1:])


plan_send_pack = plan_push


def plan_merge(git: Git) -> None:
    valued = "-m -F -s -X --onto --strategy --strategy-option" + (
        " -x --exec" if git.verb == "rebase" else ""
    )
    arguments = git.call.parse(
        valued, plain="--abort --skip --no-verify --verify --continue --autostash --squash"
    )
    _plan_hooks(git, arguments)
    if git.verb == "merge":
        note_kept(git, arguments.operands)
    for word in arguments.values("-x", "--exec"):
        git.call.run_text(word.text, git.root or None)
    if arguments.has("--abort", "--skip") and git.root:
        folder = WorkTree(git.root, {}).git_dir
        if any(os.path.exists(f"{folder}/{marker}") for marker in _UNDER_WAY.get(git.verb, ())):
            discard(
                git,
                "tracked",
                WHOLE_TREE,
                GitSelection(staged=True, aborts=True, keeps_unstaged=git.verb != "rebase"),
            )


plan_rebase = plan_am = plan_cherry_pick = plan_revert = plan_pull = plan_merge


def plan_bisect(git: Git) -> None:
    from hdr.effects.commands import plan_commands
    from hdr.shell.model import Command

    call = git.call
    if len(call.words) > 1 and call.words[0].text == "run":
        plan_commands(git.scene, [Command(call.words[1:], call.cwd)], call.command)
