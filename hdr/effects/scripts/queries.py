"""Files of SQL or other commands that a database client or a framework's console is given."""

from __future__ import annotations

import os

from hdr.effects.handlers import run_handler
from hdr.effects.invocation import Invocation
from hdr.effects.scripts.files import ScriptFiles, printed_files
from hdr.programs.catalogue import word_list
from hdr.shell.model import ScriptText, Word
from hdr.util.hints import Sequence

_MAX_FILES = 40


def plan_query_files(invocation: Invocation, files: ScriptFiles, inputs: Sequence[str]) -> None:
    """Judge each file as if its text were the client's standard input."""
    folder = invocation.cwd or "/"
    paths = [*inputs, *_named_files(invocation), *_included(invocation, _typed_text(invocation), folder)]
    seen: set[str] = set()
    while paths and len(seen) < _MAX_FILES:
        script = files.read(paths.pop(0))
        if script and script.start.path not in seen:
            seen.add(script.start.path)
            _plan_file(invocation, script)
            paths += _included(invocation, script.text, os.path.dirname(script.start.path))


def _typed_text(invocation: Invocation) -> str:
    values = [text.partition("=")[2] if text.startswith("--") else text for text in invocation.texts]
    return "\n".join([*values, invocation.command.stdin or ""])


def _named_files(invocation: Invocation) -> list[str]:
    """The files in options and operands, and in `psql -c "$(cat FILE)"`."""
    options, endings = invocation.options(), word_list("query_file_endings")
    words = options.values(*invocation.program.options("file"))
    words += [word for word in options.operands if word.text.endswith(endings)]
    paths = [path for word in words if not word.content for path in invocation.paths(word) or ()]
    return paths + [path for word in invocation.words for path in printed_files(word.origin)]


def _included(invocation: Invocation, text: str, own_folder: str) -> list[str]:
    """The files of `\\i FILE`, `source FILE` and `.read FILE`."""
    includes, paths = word_list("query_includes"), []
    for line in text.splitlines() if any(word in text or word.upper() in text for word in includes) else ():
        verb, _, rest = line.strip().partition(" ")
        name = rest.strip(" ;'\"")
        if verb.lower() in includes and (path := invocation.path(Word(name))):
            paths.append(os.path.join(own_folder, name) if verb in ("\\ir", "\\include_relative") else path)
    return paths


def _plan_file(invocation: Invocation, script: ScriptText) -> None:
    lower, effects = script.text.lower(), invocation.state.effects
    if not any(word in lower for word in word_list("query_destroying_words")) or _is_new_database(invocation):
        return
    known = {(effect.name, effect.detail) for effect in effects if effect.by is invocation.run}
    line, first = script.start.replace(), len(effects)
    command = invocation.command.replace(stdin=script.text, source=line, may_not_run=False)
    inner = invocation.planner.inside_script(command, invocation)
    run_handler(inner)
    effects[first:] = [effect for effect in effects[first:] if (effect.name, effect.detail) not in known]
    if effects[first:]:
        line.number = line_of_statement(script.text, effects[first].detail)


def _is_new_database(invocation: Invocation) -> bool:
    """Whether SQLite would create the database, so that a schema's `DROP TABLE IF EXISTS` loses nothing."""
    if invocation.program.handler != "databases.plan_sqlite":
        return False
    operands = [word for word in invocation.options().operands if not word.text.startswith("file:")]
    path = invocation.path(operands[0]) if operands else None
    return path is not None and not os.path.exists(path)


def line_of_statement(text: str, statement: str) -> int:
    """Return the first line that has the most of a statement's leading words."""
    words = statement.replace("()", " ").upper().split()
    lines = [line.partition("--")[0] for line in text.upper().splitlines()]
    for count in range(len(words), 0, -1):
        for number, line in enumerate(lines, 1):
            is_filtered = " WHERE " in line and "WHERE" not in words
            if all(word in line for word in words[:count]) and not is_filtered:
                return number
    return 1
