"""Predicts whether a search of dotenv files shows only lines that hold no secret."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from hdr.effects.handlers.text import search_of
from hdr.effects.model import PLAIN_LINES, Effect, Search
from hdr.effects.plan_state import PlanState
from hdr.effects.regexes import search_regexes
from hdr.events import Call
from hdr.path_kinds import TOOL_FOLDERS, is_dotenv
from hdr.programs.catalogue import word_list
from hdr.secrets.scanning import is_secret_name
from hdr.secrets.settings import may_be_secret, setting_in
from hdr.shell.globs import matches
from hdr.shell.model import Command
from hdr.shell.options import Options, options_of
from hdr.util import timed_regex
from hdr.util.paths import read_bytes
from hdr.util.text import decode_lossy

_MAX_BYTES = 1 << 18
_MAX_FOLDERS = 5000
# Scripts that only print lines which match, or parts of them.
_SED_SELECTION = re.compile(
    r"/((?:[^/\\]|\\.)+)/(?:p|s/(?:[^/\\]|\\.)*/(?:[^/\\]|\\.)*/g?p)|s/((?:[^/\\]|\\.)+)/(?:[^/\\]|\\.)*/g?p"
)
_HEAD_COUNT = re.compile(r"-(?:n ?|-lines[= ])?(\d{1,4})(?: [^-\s]\S*)?")  # with at most one file
_AWK_SELECTION = re.compile(
    r'(?:/((?:[^/\\]|\\.)+)/|\$1 *== *"(\w+)") *(?:\{ *print[ $\d,]*(?:; *exit)? *\})?'
)


@dataclass
class _Selection:
    """The lines that one search lets through."""

    search: Search
    before: int = 0  # the lines that are shown around each match
    after: int = 0
    inverted: bool = False
    limit: int | None = None  # only so many lines from the start
    alters_lines: bool = False  # so what a later search would match is not known


def mark_plain_reads(state: PlanState, call: Call, tool_search: Search | None) -> None:
    """Name each such read `PLAIN_LINES`. `tool_search` is given if the call is of a harness's search tool."""
    readers = {id(effect): command for command, effects in state.reads.items() for effect in effects}
    is_current = True  # the disk shows the files as they are before the call
    for effect in state.effects:
        is_about_dotenv = is_dotenv(effect.path or "")
        if effect.kind == "read" and is_about_dotenv and not effect.recursive:
            if tool_search:
                selections = _selections_of_tool(call, tool_search)
            else:
                selections = _selections_from(readers[id(effect)], state) if id(effect) in readers else []
            if _shows_no_secret(effect, selections, is_current=is_current):
                effect.name = PLAIN_LINES
        elif is_about_dotenv or (effect.by and effect.by.opaque):
            is_current = False


def _selections_from(reader: Command, state: PlanState) -> list[_Selection]:
    """Those of the command that reads the file, and of the searches to which it is piped."""
    selections: list[_Selection] = []
    stage = reader
    while not (selections and selections[-1].alters_lines):
        if selection := _selection_of(stage):
            selections.append(selection)
        elif stage.name != "cat" or any(word.text.startswith("-") for word in stage.words):
            break
        consumers = state.consumers.get(stage, [])
        if len(consumers) != 1 or stage not in consumers[0].piped_from[-1:]:
            break
        stage = consumers[0]
    return selections


def _selections_of_tool(call: Call, search: Search) -> list[_Selection]:
    context = _context(lambda name: [str(call.arguments.get(name) or 0)])
    return [_Selection(search, *context)] if context else []


def _context(values_of: Callable[[str], list[str]]) -> tuple[int, int] | None:
    """The number of lines before and after a match, from the values of the options. None if it is unknown."""
    sides = [
        [value for name in word_list(f"lines_{side}_options") for value in values_of(name)]
        for side in ("before", "after")
    ]
    if not all(value.isdecimal() for values in sides for value in values):
        return None
    before, after = [max(map(int, values), default=0) for values in sides]
    return before, after


def _shows_no_secret(read: Effect, selections: list[_Selection], *, is_current: bool) -> bool:
    selections = list(takewhile(lambda selection: search_regexes(selection.search), selections))
    files = _files_opened(read.path or "", selections[0].search) if selections else None
    try:
        return files is not None and all(
            _file_shows_no_secret(file, selections, is_current=is_current) for file in files
        )
    except (OSError, timed_regex.SlowPattern):
        return False


