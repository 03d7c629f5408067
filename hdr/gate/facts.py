"""The questions that the gate can ask about the disk and git. It asks only if a rule needs the answer."""

from typing import Protocol

from hdr.effects.model import Effect, Loss


class Facts(Protocol):
    """A method that cannot answer raises `HdrError`, and the rule then asks a person."""

    def loss(self, effect: Effect) -> Loss:
        """What the effect would destroy."""

    def files_under(self, path: str) -> list[str]:
        """The absolute paths of the files at or under a path."""

    def files_changed(self, effect: Effect) -> list[str]:
        """The files that a selective delete removes, or that a discard changes and that no agent made."""

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        """Those of `files` from which a search would show lines."""

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        """Whether a write is known to add text that matches the regular expression."""
