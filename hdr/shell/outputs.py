"""What a few simple programs print, where their arguments decide it."""

from __future__ import annotations

import os
import time

from hdr.shell.files import note_write, path_of
from hdr.shell.model import HOLE, Word
from hdr.shell.options import Options
from hdr.util.text import shell_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from hdr.shell.programs import Call
    from hdr.shell.scope import Outcome

_LONGEST_SEQUENCE = 256


def write_output(call: Call) -> Outcome:
    program = call.command.program
    is_vague = program not in ("tee", "cat") and any(word.glob for word in call.arguments)
    output = None if is_vague else _PRINTERS[program](call)
    call.walker.budget.count(len(output or "") // 1000)
    call.frame.write(HOLE if output is None else output)
    return call.unchanged if output is None or HOLE in output else ([call.scope], [])


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    from hdr.shell.escapes import unescape

    return unescape(text)


def _echo(call: Call) -> str:
    texts, letters = [word.text for word in call.arguments], ""
    while texts and len(texts[0]) > 1 and texts[0][0] == "-" and not texts[0][1:].strip("neE"):
        letters += texts.pop(0)
    line = " ".join(texts)
    return (_unescaped(line) if "e" in letters else line) + ("" if "n" in letters else "\n")


def printf(words: Sequence[Word]) -> str:
    texts = [word.text for word in words]
    form, *values = texts[texts[:1] == ["--"] :] or [""]
    first, *pieces = _unescaped(form).replace("%%", "\1").split("%")
    if any(piece[:1] not in ("s", "b", "d", "q") for piece in pieces) or len(form) * len(values) > 1_000_000:
        return HOLE
    output = []
    for start in range(0, max(len(values), 1) if pieces else 1, len(pieces) or 1):
        output.append(first.replace("\1", "%"))
        for number, piece in enumerate(pieces, start):
            value = values[number] if number < len(values) else ""
            output += [_CONVERSIONS.get(piece[0], str)(value), piece[1:].replace("\1", "%")]
    return "".join(output)


_CONVERSIONS: dict[str, Callable[[str], str]] = {"b": _unescaped, "q": shell_word}


def _cat(call: Call) -> str:
    stdin = HOLE if call.frame.stdin is None else call.frame.stdin
    texts = [
        stdin if word.text == "-" else word.content.text if word.content else HOLE for word in call.arguments
    ]
    return "".join(texts) if texts else stdin


def _tee(call: Call) -> str:
    options = Options(call.arguments)
    content = Word(HOLE if call.frame.stdin is None else call.frame.stdin, origin=call.frame.piped_from)
    for target in () if call.frame.remote else options.operands:
        note_write(call.walker, target, call.scope.cwd, content, appends=options.has("-a --append"))
    return content.text


def _mktemp(call: Call) -> str | None:
    options = Options(call.arguments, "-p --suffix")
    template = options.operands[0].text if options.operands else "tmp.XXX"
    folder = options.value("-p --tmpdir")
    if folder:
        template = os.path.join(folder.text, template)
    elif not options.operands or options.has("-t --tmpdir"):
        given = call.variable("TMPDIR")
        inherited = "" if call.frame.remote else call.walker.environ.get("TMPDIR")
        template = os.path.join((given.text if given else inherited) or "/tmp", template)
    fresh = f"mktemp{len(call.walker.temporary) + 1}-fresh"
    head, marks, tail = template.rpartition("XXX")
    name = head.rstrip("X") + fresh + tail if marks else f"{template}.{fresh}"
    name += "".join([suffix.text for suffix in options.values("--suffix")])
    call.walker.temporary.append(path_of(Word(name), call.scope.cwd) or "")
    return name + "\n"


def _dirname(call: Call) -> str | None:
    operands = Options(call.arguments).operands
    if not all(word.known for word in operands):
        return None
    return "".join([(os.path.dirname(word.text.rstrip("/") or word.text) or ".") + "\n" for word in operands])


def _basename(call: Call) -> str | None:
    options = Options(call.arguments)
    if options.given or not options.operands or not all(word.known for word in options.operands):
        return None
    path, suffix, *_ = [word.text for word in options.operands] + [""]
    name = os.path.basename(path.rstrip("/")) or path[:1]
    return (name.removesuffix(suffix) or name) + "\n"


def _realpath(call: Call) -> str | None:
    options = Options(call.arguments)
    resolves = options.has("-f -e -m") if options.given else call.command.program == "realpath"
    cwd = call.scope.cwd
    if not resolves or call.frame.remote or not all(path_of(word, cwd) for word in options.operands):
        return None
    return "".join(
        [os.path.realpath(os.path.join(cwd or "/", word.text)) + "\n" for word in options.operands]
    )


def _top_level(call: Call) -> str | None:
    from hdr.repo import find_root

    if [word.text for word in call.arguments] != ["rev-parse", "--show-toplevel"] or call.frame.remote:
        return None
    root = find_root(os.path.realpath(call.scope.cwd)) if call.scope.cwd else None
    return root and root + "\n"


def _seq(call: Call) -> str | None:
    texts = [word.text for word in call.arguments]
    if len(texts) not in (1, 2) or not all(text.isdecimal() and len(text) < 10 for text in texts):
        return None
    numbers = range(int(texts[0]) if texts[1:] else 1, int(texts[-1]) + 1)
    return "".join([f"{number}\n" for number in numbers]) if len(numbers) <= _LONGEST_SEQUENCE else None


def _date(call: Call) -> str | None:
    """Mostly part of a new name, as in `backup-$(date +%F)`."""
    form = call.arguments[0].text if len(call.arguments) == 1 else ""
    if not form.startswith("+") or not (form.isascii() and form.isprintable()) or len(form) > 100:
        return None
    return time.strftime(form[1:].replace("%N", "000000000")) + "\n"


def _base64(call: Call) -> str | None:
    import binascii

    options = Options(call.arguments)
    if not options.has("-d -D --decode") or options.operands or HOLE in (call.frame.stdin or HOLE):
        return None
    try:
        return binascii.a2b_base64(call.frame.stdin or "").decode()
    except ValueError:
        return None


_PRINTERS: dict[str, Callable[[Call], str | None]] = {
    "echo": _echo,
    "printf": lambda call: printf(call.arguments),
    "cat": _cat,
    "tee": _tee,
    "pwd": lambda call: call.scope.cwd and call.scope.cwd + "\n",
    "mktemp": _mktemp,
    "dirname": _dirname,
    "basename": _basename,
    "realpath": _realpath,
    "readlink": _realpath,
    "git": _top_level,
    "seq": _seq,
    "date": _date,
    "base64": _base64,
}
