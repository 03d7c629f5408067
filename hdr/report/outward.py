"""The effects that a report lists because they reach beyond this machine, and their names for people."""

from typing import TypedDict

from hdr.effects.plan_state import is_loopback
from hdr.report.journal_lines import well_formed
from hdr.state.records import CallRecord
from hdr.util.jsontext import strings_in, value_at

PACKAGE_ACTIONS = {"package.add": "added", "package.run": "fetched and run"}
# The ones that are hardest to take back come first. These are nouns, since the call may have failed.
OUTWARD_ACTIONS = {
    "secrets.send": "secret",
    "deploy.production": "deploy to production",
    "infra.delete-resource": "remote deletion",
    "infra.cluster-delete": "deletion in a cluster",
    "infra.delete-request": "request to delete",
    "files.remote-delete": "remote deletion",
    "package.withdraw": "package withdrawal",
    "package.publish": "package release",
    "forge.merge": "pull request merge",
    "forge.commit-default": "commit through an API",
    "deploy.run": "deploy",
    "image.push": "image push",
    "message.send": "message",
    "forge.approve": "pull request approval",
    "forge.open-pr": "new pull request",
    "forge.post": "post",
    "workflow.run": "workflow run",
    "remote.copy": "copy to a server",
    "git.push": "push",
}


class OutwardEffect(TypedDict):
    kind: str
    name: str
    detail: str
    may_not_run: bool  # it is in a part of a script that depends on a condition


def outward_effects(call: CallRecord) -> list[OutwardEffect]:
    """A bundle keeps only these of a call's effects."""
    found = [
        OutwardEffect(
            kind=str(effect["kind"]),
            name=name,
            detail=str(effect.get("detail", "")),
            may_not_run=bool(effect.get("may_not_run")) or _is_conditional(call, effect.get("by")),
        )
        for effect in well_formed(call.get("effects") or call.get("outward") or (), "name")
        if _is_outward(effect.get("kind"), name := str(effect["name"]))
    ]
    # Release 0.1.0 had no effect for a push.
    if call.get("family") == "git push" and {"-n", "--dry-run"}.isdisjoint(call.get("summary", "").split()):
        found.append(OutwardEffect(kind="act", name="git.push", detail="", may_not_run=False))
    return found


def _is_conditional(call: CallRecord, run: object) -> bool:
    runs = value_at(call.get("facts"), "runs")
    if not (isinstance(runs, list) and isinstance(run, int) and 0 <= run < len(runs)):
        return False
    return "may_not_run" in strings_in(value_at(runs[run], "script", "flags"))


def _is_outward(kind: object, name: str) -> bool:
    if kind == "connect":
        return not is_loopback(name)
    return kind == "act" and (name in OUTWARD_ACTIONS or name in PACKAGE_ACTIONS)
