"""A change to one file whose result can be predicted, and the patch format that harnesses share."""

from __future__ import annotations

from hdr.util.hints import Sequence, fast_dataclass


@fast_dataclass
class FileEdit:
    """Either new `content` (added to the end with `append`), or `replacements` of old text by new."""

    path: str
    content: str | None = None
    append: bool = False
    replacements: Sequence[tuple[str, str]] = ()
    replace_all: bool = False
    added: str | None = None  # for an edit whose result cannot be predicted, such as a notebook cell
    delete: bool = False
    move_to: str | None = None

    def result(self, current: str | None) -> str | None:
        """The file's text afterwards, or None where that cannot be predicted."""
        if self.content is not None:
            return (current or "") + self.content if self.append else self.content
        if current is None or not self.replacements:
            return None
        for old, new in self.replacements:
            if "\r\n" in current and old not in current:
                old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
            if not old:
                current += new
            elif old in current:
                current = current.replace(old, new, -1 if self.replace_all else 1)
            else:
                return None
        return current

    def added_text(self, current: str | None = None) -> str:
        """The lines that the edit adds, without those that were in the replaced text."""
        if self.content is not None:
            return self.content if self.append else new_lines(current or "", self.content)
        return self.added or "\n".join([new_lines(old, new) for old, new in self.replacements])


def new_lines(old: str, new: str) -> str:
    """The lines of `new` that `old` has fewer of."""
    unmatched: dict[str, int] = {}
    for line in old.splitlines():
        unmatched[line] = unmatched.get(line, 0) + 1
    added = []
    for line in new.splitlines():
        if unmatched.get(line):
            unmatched[line] -= 1
        else:
            added.append(line)
    return "\n".join(added)


def parse_patch(text: str) -> list[FileEdit]:
    """Read the `*** Begin Patch` format of Codex and opencode. Paths stay as they are written."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        verb, _, path = line.strip().partition(" File:")
        if verb in ("*** Add", "*** Update", "*** Delete"):
            sections.append((verb, path.strip(), []))
        elif sections and line.strip() not in ("*** End Patch", "*** End of File"):
            sections[-1][2].append(line)
    return [_section_edit(*section) for section in sections]


def _section_edit(verb: str, path: str, lines: list[str]) -> FileEdit:
    if verb == "*** Delete":
        return FileEdit(path, delete=True)
    if verb == "*** Add":
        return FileEdit(path, content="".join([line[1:] + "\n" for line in lines if line.startswith("+")]))
    while lines and not lines[-1]:
        lines.pop()
    move_to = None
    hunks: list[tuple[list[str], list[str]]] = [([], [])]
    for line in lines:
        if line.strip().startswith("*** Move to:"):
            move_to = line.partition(":")[2].strip()
        elif line.startswith("@@"):
            hunks.append(([], []))
        else:
            if not line.startswith("+"):
                hunks[-1][0].append(line[1:] + "\n")
            if not line.startswith("-"):
                hunks[-1][1].append(line[1:] + "\n")
    replacements = [("".join(old), "".join(new)) for old, new in hunks if old or new]
    return FileEdit(path, replacements=replacements, move_to=move_to)
