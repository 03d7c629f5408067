"""The git commands that make or push commits: skipped hooks, forced pushes and aborted merges."""

from __future__ import annotations

import os

from hdr.effects.git.command import INDEX_COMMITTED, TRACKED_STAGED, UNTRACKED_STAGED, GitCommand
from hdr.effects.git.pathspecs import WHOLE_TREE, discard, note_pathspecs
from hdr.effects.model import GitSelection
from hdr.repo import GitError, WorkTree
from hdr.shell.model import Command, Word
from hdr.shell.options import Options

# The variables of hook managers, with the values that turn hooks off. None means any value.
_HOOK_VARIABLES = {
    "HUSKY": ("0",),
    "HUSKY_SKIP_HOOKS": ("1", "true"),
    "LEFTHOOK": ("0", "false"),
    "LEFTHOOK_EXCLUDE": None,
    "SKIP": None,
    "SKIP_SIMPLE_GIT_HOOKS": ("1", "true"),
    "OVERCOMMIT_DISABLE": ("1",),
}
_NO_COMMIT_OPTIONS = "--abort --quit --squash --no-commit --dry-run --edit-todo --show-current-patch".split()
_MAX_EXAMINED_COMMITS = 5
# The files in `.git` that exist while an operation is unfinished.
_IN_PROGRESS_MARKERS = {
    "merge": ("MERGE_HEAD",),
    "rebase": ("rebase-merge", "rebase-apply"),
    "am": ("rebase-apply",),
    "cherry-pick": ("CHERRY_PICK_HEAD", "sequencer"),
    "revert": ("REVERT_HEAD", "sequencer"),
}


def _plan_skipped_hooks(git: GitCommand, arguments: Options, *short: str) -> None:
    """Add `git.skip-hooks` if the command turns hooks off. `short` are other names of `--no-verify`."""
    given = [name for name, _ in arguments.given if name in ("--verify", "--no-verify", *short)]
    causes = [name for name in given[-1:] if name != "--verify"]
    if "core.hookspath" in git.settings and not _contains_hooks(git, git.settings["core.hookspath"]):
        causes.append("core.hooksPath")
    for name, values in _HOOK_VARIABLES.items():
        value = git.invocation.command.variables.get(name)
        if value and (values is None or value.lower() in values):
            causes.append(name)
    if causes:
        git.act_on_repository("git.skip-hooks", f"{causes[0]} turns the hooks off")


def _contains_hooks(git: GitCommand, folder: str) -> bool:
    hooks = ("pre-commit", "commit-msg", "pre-push")
    return bool(folder) and any(os.path.isfile(os.path.join(git.root or "/", folder, hook)) for hook in hooks)


def plan_commit(git: GitCommand, arguments: Options) -> None:
    if arguments.has("--dry-run"):
        return
    _plan_skipped_hooks(git, arguments, "-n")
    note_pathspecs(git, WHOLE_TREE if arguments.has("--pathspec-from-file") else arguments.operands)
    git.invocation.add_action("git.commit")
    if arguments.has("-p", "--patch", "--interactive"):
        return
    if arguments.operands:
        git.note_saved("tracked", paths=arguments.operands)
    elif not git.state.unstaged:
        if git.state.added:
            git.note_saved("tracked", "untracked", paths=git.state.added)
        git.state.added = []
        git.note_saved(INDEX_COMMITTED)
    if not arguments.operands and (TRACKED_STAGED in git.saved or arguments.has("-a", "--all")):
        git.note_saved("tracked")
        if UNTRACKED_STAGED in git.saved:
            git.note_saved("untracked")


def plan_push(git: GitCommand, arguments: Options) -> None:
    invocation = git.invocation
    if arguments.has("-n", "--dry-run"):
        return
    _plan_skipped_hooks(git, arguments)
    if arguments.operands and ":" in arguments.operands[0].text.partition("/")[0]:
        invocation.connect(arguments.operands[0].text)
    destination = _describe_push(arguments)
    invocation.add_action("git.push", destination)
    refspecs = [word.text for word in arguments.operands]
    mirrors = arguments.has("--mirror")
    for key, value in git.given_settings.items():
        if key.startswith("remote.") and key.endswith(".push"):
            refspecs.append(value)
        mirrors |= key.endswith(".mirror") and value != "false"
    is_forced = arguments.has("-f", "--force") or mirrors or any(text.startswith("+") for text in refspecs)
    if is_forced or _is_forced_by_settings(git):
        invocation.add_action("git.force-push", destination)
    if arguments.has("--force-with-lease"):
        invocation.add_action("git.force-with-lease", destination)
    if arguments.has("-d", "--delete", "--prune") or any(text[:1] == ":" and text[1:] for text in refspecs):
        invocation.add_action("git.delete-remote", destination)
    else:
        git.note_kept(arguments.operands[1:])


