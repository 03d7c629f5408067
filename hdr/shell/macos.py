"""macOS finds a program under any letter case of its name, so `RM` starts `rm`."""

from __future__ import annotations

from hdr.programs.catalogue import Catalogue
from hdr.shell.model import Command


def find_in_lower_case(command: Command, catalogue: Catalogue) -> None:
    """Give the command the known program of that name, if there is one. A shell's builtins are no files."""
    entry = catalogue.find(name := command.program.lower())
    if name and entry.name and "builtin" not in entry.traits:
        first = command.words[0]
        text = first.text.removesuffix(command.program) + name
        command.words, command.entry = [first.replace(text=text), *command.words[1:]], entry
