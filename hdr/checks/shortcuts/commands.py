"""Commands that check something, and that can no longer fail, check less, or are gone.

Only changed files are read, so a removed check that still runs from an unchanged file is named. A condition
that is merely never true, and a smaller matrix, are not.
"""

import os
from collections.abc import Callable, Iterator, Sequence

from hdr.checks.done.commands import narrows
from hdr.checks.shortcuts.check_commands import CheckCommand, check_commands
from hdr.checks.shortcuts.documents import options_in
from hdr.checks.shortcuts.model import CHECK_WEAKENED, PATTERNS, FileChange, ListFiles, Shortcut, quoted
from hdr.checks.shortcuts.settings import Comparison, values_of
from hdr.checks.shortcuts.tasks import Reader, is_workflow
from hdr.checks.shortcuts.tools import is_listed, tools

_Key = Callable[[CheckCommand], object]
# From the surest way to recognise a command after the change to the least sure.
_KEYS: tuple[_Key, ...] = (
    lambda each: (each.place, each.words, each.excuse),
    lambda each: (each.place, each.words),
    lambda each: (each.words, each.excuse),
    lambda each: each.words,
    lambda each: (each.place, each.words[: 3 if "run" in each.words[:2] else 2]),
    lambda each: (each.place, each.kind, each.program),
    lambda each: (each.kind, each.program),
    lambda each: (each.place, each.kind),
)
_NO_FOLDER = "/dev/null"  # so that no word is taken for a file


class ChangedCommands:
    """The commands of one file before and after a change. Raises `UnreadableFile`."""

    def __init__(self, change: FileChange, read: Reader, files: ListFiles) -> None:
        self._change, self._is_workflow, self._files = change, is_workflow(change.path), files
        old_tasks, new_tasks = (list(read(change.path, text)) for text in (change.old, change.new))
        self._places = {task.place for task in new_tasks}
        self._old, self._new = (
            [each for task in tasks for each in check_commands(task) if self._is_relied_on(each)]
            for tasks in (old_tasks, new_tasks)
        )
        self._pairs: dict[CheckCommand, CheckCommand] = {}
        unmatched = list(self._new)
        for key in _KEYS:
            for old in [each for each in self._old if each not in self._pairs]:
                if now := next((each for each in unmatched if key(each) == key(old)), None):
                    self._pairs[old] = now
                    unmatched.remove(now)
        self.gained = [each for each in unmatched if not each.excuse]

    def _is_relied_on(self, command: CheckCommand) -> bool:
        return self._is_workflow or not PATTERNS.optional_task.search(command.place)

    def weakened(self, gained: Sequence[CheckCommand]) -> Iterator[Shortcut]:
        """`gained` are the new commands of all changed files, to which a check may have moved."""
        for old in [each for each in self._old if each.kind != "other" and not each.excuse]:
            now, name = self._pairs.get(old), f"{quoted(old.text)} in {quoted(old.place)}"
            has_moved = any(each.kind in (old.kind, "possible") for each in gained)
            found: list[tuple[str, str]] = []
            if now and now.excuse:
                if not any(each.words == old.words for each in gained):
                    found = [("ignored", f"can no longer fail, because of {now.excuse}")]
            elif now and now.words != old.words and now.program == old.program:
                weaker = self._weaker_options(old, now)
                found = [(each.subject, f"asks for less: {each.what}") for each in weaker]
                word = "" if has_moved or old.kind == "build" else _narrowed_by(old, now)
                # A linter is often pointed at the folder with the code, but hardly at one file.
                if word and (old.kind != "lint" or (word[0] != "-" and os.path.splitext(word)[1])):
                    found.append(("narrowed", f"now runs less, because of {quoted(word)}"))
            elif not now and not has_moved and self._is_missed(old):
                found = [("removed", "no longer runs")]
            for subject, what in found:
                line = self._change.line_with(now.excuse.strip("`") if now else "", old.program, old.place)
                yield Shortcut(CHECK_WEAKENED, self._change.path, f"{name} {subject}", f"{name} {what}", line)

    def _weaker_options(self, old: CheckCommand, new: CheckCommand) -> Comparison:
        tool, folder = tools()[0], "" if self._is_workflow else os.path.dirname(self._change.path)
        before, after = (values_of(tool, options_in(each.words, f"{old.program} ")) for each in (old, new))
        return Comparison(tool, before, after, folder, self._files)

    def _is_missed(self, old: CheckCommand) -> bool:
        """Whether nothing that is left does the work of a command that is gone."""
        if old.kind == "build" or any(
            each.place == old.place and each.kind not in ("lint", "build") for each in self.gained
        ):
            return False
        left = [each for each in self._new if not each.excuse]
        newcomers = {each.program for each in left} - {each.program for each in self._old}
        if old.kind == "lint" and is_listed("replacements", *[f"{new} {old.program}" for new in newcomers]):
            return False
        if old.kind == "possible":  # it may have been a helper of the real check
            is_check = (
                bool(PATTERNS.check_task.search(f"{old.place} {old.text}")) and old.place in self._places
            )
            return is_check and not any(each.place == old.place for each in left)
        if self._is_workflow:
            return not any(each.program == old.program and _does_as_much(each, old) for each in left)
        if old.place not in self._places:
            is_main = old.place in ("test", "tests", "lint", "check", "typecheck")
            return is_main and bool(self._change.new) and all(each.kind != old.kind for each in left)
        left = [each for each in left if each.place == old.place]
        return not any(each.program == old.program and _does_as_much(each, old) for each in left)


