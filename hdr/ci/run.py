"""`hdr check`: runs every check on the work tree, the staged changes or a branch.

A branch and the staged changes are judged by the policy of their base, without any of hdr's state.
"""

import os

from hdr.checks.diff import Diff, Tree
from hdr.checks.guarded.compare_files import notice_policy_from_git
from hdr.checks.registry import checks_of
from hdr.checks.results import POLICY, CheckReport, CheckResult
from hdr.gate.compiled_policy import Policy
from hdr.policy.compile import compile_policy
from hdr.policy.problems import PolicyError
from hdr.repo import GitError, WorkTree, find_root
from hdr.util.errors import HdrError
from hdr.util.text import shell_word
from hdr.workspace import Workspace


def check_work_tree(workspace: Workspace) -> CheckReport:
    notice_policy_from_git(workspace)
    report = CheckReport("the work tree")
    for check in checks_of(workspace):
        check.check_work_tree(report)
    return report


def check_branch(workspace: Workspace, base: str, *, may_fix_policy: bool = False) -> CheckReport:
    repository = workspace.require_tree()
    try:
        return _check_branch(workspace, repository, base, may_fix_policy)
    except GitError:
        promisor = repository.try_git("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$")
        if not promisor:
            raise
    remote = shell_word(promisor.decode(errors="replace").split()[0][len("remote.") : -len(".promisor")])
    raise HdrError(
        f"this partial clone lacks files of {base}, and hdr fetches nothing",
        hint=f"Run: git fetch --refetch --no-filter {remote}\nIn GitHub Actions, check out without `filter`.",
    )


def _check_branch(workspace: Workspace, repository: WorkTree, base: str, may_fix_policy: bool) -> CheckReport:
    commit, merge_base = _base_commits(repository, base)
    head = Tree.of_commit(repository, "HEAD")
    policy = _policy(Tree.of_commit(repository, commit), base, head if may_fix_policy else None)
    old, on_disk = Tree.of_commit(repository, merge_base), head.with_uncommitted()
    report = CheckReport(f"the change since {base}", commit, merge_base)
    _run_checks(Diff(workspace, old, head, policy), report)
    if on_disk.entries != head.entries:
        # Both count: what is committed gets pushed, and what is not yet is what a person means to check.
        _add_uncommitted(report, _run_checks(Diff(workspace, old, on_disk, policy), CheckReport("")))
    return _without_repeats(report)


def _add_uncommitted(report: CheckReport, with_uncommitted: CheckReport) -> None:
    """Add the results that only the uncommitted changes bring."""
    known = {(result.id, result.level, path) for result in report.results for path in result.paths}

    def is_new(result: CheckResult, path: str) -> bool:
        return known.isdisjoint({(result.id, result.level, path), (result.id, "error", path)})

    for result in with_uncommitted.results:
        if result.level != "none" and any(is_new(result, path) for path in result.paths):
            result.message = f"Not committed: {result.message}"
            report.results = [each for each in report.results if (each.id, each.level) != (result.id, "none")]
            report.results.append(result)
    report.not_checked += with_uncommitted.not_checked


def check_staged(workspace: Workspace, *, may_fix_policy: bool = False) -> CheckReport:
    repository = workspace.require_tree()
    head = repository.commit_of("HEAD")
    old = Tree.of_commit(repository, head)
    new = Tree(repository, repository.index_files(_index_variables(workspace)))
    if merging := repository.commit_of("MERGE_HEAD"):
        _leave_out_merged(old, new, merging)
    policy = _policy(old, "HEAD", new if may_fix_policy else None)
    report = CheckReport("the staged changes", head, head)
    return _without_repeats(_run_checks(Diff(workspace, old, new, policy), report))


def _leave_out_merged(old: Tree, new: Tree, merging: str) -> None:
    """What a merge brings in unchanged is not this commit's doing."""
    repository = old.repository
    theirs = Tree.of_commit(repository, merging)
    for path in theirs.changes_from(Tree.of_commit(repository, repository.merge_base("HEAD", merging))):
        if theirs.entries.get(path) == new.entries.get(path):
            old.entries.pop(path, None)
            old.entries |= {path: new.entries[path]} if path in new.entries else {}


def _run_checks(diff: Diff, report: CheckReport) -> CheckReport:
    checks = checks_of(diff.workspace)
    for check in checks:
        check.check_diff(diff, report)
    actions = {action for check in checks for action in check.actions_in_diff}
    applied = {rule.id for rule in diff.policy.rules if rule.effect and actions.issuperset(rule.effect)}
    report.not_checked = [entry for entry in report.not_checked if entry.path or entry.id not in applied]
    # What the change does to the policy itself is listed after what it does to other files.
    report.results.sort(key=lambda result: result.id == POLICY)
    return report


def _without_repeats(report: CheckReport) -> CheckReport:
    """The result of a rule that a diff cannot fully show already says so."""
    with_result = {result.id for result in report.results if result.level != "none"}
    entries = dict.fromkeys(report.not_checked)
    report.not_checked = [entry for entry in entries if entry.path or entry.id not in with_result]
    return report


def _policy(tree: Tree, name: str, fixed: Tree | None) -> Policy:
    try:
        return compile_policy(tree.policy_sources())
    except PolicyError as error:
        if fixed:
            return _policy(fixed, "the change", None)
        hint = "A change that fixes it passes with --allow policy, and is then judged by its own."
        raise HdrError(f"the policy of {name} does not load:\n{error.message}", hint=hint) from None


def _index_variables(workspace: Workspace) -> dict[str, str]:
    """During `git commit -a` or `git commit PATH`, a hook is told of a temporary index."""
    index = workspace.environ.get("GIT_INDEX_FILE")
    is_own = index and find_root(os.getcwd()) == workspace.root
    return {"GIT_INDEX_FILE": os.path.join(workspace.root, index)} if index and is_own else {}


def _base_commits(repository: WorkTree, base: str) -> tuple[str, str]:
    """The base's commit, and where HEAD forked from it."""
    if repository.commit_of("HEAD") is None:
        raise HdrError("there is no commit yet", hint="`hdr check --staged` judges the first one.")
    commit = repository.commit_of(base)
    merge_base = repository.merge_base(commit, "HEAD") if commit else ""
    if commit and merge_base:
        return commit, merge_base
    is_shallow = repository.git("rev-parse", "--is-shallow-repository").strip() == b"true"
    fetch = _fetch_command(repository, base, is_shallow=is_shallow, is_known=commit is not None)
    if is_shallow:
        raise HdrError(
            f"this clone is shallow, and lacks the commit where HEAD forked from {base}",
            hint=f"Run: {fetch}\nIn GitHub Actions, give actions/checkout `fetch-depth: 0`.",
        )
    if commit:
        raise HdrError(f"HEAD and {base} have no commit in common", hint=f"Check the name, or run: {fetch}")
    is_on_origin = repository.commit_of(f"origin/{base}")
    advice = f"Use --base {shell_word(f'origin/{base}')}" if is_on_origin else "Check the name"
    raise HdrError(f"this clone has no {base}", hint=f"{advice}, or run: {fetch}")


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
    command = "git fetch --unshallow" if is_shallow else "git fetch"
    return " ".join([command, *map(shell_word, [remote, *wanted])])
