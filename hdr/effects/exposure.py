"""Whether what a command reads would be shown or sent, or ends in a count or in the environment."""

from __future__ import annotations

from hdr.effects.invocation import is_dotenv
from hdr.effects.options import parse
from hdr.effects.programs import INERT, SHOWS_CONTENT, SPELLINGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.model import Command

_PASSING = ("echo", "printf", "tr", "xargs", "base64", "rev")
_LOADING = ("eval", "source", ".", "env", "test", "[")
_QUIET_GREP = ("-q", "-c", "-l", "-L", "--quiet", "--silent", "--count", "--files-with-matches")
_MOST_STAGES = 12


def is_exposed(command: Command, commands: Sequence[Command], *, dotenv: bool, stage: int = 0) -> bool:
    """Follow the command's output to its end. Of a `dotenv` file only the values count."""
    name = _name(command)
    if name not in _PASSING and (name in INERT or name in _LOADING) and not (name == "env" and command.shown):
        return name in ("read", "mapfile", "readarray") and _feeds_something(command, commands, dotenv, stage)
    if name in ("grep", "rg") and parse(command.words[1:], "-e -f -m -A -B -C").has(*_QUIET_GREP):
        return False
    if dotenv and _keeps_only_names(name, command):
        return False
    if command.shown or stage > _MOST_STAGES or not (name in SHOWS_CONTENT or name in _PASSING):
        return True
    files = [r.target.text for r in command.redirects if r.operator != "<" and r.descriptor == 1]
    if files:
        return files[-1] != "/dev/null" and not (dotenv and is_dotenv(files[-1]))
    return _feeds_something(command, commands, dotenv, stage)


def _feeds_something(command: Command, commands: Sequence[Command], dotenv: bool, stage: int) -> bool:
    takers = [other for other in commands if not other.is_wrapper and _takes_from(other, command)]
    if _name(command) in ("read", "mapfile", "readarray"):
        # The body of a `while read` loop shares its input.
        files = [r.target.text for r in command.redirects if r.operator == "<"]
        takers += [
            other
            for other in commands
            if _name(other) in ("echo", "printf")
            and not all(word.known for word in other.words)
            and any(r.target.text in files for r in other.redirects)
        ]
    return any(is_exposed(taker, commands, dotenv=dotenv, stage=stage + 1) for taker in takers[:4])


def _takes_from(taker: Command, giver: Command) -> bool:
    pipelines = [taker.piped_from, *[word.origin for word in taker.words[1:]]]
    return taker is not giver and any(pipeline and pipeline[-1] is giver for pipeline in pipelines)


def _name(command: Command) -> str:
    name = command.program or "cat"  # `$(< file)`
    return SPELLINGS.get(name, name)


def _keeps_only_names(name: str, command: Command) -> bool:
    if name == "cut":
        arguments = parse(command.words[1:], "-d -f --delimiter --fields")
        return arguments.value("-d", "--delimiter") == "=" and arguments.value("-f", "--fields") == "1"
    if name in ("grep", "rg"):
        arguments = parse(command.words[1:], "-e")
        pattern = arguments.value("-e") or "".join([word.text for word in arguments.operands[:1]])
        rest = pattern.removeprefix("^").replace("[^=]", "").removesuffix("=")
        stops_at_equals = pattern.startswith("^") and not any(mark in rest for mark in ("=", ".", "^", "\\S"))
        return stops_at_equals and arguments.has("-o", "--only-matching")
    if name not in ("sed", "awk"):
        return False
    arguments = parse(command.words[1:], "-F -e")
    scripts = [word.text for word in arguments.values("-e") or arguments.operands[:1]]
    if name == "awk":
        return arguments.value("-F") == "=" and "".join("".join(scripts).split()).endswith("{print$1}")
    return any(
        script[:1] == "s" and script[2:5] in ("=.*", "=.+") and not ("&" in script or "\\" in script)
        for script in scripts
    )
