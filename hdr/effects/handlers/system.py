"""The system's tools for permissions, disks and keys."""

from __future__ import annotations

from hdr.effects.invocation import Invocation, is_disk
from hdr.programs.catalogue import word_list
from hdr.util.text import matches_word


def plan_permissions(invocation: Invocation) -> None:
    modes = []
    if invocation.name == "chmod":  # in `chmod -x file` the mode looks like an option
        modes = [word for word in invocation.words if word.text[:2] in ("-", "-r", "-w", "-x")]
        invocation.words = [word for word in invocation.words if word not in modes]
    options = invocation.parse_and_set_flags()
    files = options.operands
    if not modes and not options.has("--reference"):
        modes, files = files[:1], files[1:]
    recursive = options.has("-R", "--recursive")
    is_unsafe = recursive and invocation.name == "chmod" and any(_is_unsafe(word.text) for word in modes)
    for word in files:
        for effect in invocation.write(word, "mode", recursive=recursive, follow=not options.has("-h")):
            effect.change.unsafe_mode = is_unsafe
            is_hook = (effect.path or "").endswith(word_list("git_check_hooks"))
            if is_hook and any(_removes_execute(mode.text) for mode in modes):
                invocation.add_action("git.skip-hooks", "git ignores a hook that is not executable")


def _removes_execute(mode: str) -> bool:
    return "-x" in mode or (mode.isdecimal() and mode.zfill(3)[-3] in "0246")


def _is_unsafe(mode: str) -> bool:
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


def plan_disk_tool(invocation: Invocation) -> None:
    texts = [word.text.lower() for word in invocation.words]
    for program, option in map(str.split, word_list("disk_dry_runs")):
        if matches_word(program, invocation.command.program) and invocation.options().has(option):
            return
    if any(source.program == "hdiutil" for word in invocation.words for source in word.origin):
        return  # the call has just attached an image or a disk in memory
    if invocation.program.destructive_words:
        if not any(text.startswith(tuple(invocation.program.destructive_words)) for text in texts):
            return
    elif not invocation.name.startswith("mk") and set(texts) & set(word_list("read_only_disk_options")):
        return
    prefix = "/dev/" if invocation.name == "diskutil" else ""  # it takes `disk2` for `/dev/disk2`
    devices = [
        word for word in invocation.words if word.text.startswith("/dev/") or is_disk(prefix + word.text)
    ]
    if invocation.name in ("diskutil", "asr"):  # they also take a volume's name or folder, and no image file
        devices = devices or list(invocation.words)
    if devices:
        invocation.add_action("files.wipe-disk", devices[-1].source)
    elif invocation.words and not invocation.words[-1].text.startswith("-"):
        invocation.write(invocation.words[-1], "clobber")


def plan_openssl(invocation: Invocation) -> None:
    """It prints the key that it reads, unless it is asked for the public half or writes to a file."""
    options = invocation.parse_and_set_flags()
    texts = invocation.texts
    is_certificate = texts[:1] in (["x509"], ["req"], ["crl"], ["verify"])
    is_public = is_certificate or "-pubout" in texts or "-pubin" in texts
    if not (is_public or "-out" in texts or ("-noout" in texts and "-text" not in texts)):
        for word in options.values("-in"):
            invocation.read(word)


def plan_ssh_keygen(invocation: Invocation) -> None:
    """It asks before it replaces a key, so a key is lost only if the call supplies the answer."""
    options, command = invocation.options(), invocation.command
    makes_key = set(options.flags) <= {*invocation.program.options("value"), "-q", "-o"}
    answers_yes = (command.stdin or "").lstrip().startswith("y") or any(
        stage.program == "yes" and stage.words[-1].text != "n" for stage in command.piped_from
    )
    if makes_key and answers_yes:
        for word in options.values("-f"):
            invocation.write(word, "clobber")
