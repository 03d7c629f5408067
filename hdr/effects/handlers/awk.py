"""Finds what an awk program reads, writes and runs."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options, quoted

_EXPRESSION_ENDS = (";", "\n", "{", "}", "|", ">", "<", ")", "print", "printf")
_MAX_EXPRESSION_TOKENS = 200


def plan_awk(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    script = AwkScript(options)
    invocation.run.opaque |= script.has_output_file or bool(script.commands)
    for text in dict.fromkeys(script.commands):
        invocation.run_text(text, invocation.cwd, reconstructed=True)
    for name in script.inputs:
        invocation.read(Word(name))
    files = [word for word in script.files if "=" not in word.text.partition("/")[0]]  # not `name=value`
    for word in files:
        if options.value("-i", "--include") == "inplace":
            invocation.write(word, "edit")
        else:
            invocation.read(word)


class AwkScript:
    def __init__(self, options: Options) -> None:
        texts, self.files = options.values("-e"), options.operands
        if not texts and not options.has("-f", "--file"):
            texts, self.files = self.files[:1], self.files[1:]
        self.commands: list[str] = []
        self.inputs: list[str] = []
        self.lines: list[str] = []  # what it prints, with `UNKNOWN` for parts that come from its input
        self.has_output_file = False
        pairs = [word.text.partition("=") for word in options.values("-v", "--assign")]
        self._variables = {name: value for name, _, value in pairs}
        self._tokens = _tokens("\n".join([word.text for word in texts]))
        for at, token in enumerate(self._tokens):
            self._read(at, token)

    def _token(self, at: int) -> str:
        return self._tokens[at] if at < len(self._tokens) else ""

    def _read(self, at: int, token: str) -> None:
        if token == "=" and at and self._token(at + 1) != "=":
            self._variables[self._tokens[at - 1]] = self._expression(at + 1)[0]
        elif token == "system" and self._token(at + 1) == "(":
            self.commands.append(self._expression(at + 2)[0])
        elif token in ("print", "printf"):
            text, end = self._expression(at + 1, is_format=token == "printf")
            if self._token(end) == "|":
                receiver = self._expression(end + 1)[0]
                self.commands.append(f"echo {quoted(Word(text or UNKNOWN)).text} | {receiver}")
            elif self._token(end) == ">":
                self.has_output_file = True
            else:
                self.lines.append(text)
        elif token == "getline" and self._tokens[at - 1] == "|":
            start = at - 1
            while start and self._tokens[start - 1] not in (*_EXPRESSION_ENDS, "("):
                start -= 1
            self.commands.append(self._expression(start)[0])
        elif token == "getline" and "<" in (ahead := self._tokens[at : at + 3]):
            self.inputs.append(self._expression(at + ahead.index("<") + 1)[0])

    def _expression(self, at: int, *, is_format: bool = False) -> tuple[str, int]:
        """Return the text of the strings that are concatenated from `at` on, and where they end."""
        parts, depth = [""], 0
        for end in range(at, at + _MAX_EXPRESSION_TOKENS):
            token = self._token(end)
            if not token or (token in _EXPRESSION_ENDS and not depth):
                break
            depth += (token == "(") - (token == ")")
            is_format |= token == "sprintf"
            if token == ",":
                parts.append("")
            elif token not in ("(", ")", "sprintf"):
                parts[-1] += token[1:] if token[0] == '"' else self._variables.get(token, UNKNOWN)[:10_000]
        return (parts[0].replace("%s", UNKNOWN) if is_format else " ".join(parts)), end


def _tokens(text: str) -> list[str]:
    """Split into names, single characters and strings. A string keeps its opening quote."""
    tokens, at = [""], 0
    while at < len(text):
        start, at = at, at + 1
        is_pattern = text[start] == "/" and tokens[-1] in ("", *"\n;{}(,~!&|")
        if text[start] == '"' or is_pattern:
            while at < len(text) and text[at] != text[start]:
                at += 2 if text[at] == "\\" else 1
            tokens.append("/" if is_pattern else text[start:at].replace('\\"', '"').replace("\\n", "\n"))
            at += 1
        elif text[start].isalnum() or text[start] in "_$":
            while text[at : at + 1].isalnum() or text[at : at + 1] == "_":
                at += 1
            tokens.append(text[start:at])
        elif text[start] == "#":
            at += len(text[at:].partition("\n")[0])
        elif text[start] not in " \t":
            tokens.append(text[start])
    return tokens[1:]
