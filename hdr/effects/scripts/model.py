"""What the readers of scripts produce."""

from __future__ import annotations

from hdr.effects.inline.model import InlineEffects
from hdr.shell.model import Command, ScriptLine, Word
from hdr.util.hints import Mapping, Sequence, fast_dataclass


@fast_dataclass
class ShellText:
    """Text that gets a shell of its own: a script, a line of a recipe, or an entry of package.json."""

    text: str
    start: ScriptLine
    cwd: str | None
    variables: Mapping[str, str] = {}  # added to its environment
    arguments: Sequence[Word] = ()  # from `$0` on
    may_not_run: bool = False
    may_fail: bool = False  # the runner goes on if it fails
    stops_at_error: bool = False  # as with `sh -e`
    is_zsh: bool = False


@fast_dataclass
class CodeEffects:
    """What one statement of a Python, JavaScript or Ruby file would do."""

    source: ScriptLine
    effects: InlineEffects
    may_not_run: bool = False


@fast_dataclass
class Reading:
    """All that one command would run from files."""

    commands: list[Command] = []
    code: list[CodeEffects] = []
