"""Judges a branch or the staged changes by the policy of their base, without any of hdr's state."""

import os

from hdr.ci.decisions import judged_decisions, policy_change, rewritten_history
from hdr.ci.model import Item, Outcome
from hdr.ci.rules import Diff, broken_rules, unchecked, weakened_tests
from hdr.ci.trees import Tree
from hdr.gate.compiled_policy import Policy
from hdr.policy.compile import compile_policy
from hdr.policy.problems import PolicyError
from hdr.repo import GitError, WorkTree, find_root
from hdr.util.errors import HdrError
from hdr.util.text import shell_word
from hdr.workspace import Workspace


def check_branch(workspace: Workspace, base: str, *, may_mend_policy: bool = False) -> Outcome:
    repository = workspace.require_tree()
    try:
        return _check_branch(workspace, repository, base, may_mend_policy)
    except GitError:
        promisor = repository.try_git("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$")
        if not promisor:
            raise
    remote = shell_word(promisor.decode(errors="replace").split()[0][len("remote.") : -len(".promisor")])
    raise HdrError(
        f"this partial clone lacks files of {base}, and hdr fetches nothing",
        hint=f"Run: git fetch --refetch --no-filter {remote}\nIn GitHub Actions, check out without `filter`.",
    )


def _check_branch(workspace: Workspace, repository: WorkTree, base: str, may_mend_policy: bool) -> Outcome:
    commit, fork = _commits(repository, base)
    head = Tree.of_commit(repository, "HEAD")
    policy = _policy(Tree.of_commit(repository, commit), base, head if may_mend_policy else None)
    old, working = Tree.of_commit(repository, fork), head.with_uncommitted()
    items = _judge(Diff(workspace, old, head), policy)
    if working.entries != head.entries:
        # Both count: what is committed gets pushed, and what is not yet is what a person means to check.
        told = {(item.id, item.level, path) for item in items for path in item.paths}
        for item in _judge(Diff(workspace, old, working), policy):
            is_news = any(
                told.isdisjoint({(item.id, item.level, p), (item.id, "error", p)}) for p in item.paths
            )
            if item.level != "none" and is_news:
                item.message = f"Not committed: {item.message}"
                items = [*(other for other in items if (other.id, other.level) != (item.id, "none")), item]
    return Outcome(f"the change since {base}", items, unchecked(policy, items), commit, fork)


def check_staged(workspace: Workspace, *, may_mend_policy: bool = False) -> Outcome:
    repository = workspace.require_tree()
    head = repository.commit_of("HEAD")
    old, new = Tree.of_commit(repository, head), Tree.of_index(repository, _index_variables(workspace))
    if merging := repository.commit_of("MERGE_HEAD"):
        _take_merged(old, new, merging)
    policy = _policy(old, "HEAD", new if may_mend_policy else None)
    items = _judge(Diff(workspace, old, new), policy)
    return Outcome("the staged changes", items, unchecked(policy, items), head, head)


def _take_merged(old: Tree, new: Tree, merging: str) -> None:
    """What a merge brings in unchanged is not this commit's doing."""
    repository = old.repository
    fork = (repository.try_git("merge-base", "HEAD", merging) or b"").decode().strip()
    theirs = Tree.of_commit(repository, merging)
    for path in theirs.changes_from(Tree.of_commit(repository, fork or None)):
        if theirs.entries.get(path) == new.entries.get(path):
            old.entries.pop(path, None)
            old.entries |= {path: new.entries[path]} if path in new.entries else {}


def _judge(diff: Diff, policy: Policy) -> list[Item]:
    proposed, loosened = policy_change(diff, policy)
    return [
        *broken_rules(diff, policy),
        *judged_decisions(diff, policy, proposed),
        *rewritten_history(diff),
        *loosened,
        *weakened_tests(diff, policy),
    ]


def _policy(tree: Tree, name: str, mended: Tree | None) -> Policy:
    try:
        return compile_policy(tree.sources())
    except PolicyError as error:
        if mended:
            return _policy(mended, "the change", None)
        hint = "A change that mends it passes with --allow policy, and is then judged by its own."
        raise HdrError(f"the policy of {name} does not load:\n{error.message}", hint=hint) from None


def _index_variables(workspace: Workspace) -> dict[str, str]:
    """During `git commit -a` or `git commit PATH`, a hook is told of a temporary index."""
    index = workspace.environ.get("GIT_INDEX_FILE")
    is_own = index and find_root(os.getcwd()) == workspace.root
    return {"GIT_INDEX_FILE": os.path.join(workspace.root, index)} if index and is_own else {}


def _commits(repository: WorkTree, base: str) -> tuple[str, str]:
    """The base's commit, and where HEAD forked from it."""
    if repository.commit_of("HEAD") is None:
        raise HdrError("there is no commit yet", hint="`hdr check --staged` judges the first one.")
    commit = repository.commit_of(base)
    fork = (repository.try_git("merge-base", commit, "HEAD") or b"").decode().strip() if commit else ""
    if commit and fork:
        return commit, fork
    is_shallow = repository.git("rev-parse", "--is-shallow-repository").strip() == b"true"
    fetch = _fetch_command(repository, base, is_shallow=is_shallow, is_known=commit is not None)
    if is_shallow:
        raise HdrError(
            f"this clone is shallow, and lacks the commit where HEAD forked from {base}",
            hint=f"Run: {fetch}\nIn GitHub Actions, give actions/checkout `fetch-depth: 0`.",
        )
    if commit:
        raise HdrError(f"HEAD and {base} have no commit in common", hint=f"Check the name, or run: {fetch}")
    if repository.commit_of(f"origin/{base}"):
        raise HdrError(
            f"this clone has no {base}", hint=f"Use --base {shell_word(f'origin/{base}')}, or run: {fetch}"
        )
    raise HdrError(f"this clone has no {base}", hint=f"Check the name, or run: {fetch}")


def _fetch_command(repository: WorkTree, base: str, *, is_shallow: bool, is_known: bool) -> str:
    remotes = repository.git("remote").decode(errors="replace").split()
    name = base.removeprefix("refs/remotes/").removeprefix("refs/heads/").partition("~")[0].partition("^")[0]
    remote, _, branch = name.partition("/")
    if remote in remotes:
        wanted = [f"+refs/heads/{branch}:refs/remotes/{name}"] if branch != "HEAD" else []
    else:
        remote = "origin" if "origin" in remotes or not remotes else remotes[0]
        is_id = len(name) >= 40 and not name.strip("0123456789abcdef")
        wanted = [] if is_known or name == "HEAD" else [name if is_id else f"{name}:{name}"]
    return " ".join(["git fetch", *["--unshallow"] * is_shallow, *map(shell_word, [remote, *wanted])])
