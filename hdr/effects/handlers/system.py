"""Tools for permissions, disks and keys, and those that rewrite a repository: bfg, jj and hdr itself."""

from __future__ import annotations

from hdr.effects.invocation import Invocation, is_disk
from hdr.effects.model import Effect
from hdr.programs.catalogue import word_list
from hdr.shell.model import Word
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path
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


def plan_bfg(invocation: Invocation) -> None:
    """The BFG Repo-Cleaner is started as `bfg` or as `java -jar bfg-VERSION.jar`."""
    names = [word.text.rpartition("/")[2] for word in invocation.command.words[:3]]
    if any(name == "bfg" or (name.startswith("bfg") and name.endswith(".jar")) for name in names):
        invocation.add_action("git.rewrite-history")


def plan_jujutsu(invocation: Invocation) -> None:
    """Beside a Git repository, the change that jj calls `@` is Git's uncommitted work."""
    options = invocation.options()
    verb, *operands = options.operands or [Word("")]
    revisions = options.values("-r", "--into", "--to", "-t", "-c", "--changes-in")
    if verb.text == "abandon":
        revisions, operands = revisions + operands, []
    is_current = not revisions or any(word.text == "@" for word in revisions)
    if verb.text in ("restore", "abandon") and is_current and not options.has("-i", "--interactive"):
        root = invocation.state.workspace.root
        for path in [path for word in operands for path in invocation.paths(word) or [root]] or [root]:
            for kind in ("tracked", "untracked"):  # jj takes in new files by itself
                invocation.add_effect(Effect("discard", name=kind, recursive=True), path, follow=False)


def plan_hdr(invocation: Invocation) -> None:
    options = invocation.options()
    command = options.operands[0].text if options.operands else ""
    invocation.run.opaque |= command not in word_list("read_only_hdr_commands")
    invocation.state.shows_content |= command in word_list("showing_hdr_commands")
    if command == "undo" and not options.has("--help"):
        paths = _paths_of_undo(invocation, options.operands[1:])
        for path in [] if _is_advised_undo(invocation, options.operands[1:], paths) else paths:
            for kind in ("tracked", "untracked"):
                invocation.state.effects.append(
                    Effect("discard", path, name=kind, by=invocation.run, recursive=True)
                )


def _is_advised_undo(invocation: Invocation, operands: Sequence[Word], paths: Sequence[str]) -> bool:
    """Whether it is the undo that an open notice tells the agent to run, which the gate must not stop."""
    from hdr.state.notices import OpenNotices

    workspace = invocation.state.workspace
    if not (operands and workspace.tree) or {*invocation.texts} - {
        "undo",
        "--yes",
        "-y",
        *[w.text for w in operands],
    }:
        return False
    return any(
        {real_path(f"{workspace.root}/{path}") for path in command.get("paths") or [""]}.issuperset(paths)
        for notice in OpenNotices(workspace.tree_state).all()
        if str(notice.step) == operands[0].text
        for command in notice.commands
        if [*command["words"][:2]] == ["hdr", "undo"]
    )


def _paths_of_undo(invocation: Invocation, operands: Sequence[Word]) -> list[str]:
    """The paths that `hdr undo [STEP] [PATH]...` is limited to, or else the root."""
    root = invocation.state.workspace.root
    has_values = any(text.startswith(("--session", "--root")) for text in invocation.texts)
    words = operands[1:] if operands and operands[0].text.isdigit() else operands
    found = [invocation.paths(word) if word.known and word.glob is None else None for word in words]
    paths = [real_path(path) for each in found for path in each or ()]
    is_limited = paths and all(found) and not has_values and all(is_under(path, root) for path in paths)
    return paths if is_limited else [root]
