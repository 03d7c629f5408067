"""Marks log lines that differ from many others only in their times, numbers and names."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from hdr.output.shapes import LOCATION, LONGEST, TIME, Shape
from hdr.output.sheet import Sheet, indent

LABEL = "similar"
REPEATED_DIAGNOSTIC = "diagnostic"
_FEWEST_LOGGED = 10
_SHORTEST_LOG = 40  # fewer lines are cheap to read, and often the results of a script
_FEWEST_PLAIN = 30  # without a time or a level, it takes more to tell chatter from results
_FEWEST_UNCOUNTED = 200
_FEWEST_NAMES = 8
_FEWEST_STORM = 20
_MOST_OUTLIERS = 5
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_NUMBER_OR_END = re.compile(r"[0-9\n](?:(?<=\n)|[0-9]*(?:\.[0-9]+)?)")
_FIELD_EDGE = re.compile(r"[\s,]+")
_SENTENCE = re.compile(r" {0,2}(?:[\[(][\w /:.%-]{1,30}[\])] ?|0(?:%|/0) )?[A-Za-z]{2}")
# A line that reports work, as opposed to one that states a result: `imported 7`, `step 7`, `7/90`.
_WORK = re.compile(
    r"(?i)^\W*(?:[\[(][^\])]*[\])] ?)?(?:[a-z]{2,}(?:ed|ing)|sent|got|read|wrote|ran|built)\b|0/0|^0%"
    r"|\b(?:step|epoch|iter(?:ation)?|batch|chunk|round|attempt|tick|frame|progress|done|ok|complete)\b"
)
_KEY = re.compile(r"""[\w.-]+=(?!=)|\{?"[^"]+":""")
_RECORD = re.compile(r"\t|[|│]|,\S[^,]*,\S|\S {3,}\S[^ ]* {2,}\S|^[\w.-]+(?::| ?=) ?\S+$|^\S+$|[{};,]$")


