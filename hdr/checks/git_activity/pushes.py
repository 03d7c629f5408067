"""Which of a call's pushes arrived. An exit status is not enough: a pipe hides it, and 0 may mean no news.

A silent push by a program that hdr cannot read is seen only if that call also moved HEAD.
"""

from __future__ import annotations

from hdr.checks.protocol import EndedCall
from hdr.effects.git.branches import branches_before, steps_before
from hdr.effects.model import ANY_NAME
from hdr.util.hints import TYPE_CHECKING, Iterator, Mapping, Sequence, TypedDict
from hdr.worktree.calls import Step
from hdr.worktree.movement import git_subcommand

if TYPE_CHECKING:
    from hdr.state.records import ActivityRecord

_MAX_REFS = 50
_MAX_OUTPUT = 50_000  # characters from its end
_STATUS_OF_FLAG = {"!": "failed", "=": "unchanged"}
_SIGNS_OF_FAILURE = ("fatal: ", "error: failed to push")


class PlannedPush(TypedDict):
    remote: str
    name: str  # a branch, or the full name of another ref
    note: str  # `forced`, `deleted` or empty
    is_tracked: bool  # git logs a successful push of it in the reflog of a remote-tracking branch


def planned_pushes(step: Step) -> list[PlannedPush]:
    """Only the repository's state before the call says what a plain `git push` means."""
    last = step.runs[-1].git
    planned: list[PlannedPush] = []
    for each in [*steps_before(last), last] if last else []:
        if each.subcommand != "push" or each.arguments.has("-n", "--dry-run"):
            continue
        from hdr.effects.git.pushes import Push

        state = branches_before(each)
        push = Push(each, state)
        tracks_all = any("heads/*" in text for text in state.settings(f"remote.{push.remote}.fetch", each))
        for ref in push.refs[:_MAX_REFS]:
            note = "deleted" if not ref.source else "forced" if ref.is_forced or ref.has_lease else ""
            is_tracked = tracks_all and bool(ref.source and ref.branch)
            planned.append(
                PlannedPush(remote=push.remote, name=ref.branch or ref.ref, note=note, is_tracked=is_tracked)
            )
    return planned


def push_records(
    ended: EndedCall, planned: Sequence[PlannedPush], logged: Mapping[str, str]
) -> Iterator[ActivityRecord]:
    """`logged` has the new commit of each `REMOTE/BRANCH` whose reflog shows a push."""
    output = ended.result.output[-_MAX_OUTPUT:] if ended.result else ""
    unplanned, flags = dict(logged), _flags_in(output)

    def record(remote: str, name: str, status: str, note: str = "") -> ActivityRecord:
        about: ActivityRecord = {"type": "activity", "step": ended.step.number, "kind": "push", "name": name}
        return {**about, "place": remote, "status": status, "text": note}

    for push in planned:
        remote, name = push["remote"], push["name"]
        flag = flags.get(name.removeprefix("refs/tags/"), "")
        if f"{remote}/{name}" in logged:
            unplanned.pop(f"{remote}/{name}", None)
            yield record(remote, name, "done", push["note"] or ("forced" if flag == "+" else ""))
        elif ANY_NAME in remote + name and logged:
            continue  # the reflogs have the name that was computed
        elif flag or not flags or len(planned) == 1:  # otherwise git's list of changes does not have it
            status = _status_without_log(ended, push, flag, output)
            if status == "unchanged" and push is not planned[0]:
                continue  # as for each old tag after `git push --tags`
            yield record(remote.replace(ANY_NAME, "..."), name.replace(ANY_NAME, "..."), status, push["note"])
    for ref in unplanned:
        remote, _, name = ref.partition("/")
        yield record(remote, name, "done", "forced" if flags.get(name) == "+" else "")
    # Only the output names a tag that the same call made. A dry run prints the same lines.
    runs = [run for run in ended.step.runs if git_subcommand(run) == "push"]
    if runs and all({"-n", "--dry-run"}.isdisjoint(run.flags) for run in runs):
        known = {push["name"].removeprefix("refs/tags/") for push in planned} | {
            ref.partition("/")[2] for ref in logged
        }
        remote = planned[0]["remote"] if planned else output.partition("To ")[2].partition("\n")[0]
        for name in [name for name in flags if name not in known][:_MAX_REFS]:
            yield record(remote, name, _STATUS_OF_FLAG.get(flags[name], "done"))


def _flags_in(output: str) -> dict[str, str]:
    """By ref, the first character of git's line about it, such as ` ! [rejected]  main -> main (stale)`."""
    flags = {}
    # A fetch prints such lines too, after `From`.
    for line in output.partition("To ")[2].partition("\nFrom ")[0].split("\n")[1:]:
        if line.startswith(" - [deleted]"):
            flags[line.split()[-1]] = "-"
        elif (
            line[:1] == line[2:3] == " " and line[1] in " +*!=" and (to := line.partition(" -> ")[2].split())
        ):
            flags[to[0]] = line[1]
    return flags


def _status_without_log(ended: EndedCall, push: PlannedPush, flag: str, output: str) -> str:
    result = ended.result
    if flag:
        return _STATUS_OF_FLAG.get(flag, "done")
    if "Everything up-to-date" in output:
        return "unchanged"
    if result is None or result.still_running or ended.step.background:
        return "unknown"
    has_failed = result.failed or bool(result.exit_status)
    if not has_failed and all(run.status_visible for run in ended.step.runs if git_subcommand(run) == "push"):
        return "unchanged" if push["is_tracked"] else "done"
    if any(sign in output for sign in _SIGNS_OF_FAILURE) or (has_failed and push["is_tracked"]):
        return "failed"
    return "unchanged" if push["is_tracked"] else "unknown"
