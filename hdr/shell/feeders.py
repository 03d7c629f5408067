"""Programs that run a command on names that they find or read: `xargs`, `find -exec`, `fd -x`, `parallel`."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.walk_state import CommandContext, Frame, NextScopes

_XARGS_VALUED = """-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -R -S -s --max-chars
    --process-slot-var"""
_PARALLEL_VALUED = """-j --jobs -P --max-procs -n --max-args -N --max-replace-args -L -I -a --arg-file -d
    --delimiter -S --sshlogin --sshloginfile --slf -C --colsep --halt --halt-on-error --joblog --results --res
    --timeout --delay --retries --env --workdir --wd --tmpdir --block --block-size --tagstring --tag-string
    --load --memfree --nice -s --max-chars -E --header --basefile --bf --return --trc --transferfile --tf
    --recstart --recend --rpl --trim --id --semaphorename --limit --termseq --sshdelay --ssh -J --profile
    --arg-sep --arg-file-sep --compress-program --filter --memsuspend --template"""
_DERIVED = ("{.}", "{/}", "{//}", "{/.}", "{#}", "{%}")
_NUMBERED = ("{1}", "{2}", "{3}", "{4}")
_MOST_ITEMS = 64


def feed(context: CommandContext) -> NextScopes:
    program = context.command.program
    context.frame.write(UNKNOWN)
    frame = context.frame.optional().replace(stdin=None, piped_from=())
    with context.walker.budget.nested():
        if program.endswith("xargs"):
            _xargs(context, frame)
        elif program == "parallel":
            _parallel(context, frame)
        elif program.endswith("find") and program != "fdfind":
            _find(context, frame)
        else:
            _fd(context, frame)
    return context.unchanged


def _filled(words: Sequence[Word], mark: str, item: Word) -> list[Word]:
    return [
        item
        if word.text == mark
        else Word(word.text.replace(mark, item.text), source=word.source, origin=[*word.origin, *item.origin])
        if mark in word.text
        else word
        for word in words
    ]


def _input(context: CommandContext, options: Options, *, by_line: bool) -> list[Word]:
    """The items on standard input, or one hole for them all."""
    stdin = context.frame.stdin
    if options.has("-a --arg-file"):
        return [Word(UNKNOWN, source="the names in a file")]
    if stdin and UNKNOWN not in stdin and not options.has("-0 --null -d --delimiter") and "\\" not in stdin:
        items = [line.strip() for line in stdin.splitlines()] if by_line else stdin.split()
        if len(items) <= _MOST_ITEMS and "'" not in stdin and '"' not in stdin:
            return [Word(item) for item in items if item]
    return [Word(UNKNOWN, source="its input", origin=context.frame.piped_from)]


def _xargs(context: CommandContext, frame: Frame) -> None:
    arguments = [
        Word("-I" + (word.text[2:] or "{}")) if word.text in ("-i", "-i{}") else word
        for word in context.arguments
    ]
    options = Options(arguments, _XARGS_VALUED, leading=0)
    if options.has("--help --version"):
        return
    context.command.is_wrapper = True
    words = options.operands or [Word("echo")]
    mark = options.value("-I -J --replace") or (Word("{}") if options.has("--replace") else None)
    if mark and mark.text:
        for item in _input(context, options, by_line=True) or [Word(UNKNOWN)]:
            context.walker.add_command(
                _filled(words, mark.text, item), context.scope, frame, context.variables
            )
        return
    items = _input(context, options, by_line=False)
    batches = [[item] for item in items] if options.has("-n --max-args -L") and _is_one(options) else [items]
    for batch in batches or [[]]:
        context.walker.add_command([*words, *batch], context.scope, frame, context.variables)


def _is_one(options: Options) -> bool:
    return [word.text for word in options.values("-n --max-args")] == ["1"]


def _find(context: CommandContext, frame: Frame) -> None:
    found = Word(UNKNOWN, source="{}", origin=[context.command])
    action, words = "", list[Word]()
    for word in [*context.arguments, Word(";")]:
        if not action:
            action = word.text if word.text in ("-exec", "-execdir", "-ok", "-okdir") else ""
        elif word.text == ";" or (word.text == "+" and words and "{}" in words[-1].text):
            scope = context.scope.replace(cwd=None) if action.endswith("dir") else context.scope
            if words:
                context.walker.add_command(_filled(words, "{}", found), scope, frame, context.variables)
            action, words = "", []
        else:
            words.append(word)


def _fd(context: CommandContext, frame: Frame) -> None:
    texts = [word.text for word in context.arguments]
    start = next((n + 1 for n, text in enumerate(texts) if text in ("-x", "-X", "--exec", "--exec-batch")), 0)
    end = texts.index(";", start) if ";" in texts[start:] else len(texts)
    if 0 < start < end:
        words = _templated(
            context.arguments[start:end], "{}", [Word(UNKNOWN, source="{}", origin=[context.command])]
        )
        context.walker.add_command(words, context.scope, frame, context.variables)


def _templated(words: Sequence[Word], mark: str, items: Sequence[Word]) -> list[Word]:
    """Put one job's items at the marks, or at the end if there is none."""
    if not any(each in word.text for word in words for each in (mark, *_DERIVED, *_NUMBERED)):
        return [*words, *items]
    for numbered, item in zip(_NUMBERED, items, strict=False):
        words = _filled(words, numbered, item)
    for derived in (*_DERIVED, *_NUMBERED):
        words = _filled(words, derived, Word(UNKNOWN, source=derived))
    words = [each for word in words for each in (items if word.text == mark else [word])]
    return _filled(words, mark, items[0])


