"""Predicts what simple programs print and which files a download fills, for later commands."""

from __future__ import annotations

import os
import time

from hdr.repo import find_root
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import options_of, parse_options
from hdr.shell.walk_state import CommandContext, NextScopes
from hdr.shell.written_files import path_of, record_write
from hdr.util.hints import Callable, Sequence
from hdr.util.text import shell_word

_MAX_SEQUENCE = 256
_PERCENT = "\1"  # stands for `%%` while a format is split at `%`


def write_output(context: CommandContext) -> NextScopes:
    program = context.command.name
    has_glob = program not in ("tee", "cat") and any(word.glob for word in context.arguments)
    output = None if has_glob else _PRINTERS[program](context)
    context.walker.budget.count(len(output or "") // 1000)
    context.frame.record_output(UNKNOWN if output is None else output)
    return context.unchanged if output is None or UNKNOWN in output else ([context.scope], [])


def record_download(context: CommandContext) -> None:
    options = options_of(context.command.entry, context.arguments)
    if context.command.name == "wget":
        targets, folder = options.values("-O", "--output-document"), options.last("-P", "--directory-prefix")
        uses_remote_names = not targets
    else:
        targets, folder = options.values("-o", "--output"), options.last("--output-dir")
        uses_remote_names = options.has("-O", "--remote-name")
    if uses_remote_names:
        targets += [Word(url.text.partition("?")[0].rpartition("/")[2]) for url in options.operands]
    for target in targets:
        path = Word(f"{folder.text}/{target.text}") if folder else target
        record_write(context.walker, path, context.scope.cwd, Word(UNKNOWN, origin=[context.command]))


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    from hdr.shell.escapes import unescape

    return unescape(text)


def echo(words: Sequence[Word]) -> str:
    texts, letters = [word.text for word in words], ""
    while texts and len(texts[0]) > 1 and texts[0][0] == "-" and not texts[0][1:].strip("neE"):
        letters += texts.pop(0)
    line = " ".join(texts)
    return (_unescaped(line) if "e" in letters else line) + ("" if "n" in letters else "\n")


def printf(words: Sequence[Word]) -> str:
    texts = [word.text for word in words]
    if texts[:1] == ["--"]:
        del texts[0]
    form, *values = texts or [""]
    first, *pieces = _unescaped(form).replace("%%", _PERCENT).split("%")
    if any(piece[:1] not in ("s", "b", "d", "q") for piece in pieces) or len(form) * len(values) > 1_000_000:
        return UNKNOWN
    output = []
    for start in range(0, max(len(values), 1) if pieces else 1, len(pieces) or 1):
        output.append(first.replace(_PERCENT, "%"))
        for number, piece in enumerate(pieces, start):
            value = values[number] if number < len(values) else ""
            output += [_CONVERSIONS.get(piece[0], str)(value), piece[1:].replace(_PERCENT, "%")]
    return "".join(output)


_CONVERSIONS: dict[str, Callable[[str], str]] = {"b": _unescaped, "q": shell_word}


def _stdin(context: CommandContext) -> str:
    return UNKNOWN if context.frame.stdin is None else context.frame.stdin


def _cat(context: CommandContext) -> str:
    texts = [
        _stdin(context) if word.text == "-" else word.content.text if word.content else UNKNOWN
        for word in context.arguments or [Word("-")]
    ]
    return "".join(texts)


def _tee(context: CommandContext) -> str:
    options = parse_options(context.arguments)
    content, appends = Word(_stdin(context), origin=context.frame.piped_from), options.has("-a", "--append")
    if not context.frame.remote:
        for target in options.operands:
            record_write(context.walker, target, context.scope.cwd, content, appends=appends)
    return content.text


def _mktemp(context: CommandContext) -> str | None:
    options = parse_options(context.arguments, "-p --suffix")
    template = options.operands[0].text if options.operands else "tmp.XXX"
    folder = options.last("-p", "--tmpdir")
    if folder:
        template = os.path.join(folder.text, template)
    elif not options.operands or options.has("-t", "--tmpdir"):
        given = context.variable("TMPDIR")
        inherited = "" if context.frame.remote else context.walker.environ.get("TMPDIR")
        template = os.path.join((given.text if given else inherited) or "/tmp", template)
    fresh = f"mktemp{len(context.walker.temporary_paths) + 1}-fresh"
    head, marks, tail = template.rpartition("XXX")
    name = head.rstrip("X") + fresh + tail if marks else f"{template}.{fresh}"
    name += "".join([suffix.text for suffix in options.values("--suffix")])
    context.walker.temporary_paths.append(path_of(Word(name), context.scope.cwd) or "")
    return name + "\n"


def _dirname(context: CommandContext) -> str | None:
    operands = parse_options(context.arguments).operands
    if not all(word.known for word in operands):
        return None
    return "".join([(os.path.dirname(word.text.rstrip("/") or word.text) or ".") + "\n" for word in operands])


def _basename(context: CommandContext) -> str | None:
    options = parse_options(context.arguments)
    if options.given or not options.operands or not all(word.known for word in options.operands):
        return None
    path, suffix, *_ = [word.text for word in options.operands] + [""]
    name = os.path.basename(path.rstrip("/")) or path[:1]
    return (name.removesuffix(suffix) or name) + "\n"


def _realpath(context: CommandContext) -> str | None:
    options = parse_options(context.arguments)
    resolves = options.has("-f", "-e", "-m") if options.given else context.command.program == "realpath"
    cwd = context.scope.cwd
    if not resolves or context.frame.remote or not all(path_of(word, cwd) for word in options.operands):
        return None
    paths = [os.path.join(cwd or "/", word.text) for word in options.operands]
    context.walker.examined += [("path", path) for path in paths]
    return "".join([os.path.realpath(path) + "\n" for path in paths])


def _git_top_level(context: CommandContext) -> str | None:
    if [word.text for word in context.arguments] != ["rev-parse", "--show-toplevel"] or context.frame.remote:
        return None
    root = find_root(os.path.realpath(context.scope.cwd)) if context.scope.cwd else None
    return root and root + "\n"


def _seq(context: CommandContext) -> str | None:
    texts = [word.text for word in context.arguments]
    if len(texts) not in (1, 2) or not all(text.isdecimal() and len(text) < 10 for text in texts):
        return None
    numbers = range(int(texts[0]) if texts[1:] else 1, int(texts[-1]) + 1)
    return "".join([f"{number}\n" for number in numbers]) if len(numbers) <= _MAX_SEQUENCE else None


def _date(context: CommandContext) -> str | None:
    """This output is mostly part of a new file name, as in `backup-$(date +%F)`."""
    form = context.arguments[0].text if len(context.arguments) == 1 else ""
    if not form.startswith("+") or not (form.isascii() and form.isprintable()) or len(form) > 100:
        return None
    context.walker.examined.append(("time", form[1:].replace("%N", "")))
    return time.strftime(form[1:].replace("%N", "000000000")) + "\n"


def _base64(context: CommandContext) -> str | None:
    import binascii

    options, encoded = parse_options(context.arguments), context.frame.stdin or UNKNOWN
    if not options.has("-d", "-D", "--decode") or options.operands or UNKNOWN in encoded:
        return None
    try:
        return binascii.a2b_base64(encoded).decode()
    except ValueError:
        return None


_PRINTERS: dict[str, Callable[[CommandContext], str | None]] = {
    "echo": lambda context: echo(context.arguments),
    "printf": lambda context: printf(context.arguments),
    "cat": _cat,
    "tee": _tee,
    "pwd": lambda context: context.scope.cwd and context.scope.cwd + "\n",
    "mktemp": _mktemp,
    "dirname": _dirname,
    "basename": _basename,
    "realpath": _realpath,
    "readlink": _realpath,
    "git": _git_top_level,
    "seq": _seq,
    "date": _date,
    "base64": _base64,
}
