"""Matches the words of a rule against a run, a tool or a host."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run


def fits(pattern: str, word: str) -> bool:
    """`*` stands for any text."""
    first, *rest = pattern.split("*")
    if not rest:
        return word == pattern
    at, end = len(first), len(word) - len(rest[-1])
    if end < at or not word.startswith(first) or not word.endswith(rest[-1]):
        return False
    for piece in rest[:-1]:
        at = word.find(piece, at, end)
        if at < 0:
            return False
        at += len(piece)
    return True


def program_names(run: Run) -> list[str]:
    """`pip3.12` is `pip3` and `pip` as well."""
    program = run.words[0] if run.words else ""
    family = program.rstrip("0123456789.")
    return [program, program.partition(".")[0], family] if family in ("pip", "python") else [program]


def has_flag(run: Run, flag: str) -> bool:
    if "=" in flag:
        name, _, value = flag.partition("=")
        pairs = zip(run.words, run.words[1:], strict=False)
        return any(fits(flag, word) for word in run.words) or any(
            a == name and fits(value, b) for a, b in pairs
        )
    if any(fits(flag, given.partition("=")[0]) for given in run.flags):
        return True
    # `-rf` is a cluster for most programs, and `-delete` one word for a few.
    is_cluster = len(flag) > 2 and flag[1] != "-"
    return is_cluster and (flag in run.words or all(f"-{letter}" in run.flags for letter in flag[1:]))


def positions(pattern: Sequence[str], run: Run) -> list[int | None] | None:
    """Where each word of the pattern stands in the run, or None if the run is another command.

    Options may stand anywhere. One that is inside a cluster has no position of its own.
    """
    if not any(fits(pattern[0], name) for name in program_names(run)):
        return None
    if not all(has_flag(run, word) or word in run.words[1:] for word in pattern[1:] if _is_option(word)):
        return None
    operands = _operands([word for word in pattern[1:] if not _is_option(word)], run.words, 1)
    if operands is None:
        return None
    found: list[int | None] = [0]
    for word in pattern[1:]:
        if not _is_option(word):
            found.append(operands.pop(0))
        else:
            found.append(list(run.words).index(word) if word in run.words else None)
    return found


def is_one_of(patterns: Sequence[Sequence[str]], run: Run | None) -> bool:
    return run is not None and any(positions(pattern, run) is not None for pattern in patterns)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word.strip("-") != ""


def _operands(wanted: Sequence[str], words: Sequence[str], start: int) -> list[int] | None:
    if not wanted:
        return []
    for at in range(start, len(words)):
        if words[at].startswith("-") and words[at] != wanted[0]:
            continue
        if fits(wanted[0], words[at]) and (rest := _operands(wanted[1:], words, at + 1)) is not None:
            return [at, *rest]
        may_be_value = _is_option(words[at - 1]) and "=" not in words[at - 1]
        if not may_be_value:
            break
    return None


def is_tool(patterns: Sequence[str], neutral: str, native: str) -> bool:
    """`mcp` is every MCP tool, and `mcp:server` every tool of that server."""
    names = {neutral, native, neutral.partition("/")[0], neutral.partition(":")[0]}
    return any(fits(pattern.lower(), name.lower()) for pattern in patterns for name in names)


def is_host(patterns: Sequence[str], host: str) -> bool:
    """A name covers its subdomains. The last pattern that fits counts, and `!` makes it an exception."""
    host = host.lower().rstrip(".")
    for pattern in reversed(patterns):
        name = pattern.removeprefix("!")
        if fits(name, host) or fits(f"*.{name}", host):
            return name == pattern
    return False