def _jobs(context: CommandContext, options: Options) -> tuple[list[Word], list[list[Word]]]:
    """parallel's command, and each way to take one item from each list."""
    command: list[Word] = []
    lists: list[list[Word]] = []
    taker = command
    for word in options.operands:
        if not word.text.startswith(":::"):
            taker.append(word)
        elif word.text.startswith("::::"):
            lists.append([Word(UNKNOWN, source="the names in a file")])
            taker = []
        else:
            lists.append(taker := [])
    jobs: list[list[Word]] = [[]]
    for items in lists or [_input(context, options, by_line=True)]:
        is_few = len(jobs) * len(items) <= _MOST_ITEMS
        jobs = [[*job, item] for job in jobs for item in (items if is_few else [Word(UNKNOWN)])]
    return command, jobs


def _parallel(context: CommandContext, frame: Frame) -> None:
    from hdr.shell.folders import resolve_folder
    from hdr.shell.shells import as_one, child_scope, run_text

    options = Options(context.arguments, _PARALLEL_VALUED, leading=0)
    if options.has("--help --version --dry-run --dryrun --citation"):
        return
    context.command.is_wrapper = True
    words, jobs = _jobs(context, options)
    if options.has("-C --colsep"):  # a line holds several items
        jobs = [[Word(UNKNOWN, source="its input")]]
    mark = (options.value("-I --replace") or Word("")).text or "{}"
    scope = child_scope(context)
    if options.has("-S --sshlogin"):
        scope, frame = scope.replace(cwd=None), frame.replace(remote=True)
    elif folder := options.value("--wd --workdir"):
        scope = scope.replace(cwd=resolve_folder(folder, scope.cwd))
    for items in jobs:
        # A shell reads the joined words again, which breaks up `sh -c '...'`. Judge what was meant, too.
        if words[1:] and (options.has("-q --quote") or any(" " in word.text for word in words[1:])):
            context.walker.add_command(_templated(words, mark, items), scope, frame, context.variables)
        if not options.has("-q --quote"):
            code = as_one(_templated(words, mark, [*map(quoted, items)]) if words else items)
            run_text(context, code, scope, frame, forgiving=len(words) > 1)
