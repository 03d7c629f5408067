"""Programs that run a command on names that they find or read: `xargs`, `find -exec`, `fd -x`, `parallel`."""

from __future__ import annotations

from hdr.shell.model import HOLE, Word
from hdr.shell.options import Options, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.programs import Call
    from hdr.shell.scope import Frame, Outcome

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


def feed(call: Call) -> Outcome:
    program = call.command.program
    call.frame.write(HOLE)
    frame = call.frame.aside().but(stdin=None, piped_from=())
    with call.walker.budget:
        if program.endswith("xargs"):
            _xargs(call, frame)
        elif program == "parallel":
            _parallel(call, frame)
        elif program.endswith("find") and program != "fdfind":
            _find(call, frame)
        else:
            _fd(call, frame)
    return call.unchanged


def _filled(words: Sequence[Word], mark: str, item: Word) -> list[Word]:
    return [
        item
        if word.text == mark
        else Word(word.text.replace(mark, item.text), source=word.source, origin=[*word.origin, *item.origin])
        if mark in word.text
        else word
        for word in words
    ]


def _input(call: Call, options: Options, *, by_line: bool) -> list[Word]:
    """The items on standard input, or one hole for them all."""
    stdin = call.frame.stdin
    if options.has("-a --arg-file"):
        return [Word(HOLE, source="the names in a file")]
    if stdin and HOLE not in stdin and not options.has("-0 --null -d --delimiter") and "\\" not in stdin:
        items = [line.strip() for line in stdin.splitlines()] if by_line else stdin.split()
        if len(items) <= _MOST_ITEMS and "'" not in stdin and '"' not in stdin:
            return [Word(item) for item in items if item]
    return [Word(HOLE, source="its input", origin=call.frame.piped_from)]


def _xargs(call: Call, frame: Frame) -> None:
    arguments = [
        Word("-I" + (word.text[2:] or "{}")) if word.text in ("-i", "-i{}") else word
        for word in call.arguments
    ]
    options = Options(arguments, _XARGS_VALUED, leading=0)
    if options.has("--help --version"):
        return
    call.command.is_wrapper = True
    words = options.operands or [Word("echo")]
    mark = options.value("-I -J --replace") or (Word("{}") if options.has("--replace") else None)
    if mark and mark.text:
        for item in _input(call, options, by_line=True) or [Word(HOLE)]:
            call.walker.start(_filled(words, mark.text, item), call.scope, frame, call.variables)
        return
    items = _input(call, options, by_line=False)
    batches = [[item] for item in items] if options.has("-n --max-args -L") and _is_one(options) else [items]
    for batch in batches or [[]]:
        call.walker.start([*words, *batch], call.scope, frame, call.variables)


def _is_one(options: Options) -> bool:
    return [word.text for word in options.values("-n --max-args")] == ["1"]


def _find(call: Call, frame: Frame) -> None:
    found = Word(HOLE, source="{}", origin=[call.command])
    action, words = "", list[Word]()
    for word in [*call.arguments, Word(";")]:
        if not action:
            action = word.text if word.text in ("-exec", "-execdir", "-ok", "-okdir") else ""
        elif word.text == ";" or (word.text == "+" and words and "{}" in words[-1].text):
            scope = call.scope.but(cwd=None) if action.endswith("dir") else call.scope
            if words:
                call.walker.start(_filled(words, "{}", found), scope, frame, call.variables)
            action, words = "", []
        else:
            words.append(word)


def _fd(call: Call, frame: Frame) -> None:
    texts = [word.text for word in call.arguments]
    start = next((n + 1 for n, text in enumerate(texts) if text in ("-x", "-X", "--exec", "--exec-batch")), 0)
    end = texts.index(";", start) if ";" in texts[start:] else len(texts)
    if 0 < start < end:
        words = _templated(call.arguments[start:end], "{}", [Word(HOLE, source="{}", origin=[call.command])])
        call.walker.start(words, call.scope, frame, call.variables)


def _templated(words: Sequence[Word], mark: str, items: Sequence[Word]) -> list[Word]:
    """Put one job's items at the marks, or at the end if there is none."""
    if not any(each in word.text for word in words for each in (mark, *_DERIVED, *_NUMBERED)):
        return [*words, *items]
    for numbered, item in zip(_NUMBERED, items, strict=False):
        words = _filled(words, numbered, item)
    for derived in (*_DERIVED, *_NUMBERED):
        words = _filled(words, derived, Word(HOLE, source=derived))
    words = [each for word in words for each in (items if word.text == mark else [word])]
    return _filled(words, mark, items[0])


def _jobs(call: Call, options: Options) -> tuple[list[Word], list[list[Word]]]:
    """parallel's command, and each way to take one item from each list."""
    command: list[Word] = []
    lists: list[list[Word]] = []
    taker = command
    for word in options.operands:
        if not word.text.startswith(":::"):
            taker.append(word)
        elif word.text.startswith("::::"):
            lists.append([Word(HOLE, source="the names in a file")])
            taker = []
        else:
            lists.append(taker := [])
    jobs: list[list[Word]] = [[]]
    for items in lists or [_input(call, options, by_line=True)]:
        is_few = len(jobs) * len(items) <= _MOST_ITEMS
        jobs = [[*job, item] for job in jobs for item in (items if is_few else [Word(HOLE)])]
    return command, jobs


def _parallel(call: Call, frame: Frame) -> None:
    from hdr.shell.folders import folder_named
    from hdr.shell.shells import as_one, child_scope, run_text

    options = Options(call.arguments, _PARALLEL_VALUED, leading=0)
    if options.has("--help --version --dry-run --dryrun --citation"):
        return
    call.command.is_wrapper = True
    words, jobs = _jobs(call, options)
    if options.has("-C --colsep"):  # a line holds several items
        jobs = [[Word(HOLE, source="its input")]]
    mark = (options.value("-I --replace") or Word("")).text or "{}"
    scope = child_scope(call)
    if options.has("-S --sshlogin"):
        scope, frame = scope.but(cwd=None), frame.but(remote=True)
    elif folder := options.value("--wd --workdir"):
        scope = scope.but(cwd=folder_named(folder, scope.cwd))
    for items in jobs:
        # A shell reads the joined words again, which breaks up `sh -c '...'`. Judge what was meant, too.
        if words[1:] and (options.has("-q --quote") or any(" " in word.text for word in words[1:])):
            call.walker.start(_templated(words, mark, items), scope, frame, call.variables)
        if not options.has("-q --quote"):
            code = as_one(_templated(words, mark, [*map(quoted, items)]) if words else items)
            run_text(call, code, scope, frame, forgiving=len(words) > 1)
