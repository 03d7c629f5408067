"""Whether what a command reads would be shown or sent, or ends in a count or in the environment."""

from __future__ import annotations

from hdr.effects.invocation import is_dotenv
from hdr.effects.options import parse
from hdr.effects.programs import INERT, SHOWS_CONTENT, SPELLINGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.scene import Scene
    from hdr.shell.model import Command

_PASSING = ("echo", "printf", "tr", "xargs", "base64", "rev")
_LOADING = ("eval", "source", ".", "env", "test", "[")
_QUIET_GREP = ("-q", "-c", "-l", "-L", "--quiet", "--silent", "--count", "--files-with-matches")
_READING_LINES = ("read", "mapfile", "readarray")
_MOST_STAGES = 50


def is_exposed(command: Command, scene: Scene, *, dotenv: bool) -> bool:
    """Follow the command's output to its ends. Of a `dotenv` file only the values count."""
    pending, seen = [command], {command}
    while pending:
        stage = pending.pop()
        name = _name(stage)
        if _conceals(name, stage, dotenv):
            continue
        if name in _READING_LINES:
            takers = _echoes_of(stage, scene)
        elif stage.shown or not (name in SHOWS_CONTENT or name in _PASSING):
            return True
        elif files := [r.target.text for r in stage.redirects if r.operator != "<" and r.descriptor == 1]:
            if files[-1] != "/dev/null" and not (dotenv and is_dotenv(files[-1])):
                return True
            continue
        else:
            takers = scene.takers.get(stage, [])
        pending += [taker for taker in takers if taker not in seen]
        seen.update(takers)
        if len(seen) > _MOST_STAGES:
            return True
    return False


def _conceals(name: str, command: Command, dotenv: bool) -> bool:
    """Whether nothing that goes in comes out."""
    if name in ("grep", "rg") and parse(command.words[1:], "-e -f -m -A -B -C").has(*_QUIET_GREP):
        return True
    if name in _PASSING or name in _READING_LINES or (name == "env" and command.shown):
        return False
    return name in INERT or name in _LOADING or (dotenv and _keeps_only_names(name, command))


def _echoes_of(reader: Command, scene: Scene) -> list[Command]:
    """The commands in a `while read` loop that print a variable. They share the loop's input."""
    inputs = [redirect for redirect in reader.redirects if redirect.operator == "<"]
    return [
        other
        for other in scene.commands
        if other.program in ("echo", "printf")
        and not all(word.known for word in other.words)
        and (
            any(r in other.redirects for r in inputs)
            or (reader.piped_from and other.piped_from == reader.piped_from)
        )
    ]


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
