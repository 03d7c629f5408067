"""What an awk program reads, writes and runs."""

from __future__ import annotations

from hdr.effects.options import parse
from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.invocation import Invocation
    from hdr.effects.options import Arguments

_VALUED = "-F -v -f -i -e --file --include --assign --field-separator"
_ENDS = (";", "\n", "{", "}", "|", ">", "<", ")", "print", "printf")
_SHELLS = ("sh", "bash", "zsh", "dash")
_LONGEST_EXPRESSION = 200


def plan_awk(call: Invocation) -> None:
    arguments = call.parse(_VALUED, in_order=True)
    script = _Script(arguments)
    call.run.opaque |= arguments.has("-f", "--file") or script.has_output_file or bool(script.commands)
    for text in dict.fromkeys(script.commands):
        call.run_text(text, call.cwd, pieced=True)
    for name in script.inputs:
        call.read(Word(name))
    files = [word for word in script.files if "=" not in word.text.partition("/")[0]]
    if arguments.value("-i", "--include") == "inplace":
        from hdr.effects.sed import edit_in_place

        edit_in_place(call, files)
    else:
        for word in files:
            call.read(word)


def lines_printed(words: Sequence[Word]) -> list[str]:
    """The lines that awk with these arguments builds, with holes for what comes from its input."""
    return _Script(parse(words, _VALUED, in_order=True)).lines


class _Script:
    def __init__(self, arguments: Arguments) -> None:
        texts, self.files = arguments.values("-e"), arguments.operands
        if not texts and not arguments.has("-f", "--file"):
            texts, self.files = self.files[:1], self.files[1:]
        self.commands: list[str] = []
        self.inputs: list[str] = []
        self.lines: list[str] = []
        self.has_output_file = False
        pairs = [word.text.partition("=") for word in arguments.values("-v", "--assign")]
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
            self._read_print(*self._expression(at + 1, is_format=token == "printf"))
        elif token == "getline" and self._tokens[at - 1] == "|":
            start = at - 1
            while start and self._tokens[start - 1] not in (*_ENDS, "("):
                start -= 1
            self.commands.append(self._expression(start)[0])
        elif token == "getline" and "<" in (ahead := self._tokens[at : at + 3]):
            self.inputs.append(self._expression(at + ahead.index("<") + 1)[0])

    def _read_print(self, text: str, end: int) -> None:
        if self._token(end) == "|":
            receiver = self._expression(end + 1)[0]
            self.commands.append(text if receiver.rpartition("/")[2] in _SHELLS else receiver)
        elif self._token(end) == ">":
            self.has_output_file = True
        else:
            self.lines.append(text)

    def _expression(self, at: int, *, is_format: bool = False) -> tuple[str, int]:
        """The text of the strings that stand side by side from `at`, and where they end."""
        parts, depth = [""], 0
        for end in range(at, at + _LONGEST_EXPRESSION):
            token = self._token(end)
            if not token or (token in _ENDS and not depth):
                break
            depth += (token == "(") - (token == ")")
            is_format |= token == "sprintf"
            if token == ",":
                parts.append("")
            elif token not in ("(", ")", "sprintf"):
                parts[-1] += token[1:] if token[0] == '"' else self._variables.get(token, UNKNOWN)[:10_000]
        return (parts[0].replace("%s", UNKNOWN) if is_format else " ".join(parts)), end


def _tokens(text: str) -> list[str]:
    """Names, single marks and strings. A string keeps its opening quote."""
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
            at = text.find("\n", at) % (len(text) + 1)
        elif text[start] not in " \t":
            tokens.append(text[start])
    return tokens[1:]
