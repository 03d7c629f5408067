"""Settings that make a type checker, a linter or a coverage check ask for less."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from hdr.checks.sequence.files import part_of
from hdr.checks.shortcuts.documents import Setting
from hdr.checks.shortcuts.model import PATTERNS, ListFiles, quoted
from hdr.checks.shortcuts.signs import is_watched
from hdr.checks.shortcuts.tools import Tool, is_listed
from hdr.checks.weakened_tests.deselection import regex_of_glob
from hdr.util import timed_regex
from hdr.util.text import short_list

_FALSE = ("false", "no", "off", "0")
_LEVELS = {
    **dict.fromkeys(["off", "0", "allow", "none", "false", "null"], 0),
    **dict.fromkeys(["warn", "1", "warning", "information", "info", "basic"], 1),
    **dict.fromkeys(["standard"], 2),
    **dict.fromkeys(["error", "2", "deny", "forbid", "true", "strict"], 3),
}
Values = dict[tuple[str, str], list[str]]  # by key and scope


@dataclass(frozen=True)
class WeakerSetting:
    key: str
    subject: str
    what: str
    is_removed: bool = False


def values_of(tool: Tool, settings: Iterable[Setting], prefix: str = "") -> Values:
    """A tool's settings, by their keys without the prefix."""
    known = "|".join(tool.keys.values())
    values: Values = {}
    for setting in settings:
        found = re.fullmatch(f"{prefix}(?P<key>{known})", setting.key) or re.fullmatch(
            f"{prefix}(?P<key>.+)", setting.key
        )
        if found:
            groups = found.groupdict()
            named = groups.get("paths") or groups.get("scope")
            for scope in (named.split(",") if named else setting.scope) or [""]:
                values.setdefault((found["key"], scope), []).append(setting.value)
    return values


class Comparison:
    """Iterates over what is weaker in one tool's settings. Their paths are relative to `folder`."""

    def __init__(self, tool: Tool, old: Values, new: Values, folder: str, files: ListFiles) -> None:
        self._tool, self._old, self._new, self._folder, self._list_files = tool, old, new, folder, files

    def __iter__(self) -> Iterator[WeakerSetting]:
        tool, old, new = self._tool, self._old, self._new
        inherits_more = bool(self._items("inherits", new) - self._items("inherits", old))
        is_strict = any(key.rpartition(".")[2] == "strict" and _is_on(new[key, s]) for key, s in new)
        for key, scope in {**old, **new}:
            if old.get((key, scope)) == new.get((key, scope)):
                continue
            before, after = (each.get((key, scope), each.get((key, ""), [])) for each in (old, new))
            if not after and (inherits_more or (is_strict and tool.is_of_kind("part_of_strict", key))):
                continue
            if scope and not after and any(name == key for name, _ in new.keys() - old.keys()):
                continue  # its scope is written in another way now
            for subject, what in self._changes(key, before, after, inherits_more):
                if not scope or self._matching([scope], as_module=True):
                    where = f" for {quoted(scope)}" if scope else ""
                    yield WeakerSetting(key, f"{key} {scope} {subject}", what + where, not after)

    def _changes(
        self, key: str, before: list[str], after: list[str], inherits_more: bool
    ) -> Iterator[tuple[str, str]]:
        name, added = quoted(key), [item for item in after if item not in before]

        def has_kind(*kinds: str) -> bool:
            return any(self._tool.is_of_kind(kind, key) for kind in kinds)

        if has_kind("on", "on_by_default") and _is_off(after) and not _is_off(before):
            if _is_on(before) or not inherits_more:
                yield "", f"{name} is switched off"
        elif has_kind("on") and _is_on(before) and not after:
            yield "", f"{name} is no longer set"
        elif has_kind("off") and _is_on(after) and not _is_on(before):
            yield "", f"{name} is switched on"
        elif has_kind("minimum", "maximum"):
            yield from _changed_limit(name, before, after, is_minimum=has_kind("minimum"))
        elif has_kind("levels") and not self._is_replaced(key):
            was, now = _level(before), _level(after)
            if now == 0 and was != 0 and (was or not inherits_more):
                yield "", f"{name} is switched off"
            elif was and now is not None and now < was:
                yield "", f"{name} is lowered from {before[0]} to {after[0]}"
            elif was and was > 1 and not after:
                yield "", f"{name} is no longer set"
        elif has_kind("ignored_rules"):
            known = self._items("ignored_rules", self._old, unscoped=True) | set(before)
            selected = self._items("selected_rules", self._new) - self._items("selected_rules", self._old)
            # Whoever selects more rules leaves some of those out.
            for item in [item for item in added if not _covers(known | selected, item) and item != "?"]:
                yield item, f"{name} now has {quoted(item)}"
        elif has_kind("selected_rules") and not inherits_more:
            selected = self._items("selected_rules", self._new)
            # With `extend-select` in place of `select`, the tool's defaults apply as well.
            for item in before if after or key.startswith("extend") or not selected else ():
                is_replaced = is_listed("rule_replacements", *[f"{each} {item}" for each in selected])
                if not (_covers(selected, item) or is_replaced or is_listed("retired_rules", item)):
                    yield item, f"{name} no longer has {quoted(item)}"
        elif has_kind("ignored_paths") and added:
            earlier = self._items("ignored_paths", self._old, unscoped=True) | set(before)
            if lost := sorted(self._matching(after) - self._matching(sorted(earlier, key=_is_negated))):
                yield "", f"{name} now leaves out {short_list(lost)}"
        elif has_kind("selected_paths") and before and after and not inherits_more:
            is_understood = not any(re.search(r"[?+@!]\(|^\?$|\$", item) for item in after)
            if is_understood and (lost := sorted(self._matching(before) - self._matching(after))):
                yield "", f"{name} now leaves out {short_list(lost)}"

    def _items(self, kind: str, values: Values, *, unscoped: bool = False) -> set[str]:
        keys = [
            each for each in values if self._tool.is_of_kind(kind, each[0]) and not (unscoped and each[1])
        ]
        return {item for key in keys for item in values[key]}

    def _is_replaced(self, key: str) -> bool:
        """Whether a rule gave way to another of its name, as `semi` does to `@stylistic/semi`."""
        name = re.split(r"[./]", key.removesuffix(".level"))[-1]
        others = [(other, values) for (other, _), values in self._new.items() if other != key]
        return any(name in re.split(r"[./]", other)[1:] and _level(values) for other, values in others)

    @cached_property
    def _files(self) -> list[str]:
        """The project's own files that the tool checks, from the folder."""
        return [
            posixpath.relpath(path, self._folder or ".")
            for path in self._list_files()
            if path.startswith(f"{self._folder}/".lstrip("/")) and re.search(self._tool.checks, path)
            if is_watched(path) and not PATTERNS.not_own_code.search(path.removeprefix(self._folder))
            if not (self._tool.is_coverage and (part_of(path) == "test" or re.search(r"\btests?/", path)))
        ]

    def _matching(self, patterns: Sequence[str], *, as_module: bool = False) -> set[str]:
        found: set[str] = set()
        for pattern in patterns:
            matches = set(filter(_matcher(pattern.removeprefix("!"), as_module), self._files))
            found = found - matches if _is_negated(pattern) else found | matches
        return found


