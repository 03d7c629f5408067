"""Classifies a line of output by its text alone, never by the program that printed it.

Every pattern is anchored or starts at a word's edge, so its cost is linear in the line.
"""

import re
from enum import Enum, auto

MAX_LINE_LENGTH = 4000  # a longer line is never noise


class LineKind(Enum):
    BLANK = auto()
    ERROR = auto()
    WARNING = auto()  # also a mere `file:line`, or words that hint at trouble
    TEST_COUNT = auto()  # `12 passed`
    PASSING_TEST = auto()
    PROGRESS_BAR = auto()
    ACTIVITY = auto()  # `Compiling x`, a compiler's command line: noise where there are many alike
    LOG = auto()
    DATA = auto()  # a row of a table, CSV, JSON or the like, whatever words it holds
    OTHER = auto()


def _word_pattern(words: str) -> re.Pattern[str]:
    """Matches whole words, but not as a part of a path, a package's name or an option.

    The line must be in small letters and follow a space: both make the search several times as fast.
    """
    return re.compile(rf"[^\w/@](?<!\w[.-])(?:{words})(?![\w/@]|[.-]\w)")


_ERROR_WORDS = _word_pattern(
    "errors?|err|fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|exception|traceback|crit(?:ical)?|severe|emerg"
    "|not ok|aborted|killed|segfault|segmentation fault|core dumped|undefined reference|assertion"
    "|erro|ftl|fata"
)
_ERROR_SIGNS = re.compile(
    r"[a-z](?:Error|Exception)(?![\w/]|\.\w)|[✗✕✖✘❌]|^\s*[×●] |^E {2,}|^[EF]\d+ [\d\ue000]"
    r"|\*\*\*(?<!\*{4})(?!\*{5,}$)|\.(?:ERROR|CRITICAL)\b|^\s*[EF]: "
)
_WARNING_WORDS = _word_pattern("warn(?:ings?)?|wrn|deprecated|vulnerabilit(?:y|ies)")
_WARNING_SIGNS = re.compile(r"[a-z]Warning\b|⚠|^W\d+ [\d\ue000]|^W: |\.WARNING\b")
_TROUBLE_WORDS = _word_pattern(
    "cannot|can't|could ?n[o']t|unable|not|no such|denied|refused|rejected|invalid|missing"
    "|conflicts?|mismatch|unexpected|expected|undefined|unknown|unused|corrupt(?:ed)?|nan|leak(?:ed)?|lost"
    "|timeout|timed out"
    "|should|must|differs?|wrong|bad|illegal|exceeds?|exceeded|too|violat(?:es|ions?)"
    "|duplicate|broken|(?<=\\.\\. )no$"
)
# `failed=0`, `0 errors` and `error: 0.03` report no trouble.
_NO_TROUBLE = re.compile(
    r"(?<![\w.])(?:0|no|without) (?:errors?|fail(?:ed|ures?)|warnings?)\b"
    r"""|\b(?:errors?|err|fail(?:ed|ures?)?|warnings?)"?(?:=|: ?)"""
    r"""(?:0|\d+\.\d+|null|<?nil>?|none|false|""|\[\])"""
    r"(?=$|[,;)}\]]|\s+(?:$|[\w.]+[=:]|[|\[(]))",
    re.IGNORECASE,
)
# Even a passing test's line stays if it holds one of these.
_FAILURE_OR_SKIP = re.compile(
    r"(?:^|\s)(?:FAIL(?:ED)?|ERROR|FATAL|WARN(?:ING)?)\b|(?i:(?:error|warning|exception|fatal|panic):(?!:))"
    r"|(?:^|\s)error\["
    r"|(?<![\w.])[1-9]\d* (?:fail|error|warning)|# (?i:skip|todo)|\((?i:retry|flaky)"
)
LOCATION = re.compile(
    r"(?<![\w./-])(?:[\w./-]*\.[A-Za-z]\w{0,9}|[\w./-]*(?:Makefile|Dockerfile))"
    r"(?::\[?\d+(?:[:,]\d+)?|\(\d+(?:,\d+)?\)|\"?[,:]? line \d+)"
)
_LINE_NUMBER = re.compile(r"[:( ](?<![^e] )\[?\d")  # far cheaper to look for
_POSITION = re.compile(r"(?:[,:]|\b(?:at|on|in)) line \d|^\s*\d+:\d+\s+[A-Za-z]|^[\w./-]+:\d+:(?:\d+:)? ")
_COUNT = re.compile(
    r"(?<![\w.])\d+ (?:passed|passing|skipped|pending|tests?|examples?|specs?|assertions?|problems?)\b"
    r"|^\W*(?:tests?|pass|suites)(?: run)?:? +\d+(?:,|$)",
    re.IGNORECASE,
)

