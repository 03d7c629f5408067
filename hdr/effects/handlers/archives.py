"""Programs that pack and unpack. What an archive holds is not looked at: unpacking is opaque."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.shell.model import Word


def plan_tar(invocation: Invocation) -> None:
    if invocation.words and invocation.words[0].text.isalpha():
        letters, rest = invocation.words[0].text, list(invocation.words[1:])
        # In the old style, `tar cfz out.tgz dir`, values follow in the order of their letters.
        words = []
        for letter in letters:
            words.append(Word("-" + letter))
            if rest and "-" + letter in invocation.program.options("value"):
                words.append(rest.pop(0))
        invocation.words = words + rest
    options = invocation.parse_and_set_flags()
    if options.has("-t", "--list"):
        return
    if not options.has("-c", "-r", "-u", "--create", "--append", "--update"):
        invocation.run.opaque = True
        return
    for archive in options.values("-f", "--file"):
        if archive.text != "-":
            invocation.write(archive, "replace" if options.has("-c", "--create") else "append")
    folder = options.value("-C", "--directory")
    for word in options.operands:
        member = Word(os.path.join(folder, word.text), source=word.source) if folder else word
        invocation.read(member, sent=True)
        if options.has("--remove-files"):
            how = "remove" if options.value("-f") == "/dev/null" else "move"
            invocation.delete(member, recursive=True, how=how)


def plan_zip(invocation: Invocation) -> None:
    if "-x" in invocation.texts:  # the rest are patterns to leave out
        invocation.words = invocation.words[: invocation.texts.index("-x")]
    options = invocation.parse_and_set_flags()
    for word in options.operands[1:]:
        invocation.read(word, sent=True)
        if options.has("-m", "--move"):
            invocation.delete(word, recursive=True, how="move")


def plan_compression(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    unpacks = "decoder" in invocation.program.traits or options.has("-d", "--decompress")
    for word in options.operands:
        if options.has("-c", "--stdout"):
            invocation.read(word)
            continue
        invocation.run.opaque = True
        for path in invocation.paths(word) or ():
            result = (
                path.removesuffix(invocation.program.suffix) if unpacks else path + invocation.program.suffix
            )
            invocation.write(
                Word(result), "clobber" if options.has("-f", "--force") and result != path else "edit"
            )
            if not options.has("-k", "--keep"):
                invocation.delete(Word(path), how="move")
