"""What hdr did not look for when it recorded a call, and a replay's rules ask about."""

import re
import shlex
from typing import cast

from hdr.effects.model import OUTWARD_ACTIONS
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Policy
from hdr.gate.record import StoredEffect, StoredFacts
from hdr.path_kinds import may_be_manifest
from hdr.programs.catalogue import built_in_catalogue
from hdr.report.outward import PACKAGE_ACTIONS
from hdr.report.replay.model import was_judged_by
from hdr.state.records import CallRecord
from hdr.workspace import Workspace


def unrecorded_effects(record: CallRecord, workspace: Workspace, applied: list[Policy]) -> list[StoredEffect]:
    """Hosts are all recorded only under a rule about them, and the first release named no outward actions."""
    facts = cast(StoredFacts, record.get("facts", {}))
    wants_hosts = not was_judged_by(record, applied) and any(
        policy.has_rule_on("connect") for policy in applied
    )
    lacks_actions = "unattended" not in facts
    known = {(effect.get("name"), effect.get("by")) for effect in record.get("effects", [])}
    # Today's variables and manifests are not those of the call.
    then = Workspace(workspace.root, {"HOME": workspace.home, "PATH": workspace.environ.get("PATH", "")})
    found: list[StoredEffect] = []
    for number, run in enumerate(facts.get("runs", []) if wants_hosts or lacks_actions else []):
        call = Call("", "shell", "", record["cwd"], command=shlex.join(run["words"]))
        plan = plan_call(
            call, then, reads_scripts=False, is_wanted=lambda name: wants_hosts and name == "connect"
        )
        for effect in plan.effects:
            is_action = (
                lacks_actions
                and effect.name.startswith(OUTWARD_ACTIONS)
                and effect.name not in PACKAGE_ACTIONS
            )
            is_new = effect.by in plan.runs[:1] and (effect.name, number) not in known
            if is_new and (effect.kind == "connect" or (effect.kind == "act" and is_action)):
                found.append({"kind": effect.kind, "name": effect.name, "by": number})
    return found


def unrecorded_facts(record: CallRecord, applied: list[Policy]) -> list[str]:
    """What a new rule asks about, and `unrecorded_effects` cannot find in the recorded words."""
    if was_judged_by(record, applied) or record.get("read_only"):
        return []
    facts, summary, missing = cast(StoredFacts, record.get("facts", {})), record.get("summary") or "", []
    is_hidden = record["tool"].startswith("mcp:") or re.search(r"\$|\[redacted|\b[A-Z_]+=|://\S*\[", summary)
    if is_hidden and any(policy.has_rule_on("connect") for policy in applied):
        missing.append("the hosts in its variables or hidden arguments")
    may_add = any(may_be_manifest(str(effect.get("path"))) for effect in record.get("effects", [])) or any(
        built_in_catalogue().may_match("ecosystem", "".join(run["words"][:1]), run["words"])
        for run in facts.get("runs", [])
    )
    if (
        "unattended" not in facts
        and may_add
        and any(p.has_rule_on(name) for p in applied for name in PACKAGE_ACTIONS)
    ):
        missing.append("which packages the project declared")
    return missing