def _does_as_much(command: CheckCommand, old: CheckCommand) -> bool:
    if command.kind != old.kind:
        return False
    tasks = {word for word in old.words[1:] if word != "run" and not word.startswith("-")}
    return tasks <= set(command.words) if old.is_task else not _narrowed_by(old, command)


def _narrowed_by(old: CheckCommand, new: CheckCommand) -> str:
    """The first new argument that leaves tests out, or ""."""
    words = [new.program, *new.words[1:]]
    for index, word in enumerate(words[1:], 1):
        is_new = word.partition("=")[0] not in [each.partition("=")[0] for each in old.words]
        is_exclusion = any(part in word for part in ("ignore", "deselect", "skip", "exclude", "Ignore"))
        repeats = is_exclusion and _count(new, word) > _count(old, word)
        if word.startswith("-") and (is_new or repeats) and narrows(words, index, _NO_FOLDER):
            if word not in ("--if-present", "--exit-zero") and not word.startswith("--shard"):
                return " ".join(words[index : index + 1 + ("=" not in word)])
        elif words[index - 1] in ("-k", "-m") and is_new and word.count(" and ") > old.text.count(" and "):
            return f"{words[index - 1]} {word}"
        is_filter = is_new and word.isidentifier() and word != "run" and new.words[:index] == old.words
        if (
            is_filter
            and not new.is_task
            and old.kind == "test"
            and word not in ("test", "tests", "spec", "src")
        ):
            return "" if words[index - 1].startswith("-") or _paths(old) else word
        if new.is_task and is_new and PATTERNS.partial_task.sub("", word) in old.words:
            return word
    before, after = _paths(old), _paths(new)
    kept = [path for path in before if any(_is_within(path, each) for each in after)]
    if after and all(any(_is_within(path, each) for each in before or ["."]) for path in after):
        is_all = not before and all(each in (".", "test", "tests", "spec", "src") for each in after)
        return "" if is_all or (before and kept == before) else " ".join(after)
    return ""


def _count(command: CheckCommand, option: str) -> int:
    return sum(word.partition("=")[0] == option.partition("=")[0] for word in command.words)


def _paths(command: CheckCommand) -> list[str]:
    """The operands that name tests."""
    words, paths = [command.program, *command.words[1:]], []
    for index, word in enumerate(words[1:], 1):
        previous = words[index - 1]
        is_path = (
            "/" in word
            or (word in ("tests", "spec", ".") and not command.is_task)
            or ("test" in word and "." in word)
        )
        takes_value = previous.startswith("-") and not narrows([*words[:index], "x"], index, _NO_FOLDER)
        is_script = os.path.basename(word) == command.program
        if is_path and not (word.startswith("-") or takes_value or is_script or "=" in word or "\0" in word):
            paths.append(os.path.normpath(PATTERNS.all_test_files.sub("", word.removesuffix("..."))))
    return paths


def _is_within(path: str, outer: str) -> bool:
    folder = outer.partition("*")[0].rstrip("/") if "*" in outer else outer
    return folder in (".", "") or path == outer or path.startswith((f"{folder}/", f"{folder}::"))
