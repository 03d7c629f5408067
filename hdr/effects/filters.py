"""Programs that run a small script over files: sed, awk, jq and yq."""

from __future__ import annotations

from hdr.shell.model import HOLE, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.invocation import Invocation


def plan_sed(call: Invocation) -> None:
    call.words = _without_bsd_suffix(call.words)
    arguments = call.parse("-e -f -l --expression --file", plain="--in-place", attached="-i -I")
    scripts, files = arguments.values("-e", "--expression"), arguments.operands
    if arguments.has("-f", "--file"):
        call.run.opaque = True
    elif not scripts:
        scripts, files = files[:1], files[1:]
    script = _SedScript("\n".join([word.text for word in scripts]))
    call.run.opaque |= script.runs_commands
    for name in script.files:
        call.write(Word(name), "replace")
    if arguments.has("-i", "-I", "--in-place"):
        edit_in_place(call, files, "\n".join(script.added))
    else:
        for word in files:
            call.read(word)


def edit_in_place(call: Invocation, files: Sequence[Word], added: str = "") -> None:
    from hdr.edits import FileEdit

    for word in files:
        call.write(word, "edit", edit=FileEdit(word.text, added=added) if added else None)


def _without_bsd_suffix(words: Sequence[Word]) -> Sequence[Word]:
    """BSD takes the suffix of `-i` as a word of its own. No script is empty or begins with a dot."""
    for at, word in enumerate(words[:-2]):
        if not word.text.startswith("-"):
            break
        suffix = words[at + 1].text
        if word.text[1:].lstrip("nErsz") in ("i", "I") and suffix[:1] in ("", "."):
            return [*words[: at + 1], *words[at + 2 :]]
    return [word for word in words if word.text]


class _SedScript:
    """The text that a script adds, the files that it writes, and whether it runs commands."""

    def __init__(self, text: str) -> None:
        self.added: list[str] = []
        self.files: list[str] = []
        self.runs_commands = False
        self._text, self._at = text, 0
        while self._at < len(text):
            self._read_command(self._take())

    def _take(self) -> str:
        self._at += 1
        return self._text[self._at - 1 : self._at]

    def _until(self, ends: str) -> str:
        start = self._at
        while (character := self._take()) and character not in ends:
            self._at += character == "\\"
        return self._text[start : self._at - 1]

    def _read_command(self, letter: str) -> None:
        if letter in "/\\":
            self._until("/" if letter == "/" else self._take())
        elif letter in "sy":
            delimiter = self._take()
            self._until(delimiter)
            self.added.append(self._until(delimiter).replace("\\n", "\n"))
            while self._text[self._at : self._at + 1] in tuple("gpiImM0123456789"):
                self._at += 1
        elif letter in "aic":
            self.added.append(self._until("\n").lstrip("\\\n "))
        elif letter in "wW":
            self.files.append(self._until("\n").strip())
        elif letter in "erR#":
            self.runs_commands |= letter == "e"
            self._until("\n")
        elif letter in ":btT":
            self._until(";\n")


def plan_awk(call: Invocation) -> None:
    arguments = call.parse("-F -v -f -i -e --file --include --assign --field-separator", in_order=True)
    scripts, files = arguments.values("-e"), arguments.operands
    if arguments.has("-f", "--file"):
        call.run.opaque = True
    elif not scripts:
        scripts, files = files[:1], files[1:]
    script = "\n".join([word.text for word in scripts])
    printed = [rest.partition("}")[0].partition(";")[0] for rest in script.split("print")[1:]]
    unquoted = "".join(["".join(text.split('"')[::2]) for text in printed])
    call.run.opaque |= "system" in script or "getline" in script or ">" in unquoted or "|" in unquoted
    for rest in script.split("system")[1:]:
        opening, _, rest = rest.partition('"')
        text, _, after = rest.replace('\\"', "'").partition('"')
        if opening.strip() == "(":
            call.run_text(text if after.lstrip().startswith(")") else text + HOLE, call.cwd)
    for rest in script.split("getline")[1:]:
        before, _, name = rest.partition('"')
        if before.rstrip().endswith("<"):
            call.read(Word(name.partition('"')[0]))
    files = [word for word in files if "=" not in word.text.partition("/")[0]]
    if arguments.value("-i", "--include") == "inplace":
        edit_in_place(call, files)
    else:
        for word in files:
            call.read(word)


def plan_query(call: Invocation) -> None:
    words, rest = [], iter(call.words)
    for word in rest:
        if word.text not in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            words.append(word)
        elif (pair := [next(rest, word), next(rest, word)]) and word.text.endswith("file"):
            call.read(pair[1])
    call.words = words
    arguments = call.parse("--indent -L" if call.name == "jq" else "-o -p -I --output-format --input-format")
    operands = arguments.operands
    if operands and operands[0].text in ("e", "eval", "ea", "eval-all"):
        operands = operands[1:]
    files = (
        operands if call.name == "yq" and len(operands) == 1 and not call.command.piped_from else operands[1:]
    )
    if call.name == "yq" and arguments.has("-i", "--inplace", "--in-place"):
        edit_in_place(call, files)
    elif not arguments.has("--args", "--jsonargs"):
        for word in files:
            call.read(word)
