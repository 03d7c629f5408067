"""Finds a likely `rm` or `git` command in the words of an opaque program."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.shell.model import Word
from hdr.shell.options import quoted
from hdr.util.hints import Sequence

_TRAITS_WITHOUT_COMMANDS = {"shell", "transparent", "takes-text"}
_MAX_WORDS = 50


def plan_likely_command(invocation: Invocation) -> None:
    first, entry, words = invocation.command.words[0], invocation.program, invocation.words
    may_be_any = not first.known or first.glob or invocation.name.lower() in ("rm", "git")
    if may_be_any and (program := _program_taking(words)):
        invocation.treat_as([Word(program), *words])  # `$RM -rf src`, `$(which git) reset --hard`
        return
    if entry.language or _TRAITS_WITHOUT_COMMANDS.intersection(entry.traits):
        return
    # Plan the end of `./with-env.sh git reset --hard`, or of `opam exec -- rm -r src`.
    for at, word in enumerate(words[:_MAX_WORDS]):
        follows_dashes = at > 0 and words[at - 1].text == "--"
        is_command = follows_dashes and "often-wrapped" in built_in_catalogue().find(word.text).traits
        if is_command or (word.text and word.text == _program_taking(words[at + 1 : at + 2])):
            invocation.run_text(
                " ".join([quoted(each).text for each in words[at:]]), invocation.cwd, reconstructed=True
            )
            return


def _program_taking(words: Sequence[Word]) -> str:
    """Return `rm` or `git` if these arguments are typical of it."""
    first = words[0].text if words else ""
    if first.startswith("-") and sorted(first[1:].lower().replace("v", "")) == ["f", "r"]:
        return "rm"
    return "git" if first in word_list("destructive_git_subcommands") else ""
