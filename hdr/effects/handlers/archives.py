"""Programs that pack and unpack. What an archive holds is not looked at: unpacking is opaque."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.shell.model import Word


def plan_tar(call: Invocation) -> None:
    if call.words and call.words[0].text.isalpha():
        letters, rest = call.words[0].text, list(call.words[1:])
        # In the old style, `tar cfz out.tgz dir`, values follow in the order of their letters.
        words = []
        for letter in letters:
            words.append(Word("-" + letter))
            if rest and "-" + letter in call.program.options("value"):
                words.append(rest.pop(0))
        call.words = words + rest
    options = call.parse_fully()
    if options.has("-t", "--list"):
        return
    if not options.has("-c", "-r", "-u", "--create", "--append", "--update"):
        call.run.opaque = True
        return
    for archive in options.values("-f", "--file"):
        if archive.text != "-":
            call.write(archive, "replace" if options.has("-c", "--create") else "append")
    folder = options.value("-C", "--directory")
    for word in options.operands:
        member = Word(os.path.join(folder, word.text), source=word.source) if folder else word
        call.read(member, sent=True)
        if options.has("--remove-files"):
            how = "remove" if options.value("-f") == "/dev/null" else "move"
            call.delete(member, recursive=True, how=how)


def plan_zip(call: Invocation) -> None:
    if "-x" in call.texts:  # the rest are patterns to leave out
        call.words = call.words[: call.texts.index("-x")]
    options = call.parse_fully()
    for word in options.operands[1:]:
        call.read(word, sent=True)
        if options.has("-m", "--move"):
            call.delete(word, recursive=True, how="move")


def plan_compression(call: Invocation) -> None:
    options = call.parse_fully()
    unpacks = "decoder" in call.program.traits or options.has("-d", "--decompress")
    for word in options.operands:
        if options.has("-c", "--stdout"):
            call.read(word)
            continue
        call.run.opaque = True
        for path in call.paths(word) or ():
            result = path.removesuffix(call.program.suffix) if unpacks else path + call.program.suffix
            call.write(Word(result), "clobber" if options.has("-f", "--force") and result != path else "edit")
            if not options.has("-k", "--keep"):
                call.delete(Word(path), how="move")
