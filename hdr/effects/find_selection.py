"""Works out which files a `find` command would pass to one of its actions, by walking as it does."""

from __future__ import annotations

import os

from hdr.path_kinds import PACKAGE_FOLDERS
from hdr.programs.catalogue import word_list
from hdr.shell.globs import matches
from hdr.shell.model import FIND_EXEC_ACTIONS, UNKNOWN, Word
from hdr.util.hints import Sequence

# True, False, or None for a test that hdr does not evaluate, such as `-mtime`.
TestResult = bool | None
Expression = tuple[str, list["Expression"], str]  # an operator or test, its operands, and its value
_File = tuple[str, str, bool]  # its path, that path as find prints it, and whether it is a folder

_MAX_VISITED = 60_000
_NOT_ENTERED = (*["/" + name for name in PACKAGE_FOLDERS], "/.git/objects")
_PRINT_ACTIONS = ("-print", "-print0", "-printf")


class FindSelection:
    """`action` is `-delete`, `-exec` or `-print`."""

    def __init__(self, words: Sequence[Word], action: str) -> None:
        words = list(words)
        self.follows_links = False
        while words and words[0].text in word_list("find_leading_options"):
            self.follows_links |= words.pop(0).text in ("-H", "-L")
        count = next((at for at, w in enumerate(words) if w.text[:1] in ("-", "(", "!")), len(words))
        self.roots = words[:count] or [Word(".")]
        self._texts = [word.text for word in words[count:]]
        self.names = [value for key, value in self._pairs() if key in ("-name", "-iname")]
        depths = {key: int(value) for key, value in self._pairs() if value.isdecimal() and len(value) < 9}
        self._min_depth, self._max_depth = depths.get("-mindepth", 0), depths.get("-maxdepth", 999)
        self._prunes = "-delete" not in self._texts and "-depth" not in self._texts
        self._actions = {"-exec": FIND_EXEC_ACTIONS, "-print": _PRINT_ACTIONS}.get(action, (action,))
        if action == "-print" and not any(text in _PRINT_ACTIONS for text in self._texts):
            self._texts = ["(", *(self._texts or ["-true"]), ")", "-print"]
        self._unread = iter(self._texts)
        self._tree = self._parse_expression(0)
        self._selected = self._pruned = False

    def _pairs(self) -> list[tuple[str, str]]:
        """Return each word that is not negated, with the word after it."""
        pairs = zip(["", *self._texts], self._texts, self._texts[1:], strict=False)
        return [(key, value) for before, key, value in pairs if before not in ("!", "-not")]

    def _parse_expression(self, depth: int) -> Expression:
        choices: list[Expression] = [("and", [], "")]
        while (text := next(self._unread, "")) not in ("", ")"):
            if text in ("-o", "-or"):
                choices.append(("and", [], ""))
            elif text not in ("-a", "-and", ","):
                choices[-1][1].append(self._parse_test(text, depth))
        return ("or", choices, "")

    def _parse_test(self, text: str, depth: int) -> Expression:
        if depth < 40 and text in ("!", "-not"):
            return ("not", [self._parse_test(next(self._unread, ""), depth + 1)], "")
        if depth < 40 and text == "(":
            return self._parse_expression(depth + 1)
        if text in FIND_EXEC_ACTIONS:
            while next(self._unread, "") not in ("", ";", "+"):
                pass
            return (text, [], "")
        return (text, [], "" if text in word_list("find_without_value") else next(self._unread, ""))

    @property
    def takes_every_file(self) -> bool:
        """Whether no test looks at names, so that the roots can stand for what is found."""
        narrowing = ("name", "path", "regex", "-empty", "-size", "-xtype", "-maxdepth", "-prune")
        kinds = [value for key, value in self._pairs() if key == "-type"]
        is_narrowed = any(text.endswith(narrowing) and text[0] == "-" for text in self._texts)
        return not is_narrowed and all("f" in kind for kind in kinds)

    def walk(self, root: str, printed_root: str, *, whole_folders: bool) -> list[str] | None:
        """Return what may be selected under a root, or None where there is too much to look at.

        With `whole_folders`, a selected folder stands for everything in it.
        """
        found, visited = [], 0
        is_folder = os.path.isdir(root) and (self.follows_links or not os.path.islink(root))
        pending = [(root, printed_root, 0, is_folder)] if os.path.lexists(root) else []
        while pending:
            path, printed, depth, is_folder = pending.pop()
            self._selected = self._pruned = False
            if depth >= self._min_depth:
                self._evaluate(self._tree, (path, printed, is_folder), certain=True)
            if self._selected:
                found.append(path)
            is_finished = self._pruned or depth >= self._max_depth or (self._selected and whole_folders)
            if not is_folder or is_finished:
                continue
            try:
                entries = [] if depth and path.endswith(_NOT_ENTERED) else list(os.scandir(path))
            except OSError:
                continue
            if (visited := visited + len(entries)) > _MAX_VISITED:
                return None
            prefix = printed.rstrip("/") + "/"
            for entry in entries:
                is_subfolder = entry.is_dir(follow_symlinks=False)
                pending.append((entry.path, prefix + entry.name, depth + 1, is_subfolder))
        return sorted(found)

    def _evaluate(self, node: Expression, file: _File, *, certain: bool) -> TestResult:
        """`certain` is whether find is sure to get as far as this node."""
        test, children, value = node
        if test in ("and", "or"):
            deciding, is_unsure = test == "or", False
            for child in children:
                answer = self._evaluate(child, file, certain=certain and not is_unsure)
                if answer is deciding:
                    return deciding
                is_unsure |= answer is None
            return None if is_unsure else not deciding
        if test == "not":
            answer = self._evaluate(children[0], file, certain=certain)
            return None if answer is None else not answer
        if test in self._actions:
            self._selected = True
        elif test == "-prune":
            self._pruned = certain and self._prunes
        elif test not in _PRINT_ACTIONS:
            return _test(test, value, *file)
        return True


def _test(test: str, value: str, path: str, printed: str, is_folder: bool) -> TestResult:
    if UNKNOWN in value:
        return None
    if test in ("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"):
        subject = os.path.basename(printed.rstrip("/")) if test in ("-name", "-iname") else printed
        return matches(value.lower(), subject.lower()) if test[1] == "i" else matches(value, subject)
    if test == "-type":
        return ("d" if is_folder else "l" if os.path.islink(path) else "f") in value
    if test == "-xtype" and value == "l":
        return not os.path.exists(path)
    if test == "-empty" or (test == "-size" and value in ("0", "0c")):
        try:
            return not os.listdir(path) if is_folder else not os.path.getsize(path)
        except OSError:
            return False
    if test == "-size" and value[:1] == "+" and value[1:-1].isdecimal() and value[-1] in "kMG":
        least = int(value[1:-1][:12]) * 1024 ** " kMG".index(value[-1])
        return os.path.isfile(path) and os.path.getsize(path) > least
    if test in ("-regex", "-iregex"):
        from hdr.effects.regexes import compiled

        # find's own dialect has the groups of a basic expression and the `+` of an extended one.
        is_basic = "\\(" in value or "\\|" in value
        pattern = value.replace("+", "\\+").replace("?", "\\?") if is_basic else value
        regex = compiled(pattern, extended=not is_basic, ignore_case=test == "-iregex")
        return None if regex is None or "\\{" in value else regex.fullmatch(printed) is not None
    if test == "-false":
        return False
    return True if test in word_list("find_always_true") else None
