"""Works out what a stopped call would have done to each file, with secrets masked."""

from __future__ import annotations

import os

from hdr.effects.model import CHANGING_KINDS, Effect, Plan
from hdr.engine.call_record import CallDescriber
from hdr.events import Call
from hdr.path_kinds import is_local_data
from hdr.secrets.masking import redact
from hdr.state.proposals import Proposal, ProposedFile
from hdr.util import jsontext
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

_MAX_FILES = 30
_MAX_FILE_BYTES = 1 << 18
_MAX_CALL_LENGTH = 10_000


def proposal_for(workspace: Workspace, call: Call, plan: Plan) -> Proposal:
    describer = CallDescriber(workspace)
    text = describer.summary(call, plan)
    if call.tool.startswith("mcp:"):
        text = f"{text} {describer.redacted(jsontext.dumps(call.arguments), _MAX_CALL_LENGTH)}"
    elif call.command and not any(effect.edit for effect in plan.effects):  # else it holds a file's text
        text = describer.redacted(call.command, _MAX_CALL_LENGTH)
    by_path = changes_by_path(plan)
    # Removing what does not exist changes nothing.
    paths = [
        path for path, effects in by_path.items() if os.path.lexists(path) or not effects[-1].removes_files
    ]
    return {"call": text, "files": [_file(workspace, path, by_path[path]) for path in paths[:_MAX_FILES]]}


def changes_by_path(plan: Plan) -> dict[str, list[Effect]]:
    by_path: dict[str, list[Effect]] = {}
    for effect in plan.effects:
        if effect.path and effect.kind in CHANGING_KINDS and not effect.change.creates_folder:
            by_path.setdefault(effect.path, []).append(effect)
    return by_path


def texts_of(path: str, effects: list[Effect]) -> tuple[str | None, str | None]:
    """A file's text before and after the effects. Raises `ValueError` with the reason if that is unknown."""
    if any(effect.kind == "discard" for effect in effects):
        raise ValueError("Git would drop the uncommitted changes there")
    if os.path.isdir(path):
        raise ValueError(f"the folder would be {'removed' if effects[-1].removes_files else 'changed'}")
    if os.path.isfile(path) and os.path.getsize(path) > _MAX_FILE_BYTES:
        raise ValueError("it is large")
    content = read_bytes(path)
    if b"\0" in (content or b""):
        raise ValueError("it is binary")
    old = new = None if content is None else content.decode(errors="replace")
    for effect in effects:
        new = effect.edit.result(new) if effect.edit and not effect.removes_files else None
        if new is None and not effect.removes_files:
            raise ValueError("its new content is known only when the call runs")
    if len(new or "") > _MAX_FILE_BYTES:
        raise ValueError("it is large")
    return old, new


def _file(workspace: Workspace, path: str, effects: list[Effect]) -> ProposedFile:
    file = ProposedFile(path=redact(workspace.relative(path), workspace), old=None, new=None, not_kept="")
    try:
        if _may_hold_secrets(workspace, path):
            raise ValueError("it may hold secrets")
        old, new = texts_of(path, effects)
        if old and not is_under(path, workspace.root) and not any(effect.edit for effect in effects):
            raise ValueError("it would be removed, and lies outside the project")
        file["old"], file["new"] = old and redact(old, workspace), new and redact(new, workspace)
    except (ValueError, OSError) as error:
        file["not_kept"] = str(error)
    return file


def _may_hold_secrets(workspace: Workspace, path: str) -> bool:
    from hdr.apply_policy import judge_effects

    verdict = judge_effects(workspace, [Effect("read", path)])
    return is_local_data(path) or any(hit.rule.paths for hit in (*verdict.hits, *verdict.waived))
