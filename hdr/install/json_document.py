"""Edits JSON text in place, so that comments, order and layout outside the edit stay as they are."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hdr.util.json_comments import STRING, without_comments
from hdr.util.jsontext import Json

# The path to a value: keys of objects and indexes of arrays.
Keys = Sequence[str | int]

_TOKEN = re.compile(rf"{STRING}|[{{}}\[\]]|[^\s,:{{}}\[\]]+")


@dataclass
class _Node:
    """Where a value is in the text."""

    key_start: int  # in an array, the same as `start`
    start: int
    end: int
    key: str | None = None
    children: list["_Node"] = field(default_factory=list)


class JsonDocument:
    """Raises `json.JSONDecodeError` for text that is not JSON, comments aside."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent_step = indented[1] if indented else "  "
        self._load(text)

    def _load(self, text: str) -> None:
        self.text, self._uncommented = text, without_comments(text)
        self.value: Json = json.loads(self._uncommented)

    def replace(self, keys: Keys, value: object) -> None:
        node = self._find(keys)
        rendered = self._render(value, self._indent_at(node.key_start))
        self._load(self.text[: node.start] + rendered + self.text[node.end :])

    def append(self, keys: Keys, value: object, key: str | None = None) -> None:
        """Add to the end of an array, or with a `key` to the end of an object."""
        parent = self._find(keys)
        closing_bracket = parent.end - 1
        indent = self._indent_at(parent.key_start) + self._indent_step
        last = parent.children[-1] if parent.children else None
        if last and "\n" in self.text[parent.start : last.key_start]:
            indent = self._indent_at(last.key_start)
        member = (f"{json.dumps(key)}: " if key is not None else "") + self._render(value, indent)
        # A comment after the last member stays with that member.
        insert_at = len(self.text[:closing_bracket].rstrip())
        head = self.text[:insert_at]
        if last:
            head = f"{head[: last.end]},{head[last.end :]}"
        gap = self.text[insert_at:closing_bracket]
        if not last and "\n" not in gap:
            gap = self._newline + self._indent_at(parent.key_start)
        self._load(head + self._newline + indent + member + gap + self.text[closing_bracket:])

    def remove(self, keys: Keys) -> None:
        parent, node = self._find(keys[:-1]), self._find(keys)
        start = len(self.text[: node.key_start].rstrip())
        before, after = self.text[:start], self.text[node.end :]
        # A character added to the end is blanked only if it falls in a `//` comment.
        ends_in_line_comment = not without_comments(before + "x").endswith("x")
        if ends_in_line_comment and after.partition("\n")[0].strip(", \t\r"):
            before = self.text[: node.key_start]  # what follows must not move into it
        if node != parent.children[-1]:
            comma = self._uncommented.index(",", node.end) - node.end
            after = after[:comma] + after[comma + 1 :]
        elif len(parent.children) > 1:
            comma = self._uncommented.rindex(",", 0, node.key_start)
            before = before[:comma] + before[comma + 1 :]
        elif start == parent.start + 1 and not self.text[node.end : parent.end - 1].strip():
            after = self.text[parent.end - 1 :]
        self._load(before + after)

    def _find(self, keys: Keys) -> _Node:
        node = self._tree()
        for key in keys:
            # Of two equal keys the last one counts.
            node = node.children[key] if isinstance(key, int) else {c.key: c for c in node.children}[key]
        return node

    def _tree(self) -> _Node:
        top = _Node(0, 0, 0)
        open_nodes, key = [top], None
        for token in _TOKEN.finditer(self._uncommented):
            parent = open_nodes[-1]
            if token[0] in ("}", "]"):
                open_nodes.pop().end = token.end()
            elif parent is not top and self._uncommented[parent.start] == "{" and key is None:
                key = token
            else:
                node = _Node((key or token).start(), *token.span(), json.loads(key[0]) if key else None)
                parent.children.append(node)
                key = None
                if token[0] in ("{", "["):
                    open_nodes.append(node)
        return top.children[0]

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, value: object, indent: str) -> str:
        text = json.dumps(value, indent=self._indent_step, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)
