"""Programs that run a command on names that they find or read: `xargs`, `find -exec`, `fd -x`, `parallel`."""

from __future__ import annotations

from hdr.shell.model import FIND_EXEC_ACTIONS, UNKNOWN, Word
from hdr.shell.options import Options, options_of, quoted
from hdr.shell.walk_state import CommandContext, Frame, NextScopes
from hdr.util.hints import Sequence

# The placeholders of parallel and fd: for a part of an item, and for the item of each list.
_DERIVED = ("{.}", "{/}", "{//}", "{/.}", "{#}", "{%}")
_NUMBERED = ("{1}", "{2}", "{3}", "{4}")
_MAX_ITEMS = 64


def run_per_item(context: CommandContext) -> NextScopes:
    context.frame.record_output(UNKNOWN)
    frame = context.frame.optional().replace(stdin=None, piped_from=())
    with context.walker.budget.nested():
        _FEEDERS[context.command.name](context, frame)
    return context.unchanged


def _substitute(words: Sequence[Word], placeholder: str, item: Word) -> list[Word]:
    def substituted(word: Word) -> Word:
        if word.text == placeholder:
            return item
        text = word.text.replace(placeholder, item.text)
        return Word(text, source=word.source, origin=[*word.origin, *item.origin])

    return [substituted(word) if placeholder in word.text else word for word in words]


def _input_items(context: CommandContext, options: Options, *, by_line: bool) -> list[Word]:
    """Return the items on standard input, or one unknown word for them all."""
    if options.has("-a", "--arg-file"):
        return [Word(UNKNOWN, source="the names in a file")]
    stdin = context.frame.stdin or UNKNOWN
    is_plain = not any(mark in stdin for mark in (UNKNOWN, "\\", "'", '"'))
    if is_plain and not options.has("-0", "--null", "-d", "--delimiter"):
        items = [line.strip() for line in stdin.splitlines()] if by_line else stdin.split()
        if len(items) <= _MAX_ITEMS:
            return [Word(item) for item in items if item]
    return [Word(UNKNOWN, source="its input", origin=context.frame.piped_from)]


def _xargs(context: CommandContext, frame: Frame) -> None:
    arguments = [Word("-I{}") if word.text in ("-i", "-i{}") else word for word in context.arguments]
    options = options_of(context.command.entry, arguments)
    if options.has("--help", "--version"):
        return
    context.command.is_wrapper = True
    words = options.operands or [Word("echo")]
    placeholder = options.last("-I", "-J", "--replace") or (Word("{}") if options.has("--replace") else None)
    if placeholder and placeholder.text:
        for item in _input_items(context, options, by_line=True) or [Word(UNKNOWN)]:
            context.start(_substitute(words, placeholder.text, item), context.scope, frame)
        return
    items = _input_items(context, options, by_line=False)
    batches = [[item] for item in items] if options.value("-n", "--max-args") == "1" else [items]
    for batch in batches or [[]]:
        context.start([*words, *batch], context.scope, frame)


def _find(context: CommandContext, frame: Frame) -> None:
    found = Word(UNKNOWN, source="{}", origin=[context.command])
    action, words = "", list[Word]()
    for word in [*context.arguments, Word(";")]:
        if not action:
            action = word.text if word.text in FIND_EXEC_ACTIONS else ""
        elif word.text == ";" or (word.text == "+" and words and "{}" in words[-1].text):
            scope = context.scope.replace(cwd=None) if action.endswith("dir") else context.scope
            if words:
                context.start(_substitute(words, "{}", found), scope, frame)
            action, words = "", []
        else:
            words.append(word)


def _fd(context: CommandContext, frame: Frame) -> None:
    texts = [word.text for word in context.arguments]
    start = next((n + 1 for n, text in enumerate(texts) if text in ("-x", "-X", "--exec", "--exec-batch")), 0)
    end = texts.index(";", start) if ";" in texts[start:] else len(texts)
    if 0 < start < end:
        found = Word(UNKNOWN, source="{}", origin=[context.command])
        context.start(_job_words(context.arguments[start:end], "{}", [found]), context.scope, frame)


def _job_words(words: Sequence[Word], placeholder: str, items: Sequence[Word]) -> list[Word]:
    """Return the command with one job's items at the placeholders, or at the end if it has none."""
    if not any(each in word.text for word in words for each in (placeholder, *_DERIVED, *_NUMBERED)):
        return [*words, *items]
    for numbered, item in zip(_NUMBERED, items, strict=False):
        words = _substitute(words, numbered, item)
    for derived in (*_DERIVED, *_NUMBERED):
        words = _substitute(words, derived, Word(UNKNOWN, source=derived))
    words = [each for word in words for each in (items if word.text == placeholder else [word])]
    return _substitute(words, placeholder, items[0])


def _jobs(context: CommandContext, options: Options) -> tuple[list[Word], list[list[Word]]]:
    """Return parallel's command, and each way to take one item from each list."""
    command: list[Word] = []
    lists: list[list[Word]] = []
    current = command
    for word in options.operands:
        if not word.text.startswith(":::"):
            current.append(word)
        elif word.text.startswith("::::"):
            lists.append([Word(UNKNOWN, source="the names in a file")])
            current = []
        else:
            lists.append(current := [])
    jobs: list[list[Word]] = [[]]
    for items in lists or [_input_items(context, options, by_line=True)]:
        is_few = len(jobs) * len(items) <= _MAX_ITEMS
        jobs = [[*job, item] for job in jobs for item in (items if is_few else [Word(UNKNOWN)])]
    return command, jobs


def _parallel(context: CommandContext, frame: Frame) -> None:
    from hdr.shell.folders import resolve_folder
    from hdr.shell.shells import child_scope, join_words, run_text

    options = options_of(context.command.entry, context.arguments)
    if options.has("--help", "--version", "--dry-run", "--dryrun", "--citation"):
        return
    context.command.is_wrapper = True
    words, jobs = _jobs(context, options)
    if options.has("-C", "--colsep"):  # a line holds several items
        jobs = [[Word(UNKNOWN, source="its input")]]
    placeholder = options.value("-I", "--replace") or "{}"
    scope = child_scope(context)
    if options.has("-S", "--sshlogin"):
        scope, frame = scope.replace(cwd=None), frame.replace(remote=True)
    elif folder := options.last("--wd", "--workdir"):
        scope = scope.replace(cwd=resolve_folder(folder, scope.cwd))
    for items in jobs:
        # A shell reads the joined words again, which breaks up `sh -c '...'`. List the unbroken command too.
        if words[1:] and (options.has("-q", "--quote") or any(" " in word.text for word in words[1:])):
            context.start(_job_words(words, placeholder, items), scope, frame)
        if not options.has("-q", "--quote"):
            code = join_words(_job_words(words, placeholder, [*map(quoted, items)]) if words else items)
            run_text(context, code, scope, frame, forgiving=len(words) > 1)


_FEEDERS = {"xargs": _xargs, "parallel": _parallel, "find": _find, "fd": _fd}
