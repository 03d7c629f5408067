"""Programs that pack and unpack. What an archive holds is not looked at: unpacking is opaque."""

from __future__ import annotations

import os

from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_TAR_VALUED = "-f -C -T -X -I -b --file --directory --exclude --files-from --exclude-from --transform"
_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "gunzip": ".gz", "bunzip2": ".bz2", "unxz": ".xz"}


def plan_tar(call: Invocation) -> None:
    if call.words and call.words[0].text.isalpha():
        letters, rest = call.words[0].text, list(call.words[1:])
        # In the old style, `tar cfz out.tgz dir`, values follow in the order of their letters.
        spelled = [[Word("-" + c), *([rest.pop(0)] if c in "fCTXb" and rest else [])] for c in letters]
        call.words = [word for option in spelled for word in option] + rest
    arguments = call.parse(_TAR_VALUED, plain="--create --list --extract --remove-files")
    if arguments.has("-t", "--list"):
        return
    if not arguments.has("-c", "-r", "-u", "--create", "--append", "--update"):
        call.run.opaque = True
        return
    for archive in arguments.values("-f", "--file"):
        if archive.text != "-":
            call.write(archive, "replace" if arguments.has("-c", "--create") else "append")
    folder = arguments.value("-C", "--directory")
    for word in arguments.operands:
        member = Word(os.path.join(folder, word.text), source=word.source) if folder else word
        call.read(member, sent=True)
        if arguments.has("--remove-files"):
            call.delete(
                member, recursive=True, how="move" if arguments.value("-f") != "/dev/null" else "remove"
            )


def plan_zip(call: Invocation) -> None:
    texts = [word.text for word in call.words]
    call.words = call.words[: texts.index("-x")] if "-x" in texts else call.words
    arguments = call.parse("-b -n -t -P")
    call.run.opaque = True
    for word in arguments.operands[1:]:
        call.read(word, sent=True)
        if arguments.has("-m", "--move"):
            call.delete(word, recursive=True, how="move")


def plan_unzip(call: Invocation) -> None:
    call.run.opaque |= not call.parse("-d -P").has("-l", "-p", "-t", "-v", "-Z")


def plan_compression(call: Invocation) -> None:
    arguments = call.parse("-S -T --suffix --threads")
    if arguments.has("-l", "-t", "--list", "--test"):
        return
    suffix = _SUFFIXES[call.name]
    unpacks = "un" in call.name or arguments.has("-d", "--decompress")
    for word in arguments.operands:
        if arguments.has("-c", "--stdout"):
            call.read(word)
            continue
        call.run.opaque = True
        for path in call.paths(word) or ():
            result = path.removesuffix(suffix) if unpacks else path + suffix
            call.write(
                Word(result), "clobber" if arguments.has("-f", "--force") and result != path else "edit"
            )
            if not arguments.has("-k", "--keep"):
                call.delete(Word(path), how="move")
