"""The files that a `find` command would hand to one of its actions, worked out by walking as it does."""

from __future__ import annotations

import os

from hdr.path_kinds import PACKAGE_FOLDERS
from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.model import Word

    # True, False, or None for a test that hdr does not evaluate, such as `-mtime`.
    Answer = bool | None
    Node = tuple[str, "list[Node]", str]

MOST_VISITED = 60_000
_NOT_ENTERED = (*["/" + name for name in PACKAGE_FOLDERS], "/.git/objects")
_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTING = ("-print", "-print0", "-printf")
_WITHOUT_VALUE = """-depth -d -xdev -mount -follow -daystart -noleaf -empty -prune -delete -print -print0
    -ls -quit -true -false -readable -writable -executable -nouser -nogroup -ignore_readdir_race"""
_ALWAYS = "-depth -d -xdev -mount -follow -daystart -noleaf -true -maxdepth -mindepth -regextype -ls"


class Selection:
    """`action` is `-delete`, `-exec` or `-print`."""

    def __init__(self, words: Sequence[Word], action: str) -> None:
        words = list(words)
        while words and words[0].text in ("-H", "-L", "-P", "-E", "-X", "-x", "-s", "-O2", "-O3"):
            self.follows = words.pop(0).text in ("-H", "-L") or self.follows
        count = next((at for at, w in enumerate(words) if w.text[:1] in ("-", "(", "!")), len(words))
        self.roots = words[:count]
        self._texts = [word.text for word in words[count:]]
        self.names = [value for key, value in self._pairs() if key in ("-name", "-iname")]
        depths = {key: int(value) for key, value in self._pairs() if value.isdecimal() and len(value) < 9}
        self._least, self._most = depths.get("-mindepth", 0), depths.get("-maxdepth", 999)
        self._prunes = "-delete" not in self._texts and "-depth" not in self._texts
        self._actions = {"-exec": _RUNNING, "-print": _PRINTING}.get(action, (action,))
        if action == "-print" and not any(text in _PRINTING for text in self._texts):
            self._texts = ["(", *(self._texts or ["-true"]), ")", "-print"]
        self._at = 0
        self._tree = self._parse_any(0)
        self._chosen = self._pruned = False

    follows = False

    def _pairs(self) -> list[tuple[str, str]]:
        pairs = zip(["", *self._texts], self._texts, self._texts[1:], strict=False)
        return [(key, value) for before, key, value in pairs if before not in ("!", "-not")]

    def _next(self) -> str:
        self._at += 1
        return self._texts[self._at - 1] if self._at <= len(self._texts) else ""

    def _parse_any(self, depth: int) -> Node:
        choices: list[Node] = [("and", [], "")]
        while (text := self._next()) not in ("", ")"):
            if text in ("-o", "-or"):
                choices.append(("and", [], ""))
            elif text not in ("-a", "-and", ","):
                choices[-1][1].append(self._parse_test(text, depth))
        return ("or", choices, "")

    def _parse_test(self, text: str, depth: int) -> Node:
        if depth < 40 and text in ("!", "-not"):
            return ("not", [self._parse_test(self._next(), depth + 1)], "")
        if depth < 40 and text == "(":
            return self._parse_any(depth + 1)
        if text in _RUNNING:
            while self._next() not in ("", ";", "+"):
                pass
            return (text, [], "")
        return (text, [], "" if text in _WITHOUT_VALUE.split() else self._next())

    @property
    def takes_every_file(self) -> bool:
        """Whether no test looks at names, so that the roots can stand for what is found."""
        narrowing = ("name", "path", "regex", "-empty", "-size", "-xtype", "-maxdepth", "-prune")
        kinds = [value for key, value in self._pairs() if key == "-type"]
        return not any(text.endswith(narrowing) and text[0] == "-" for text in self._texts) and all(
            "f" in kind for kind in kinds
        )

    def walk(self, root: str, spelled: str, *, whole_folders: bool) -> list[str] | None:
        """What may be selected under a root, or None where there is too much to look at.

        With `whole_folders`, a selected folder stands for everything in it.
        """
        found, visited = [], 0
        is_folder = os.path.isdir(root) and (self.follows or not os.path.islink(root))
        pending = [(root, spelled, 0, is_folder)] if os.path.lexists(root) else []
        while pending:
            path, shown, depth, is_folder = pending.pop()
            self._chosen = self._pruned = False
            if depth >= self._least:
                self._evaluate(self._tree, path, shown, is_folder, sure=True)
            if self._chosen:
                found.append(path)
            if not is_folder or self._pruned or depth >= self._most or (self._chosen and whole_folders):
                continue
            try:
                entries = [] if depth and path.endswith(_NOT_ENTERED) else list(os.scandir(path))
            except OSError:
                continue
            if (visited := visited + len(entries)) > MOST_VISITED:
                return None
            prefix = shown.rstrip("/") + "/"
            pending += [
                (e.path, prefix + e.name, depth + 1, e.is_dir(follow_symlinks=False)) for e in entries
            ]
        return sorted(found)

    def _evaluate(self, node: Node, path: str, shown: str, is_folder: bool, *, sure: bool) -> Answer:
        test, children, value = node
        if test in ("and", "or"):
            deciding, doubt = test == "or", False
            for child in children:
                answer = self._evaluate(child, path, shown, is_folder, sure=sure and not doubt)
                if answer is deciding:
                    return deciding
                doubt |= answer is None
            return None if doubt else not deciding
        if test == "not":
            answer = self._evaluate(children[0], path, shown, is_folder, sure=sure)
            return None if answer is None else not answer
        if test in self._actions:
            self._chosen = True
        elif test == "-prune":
            self._pruned = sure and self._prunes
        elif test not in _PRINTING:
            return _test(test, value, path, shown, is_folder)
        return True


def _test(test: str, value: str, path: str, shown: str, is_folder: bool) -> Answer:
    if UNKNOWN in value:
        return None
    if test in ("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"):
        subject = os.path.basename(shown.rstrip("/")) if test in ("-name", "-iname") else shown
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
        return None if regex is None or "\\{" in value else regex.fullmatch(shown) is not None
    return True if test in _ALWAYS.split() else False if test == "-false" else None
