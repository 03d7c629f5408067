"""Programs that search or edit text: grep and its like, jq, yq and sed."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.model import Search
from hdr.shell.model import Command, Word
from hdr.shell.options import Options
from hdr.util.edits import FileEdit
from hdr.util.hints import Sequence

# With these, the pattern does not tell which lines are shown.
_UNPREDICTABLE = ("-f", "-z", "--file", "--search-zip", "--passthru", "--pre")


def plan_search(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    if options.has(*invocation.program.options("quiet")):
        return
    places = options.operands[0 if options.has("-e", "-f", "--regexp", "--file") else 1 :]
    is_recursive = invocation.name != "grep" or options.has("-r", "-R", "--recursive")
    if not places and is_recursive and not invocation.command.piped_from:
        places = [Word(".")]
    filters = _name_filters(options)
    search = search_of(invocation.command, options) if is_recursive else None
    if search and options.has("-v", "--invert-match"):
        search.patterns = []
    for place in places:
        # Searching `*` is searching the folder: no file in it was singled out.
        if place.glob and os.path.basename(place.text) == "*":
            place = Word(os.path.dirname(place.text) or ".")
        invocation.read(place, search=search)
        if filters and not os.path.isfile(invocation.path(place) or ""):
            from hdr.effects.wildcards import sample_names

            for name in sample_names(filters):
                invocation.read(Word(f"{place.text}/{name}"))


def _name_filters(options: Options) -> list[str]:
    return [word.text for word in options.values("--include", "-g", "--glob", "--iglob")]


def search_of(command: Command, options: Options) -> Search:
    """The files and the patterns of grep or its like. It is the caller's job to look for `-v`."""
    program, typed = command.name, command.program
    excluded = options.values("--exclude", "--exclude-dir", "--ignore-dir")
    globs = _name_filters(options) + ["!" + word.text for word in excluded]
    globs += ["type:" + word.text for word in options.values("-t", "--type")]
    if program == "rg" and not options.has("--hidden", "-.") and options.flags.count("-u") < 2:
        globs.append("!.*")
    patterns = options.values("-e", "--regexp") or options.operands[:1]
    is_predictable = typed in ("grep", "egrep", "fgrep", "rg") and not options.has(*_UNPREDICTABLE)
    is_fixed = typed == "fgrep" or options.has("-F", "--fixed-strings")
    is_basic = typed == "grep" and not options.has("-E", "-P", "--extended-regexp", "--perl-regexp")
    return Search(
        globs=globs,
        includes_ignored=program == "grep" or options.has("-u", "--no-ignore"),
        patterns=[word.text for word in patterns] if is_predictable else [],
        syntax="fixed" if is_fixed else "basic" if is_basic else "extended",
        ignore_case=options.has("-i", "-S", "--ignore-case", "--smart-case"),
    )


def plan_query(invocation: Invocation) -> None:
    words, rest = [], iter(invocation.words)
    for word in rest:
        if word.text not in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            words.append(word)
            continue
        _name, value = next(rest, word), next(rest, word)
        if word.text.endswith("file"):
            invocation.read(value)
    invocation.words = words
    options = invocation.parse_and_set_flags()
    operands = options.operands
    if operands and operands[0].text in ("e", "eval", "ea", "eval-all"):
        operands = operands[1:]
    has_no_filter = invocation.name == "yq" and len(operands) == 1 and not invocation.command.piped_from
    for word in operands if has_no_filter else operands[1:]:
        if invocation.name == "yq" and options.has("-i", "--inplace", "--in-place"):
            invocation.write(word, "edit")
        elif not options.has("--args", "--jsonargs"):
            invocation.read(word)


def plan_sed(invocation: Invocation) -> None:
    from hdr.effects.sed_script import SedScript

    invocation.words = _with_attached_suffix(invocation.words)
    options = invocation.parse_and_set_flags()
    script = SedScript(options)
    invocation.run.opaque |= bool(script.commands)
    for text in script.commands:
        invocation.run_text(text, invocation.cwd, reconstructed=True)
    for name in script.inserted:
        invocation.read(Word(name))
    for name in script.written:
        invocation.write(Word(name), "replace")
    if not options.has("-i", "-I", "--in-place"):
        for word in script.operand_files:
            invocation.read(word)
        return
    added = "\n".join(script.added)
    for word in script.operand_files:
        invocation.write(word, "edit", edit=FileEdit(word.text, added=added) if added else None)
    if backup_suffix := options.value("-i", "-I", "--in-place"):
        invocation.run.opaque |= "*" in backup_suffix
        for path in [path for word in script.operand_files for path in invocation.paths(word) or ()]:
            invocation.write(Word(path + backup_suffix), "edit")


def _with_attached_suffix(words: Sequence[Word]) -> Sequence[Word]:
    """BSD takes the suffix of `-i` as a word of its own. No script is empty or begins with a dot."""
    for at, word in enumerate(words[:-2]):
        if not word.text.startswith("-"):
            break
        suffix = words[at + 1].text
        if word.text[1:].lstrip("nErsz") in ("i", "I") and suffix[:1] in ("", "."):
            return [*words[:at], Word(word.text + suffix), *words[at + 2 :]]
    return [word for word in words if word.text]
