"""Programs that apply a patch."""

from __future__ import annotations

from hdr.effects.handlers.writing import plan_diff
from hdr.effects.invocation import Invocation
from hdr.shell.model import UNKNOWN
from hdr.util.edits import parse_patch


def _plan_apply_patch(call: Invocation) -> None:
    text = call.words[0].text if call.words else call.command.stdin
    edits = parse_patch(text or "")
    if call.cwd is None or call.command.remote or not edits or any(UNKNOWN in edit.path for edit in edits):
        call.run.opaque = True
    else:
        call.state.add_edits(edits, call.cwd, call.run)


def _plan_patch(call: Invocation) -> None:
    options = call.parse_fully()
    if options.has("--dry-run", "-C", "--check"):
        return
    call.run.opaque = True
    if options.has("-R", "--reverse"):
        from hdr.effects.git.command import GitCommand
        from hdr.effects.git.discards import plan_reversed_diff

        plan_reversed_diff(GitCommand(call))
    sources = options.values("-i", "--input") + options.operands[1:]
    if named := options.values("-o", "--output") or options.operands[:1]:
        call.write(named[0], "edit")
    elif (strip := options.value("-p", "--strip")).isdecimal():
        plan_diff(call, sources, int(strip), options.value("-d", "--directory"))


HANDLERS = {"patch": _plan_patch, "apply-patch": _plan_apply_patch}