def _files_opened(path: str, search: Search) -> list[str] | None:
    """With a filter such as `--include='.env*'`, `path` stands for all such files. None: too many."""
    names = [glob.rpartition("/")[2] for glob in search.globs if glob[:1] != "!"]
    files = [path]
    for number, (folder, folders, found) in enumerate(os.walk(os.path.dirname(path)) if names else ()):
        if number > _MAX_FOLDERS:
            return None
        folders[:] = [name for name in folders if name not in TOOL_FOLDERS]
        files += [f"{folder}/{name}" for name in found if is_dotenv(name) and _is_included(name, names)]
    return files


def _is_included(name: str, globs: Sequence[str]) -> bool:
    return any("{" in glob or matches(glob, name) for glob in globs)


def _file_shows_no_secret(path: str, selections: list[_Selection], *, is_current: bool) -> bool:
    exists = os.path.lexists(path)
    if exists and not (os.path.isfile(path) and os.path.getsize(path) <= _MAX_BYTES):
        return False
    lines = decode_lossy(read_bytes(path)).split("\n")
    shown = list(zip(lines, may_be_secret(lines), strict=True))
    for selection in selections:
        shown = _selected(shown, selection)
    is_understood = any(map(setting_in, lines)) if exists else os.path.isdir(os.path.dirname(path))
    is_predicted = (is_current and is_understood) or any(map(_names_plain_settings, selections))
    return is_predicted and not any(is_secret for _, is_secret in shown)


def _selected(lines: list[tuple[str, bool]], selection: _Selection) -> list[tuple[str, bool]]:
    regexes, kept = search_regexes(selection.search), set[int]()
    for at, (line, _) in enumerate(lines):
        if any(timed_regex.search(each.pattern, line, each.flags) for each in regexes) != selection.inverted:
            kept.update(range(max(0, at - selection.before), min(len(lines), at + selection.after + 1)))
    return [lines[at] for at in sorted(kept)][: selection.limit]


def _names_plain_settings(selection: _Selection) -> bool:
    """Where the lines are not known, the pattern must spell out names of no secrets, such as `^PORT=`."""
    choices = [choice for pattern in selection.search.patterns for choice in re.split(r"\\?\|", pattern)]
    names = [choice.strip("^()=") for choice in choices]
    is_plain = all(name.isidentifier() and not is_secret_name(name) for name in names)
    return is_plain and not (selection.inverted or selection.before or selection.after)


def _selection_of(command: Command) -> _Selection | None:
    options = options_of(command.entry, command.words[1:])
    script = "".join([word.text for word in options.operands[:1]]).strip()
    if command.name in ("grep", "rg"):
        return _search_selection(command, options)
    if command.name == "head" and (
        found := _HEAD_COUNT.fullmatch(" ".join(w.text for w in command.words[1:]))
    ):
        return _Selection(Search(patterns=["^"]), limit=int(found[1]))
    if command.name == "sed" and "-n" in options.flags and set(options.flags) <= {"-n", "-E", "-r"}:
        if found := _SED_SELECTION.fullmatch(script):
            search = Search(
                patterns=[found[1] or found[2]], syntax="extended" if options.has("-E", "-r") else "basic"
            )
            return _Selection(search, alters_lines=True)
    elif (
        command.name == "awk" and set(options.flags) <= {"-F"} and (found := _AWK_SELECTION.fullmatch(script))
    ):
        return _Selection(Search(patterns=[found[1] or found[2]]), alters_lines=True)
    return None


def _search_selection(command: Command, options: Options) -> _Selection | None:
    given = {name for name, _ in options.given}
    context = _context(lambda name: [word.text for word in options.values(name)])
    keeping, altering = word_list("line_keeping_grep_options"), word_list("line_altering_grep_options")
    inverted = options.has("-v", "--invert-match")
    # Leaving these out makes more lines match, which with `-v` would mean that fewer are shown.
    is_approximate = options.has("-w", "-x", "-S", "--word-regexp", "--line-regexp", "--smart-case")
    is_known = given <= {
        *keeping,
        *altering,
        *word_list("lines_before_options"),
        *word_list("lines_after_options"),
    }
    if not is_known or context is None or (inverted and is_approximate):
        return None
    has_pattern_option = options.has("-e", "--regexp")
    reads_several = len(options.operands) > (1 if has_pattern_option else 2) or any(
        w.glob for w in options.operands
    )
    return _Selection(
        search_of(command, options),
        *context,
        inverted=inverted,
        alters_lines=reads_several or not given <= set(keeping),
    )
