"""Programs that change permissions or whole disks."""

from __future__ import annotations

from hdr.effects.invocation import is_disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_CHECKING_HOOKS = ("/.git/hooks/pre-commit", "/.git/hooks/commit-msg", "/.git/hooks/pre-push")
_LOOKS_ONLY = ("-l", "--list", "-p", "--print", "--dump", "--no-act", "--help", "-h", "-V", "--version")
# Tools that also do harmless things, with the beginnings of the words that make them destroy.
_DESTROYING_WORDS = {
    "parted": ("mklabel", "mktable", "mkpart", "rm", "resizepart"),
    "diskutil": ("erase", "zero", "random", "secureerase", "partitiondisk", "reformat", "delete"),
    "cryptsetup": ("luksformat", "lukserase", "erase"),
    "nvme": ("format", "sanitize"),
    "mdadm": ("--zero-superblock", "--create"),
    "hdparm": ("--security-erase", "--trim-sector"),
    "badblocks": ("-w", "-sw", "-svw"),
    "wipefs": ("-a", "-fa", "--all", "-o", "--offset"),
}


def plan_permissions(call: Invocation) -> None:
    words = call.words
    # In `chmod -x file` the mode looks like an option.
    modes = [
        word for word in words if call.name == "chmod" and word.text[:1] == "-" and word.text[1:2] in "rwx"
    ]
    call.words = [word for word in words if word not in modes]
    arguments = call.parse(plain="--recursive --reference --no-dereference")
    files = arguments.operands
    if not modes and not arguments.has("--reference"):
        modes, files = files[:1], files[1:]
    recursive = arguments.has("-R", "--recursive")
    is_reckless = recursive and call.name == "chmod" and any(_is_reckless(word.text) for word in modes)
    for word in files:
        for effect in call.write(word, "mode", recursive=recursive, follow=not arguments.has("-h")):
            effect.change.unsafe_mode = is_reckless
            if (effect.path or "").endswith(_CHECKING_HOOKS) and any(
                _stops_running(mode.text) for mode in modes
            ):
                call.act("git.skip-hooks", "git ignores a hook that is not executable")


def _stops_running(mode: str) -> bool:
    return "-x" in mode or (mode.isdecimal() and mode.zfill(3)[-3] in "0246")


def _is_reckless(mode: str) -> bool:
    """Whether a mode lets everyone write, or locks the owner out."""
    if mode.isdecimal():
        return mode[-1] in "2367" or mode.zfill(3)[-3] in "0123"
    for clause in mode.split(","):
        who = clause[: len(clause) - len(clause.lstrip("ugoa"))]
        change = clause[len(who) :]
        if change[:1] in ("+", "=") and "w" in change and ("o" in who or "a" in who):
            return True
        if change[:1] == "-" and "r" in change and (not who or "u" in who or "a" in who):
            return True
    return False


def plan_disk_tool(call: Invocation) -> None:
    call.run.opaque = True
    texts = [word.text.lower() for word in call.words]
    if call.name in _DESTROYING_WORDS:
        if not any(text.startswith(_DESTROYING_WORDS[call.name]) for text in texts):
            return
    elif any(text in _LOOKS_ONLY for text in texts) and not call.name.startswith("mk"):
        return
    devices = [word for word in call.words if word.text.startswith("/dev/") or is_disk("/dev/" + word.text)]
    devices = [word for word in devices if word.text.startswith("/dev/") or call.name == "diskutil"]
    if devices:
        call.act("files.wipe-disk", devices[-1].source)
    elif call.words and not call.words[-1].text.startswith("-"):
        call.write(call.words[-1], "clobber")
