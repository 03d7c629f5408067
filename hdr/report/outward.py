"""The effects that a report lists because they reach beyond this machine, and their names for people."""

from hdr.report.journal_lines import well_formed
from hdr.state.records import CallRecord

PACKAGE_ACTIONS = {"package.add": "added", "package.run": "fetched and run"}
# The ones that are hardest to take back come first.
OUTWARD_ACTIONS = {
    "secrets.send": "sent a secret",
    "deploy.production": "deploy to production",
    "infra.delete-resource": "deleted a remote resource",
    "infra.cluster-delete": "deleted from a cluster",
    "infra.delete-request": "request to delete",
    "files.remote-delete": "deleted remote files",
    "package.withdraw": "withdrew a package",
    "package.publish": "published a package",
    "forge.merge": "merged a pull request",
    "forge.commit-default": "commit through an API",
    "deploy.run": "deploy",
    "image.push": "pushed an image",
    "message.send": "sent a message",
    "forge.approve": "approved a pull request",
    "forge.open-pr": "opened a pull request",
    "forge.post": "posted",
    "workflow.run": "started a workflow",
    "remote.copy": "copied to a server",
    "git.push": "push",
}
_THIS_MACHINE = ("localhost", "127.", "::1", "[::1]", "0.0.0.0")


def outward_effects(call: CallRecord) -> list[dict[str, str]]:
    """The `kind`, `name` and `detail` of each. A bundle has only these of a call's effects."""
    stored = call.get("effects") or call.get("outward") or ()
    found = [
        {"kind": str(effect.get("kind")), "name": name, "detail": str(effect.get("detail", ""))}
        for effect in well_formed(stored, "name")
        if _is_outward(effect.get("kind"), name := str(effect["name"]))
    ]
    # Release 0.1.0 had no effect for a push.
    if call.get("family") == "git push" and {"-n", "--dry-run"}.isdisjoint(call.get("summary", "").split()):
        found.append({"kind": "act", "name": "git.push", "detail": ""})
    return found


def _is_outward(kind: object, name: str) -> bool:
    if kind == "connect":
        return not name.startswith(_THIS_MACHINE)
    return kind == "act" and (name in OUTWARD_ACTIONS or name in PACKAGE_ACTIONS)
