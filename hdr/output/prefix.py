"""Shortens and masks a failed command's output, for the script of a harness's `ShellPrefix`.

The command has written straight to the file that the harness reads, so streaming, signals and the
exit status are as without hdr. Only the finished file is rewritten.
Installed scripts run `python -m hdr.output.prefix`, so this module must keep its name.
"""

import os
import sys

from hdr.harnesses.profile import ShellPrefix, profile_of
from hdr.output import originals
from hdr.output.command_filter import CommandFilter, collecting_harness
from hdr.output.filtering import MAX_CHARACTERS
from hdr.secrets.masking import mask
from hdr.state.home import is_off
from hdr.workspace import Workspace

# A harness shows only about a third of what it reads, so this much of each end is kept.
_HEAD_BYTES, _TAIL_BYTES = 4000, 5500


def rewrite(path: str, script: str, prefix: ShellPrefix, harness_title: str) -> None:
    output_filter = CommandFilter(prefix.agent_command(script))
    workspace = output_filter.workspace
    if is_off(workspace.tree_state) or os.path.getsize(path) > MAX_CHARACTERS:
        return
    with open(path, "rb") as file:
        raw = file.read()
    shown = output_filter(raw)
    if len(shown) > prefix.max_output and output_filter.shortens:
        shown = _without_middle(workspace, raw, shown, harness_title)
    if shown != raw:
        with open(path, "r+b") as file:
            file.seek(len(raw))
            shown += file.read()  # from something that the command left running
            file.seek(0)
            file.write(shown)
            file.truncate()


def _without_middle(workspace: Workspace, raw: bytes, shown: bytes, harness_title: str) -> bytes:
    original = originals.as_bytes(mask(raw.decode(errors="surrogateescape"), workspace)[0])
    if not originals.save(workspace, original, may_use_temp=True):
        return shown
    head = shown[: shown.rfind(b"\n", 0, _HEAD_BYTES) + 1]
    tail = shown[-_TAIL_BYTES:].partition(b"\n")[2] or shown[-_TAIL_BYTES:]
    what = f"the middle, diagnostics included, to fit {harness_title}'s limit"
    cut_marker = originals.cut_marker(what, len(shown) - len(head) - len(tail), originals.ref_of(original))
    return head + f"{cut_marker}\n".encode() + tail


if __name__ == "__main__" and (harness := collecting_harness(1, os.environ)):
    profile = profile_of(harness)
    if profile.shell_prefix:
        rewrite("/proc/self/fd/1", sys.argv[1], profile.shell_prefix, profile.facts.title)
