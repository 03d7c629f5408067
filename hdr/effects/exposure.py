"""Whether what a command reads would be shown or sent, or ends in a count or in the environment."""

from __future__ import annotations

from hdr.effects.options import parse
from hdr.effects.programs import INERT, SHOWS_CONTENT, SPELLINGS
from hdr.path_kinds import is_dotenv

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.scene import Scene
    from hdr.shell.model import Command, Word

_PASSING = ("echo", "printf", "tr", "xargs", "base64", "rev")
_LOADING = ("eval", "source", ".", "env", "test", "[")
_QUIET_GREP = ("-q", "-c", "-l", "-L", "--quiet", "--silent", "--count", "--files-with-matches")
_READING_LINES = ("read", "mapfile", "readarray")
_STORING = (["gh", "secret", "set"], ["gh", "auth", "login"])
_MOST_STAGES = 50


def is_exposed(command: Command, scene: Scene, *, dotenv: bool, only_shown: bool = False) -> bool:
    """Follow the command's output to its ends. Of a `dotenv` file only the values count.

    With `only_shown`, the output is the command's own, and is meant for a program or a file.
    """
    if command.program in ("echo", "printf") and not only_shown:
        return False  # in a loop, they share an input that they do not read
    pending, seen = [command], {command}
    while pending:
        stage = pending.pop()
        name, is_source = _name(stage), only_shown and stage is command
        if not is_source and _conceals(name, stage, dotenv):
            continue
        if name in _READING_LINES:
            takers = _echoes_of(stage, scene)
        elif not (is_source or name in SHOWS_CONTENT or name in _PASSING):
            if (only_shown and name != "tee") or (dotenv and _is_used(stage, seen)):
                continue
            return True
        elif stage.output_shown:
            return True
        elif files := [r.target.text for r in stage.redirects if r.operator != "<" and r.descriptor == 1]:
            if not (only_shown or files[-1] == "/dev/null" or (dotenv and is_dotenv(files[-1]))):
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
    if name in _PASSING or name in _READING_LINES or (name == "env" and command.output_shown):
        return False
    texts = [word.text for word in command.words[1:]]
    if name == "jq" and any(
        text.endswith(("keys", "keys[]", "length")) and "," not in text for text in texts
    ):
        return True
    if name in INERT or name in _LOADING or "--password-stdin" in texts or [name, *texts[:2]] in _STORING:
        return True
    if not dotenv:
        return False
    from hdr.effects.dotenv import hides_values

    return hides_values(name, command.words[1:])


def _is_used(taker: Command, stages: set[Command]) -> bool:
    from hdr.effects.dotenv import is_used

    return is_used(taker, stages)


def _echoes_of(reader: Command, scene: Scene) -> list[Command]:
    """The commands in a `while read` loop that print a variable. They share the loop's input."""
    inputs = [redirect for redirect in reader.redirects if redirect.operator == "<"]
    fields = [word.text for word in reader.words[1:] if not word.text.startswith("-")]
    values = fields[1:] if reader.variables.get("IFS") == "=" else []  # the first is only the name
    return [
        other
        for other in scene.commands
        if other.program in ("echo", "printf")
        and not all(word.known or (values and not _expands(word, values)) for word in other.words)
        and (
            any(r in other.redirects for r in inputs)
            or (reader.piped_from and other.piped_from == reader.piped_from)
        )
    ]


def _expands(word: Word, names: list[str]) -> bool:
    return any(f"${name}" in word.source or f"${{{name}}}" in word.source for name in names)


def _name(command: Command) -> str:
    name = command.program or "cat"  # `$(< file)`
    return SPELLINGS.get(name, name)
