"""`hdr expand`."""

import re
import sys

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.output import originals
from hdr.util.errors import HdrError, Refusal
from hdr.util.escape_codes import strip_codes
from hdr.util.text import pluralize, printable


@click.command()
@click.argument("ref")
@click.option(
    "--lines", "span", metavar="A:B", help="Only lines A to B, counted from 1. Either may be left out."
)
@click.option("--grep", "pattern", metavar="PATTERN", help="Only lines that match this regular expression.")
@click.option("--number", "-n", "numbered", is_flag=True, help="Put its number before each line.")
@json_option
def expand(ref: str, span: str | None, pattern: str | None, numbered: bool, as_json: bool) -> None:
    """Print the original of shortened output.

    REF is the name in a `[cut ...]` line. The output is as the command printed it, with secrets masked.

    \b
    Examples:
      hdr expand 3fa9c1d2 --lines 120:180
      hdr expand 3fa9c1d2 --grep 'job=903' -n
    """
    first, last = _parse_line_range(span or ":")
    matcher = _compile(pattern or "")
    text = originals.load(current_workspace(), ref).decode(errors="surrogateescape")
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    if first > len(lines):
        raise Refusal(f"{ref} has only {pluralize(len(lines), 'line')}")
    chosen = list(enumerate(lines[first - 1 : last], first))
    if pattern:
        chosen = [
            (number, line) for number, line in chosen if matcher.search(strip_codes(line).rstrip("\r\n"))
        ]
    if as_json:
        print_json({"ref": ref, "total": len(lines), "lines": [{"number": n, "text": t} for n, t in chosen]})
    else:
        _print("".join(f"{number}:{line}" if numbered else line for number, line in chosen))
    if not chosen:
        say(f"hdr: no line matches {pattern!r}", err=True)
        sys.exit(1)


def _print(text: str) -> None:
    """A terminal would act on the codes in a program's output, so there they are spelled out."""
    if sys.stdout.isatty():
        text = printable(text.replace("\r\n", "\n"), keep="\n\t")
    sys.stdout.buffer.write(originals.as_bytes(text))
    sys.stdout.buffer.flush()


def _parse_line_range(span: str) -> tuple[int, int | None]:
    if found := re.fullmatch(r"([0-9]{0,12})(?:([:-])([0-9]{0,12}))?", span):
        first = int(found[1] or 1)
        last = int(found[3]) if found[3] else None
        if not found[2]:  # a single line
            last = first
        if first >= 1 and (last is None or last >= first):
            return first, last
    hint = "Write it as in `--lines 120:180`, counted from 1."
    raise HdrError(f"{span!r} is not a range of lines", hint=hint)


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        hint = "Put a backslash before a literal ( or [."
        raise HdrError(f"{pattern!r} is not a regular expression: {error}", hint=hint) from None
