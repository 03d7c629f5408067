"""grep and its kin, and `test`."""

from __future__ import annotations

import os

from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_SHARED = "-e -f -m -A -B -C --regexp --file --max-count --after-context --before-context --context "
_VALUED = {
    "grep": _SHARED + "-d -D --include --exclude --exclude-dir --exclude-from --label",
    "rg": _SHARED + "-g -t -T -j -M -r -E -d --glob --iglob --type --type-not --type-add --max-depth "
    "--replace --color --colors --sort --sortr --pre --max-columns --max-filesize --ignore-file --encoding",
    "ag": "-m -A -B -C -G -g --ignore --ignore-dir --depth",
    "ack": "-m -A -B -C --type --ignore-dir",
}
_NAMES_ONLY = ("-q", "-l", "-c", "--quiet", "--silent", "--count", "--files", "--files-with-matches")


def plan_search(call: Invocation) -> None:
    arguments = call.parse(_VALUED[call.name])
    call.run.opaque |= arguments.has("--pre")
    if arguments.has(*_NAMES_ONLY, "--files-without-match") or (call.name != "rg" and arguments.has("-L")):
        return
    places = arguments.operands[0 if arguments.has("-e", "-f", "--regexp", "--file") else 1 :]
    if not places and (call.name != "grep" or arguments.has("-r", "-R", "--recursive")):
        places = [] if call.command.piped_from else [Word(".")]
    filters = arguments.values("--include", "-g", "--glob", "--iglob")
    for place in places:
        # Searching `*` is searching the folder: no file in it was singled out.
        if place.glob and os.path.basename(place.text) == "*":
            place = Word(os.path.dirname(place.text) or ".")
        call.read(place)
        if filters and not os.path.isfile(call.path(place) or ""):
            from hdr.effects.wildcards import samples

            for name in [name for word in filters for name in samples(word.text)]:
                call.read(Word(f"{place.text}/{name}"))


def plan_test(call: Invocation) -> None:
    for option, word in zip(call.words, call.words[1:], strict=False):
        if option.text in ("-e", "-f", "-s") and (path := call.path(word)):
            call.scene.tested.add(os.path.realpath(path))
