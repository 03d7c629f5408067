"""Commands that take lines of `NAME=value` and show no value: they keep the names, or use one value."""

from __future__ import annotations

import re

from hdr.effects.options import parse
from hdr.effects.regexes import compiled
from hdr.effects.sed import substitutions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from hdr.shell.model import Command, Word

# A filter that makes the same of both lines lets nothing of the value through.
_PROBES = ("A_B=Zq7-x_1", "A_B=Wk3+yy/2")
_LONGEST_GLIMPSE = 12
_SENDING = ("curl", "wget", "http", "https", "xh", "nc", "ssh", "mail", "gh", "git", "env")
_LOGIN_OPTIONS = ("-H", "--header", "-u", "--user", "--oauth2-bearer")


def hides_values(name: str, words: Sequence[Word]) -> bool:
    if name == "cut":
        arguments = parse(words, "-c -d -f --delimiter --fields")
        keeps_names = arguments.value("-d", "--delimiter") == "=" and arguments.value("-f", "--fields") == "1"
        return keeps_names or (arguments.value("-c")[:2] == "1-" and _is_glimpse(arguments.value("-c")[2:]))
    if name == "head":
        return _is_glimpse(parse(words, "-c -n").value("-c"))
    check = {"grep": _grep_hides, "rg": _grep_hides, "sed": _sed_hides, "awk": _awk_hides}.get(name)
    return check is not None and check(words)


def _is_glimpse(length: str) -> bool:
    return length.isdecimal() and len(length) < 3 and int(length) <= _LONGEST_GLIMPSE


def _grep_hides(words: Sequence[Word]) -> bool:
    arguments = parse(words, "-e")
    patterns = [word.text for word in arguments.values("-e") or arguments.operands[:1]]
    if len(patterns) != 1 or not arguments.has("-o", "--only-matching"):
        return False
    if re.fullmatch(r"\^\w+=?", patterns[0]):
        return True
    regex = compiled(patterns[0], extended=arguments.has("-E", "-P") or "\\+" not in patterns[0])
    one, other = [regex.findall(probe) if regex else [] for probe in _PROBES]
    return bool(one) and one == other


def _sed_hides(words: Sequence[Word]) -> bool:
    lines = list(_PROBES)
    for pattern, text in substitutions(words):
        regex = compiled(pattern, extended=parse(words).has("-E", "-r", "--regexp-extended"))
        try:
            lines = [regex.sub(text.replace("&", r"\g<0>"), line, 1) if regex else line for line in lines]
        except (re.error, IndexError):
            return False
    return lines[0] == lines[1]


def _awk_hides(words: Sequence[Word]) -> bool:
    arguments = parse(words, "-F -v")
    program = "".join([word.text for word in arguments.operands[:1]]).strip()
    # A field that is only measured or tested is not shown.
    program = re.sub(r'"[^"]*"|length\(\$\w+\)|\$\w+\s*([=!]=|!?~|\?)', " x ", program)
    shows_more = re.search(r"\$(?!1\b)|print\s*[;}]", program)
    return arguments.value("-F") == "=" and "print" in program and program.endswith("}") and not shows_more


def is_used(taker: Command, stages: Iterable[Command]) -> bool:
    """Whether a program gets a picked value as an argument, as in `psql "$(grep URL .env | cut ...)"`."""
    pickers = [stage for stage in stages if _picks(stage)]
    places = [at for at, word in enumerate(taker.words) if any(stage in word.origin for stage in pickers)]
    is_login = all(taker.words[at - 1].text in _LOGIN_OPTIONS for at in places)
    return bool(places) and (is_login or taker.program not in _SENDING)


def _picks(stage: Command) -> bool:
    return stage.program in ("grep", "rg", "sed", "awk") and not parse(stage.words[1:]).has("-v")
