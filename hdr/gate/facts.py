"""What the gate may ask about the world. It asks only where a rule depends on the answer."""

from typing import Protocol

from hdr.effects.model import Effect, Loss


class Facts(Protocol):
    """A question that cannot be answered raises `HdrError`, and the rule then asks a person."""

    def loss(self, effect: Effect) -> Loss:
        """What the effect would cost."""

    def files_under(self, path: str) -> list[str]:
        """The absolute paths of the files at or under a path."""

    def picked(self, effect: Effect) -> list[str]:
        """The files that a selective delete removes, or a discard takes from anyone but an agent."""

    def shown(self, effect: Effect, files: list[str]) -> list[str]:
        """Those of some files under a folder of which a search of it would show lines."""

    def adds(self, effect: Effect, pattern: str) -> bool:
        """Whether a write is known to add text in which the regular expression is found."""
