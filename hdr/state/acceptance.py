"""The policy files as they were last accepted, and the loosenings that a person has agreed to."""

from __future__ import annotations

from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hdr.state.folder import Folder
    from hdr.state.home import State

HELD = "held-policy.json"


class Acceptance:
    """Files are kept as Latin-1 text, which gives back any bytes."""

    def __init__(self, state: State, root: str, common_dir: str, user_file: str) -> None:
        self._project = (state.tree(root), "policy.json")
        self._user = (state.home, f"user-policy-{digest(user_file)[:12]}.json")
        self._held = (state.tree(root), HELD)
        self._trusted = (state.repository(common_dir), "trusted.json")

    def raw(self) -> list[bytes | None]:
        """All of it, unparsed, for the key of a cache."""
        return [folder.read_bytes(name) for folder, name in (self._project, self._user, self._trusted)]

    def project(self) -> tuple[bytes | None, dict[str, bytes]] | None:
        return _files(_read(self._project))

    def held(self) -> tuple[bytes | None, dict[str, bytes]] | None:
        """The unaccepted files that an agent's call ran under."""
        return _files(_read(self._held))

    def hold(self, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        _write(self._held, _document(policy, decisions))

    def release(self) -> None:
        self._held[0].remove(HELD)

    def user(self) -> tuple[bytes | None] | None:
        return (_bytes(document["policy"]),) if (document := _read(self._user)) else None

    def trusted(self) -> list[str]:
        return list(_read(self._trusted).get("fingerprints", ()))

    def keep_project(self, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        _write(self._project, _document(policy, decisions))

    def keep_user(self, policy: bytes | None) -> None:
        _write(self._user, {"policy": _text(policy)})

    def trust(self, fingerprints: Iterable[str]) -> None:
        with self._trusted[0].lock():
            _write(self._trusted, {"fingerprints": sorted({*self.trusted(), *fingerprints})})


def _document(policy: bytes | None, decisions: dict[str, bytes]) -> dict[str, Any]:
    return {"policy": _text(policy), "decisions": {name: _text(raw) for name, raw in decisions.items()}}


def _files(document: dict[str, Any]) -> tuple[bytes | None, dict[str, bytes]] | None:
    if not document:
        return None
    return _bytes(document["policy"]), {
        name: text.encode("latin-1") for name, text in document["decisions"].items()
    }


def _read(place: tuple[Folder, str]) -> dict[str, Any]:
    return place[0].read_or_empty(place[1])


def _write(place: tuple[Folder, str], document: dict[str, Any]) -> None:
    if {**document, "version": 1} != _read(place):
        place[0].write(place[1], document)


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode("latin-1")


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