# It starts with a plain digit, to which a search can skip.
TIMESTAMP = re.compile(
    r"\d(?<![\d.:]\d)(?:\d(?:\d\d[-/]\d\d[-/]\d\d[T ]\d\d|/[A-Z][a-z]{2}/\d{4}[: ]\d\d)?|(?=.{6} [AP]M))"
    r":\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?"
)
TIME_MARK = "\ue000"  # replaces each timestamp in the lines given to `classify`
_LOW_LOG_LEVEL = re.compile(
    r"""\b(?<![,'"])(?:INFO|DEBUG|TRACE|VERBOSE|FINE|INF|DBG)\b(?!,)|\[(?i:info|debug|trace)\]"""
    r"|^(?:\w+ )?(?:info|debug|http|verbose|silly)[: ]|\b(?:level|lvl|severity)=\"?(?i:info|debug|trace)"
    r"|^I\d+ \ue000"
)
_JSON_LEVEL = re.compile(r'"(?:log\.)?(?:level(?:name)?|lvl|severity)": ?(?:"(?i:info|debug|trace)"|\d+,)')
_JSON_MESSAGE = re.compile(r'"(?:msg|message|event)":.*\}$')
_REQUEST = re.compile(r" (?:GET|POST|PUT|PATCH|DELETE|HEAD) \S+ (?:HTTP/|\d+ \S)")
_DATE = r"(?:[A-Z][a-z]{2},? )?(?:\d+[ -])?[A-Z][a-z]{2}[ -]+\d+,? (?:\d+ )?"
_TIMESTAMP_PREFIX = re.compile(
    rf"(?:[\w.-]+ +\| |\d+:\w )?\[?(?:{_DATE})?(?:\ue000| *\d+\.\d+\])(?: \d+\])?\]?:? +[^\s|]"
)
_MESSAGE = re.compile(r"[A-Za-z]{2}(?:(?:ed|ing)\b|[^ A-Za-z]* [^A-Za-z]*[A-Za-z])|(?:GET|POST) /")
# What a build system, a container runner or a CI service puts before a tool's own line.
_PREFIX = re.compile(
    r"\s*(?:\[?\ue000\]? +)?(?:#\d+ (?:\d+\.\d+ )?|\[(?:INFO|info)\] |[\w.-]+-\d+ +\| |-- |=> )?\s*"
)