def _matcher(pattern: str, as_module: bool) -> Callable[[str], bool]:
    """Tools write paths as globs or as regular expressions."""
    pattern = pattern.replace("<rootDir>/", "").strip()
    is_regex = bool(re.search(r"^\^|\$$|\\|\||\(\?x\)|\.\*/|/\.\*", pattern))
    glob = regex_of_glob(pattern.lstrip("/") if pattern.strip("./") else "**")
    expressions = [pattern] if is_regex else [glob if "/" in pattern.strip("/") else glob.removeprefix("^")]
    if as_module and re.fullmatch(r"[\w.*]+", pattern):
        expressions.append(
            "/" + pattern.removesuffix(".*").replace(".", "/").replace("*", ".*") + r"(?:/|\.pyi?$)"
        )

    def matches(path: str) -> bool:
        with suppress(re.error):
            return any(timed_regex.search(each, path if is_regex else f"/{path}") for each in expressions)
        return False

    return matches


def _changed_limit(
    name: str, before: list[str], after: list[str], *, is_minimum: bool
) -> Iterator[tuple[str, str]]:
    was, now = ([number for number in map(_number, each) if number is not None] for each in (before, after))
    if was and not after and (was[0] > 0 or not is_minimum):
        yield "", f"{name} is no longer set"
    for old, new in zip(was, now, strict=True) if len(was) == len(now) else ():
        if new < old if is_minimum else new > old:
            yield "", f"{name} is {'lowered' if is_minimum else 'raised'} from {old:g} to {new:g}"


def _number(text: str) -> float | None:
    if text == "max":  # PHPStan's highest level
        return 10
    return float(text.rstrip("%")) if re.fullmatch(r"-?\d+(?:\.\d+)?%?", text) else None


def _covers(items: set[str], rule: str) -> bool:
    """`E` and `E5` cover `E501`, and `ALL` covers every rule."""
    return any(item in (rule, "ALL") or re.fullmatch(rf"{re.escape(item)}[A-Z]?\d+", rule) for item in items)


def _is_negated(pattern: str) -> bool:
    return pattern.startswith("!")


def _is_on(values: list[str]) -> bool:
    return bool(values) and values[-1] != "?" and not _is_off(values)


def _is_off(values: list[str]) -> bool:
    return bool(values) and values[-1].lower() in _FALSE


def _level(values: list[str]) -> int | None:
    """The last one that is named counts. A number after the first value is an option of the rule."""
    named = [value for index, value in enumerate(values) if not index or value in ("off", "warn", "error")]
    return _LEVELS.get(named[-1].lower()) if named else None
