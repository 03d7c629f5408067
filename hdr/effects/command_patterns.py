"""Matches a run against a command as rules and the catalogue write it: a program and its first words."""

from __future__ import annotations

from hdr.effects.model import Run, program_names
from hdr.programs.catalogue import word_list
from hdr.util.hints import Sequence
from hdr.util.text import matches_word


def word_positions(pattern: Sequence[str], run: Run) -> list[int | None] | None:
    """The index in the run of each word of a command pattern, or None if the run does not match.

    Options match in any order. The index of an option inside a cluster such as `-rf` is None.
    """
    if not any(matches_word(pattern[0], name) for name in program_names(run)):
        return None
    if not all(has_flag(run, word) or word in run.words[1:] for word in pattern[1:] if _is_option(word)):
        return None
    wanted = [word for word in pattern[1:] if not _is_option(word)]
    operands = _operand_positions(wanted, run.words, 1)
    if operands is None and (operands := _positions_with_alias(wanted, run)) is None:
        return None
    found: list[int | None] = [0]
    for word in pattern[1:]:
        if not _is_option(word):
            found.append(operands.pop(0))
        else:
            found.append(list(run.words).index(word) if word in run.words else None)
    return found


def _positions_with_alias(wanted: Sequence[str], run: Run) -> list[int] | None:
    """`_operand_positions` if the run spells the subcommand in another way, as `npm i` for `npm install`."""
    start = f"{run.words[0]} "
    for line in word_list("subcommand_aliases"):
        if line.startswith(start) and wanted[0] in (spellings := line[len(start) :].split("|")):
            for spelling in spellings:
                if positions := _operand_positions([spelling, *wanted[1:]], run.words, 1):
                    return positions
    return None


def _operand_positions(wanted: Sequence[str], words: Sequence[str], start: int) -> list[int] | None:
    """Where the wanted operands are, in order. Only options and their possible values may lie between."""
    if not wanted:
        return []
    for at in range(start, len(words)):
        if words[at].startswith("-") and words[at] != wanted[0]:
            continue
        if matches_word(wanted[0], words[at]):
            rest = _operand_positions(wanted[1:], words, at + 1)
            if rest is not None:
                return [at, *rest]
        may_be_value = _is_option(words[at - 1]) and "=" not in words[at - 1]
        if not may_be_value:
            break
    return None


def _is_option(word: str) -> bool:
    return word.startswith("-") and word.strip("-") != ""


def has_flag(run: Run, flag: str) -> bool:
    if "=" in flag:
        if any(matches_word(flag, word) for word in run.words):
            return True
        name, _, value = flag.partition("=")
        pairs = zip(run.words, run.words[1:], strict=False)
        return any(word == name and matches_word(value, following) for word, following in pairs)
    if any(matches_word(flag, given.partition("=")[0]) for given in run.flags):
        return True
    # `-rf` is a cluster for most programs, and `-delete` one word for a few.
    is_cluster = len(flag) > 2 and flag[1] != "-"
    return is_cluster and (flag in run.words or all(f"-{letter}" in run.flags for letter in flag[1:]))
