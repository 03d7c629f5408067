"""Programs that pick from files: grep and its kin, jq and yq."""

from __future__ import annotations

import os

from hdr.effects.model import Search
from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation
    from hdr.effects.options import Arguments

_SHARED = "-e -f -m -A -B -C --regexp --file --max-count --after-context --before-context --context "
_VALUED = {
    "grep": _SHARED + "-d -D --include --exclude --exclude-dir --exclude-from --label",
    "rg": _SHARED + "-g -t -T -j -M -r -E -d --glob --iglob --type --type-not --type-add --max-depth "
    "--replace --color --colors --sort --sortr --pre --max-columns --max-filesize --ignore-file --encoding",
    "ag": "-m -A -B -C -G -g --ignore --ignore-dir --depth",
    "ack": "-m -A -B -C --type --ignore-dir",
}
_NAMES_ONLY = ("-q", "-l", "-c", "--quiet", "--silent", "--count", "--files", "--files-with-matches")
# With these, the pattern does not tell which lines are shown.
_UNFORESEEN = ("-v", "-f", "-z", "--invert-match", "--file", "--search-zip", "--passthru", "--pre")


def plan_search(call: Invocation) -> None:
    arguments = call.parse(_VALUED[call.name])
    call.run.opaque |= arguments.has("--pre")
    if arguments.has(*_NAMES_ONLY, "--files-without-match") or (call.name != "rg" and arguments.has("-L")):
        return
    places = arguments.operands[0 if arguments.has("-e", "-f", "--regexp", "--file") else 1 :]
    is_recursive = call.name != "grep" or arguments.has("-r", "-R", "--recursive")
    if not places and is_recursive:
        places = [] if call.command.piped_from else [Word(".")]
    filters = arguments.values("--include", "-g", "--glob", "--iglob")
    search = _reach(call, arguments, filters) if is_recursive else None
    for place in places:
        # Searching `*` is searching the folder: no file in it was singled out.
        if place.glob and os.path.basename(place.text) == "*":
            place = Word(os.path.dirname(place.text) or ".")
        call.read(place, search=search)
        if filters and not os.path.isfile(call.path(place) or ""):
            from hdr.effects.wildcards import samples

            for name in [name for word in filters for name in samples(word.text)]:
                call.read(Word(f"{place.text}/{name}"))


def _reach(call: Invocation, arguments: Arguments, filters: list[Word]) -> Search:
    program, spelled = call.name, call.command.program
    globs = [word.text for word in filters]
    globs += ["!" + word.text for word in arguments.values("--exclude", "--exclude-dir", "--ignore-dir")]
    globs += ["type:" + word.text for word in arguments.values("-t", "--type")]
    if program == "rg" and not arguments.has("--hidden", "-.") and arguments.flags.count("-u") < 2:
        globs.append("!.*")
    patterns = arguments.values("-e", "--regexp") or arguments.operands[:1]
    is_foreseen = spelled in ("grep", "egrep", "fgrep", "rg") and not arguments.has(*_UNFORESEEN)
    is_fixed = spelled == "fgrep" or arguments.has("-F", "--fixed-strings")
    is_basic = spelled == "grep" and not arguments.has("-E", "-P", "--extended-regexp", "--perl-regexp")
    return Search(
        globs=globs,
        includes_ignored=program == "grep" or arguments.has("-u", "--no-ignore"),
        patterns=[word.text for word in patterns] if is_foreseen else [],
        syntax="fixed" if is_fixed else "basic" if is_basic else "extended",
        ignore_case=arguments.has("-i", "-S", "--ignore-case", "--smart-case"),
    )


def plan_query(call: Invocation) -> None:
    words, rest = [], iter(call.words)
    for word in rest:
        if word.text not in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            words.append(word)
        elif (pair := [next(rest, word), next(rest, word)]) and word.text.endswith("file"):
            call.read(pair[1])
    call.words = words
    arguments = call.parse("--indent -L" if call.name == "jq" else "-o -p -I --output-format --input-format")
    operands = arguments.operands
    if operands and operands[0].text in ("e", "eval", "ea", "eval-all"):
        operands = operands[1:]
    files = (
        operands if call.name == "yq" and len(operands) == 1 and not call.command.piped_from else operands[1:]
    )
    if call.name == "yq" and arguments.has("-i", "--inplace", "--in-place"):
        from hdr.effects.sed import edit_in_place

        edit_in_place(call, files)
    elif not arguments.has("--args", "--jsonargs"):
        for word in files:
            call.read(word)
