"""Writes the first policy of a project, for `hdr init`."""

import os
import re
from dataclasses import dataclass, field

from hdr.checks.guarded.close_findings import accept_path
from hdr.install.setup import WrittenFile
from hdr.install.user_file import UserFile
from hdr.policy.active import acceptance_of, active_policy
from hdr.policy.changes import accept_tightening
from hdr.policy.offers import Offer, decision_record, find_offers, policy_text
from hdr.policy.sources import DECISIONS_FOLDER, project_policy_path, read_sources, starter_policy
from hdr.state.acceptance import NO_FILES
from hdr.util.paths import read_bytes
from hdr.workspace import Workspace


@dataclass
class Starter:
    policy: WrittenFile
    offers: list[Offer] = field(default_factory=list)  # those in the written policy
    records: list[WrittenFile] = field(default_factory=list)
    left_to_add: str = ""  # what `--strict` would have written, if the project has its own policy


def write_starter_policy(workspace: Workspace, *, by_person: bool, strict: bool) -> Starter:
    """Write the starter policy if there is none. In a new project, the first hook accepts it.

    With `strict`, a person also replaces a starter that nobody has edited. If it replaces a policy that was
    accepted, only a person's command accepts it. Changes to decision records go on waiting for acceptance.
    """
    tree, path = workspace.require_tree(), project_policy_path(workspace)
    exists = os.path.lexists(path)
    if exists and not strict:
        return Starter(WrittenFile(path, "unchanged"))
    offers = find_offers(tree)
    text, old = policy_text(offers, strict=strict), read_bytes(path)
    if exists and not (by_person and old in (starter_policy(), policy_text(offers, strict=False))):
        left = "" if old == text else text.removeprefix(starter_policy()).decode()
        return Starter(WrittenFile(path, "unchanged"), left_to_add=left)
    with workspace.tree_state.lock():
        folders = [offer.append_only for offer in offers if offer.append_only and strict]
        records = _write_records(workspace, folders)
        UserFile(path, workspace.state).write(text.decode())
        workspace.cached_policy = None
        acceptance = acceptance_of(workspace, read_sources(workspace))
        former, decisions, _ = acceptance.project() or NO_FILES
        if by_person and former is not None:
            acceptance.keep_project((text, decisions, {}))
            if exists:
                accept_path(workspace, path)
                accept_tightening(workspace)
    return Starter(WrittenFile(path, "updated" if exists else "created"), offers, records)


def _write_records(workspace: Workspace, folders: list[str]) -> list[WrittenFile]:
    covered = [
        decision["check"].get("path", "").strip("/") for decision in active_policy(workspace).decisions
    ]
    records = read_sources(workspace).decisions
    taken = re.findall(r"HDR-(\d+)", f"{list(records)} {list(records.values())}", re.IGNORECASE)
    written = []
    for number, folder in enumerate(
        [f for f in folders if f not in covered], max(map(int, taken), default=0) + 1
    ):
        path = f"{workspace.root}/{DECISIONS_FOLDER}/HDR-{number:03}.json"
        UserFile(path, workspace.state).write(decision_record(f"HDR-{number:03}", folder))
        written.append(WrittenFile(path, "created"))
    return written
