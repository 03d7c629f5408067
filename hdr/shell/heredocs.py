"""Reads the bodies of heredocs."""

from __future__ import annotations

from hdr.shell.scanner import Scanner
from hdr.shell.syntax import Text, Token


def read_bodies(scanner: Scanner) -> None:
    waiting, scanner.heredocs = scanner.heredocs, []
    for redirection in waiting:
        written = redirection.target.source.replace("\\\n", "")
        is_quoted = any(mark in written for mark in "'\"\\")
        body = _body(scanner, _delimiter(redirection.target), redirection.operator == "<<-", is_quoted)
        if is_quoted or not any(mark in body for mark in "$`\\"):
            redirection.target = Token([Text(body, True)], written)
        else:
            from hdr.shell.dollars import parse_expansions

            redirection.target = Token(parse_expansions(scanner, body), written)


def _delimiter(token: Token) -> str:
    texts = [part.text for part in token.parts if isinstance(part, Text)]
    if len(texts) == len(token.parts):
        return "".join(texts)
    return token.source.replace('"', "").replace("'", "").replace("\\", "")  # nothing in it is expanded


def _body(scanner: Scanner, delimiter: str, strips_tabs: bool, is_quoted: bool) -> str:
    lines = []
    while scanner.at < len(scanner.text):
        start = scanner.at
        line = _line(scanner) if is_quoted else _joined_line(scanner)
        bare = line.lstrip("\t") if strips_tabs else line
        if delimiter in (bare, line):
            break
        if scanner.in_substitution and bare.startswith(delimiter) and ")" in bare[len(delimiter) :]:
            scanner.at = start + len(line) - len(bare) + len(delimiter)  # bash accepts `EOF)`
            break
        lines.append(bare)
    return "\n".join([*lines, ""])


def _line(scanner: Scanner) -> str:
    text, start = scanner.text, scanner.at
    end = text.find("\n", start)
    scanner.at = len(text) if end < 0 else end + 1
    return text[start:] if end < 0 else text[start:end]


def _joined_line(scanner: Scanner) -> str:
    pieces = []
    line = _line(scanner)
    while (len(line) - len(line.rstrip("\\"))) % 2 and scanner.at < len(scanner.text):
        pieces.append(line[:-1])
        line = _line(scanner)
    return "".join(pieces) + line