_DURATION = r"\(?\d[\d.]*\s?(?:ms|s|sec)\)?"
_PASSING = re.compile(
    rf"""(?: (?:\d+\ +)?[✓✔√✅]\ .*
    | ok\ \d+(?:\ .*)?
    | ok\s+\S+\s+(?:\d[\d.]*s|\(cached\))
    | \?\s+\S+\s+\[no\ test\ files\]
    | (?:---\ )?PASS(?:ED)?:?(?:\s+\S.*)?
    | \[gw\d+\]\ (?:\[\ *\d+%\]\ )?PASSED\ .*
    | \S.*[\s.](?:\[\ ?(?:OK|PASS(?:ED)?)\ ?\]|\|\ PASS\ \|)
    | ok:\ \[[^\]]*\]
    | (?:\[\ *(?:OK|PASS|ok|pass)\ *\]|\(pass\)|Passed)\ .*
    | \S.*\ PASSED(?:\ +\[\ *\d+(?:%|/\d+)\])?
    | \S.*\.\.\ ?\ *(?:ok|OK|PASS|[Pp]assed)(?:\ +{_DURATION})?
    | (?:\S+\ )?\.[.s]*\ +(?:\[\ *\d+%\]|\d+\ /\ \d+\ \(\ *\d+%\))
    | \.{{8,}}
    | \S+\ =\ [\d.]+\ s\ =\ \.
    | Test\ [Cc]ase\ '[^']*'\ passed\ .*
    | Tests\ run:\ \d+,\ Failures:\ 0,\ Errors:\ 0,\ Skipped:\ 0,\ Time\ elapsed:.*
    )""",
    re.VERBOSE,
)
_BAR = re.compile(
    r"[━█▉▊▋▌▍▎▏░▒▓■]{2}|\d%\||\[[=#]{2,}>?[ .-]*\]|^[#=]{3,}[ >]+\d[\d.]*%|^[⠀-⣿] |^\d+K(?: \.{10}){5}"
    r"|^(?:remote: )?[A-Za-z][A-Za-z ]{2,30}(?::|\.\.\.) +\d+% \(\d+/\d+\)|^\(Reading database \.\.\. "
    r"|^Progress(?: \(\d+\))?: |[Pp]rogress\] \d+%"
    r"|^(?:extracting )?sha\d+:[0-9a-f]+ \d|\| #{3,}[ #\d]*\| +\d+%|(?:^|\] )\d+% [a-z]+ing "
)
_IMAGE_LAYER = re.compile(r"[0-9a-f]{12}: (?:Pull|Wait|Download|Verif|Extract|Already|Layer|Push|Prepar)")
_ROUTINE_VERBS = (
    "Downloading|Downloaded|Download|downloading|Fetching|Fetched|Collecting|Obtaining|Using cached|Using"
    "|Resolving|Resolved|Requirement already satisfied:|Installing|Installed|Unpacking|Extracting|Preparing"
    "|Selecting|Setting up|Processing|Compiling|Compiled|Checking|checking|Building|Built|Linking|Generating"
    "|Scanning|Fresh|Getting|Created wheel|Stored in|Looking for|Detecting|Performing Test|Up-to-date:"
    "|Copying|copying|creating:?|adding:?|inflating:|extracting:|byte-compiling|Pulling|Uploading|Uploaded"
    "|Restored|Inst|Conf|CC|CXX|LD|AR|AS|CCLD|GEN|Entering directory|Leaving directory"
)
_STEP_COUNTER = r"\[ *\d+(?:%| */ *\d+)\]|\(\d+/\d+\)|(?:Get|Hit):\d+|> Task"
_PROGRAM_OR_BULLET = r"(?:[\w.-]+(?:\[\d+\])?: |[-•*] |\[)?"
# Any verb in -ing, except those that report a loss or a change to the project.
_ANY_VERB = (
    r"(?!(?i:remov|delet|dropp|skipp|ignor|retry|revert|overwrit|kill|no|some"
    r"|fix|reformat|rewrit|replac|renam|updat|upgrad|downgrad))(?:Still )?[A-Za-z]{3,}ing"
)
_ROUTINE_ACTIVITY = re.compile(
    rf"(?:(?:{_STEP_COUNTER}) +)?{_PROGRAM_OR_BULLET}(?:{_ROUTINE_VERBS}) +\S+|(?:{_STEP_COUNTER}) +\S+"
)
_ACTIVITY = re.compile(rf"{_ROUTINE_ACTIVITY.pattern}|{_PROGRAM_OR_BULLET}{_ANY_VERB}(?:\.\.\.|:)? +\S+")
_COMPILER_OPTION = re.compile(r" (?:-c|-o|--crate-name) ")
_FROM_CLAUSE = re.compile(r"\(from [^()]*\)")
_RESULT = re.compile(r" [a-z_]+=\d|: \d+ [a-z]{3}")
_STATE = re.compile(r"[a-z]{3,}ed[.:!]*|[A-Z]{3,}[.:!]*")
_DATA_ROW = re.compile(
    r"""\s*[|│┃║].*[|│┃║]\s*$ # between borders
    | [^\s,;|]*([,;|])\S.*\1                # CSV and similar
    | \ *\d+(?:\t|\ {2,}(?![✓✔√✅]))\S.*(?:\t|\ \ )\S   # in columns, after its number
    | \s*(?:[\[{(]+\s*(?:["']|-?[\d.]+(?:,|[\])],?$)|$)|[\]})]+,?$|"[^"]*":)   # JSON and literals
    | \s*(?:<\w.*>|\w+\(\w+=.*\),?|\w+=\S*|[\d.,\ \[\]-]+)$   # markup, an object, a setting, numbers
    | (?:INSERT\ INTO|UPDATE|COPY)\ .*;$
    """,
    re.VERBOSE,
)
_TABLE_RULE = re.compile(r"\s*[|+]?[-=:─━]{2,}(?:[ |+┼]+[-=:─━]{2,})+[|+]?\s*")
_COLUMN_NAMES = re.compile(
    r" *[A-Za-z_]\w*(?: [A-Za-z_]\w*)*+(?:(?:\t| {2,})[A-Za-z_]\w*(?: [A-Za-z_]\w*)*+)+"
)


def is_diagnostic(line: str) -> bool:
    return classify(TIMESTAMP.sub(TIME_MARK, line)) in (LineKind.ERROR, LineKind.WARNING) or has_location(
        line
    )


def reports_failure_or_skip(line: str) -> bool:
    return bool(_FAILURE_OR_SKIP.search(line))


