"""Predicts the secrets that a call would commit or push."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import copy
from functools import partial

from hdr.apply_policy import judge_effects
from hdr.checks.leaked_secrets.scanner import MESSAGE, LeakingFile, Scanner
from hdr.effects.git.outgoing import Outgoing, outgoing
from hdr.effects.git.staging import TakenFile
from hdr.effects.git.written_content import content_after
from hdr.effects.model import Effect, Plan
from hdr.gate.verdict import Verdict
from hdr.losses.places import is_temp
from hdr.repo import NewWorkTree, WorkTree
from hdr.secrets.leaks import PUBLISH_ACTION
from hdr.shell.options import Options
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_SECONDS = 12  # of the hook's 22. A call that is asked about still needs its snapshot


def predict(workspace: Workspace, plan: Plan) -> list[Effect]:
    with ExitStack() as new_trees:
        return _predict(workspace, plan, new_trees)


def _predict(workspace: Workspace, plan: Plan, new_trees: ExitStack) -> list[Effect]:
    found: dict[tuple[str | None, str], Effect] = {}
    scanners: dict[str, Scanner] = {}
    judge = partial(judge_effects, workspace)
    for cause in plan.effects:
        content = outgoing(cause) or _forced_add(cause)
        if not content or not _is_judged(judge):
            continue
        if (root := content.new_root) and not content.push and not _is_trial(root, workspace, plan):
            content.tree = new_trees.enter_context(closing(NewWorkTree(root, workspace.environ)))
        if not (tree := content.tree):
            continue
        owner = workspace if tree.root == workspace.root else Workspace(tree.root, workspace.environ)
        scanner = scanners.setdefault(tree.root, Scanner(owner, tree, judge, _SECONDS))
        try:
            for file in _leaking_files(scanner, tree, content, cause):
                path = None if file.path == MESSAGE else f"{tree.root}/{file.path}"
                found[path, str(file)] = Effect("act", path, PUBLISH_ACTION, str(file), by=cause.by)
        except HdrError as error:
            found[None, ""] = Effect(
                "act", None, PUBLISH_ACTION, f"there may be one, since {error.message}", by=cause.by
            )
    return list(found.values())


def _is_trial(root: str, workspace: Workspace, plan: Plan) -> bool:
    """Whether a new repository is in a temporary folder, and the call sends nothing anywhere."""
    sends = any(run.name == "gh" or run.words[:2] == ["git", "push"] for run in plan.runs)
    return is_temp(root, workspace) and not sends


def _forced_add(effect: Effect) -> Outgoing | None:
    """`git add --force` is judged like a commit right after it, since a person may make that one."""
    step = effect.by.git if effect.by and effect.kind == "run" else None
    if not (
        step and step.run is effect.by and step.subcommand == "add" and step.arguments.has("-f", "--force")
    ):
        return None
    commit = copy(step)
    commit.subcommand, commit.arguments, commit.previous, commit.pathspecs = "commit", Options([]), step, ()
    return Outgoing(commit)


def _is_judged(judge: Callable[[list[Effect]], Verdict]) -> bool:
    """False if the policy has switched the rule off."""
    verdict = judge([Effect("act", name=PUBLISH_ACTION)])
    return bool(verdict.hits or verdict.waived)


def _leaking_files(
    scanner: Scanner, tree: WorkTree, content: Outgoing, cause: Effect
) -> Iterator[LeakingFile]:
    if content.push:
        # The commits that the call itself makes have effects of their own.
        yield from scanner.in_commits(content.commits) if content.commits else ()
        return
    contents = _contents(scanner, tree, content.files)
    contents[MESSAGE] = " ".join(cause.by.words if cause.by else ()).encode(errors="replace")
    yield from scanner.in_files(contents, "HEAD")


def _contents(scanner: Scanner, tree: WorkTree, files: Sequence[TakenFile]) -> dict[str, bytes]:
    stored = [file for file in files if file.object]
    contents = {stored[at].path: blob for at, blob in scanner.contents_of([file.object for file in stored])}
    for file in files:
        path = f"{tree.root}/{file.path}"
        if not file.object and not os.path.islink(path):
            contents[file.path] = content_after(path, file.writes)
    return contents
