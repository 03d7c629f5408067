"""The file names that a call's command, its scripts and its output mention."""

from __future__ import annotations

import os

from hdr.util.hints import cached_property, fast_dataclass
from hdr.util.paths import read_bytes
from hdr.worktree.calls import Step

_MAX_SCRIPTS, _MAX_TEXT_LENGTH = 8, 256 << 10
_WORDS_FOR_WRITING = ("writ", "wrote", "creat", "generat", "sav", "format", "fix", "updat", "output")
_SEPARATORS = str.maketrans(dict.fromkeys("/\\\"'`()[]{}<>|&;:,=$*?!#%", " "))


@fast_dataclass
class CallText:
    root: str
    step: Step
    command: str
    output: str

    @cached_property
    def operands(self) -> set[str]:
        return _names_in(" ".join([word for run in self.step.runs for word in run.words if " " not in word]))

    @cached_property
    def _scripts(self) -> dict[str, str]:
        """By name, the text of the small files that the command names."""
        folders = {run.cwd for run in self.step.runs if run.cwd} or {self.root}
        words = dict.fromkeys([word.strip("\"';()") for word in self.command.split()[:200]])
        files = [os.path.join(folder, word) for word in words for folder in folders if "\0" not in word]
        scripts = {}
        for file in [file for file in files if os.path.isfile(file)][:_MAX_SCRIPTS]:
            try:
                content = read_bytes(file) if os.path.getsize(file) < _MAX_TEXT_LENGTH else None
            except OSError:
                continue
            if content and b"\0" not in content:
                scripts[os.path.basename(file)] = os.fsdecode(content)
        return scripts

    @cached_property
    def in_code(self) -> set[str]:
        """The names in the call's inline code and in its scripts."""
        names = _names_in(self.command) - self.operands
        return names.union(*[_names_in(text) - {name} for name, text in self._scripts.items()])

    @cached_property
    def in_command_or_code(self) -> set[str]:
        return self.operands | self.in_code

    @cached_property
    def patterns_in_code(self) -> set[str]:
        """The names in its scripts that have a variable part, with `*` in its place: `page_*.txt`."""
        if not self._scripts:
            return set()
        import re

        text = re.sub(r"\$?\{[^{}\s]{0,80}\}|\$\w+|%\d*[sd]", "*", "\n".join(self._scripts.values()))
        names = {name for name in re.findall(r"[\w.*-]+", text) if "*" in name and "." in name}
        return {name for name in names if sum(map(str.isalnum, name)) >= 2}

    @cached_property
    def in_output(self) -> set[str]:
        return _names_in(self.output[-_MAX_TEXT_LENGTH:])

    @cached_property
    def said_to_be_written(self) -> set[str]:
        """The names in lines of output such as `Wrote FILE`."""
        names: set[str] = set()
        for line in self.output[-_MAX_TEXT_LENGTH:].splitlines():
            words = [word for word in line.lower().split() if word.strip(":").isalpha()]
            if any(word.removeprefix("re").startswith(_WORDS_FOR_WRITING) for word in words):
                names |= _names_in(line)
        return names


def _names_in(text: str) -> set[str]:
    """The words of a text, and the parts of its paths."""
    return {word.rstrip(".") for word in text[:_MAX_TEXT_LENGTH].translate(_SEPARATORS).split()} - {""}