def has_location(line: str) -> bool:
    return bool(_LINE_NUMBER.search(line) and LOCATION.search(line))


def classify(line: str) -> LineKind:
    if not line.strip():
        return LineKind.BLANK
    body, lowered = _without_prefix(line), f" {line.lower()}"
    is_short = len(line) <= MAX_LINE_LENGTH
    names_trouble = "err" in lowered or "fail" in lowered or "warn" in lowered
    significant = _NO_TROUBLE.sub("", line) if names_trouble else line
    if is_short and _PASSING.fullmatch(body) and not reports_failure_or_skip(_without_prefix(significant)):
        return LineKind.PASSING_TEST
    words = f" {significant.lower()}"
    if _ERROR_WORDS.search(words) or _ERROR_SIGNS.search(significant):
        return LineKind.ERROR
    if _WARNING_WORDS.search(words) or _WARNING_SIGNS.search(significant):
        return LineKind.WARNING
    if not is_short:
        return LineKind.OTHER
    if _COUNT.search(body):
        return LineKind.TEST_COUNT
    is_data = _is_data_row(line) and not _is_json_log(line)
    is_log = not is_data and _is_log(line, lowered)
    if not is_log and (has_location(line) or _POSITION.search(line) or _TROUBLE_WORDS.search(lowered)):
        return LineKind.WARNING
    if _IMAGE_LAYER.match(body) or (_BAR.search(body) and any(map(str.isdigit, body))):
        return LineKind.PROGRESS_BAR
    if is_data:
        return LineKind.DATA
    if _ACTIVITY.match(body) or (_COMPILER_OPTION.search(body) and body.count(" -") >= 2):
        return LineKind.ACTIVITY
    return LineKind.LOG if is_log else LineKind.OTHER


def _without_prefix(line: str) -> str:
    prefix = _PREFIX.match(line)
    return line[prefix.end() if prefix else 0 :].rstrip()


def _is_json_log(line: str) -> bool:
    return bool(_JSON_LEVEL.search(line) and _JSON_MESSAGE.search(line))


def _is_log(line: str, lowered: str) -> bool:
    if (
        _LOW_LOG_LEVEL.search(line[:120])
        or _REQUEST.search(" " + line.replace('"', " "))
        or _is_json_log(line)
    ):
        return True
    stamp = _TIMESTAMP_PREFIX.match(line)
    return bool(stamp and _MESSAGE.search(line, stamp.end() - 1)) and not _TROUBLE_WORDS.search(lowered)


def split_activity(activity: str) -> tuple[str, list[str]]:
    """The subject of an activity line, and its other plain words, in which `|` marks the subject's place.

    `Compiling libc v0.2` and `Compiling serde v1.0` have equal words. A remark or a state changes them.
    """
    body = _without_prefix(activity)
    start = _ACTIVITY.match(body)
    opening, _, subject = start[0].rpartition(" ") if start else ("", "", "")
    rest = _FROM_CLAUSE.sub("", body[start.end() if start else 0 :])
    words = [word.strip("()[],:;.!") for word in [*opening.split(), "|", *rest.split()]]
    plain = [word for word in words if word.replace("=", "").isalpha() or word == "|"]
    return ("", [*plain, subject]) if _STATE.fullmatch(subject) else (subject, plain)


def states_result(activity: str) -> bool:
    """Whether an activity line also states a result, such as a score or a number of rows."""
    return bool(_RESULT.search(activity)) and not _COMPILER_OPTION.search(activity)


def is_routine_activity(line: str) -> bool:
    """Whether its verb is known to mean routine work, as opposed to being any word in -ing."""
    body = _without_prefix(line)
    return bool(_ROUTINE_ACTIVITY.match(body) or _COMPILER_OPTION.search(body))


def _is_data_row(line: str) -> bool:
    return bool(_DATA_ROW.match(line))


def table_rows(lines: list[str]) -> list[int]:
    """The lines under a table's header, which is its column names or a horizontal rule with columns."""
    found, header = [], ""
    for at, line in enumerate(lines):
        is_spaced = "  " in line or "\t" in line or "--" in line or "──" in line
        if is_spaced and _TABLE_RULE.fullmatch(line):
            header = line
        elif header and _fits_header(line, header):
            found.append(at)
        else:
            header = line if is_spaced and _COLUMN_NAMES.fullmatch(line) else ""
    return found


def _fits_header(row: str, header: str) -> bool:
    if "\t" in header:
        return row.count("\t") == header.count("\t")
    return len(row) == len(header) or (
        bool(_TABLE_RULE.fullmatch(header)) and ("  " in row.strip() or "|" in row)
    )