def mark_logs(sheet: Sheet) -> None:
    templates = {form: _NUMBER.sub("0", form) for form in set(sheet.forms)}
    logged: dict[str, list[int]] = defaultdict(list)
    plain: dict[str, list[int]] = defaultdict(list)
    steps: dict[str, list[int]] = defaultdict(list)
    for at, shape in enumerate(sheet.shapes):
        if shape is Shape.ACTIVITY and at in sheet.noise:
            steps[templates[sheet.forms[at]]].append(at)
        if at not in sheet.noise and (shape is Shape.LOG or shape is Shape.OTHER):
            (logged if shape is Shape.LOG else plain)[templates[sheet.forms[at]]].append(at)
    # In a long log, what comes now and then is news.
    frequent = max(_FEWEST_LOGGED, min(50, len(sheet.lines) // 100))
    for group in steps.values():
        if len(group) >= frequent:
            _pin_news(sheet, group)
    rare = {template: group for template, group in logged.items() if len(group) < frequent}
    groups = [group for group in [*logged.values(), *_differing_in_names(rare)] if len(group) >= frequent]
    if sum(map(len, groups)) >= _SHORTEST_LOG:
        for group in groups:
            _mark(sheet, group)
        _mark_fields(sheet, templates, frequent)
    chatter = [
        group
        for template, group in plain.items()
        if len(group) >= max(frequent, _FEWEST_PLAIN) and _is_sentence(template) and _WORK.search(template)
    ]
    if any(len(group) >= _FEWEST_UNCOUNTED or _counts_up(sheet, group) for group in chatter):
        for group in chatter:
            _mark(sheet, group)


def _mark_fields(sheet: Sheet, templates: dict[str, str], frequent: int) -> None:
    """The indented lines of a log's entries."""
    groups = defaultdict(list)
    heads: dict[int, int] = {}
    for at in sheet.having(Shape.OTHER):
        head = heads.get(at - 1, at - 1)
        if sheet.noise.get(head) == LABEL and indent(sheet.lines[at]) > indent(sheet.lines[head]):
            heads[at] = head
            sheet.entries.setdefault(head, [head]).append(at)
            groups[templates[sheet.forms[at]]].append(at)
    for group in groups.values():
        if len(group) >= frequent:
            _mark(sheet, group)


def mark_storms(sheet: Sheet, diagnostics: dict[int, Shape]) -> None:
    """A diagnostic that comes again and again. Only a warning may differ in its time."""
    units: list[list[int]] = []
    for at in diagnostics:
        if at - 1 not in diagnostics or TIME in sheet.untimed[at]:
            units.append([])
        units[-1].append(at)
    groups = defaultdict(list)
    for unit in units:
        texts = sheet.lines if any(diagnostics[at] is Shape.ERROR for at in unit) else sheet.untimed
        groups[tuple(texts[at] for at in unit)].append(unit)
    for group in groups.values():
        head = sheet.untimed[group[0][0]]
        # One with no time or place of its own takes its meaning from the lines around it.
        if len(group) >= _FEWEST_STORM and not indent(head) and (TIME in head or LOCATION.match(head)):
            repeats = [at for unit in group[2:-1] for at in unit]
            sheet.noise.update(dict.fromkeys(repeats, REPEATED_DIAGNOSTIC))
            sheet.pinned.difference_update(repeats)


def _mark(sheet: Sheet, group: list[int]) -> None:
    sheet.noise.update(dict.fromkeys(group, LABEL))
    sheet.pinned.add(group[0])
    _pin_news(sheet, group)


def _pin_news(sheet: Sheet, group: list[int]) -> None:
    """The last line has the final figures."""
    sheet.pinned.add(group[-1])
    for column in _columns(sheet, group):
        sheet.pinned.update(group[at] for at in _outliers(column))


def _is_sentence(template: str) -> bool:
    """As opposed to a row of a table, a path, or a line of JSON, YAML or code."""
    return len(template) <= LONGEST and bool(_SENTENCE.match(template)) and not _RECORD.search(template)


def _columns(sheet: Sheet, group: list[int]) -> list[list[str]]:
    """The numbers of lines that each have as many."""
    numbers = _NUMBER_OR_END.findall("\n".join([sheet.general[at] for at in group]) + "\n")
    width, rest = divmod(len(numbers), len(group))
    is_even = not rest and set(numbers[width - 1 :: width]) == {"\n"}
    return [numbers[at::width] for at in range(width - 1)] if is_even else []


def _counts_up(sheet: Sheet, group: list[int]) -> bool:
    return any(_is_counter([float(number) for number in column]) for column in _columns(sheet, group))


def _is_counter(values: list[float]) -> bool:
    return sum(after > before for before, after in pairwise(values)) >= 0.9 * (len(values) - 1)


def _outliers(column: list[str]) -> list[int]:
    """A status that few lines have, or a measure ten times beyond the usual."""
    counts = Counter(column)
    few = max(1, len(column) // 50)
    odd = {value for value, times in counts.items() if times <= few}
    if sum(counts[value] for value in odd) <= 2 * few:
        return [at for at, value in enumerate(column) if value in odd]
    values = [float(number) for number in column]
    ranked = sorted(values)
    low, high = ranked[len(ranked) // 10], ranked[-1 - len(ranked) // 10]
    large = sorted(
        [at for at, value in enumerate(values) if value > 10 * high > 0], key=lambda at: -values[at]
    )
    small = [at for at, value in enumerate(values) if value < low / 10 and (high < 3 * low or not value)]
    return large[:_MOST_OUTLIERS] + small[:_MOST_OUTLIERS]


def _differing_in_names(templates: dict[str, list[int]]) -> list[list[int]]:
    """Joins templates that agree except where users, paths or keys of many values stand."""
    fields = {template: [field for field in _FIELD_EDGE.split(template) if field] for template in templates}
    families = defaultdict(list)
    for template, parts in fields.items():
        families[len(parts)].append(template)
    joined: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for family in families.values():
        columns = [Counter(column) for column in zip(*[fields[template] for template in family], strict=True)]
        for template in family:
            key = [
                _name_of(field) if _is_name(field, column, len(family)) else field
                for field, column in zip(fields[template], columns, strict=True)
            ]
            # A plain word may be the news, so few may be left out beside those that stay.
            free = sum(
                part == "*" and field.isalpha() for part, field in zip(key, fields[template], strict=True)
            )
            if free <= 3 and free * 2 < sum(part[-1].isalpha() for part in key):
                joined[tuple(key)] += templates[template]
    return [sorted(group) for group in joined.values()]


def _is_name(field: str, column: Counter[str], templates: int) -> bool:
    is_keyword = column[field] * 4 > templates or (field.isalpha() and column[field] >= _FEWEST_PLAIN)
    return len(column) >= _FEWEST_NAMES and not is_keyword


def _name_of(field: str) -> str:
    """The key of `key=value` stays, since only a value can be a name."""
    key = _KEY.match(field)
    return f"{key[0]}=" if key else "*"
