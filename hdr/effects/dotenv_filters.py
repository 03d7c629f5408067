"""Recognises commands that read `NAME=value` lines and show no value, or only its start."""

import re

from hdr.effects.regexes import compiled
from hdr.effects.sed_script import SedScript
from hdr.shell.model import Command
from hdr.shell.options import Options, options_of

# A filter that gives the same output for both lines lets nothing of the value through.
_SAMPLE_LINES = ("A_B=Zq7-x_1", "A_B=Wk3+yy/2")
_MAX_SHOWN_CHARACTERS = 12


def hides_values(command: Command) -> bool:
    name, options = command.name, options_of(command.entry, command.words[1:])
    if name == "cut":
        keeps_names = options.value("-d", "--delimiter") == "=" and options.value("-f", "--fields") == "1"
        return keeps_names or (options.value("-c")[:2] == "1-" and _is_short(options.value("-c")[2:]))
    if name == "head":
        return _is_short(options.value("-c"))
    check = {"grep": _grep_hides, "rg": _grep_hides, "sed": _sed_hides, "awk": _awk_hides}.get(name)
    return check is not None and check(options)


def _is_short(length: str) -> bool:
    return length.isdecimal() and len(length) < 3 and int(length) <= _MAX_SHOWN_CHARACTERS


def _grep_hides(options: Options) -> bool:
    patterns = [word.text for word in options.values("-e") or options.operands[:1]]
    if len(patterns) != 1 or not options.has("-o", "--only-matching"):
        return False
    if re.fullmatch(r"\^\w+=?", patterns[0]):
        return True
    regex = compiled(patterns[0], extended=options.has("-E", "-P") or "\\+" not in patterns[0])
    one, other = [regex.findall(line) if regex else [] for line in _SAMPLE_LINES]
    return bool(one) and one == other


def _sed_hides(options: Options) -> bool:
    lines = list(_SAMPLE_LINES)
    for pattern, text in SedScript(options).substitutions:
        regex = compiled(pattern, extended=options.has("-E", "-r", "--regexp-extended"))
        try:
            lines = [regex.sub(text.replace("&", r"\g<0>"), line, 1) if regex else line for line in lines]
        except (re.error, IndexError):
            return False
    return lines[0] == lines[1]


def _awk_hides(options: Options) -> bool:
    program = "".join([word.text for word in options.operands[:1]]).strip()
    # A field that is only measured or tested is not shown.
    program = re.sub(r'"[^"]*"|length\(\$\w+\)|\$\w+\s*([=!]=|!?~|\?)', " x ", program)
    shows_more = re.search(r"\$(?!1\b)|print\s*[;}]", program)
    return options.value("-F") == "=" and "print" in program and program.endswith("}") and not shows_more