def _describe_push(arguments: Options) -> str:
    remote, *refs = [word.source for word in arguments.operands] or ["its remote"]
    if refs and (arguments.has("-d", "--delete") or all(ref[:1] == ":" and ref[1:] for ref in refs)):
        return f"it deletes {', '.join([ref.lstrip(':') for ref in refs])} on {remote}"
    if arguments.has("--mirror", "--all", "--branches", "--tags") and not refs:
        what = "every tag" if arguments.has("--tags") else "every branch"
        return f"it pushes {what} to {remote if arguments.operands else 'the remote'}"
    return f"it pushes {', '.join(refs) or 'the current branch'} to {remote}"


def _is_forced_by_settings(git: GitCommand) -> bool:
    """Whether the repository's `remote.NAME.push` or `remote.NAME.mirror` forces the push."""
    try:
        keys = git.step.tree.settings() if git.step.tree else ()
        if not any(key.startswith("remote.") and key.endswith((".push", ".mirror")) for key in keys):
            return False
        from hdr.effects.git.branches import branches_before
        from hdr.effects.git.pushes import Push

        return any(pushed.is_forced for pushed in Push(git.step, branches_before(git.step)).refs)
    except GitError:
        return False  # then git cannot push either


def _adds_commits(git: GitCommand, arguments: Options) -> bool:
    """Whether a merge or the like puts commits on a branch that the branch's own remote does not have."""
    if arguments.has(*_NO_COMMIT_OPTIONS) or (
        git.subcommand in ("cherry-pick", "revert") and arguments.has("-n")
    ):
        return False
    if git.subcommand not in ("pull", "merge", "rebase"):
        return True
    if git.subcommand == "pull" and not arguments.operands[1:]:
        return False
    from hdr.effects.git.branches import branches_before

    try:
        return not branches_before(git.step).only_updates(git.step)
    except GitError:
        return True


def plan_merge(git: GitCommand, arguments: Options) -> None:
    """Plan `merge`, or one of the subcommands that apply commits in the same way."""
    _plan_skipped_hooks(git, arguments)
    if _adds_commits(git, arguments):
        git.invocation.add_action("git.commit")
    if not arguments.has("--abort", "--skip", "--continue", "--quit"):
        _plan_arriving_commits(git, arguments)
    if git.subcommand == "merge":
        git.note_kept(arguments.operands)
    for word in arguments.values("-x", "--exec"):
        git.invocation.run_text(word.text, git.root or None)
    if arguments.has("--abort", "--skip") and git.root:
        folder, markers = WorkTree(git.root, {}).git_dir, _IN_PROGRESS_MARKERS.get(git.subcommand, ())
        if any(os.path.exists(f"{folder}/{marker}") for marker in markers):
            selection = GitSelection(staged=True, aborts=True, keeps_unstaged=git.subcommand != "rebase")
            discard(git, "tracked", WHOLE_TREE, selection)


def _plan_arriving_commits(git: GitCommand, arguments: Options) -> None:
    from hdr.effects.git.overwrites import plan_files_in_the_way

    names = [word.text for word in arguments.operands if word.known]
    if git.subcommand == "pull":  # only what was fetched earlier can be seen
        names = [f"{names[0]}/{name}" for name in names[1:]] or ["@{upstream}"]
    elif git.subcommand == "rebase":
        names = [arguments.value("--onto") or "".join(names[:1]) or "@{upstream}"]
    elif git.subcommand in ("am", "revert"):
        return
    for name in names[:_MAX_EXAMINED_COMMITS]:
        plan_files_in_the_way(git, name, forced=False, merges=git.subcommand != "rebase")


def plan_subtree(git: GitCommand, arguments: Options) -> None:
    action, *rest = arguments.operands or [Word("")]
    if action.text in ("add", "merge", "pull"):
        git.invocation.add_action("git.commit")
    elif action.text == "push" and len(rest) == 2:
        force, ref = "+" if rest[1].text.startswith("+") else "", rest[1].text.lstrip("+")
        refspec = Word(force + (ref if ":" in ref else f"HEAD:{ref}"), source=rest[1].source)
        git.step.subcommand, git.step.arguments = "push", Options([rest[0], refspec])
        plan_push(git, git.step.arguments)


def plan_bisect(git: GitCommand, arguments: Options) -> None:
    invocation = git.invocation
    if len(invocation.words) > 1 and invocation.words[0].text == "run":
        invocation.run_commands([Command(invocation.words[1:], invocation.cwd)])


PLANNERS = {
    "commit": plan_commit,
    "push": plan_push,
    "send-pack": plan_push,
    "bisect": plan_bisect,
    "subtree": plan_subtree,
    **dict.fromkeys(("merge", "rebase", "am", "cherry-pick", "revert", "pull"), plan_merge),
}
