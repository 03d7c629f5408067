"""Marks log lines that differ from many others only in their times, numbers and names."""

from collections import Counter, defaultdict
from itertools import pairwise

from hdr.output.shortening.output_lines import MAX_LINE_LENGTH, TIME_MARK, LineKind, OutputLines, indent
from hdr.output.shortening.patterns import PATTERNS

LABEL = "similar"
REPEATED_DIAGNOSTIC = "diagnostic"
_MIN_GROUP_LINES = 10
_MIN_LOG_LINES = 40  # fewer lines are cheap to read, and often the results of a script
_MIN_PLAIN_LINES = 30  # without a time or a level, it takes more lines to tell noise from results
_MIN_LINES_WITHOUT_COUNTER = 200  # and still more if no number in them counts up
_MIN_DISTINCT_NAMES = 8  # different values that make a field a name
_MIN_DIAGNOSTIC_REPEATS = 20
_MAX_OUTLIERS = 5


def mark_logs(output: OutputLines) -> None:
    """Groups the lines by template (their text with every number replaced by 0), and marks large groups."""
    templates = {text: PATTERNS.number.sub("0", text) for text in set(output.normalized)}
    logged: dict[str, list[int]] = defaultdict(list)
    plain: dict[str, list[int]] = defaultdict(list)
    activities: dict[str, list[int]] = defaultdict(list)
    for at, kind in enumerate(output.kinds):
        if kind is LineKind.ACTIVITY and at in output.noise:
            activities[templates[output.normalized[at]]].append(at)
        if at not in output.noise and (kind is LineKind.LOG or kind is LineKind.OTHER):
            (logged if kind is LineKind.LOG else plain)[templates[output.normalized[at]]].append(at)
    # The longer the log, the more often a line must occur to count as noise.
    min_group = max(_MIN_GROUP_LINES, min(50, len(output.lines) // 100))
    for group in activities.values():
        if len(group) >= min_group:
            _keep_last_and_outliers(output, group)
    rare = {template: group for template, group in logged.items() if len(group) < min_group}
    groups = [group for group in [*logged.values(), *_merge_by_names(rare)] if len(group) >= min_group]
    if sum(map(len, groups)) >= _MIN_LOG_LINES:
        for group in groups:
            _mark_group(output, group)
        _mark_continuations(output, templates, min_group)
    min_group = max(min_group, _MIN_PLAIN_LINES)
    work_reports = [group for text, group in plain.items() if len(group) >= min_group and _reports_work(text)]
    if any(len(group) >= _MIN_LINES_WITHOUT_COUNTER or _counts_up(output, group) for group in work_reports):
        for group in work_reports:
            _mark_group(output, group)


def _mark_continuations(output: OutputLines, templates: dict[str, str], min_group: int) -> None:
    """Marks the frequent indented lines that continue a log entry."""
    groups = defaultdict(list)
    entry_starts: dict[int, int] = {}
    for at in output.of_kind(LineKind.OTHER):
        first = entry_starts.get(at - 1, at - 1)
        if output.noise.get(first) == LABEL and indent(output.lines[at]) > indent(output.lines[first]):
            entry_starts[at] = first
            output.log_entries.setdefault(first, [first]).append(at)
            groups[templates[output.normalized[at]]].append(at)
    for group in groups.values():
        if len(group) >= min_group:
            _mark_group(output, group)


def mark_repeated_diagnostics(output: OutputLines, diagnostics: dict[int, LineKind]) -> None:
    """Marks the repeats of a diagnostic, except the first two and the last. Warnings may differ in time."""
    occurrences: list[list[int]] = []
    for at in diagnostics:
        if at - 1 not in diagnostics or TIME_MARK in output.without_times[at]:
            occurrences.append([])
        occurrences[-1].append(at)
    groups = defaultdict(list)
    for occurrence in occurrences:
        is_error = any(diagnostics[at] is LineKind.ERROR for at in occurrence)
        texts = output.lines if is_error else output.without_times
        groups[tuple(texts[at] for at in occurrence)].append(occurrence)
    for group in groups.values():
        first = output.without_times[group[0][0]]
        # One with no time or location of its own takes its meaning from the lines around it.
        stands_alone = not indent(first) and (TIME_MARK in first or PATTERNS.location.match(first))
        if len(group) >= _MIN_DIAGNOSTIC_REPEATS and stands_alone:
            repeats = [at for occurrence in group[2:-1] for at in occurrence]
            output.noise.update(dict.fromkeys(repeats, REPEATED_DIAGNOSTIC))
            output.kept.difference_update(repeats)


def _mark_group(output: OutputLines, group: list[int]) -> None:
    output.noise.update(dict.fromkeys(group, LABEL))
    output.kept.add(group[0])
    _keep_last_and_outliers(output, group)


def _keep_last_and_outliers(output: OutputLines, group: list[int]) -> None:
    """Keeps the last line, which has the final figures, and the lines with an unusual number."""
    output.kept.add(group[-1])
    for column in _number_columns(output, group):
        output.kept.update(group[at] for at in _outliers(column))


def _reports_work(template: str) -> bool:
    """Whether a template is a sentence about work that was done, and no data or result."""
    is_sentence = len(template) <= MAX_LINE_LENGTH and PATTERNS.sentence_start.match(template)
    if not is_sentence or PATTERNS.structured_text.search(template):
        return False
    return bool(PATTERNS.work_report.search(template))


def _number_columns(output: OutputLines, group: list[int]) -> list[list[str]]:
    """The first number of each line, then the second, and so on. Empty if the lines have unequal counts."""
    numbers = PATTERNS.number_or_line_end.findall("\n".join([output.without_ids[at] for at in group]) + "\n")
    width, rest = divmod(len(numbers), len(group))
    is_even = not rest and set(numbers[width - 1 :: width]) == {"\n"}
    return [numbers[at::width] for at in range(width - 1)] if is_even else []


def _counts_up(output: OutputLines, group: list[int]) -> bool:
    """Whether one of the numbers rises from line to line at least nine times in ten."""
    for column in _number_columns(output, group):
        rises = sum(after > before for before, after in pairwise(map(float, column)))
        if rises >= 0.9 * (len(column) - 1):
            return True
    return False


def _outliers(column: list[str]) -> list[int]:
    """The positions of a status that few lines have, or of a measure ten times above or below the usual."""
    counts = Counter(column)
    few = max(1, len(column) // 50)
    rare = {value for value, times in counts.items() if times <= few}
    if sum(counts[value] for value in rare) <= 2 * few:
        return [at for at, value in enumerate(column) if value in rare]
    values = [float(number) for number in column]
    ranked = sorted(values)
    low, high = ranked[len(ranked) // 10], ranked[-1 - len(ranked) // 10]
    large = [at for at, value in enumerate(values) if value > 10 * high > 0]
    large.sort(key=lambda at: -values[at])
    small = [at for at, value in enumerate(values) if value < low / 10 and (high < 3 * low or not value)]
    return large[:_MAX_OUTLIERS] + small[:_MAX_OUTLIERS]


def _merge_by_names(templates: dict[str, list[int]]) -> list[list[int]]:
    """Merges the groups whose templates differ only in names: users, paths or other fields of many values."""
    fields = {template: PATTERNS.field.findall(template) for template in templates}
    families = defaultdict(list)
    for template, parts in fields.items():
        families[len(parts)].append(template)
    joined: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for family in families.values():
        columns = [Counter(column) for column in zip(*[fields[template] for template in family], strict=True)]
        for template in family:
            key = [
                _wildcard_for(field) if _is_name(field, column, len(family)) else field
                for field, column in zip(fields[template], columns, strict=True)
            ]
            # A plain word may be what matters in a line, so only a few of its words may count as names.
            replaced_words = sum(
                part == "*" and field.isalpha() for part, field in zip(key, fields[template], strict=True)
            )
            if replaced_words <= 3 and replaced_words * 2 < sum(part[-1].isalpha() for part in key):
                joined[tuple(key)] += templates[template]
    return [sorted(group) for group in joined.values()]


def _is_name(field: str, column: Counter[str], templates: int) -> bool:
    is_keyword = column[field] * 4 > templates or (field.isalpha() and column[field] >= _MIN_PLAIN_LINES)
    return len(column) >= _MIN_DISTINCT_NAMES and not is_keyword


def _wildcard_for(field: str) -> str:
    """What replaces a name in a merged template. Of `key=value`, the key stays."""
    key = PATTERNS.field_key.match(field)
    return f"{key[0]}=" if key else "*"
