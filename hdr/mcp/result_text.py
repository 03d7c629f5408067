"""All the strings of a tool's result as one text for the hook, and the masked text back in their places."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from hdr.util.jsontext import Json, JsonObject

_SINGLE_WORD = re.compile(r"\S+")
_PLAIN_KEY = re.compile(r"[\w.-]+")


class _Place(NamedTuple):
    container: Json
    key: str | int
    label: str  # stands before a value of structured data, since its key can show that it is a secret


class ResultText:
    def __init__(self, response: JsonObject) -> None:
        # Servers often send the same text twice: as content, and as structured data.
        self._places: dict[str, list[_Place]] = {}
        for place in _places_in(response):
            self._places.setdefault(place.label + place.container[place.key], []).append(place)
        self.text = "\n".join(self._places)

    def replace(self, masked: str) -> None:
        """Changes the response. Masking keeps each line's number; `ValueError` says that it did not."""
        if masked.count("\n") != self.text.count("\n"):
            raise ValueError("the masked text has another number of lines")
        lines = iter(masked.split("\n"))
        for original, places in self._places.items():
            new = "\n".join(islice(lines, original.count("\n") + 1))
            for place in places:
                place.container[place.key] = new.removeprefix(place.label)


def _places_in(response: JsonObject) -> Iterator[_Place]:
    waiting: list[tuple[Json, bool]] = [(response.get("result"), False), (response.get("error"), True)]
    for container, is_data in waiting:
        if not isinstance(container, dict | list):
            continue
        for key, value in container.items() if isinstance(container, dict) else enumerate(container):
            if not isinstance(value, str):
                waiting.append((value, is_data or key in ("structuredContent", "_meta")))
            elif is_data:
                is_named = (
                    _SINGLE_WORD.fullmatch(value) and isinstance(key, str) and _PLAIN_KEY.fullmatch(key)
                )
                yield _Place(container, key, f"{key}: " if is_named else "")
            elif key not in ("type", "mimeType", "data", "blob"):  # the last two hold images and the like
                yield _Place(container, key, "")
