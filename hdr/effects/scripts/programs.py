"""Reads a Python or JavaScript file, and the files beside it that it imports."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping

from tree_sitter import Language, Node, Parser

from hdr.effects.inline import has_relevant_words
from hdr.effects.inline.model import Value
from hdr.effects.inline.table_wipes import may_empty_table
from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.model import CodeEffects
from hdr.effects.scripts.program_flow import ProgramFlow
from hdr.effects.scripts.program_values import FALSE, ProgramValues
from hdr.shell.model import Command, ScriptText, Unreadable

_MAX_IMPORTS = 4
_PYTHON_IMPORT = re.compile(r"^(?:from|import) (\w+)(?![\w.])", re.MULTILINE)
_JAVASCRIPT_IMPORT = re.compile(r"""(?:from |import |require\()["'](\./[\w.-]+)["']""")


def read_program(
    command: Command, script: ScriptText, files: ScriptFiles, environ: Mapping[str, str]
) -> list[CodeEffects]:
    language, found = command.entry.language, list[CodeEffects]()
    modules = [each for each in _imports(script, language, files) if _may_have_effects(each[1])]
    if not (modules or _may_have_effects(script)):
        return []
    program = ProgramFlow(script, ProgramValues(command, script.start.path, files, environ), found)
    with contextlib.suppress(Unreadable, RecursionError):  # what was found before a limit still counts
        for name, file in modules[:_MAX_IMPORTS]:
            values = ProgramValues(command, file.start.path, files, environ)
            values.names |= {"__name__": Value(name), "__is_main": FALSE}
            module = ProgramFlow(file, values, found)
            module.run(_parse(file, language))
            program.use_module(name, module)
        program.run(_parse(script, language))
        program.run_commands()
    return found


def _may_have_effects(script: ScriptText) -> bool:
    return has_relevant_words(script.text) or may_empty_table(script.text)


def _imports(script: ScriptText, language: str, files: ScriptFiles) -> Iterator[tuple[str, ScriptText]]:
    """Each file in the script's folder that it imports, with the name that the evaluator gives it."""
    folder, is_python = os.path.dirname(script.start.path), language == "python"
    for name in dict.fromkeys((_PYTHON_IMPORT if is_python else _JAVASCRIPT_IMPORT).findall(script.text)):
        names = [name + ".py"] if is_python else [name, name + ".js", name.removesuffix(".js") + ".ts"]
        file = next(filter(None, (files.read(f"{folder}/{each}") for each in names)), None)
        if file and file.start.path != script.start.path and not name.endswith(".json"):
            yield name.replace("/", "."), file


def _parse(script: ScriptText, language: str) -> Node:
    if language == "python":
        import tree_sitter_python

        grammar = tree_sitter_python.language()
    else:
        import tree_sitter_typescript as typescript

        is_typescript = script.start.path.endswith((".ts", ".mts", ".cts"))
        grammar = typescript.language_typescript() if is_typescript else typescript.language_tsx()
    return Parser(Language(grammar)).parse(script.text.encode(errors="replace")).root_node
