"""The policy files as they were last accepted, and the loosenings that a person has agreed to."""

from __future__ import annotations

from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypedDict

    from hdr.state.folder import Folder
    from hdr.state.home import State

    # The content of a project's policy file (None if there is none), and of its decision records by name.
    ProjectFiles = tuple[bytes | None, dict[str, bytes]]

    class _Document(TypedDict, total=False):
        """Files are stored as Latin-1 text, which can represent any bytes."""

        policy: str | None
        decisions: dict[str, str]
        fingerprints: list[str]


HELD = "held-policy.json"


class Acceptance:
    def __init__(self, state: State, root: str, common_dir: str, user_file: str) -> None:
        self._project = _StoredFile(state.tree(root), "policy.json")
        self._user = _StoredFile(state.home, f"user-policy-{digest(user_file)[:12]}.json")
        self._held = _StoredFile(state.tree(root), HELD)
        self._trusted = _StoredFile(state.repository(common_dir), "trusted.json")

    def raw(self) -> list[bytes | None]:
        """Return everything that was accepted, unparsed, for the key of a cache."""
        return [file.folder.read_bytes(file.name) for file in (self._project, self._user, self._trusted)]

    def project(self) -> ProjectFiles | None:
        """Return the project's accepted files, or None if none were ever accepted."""
        return _decode_files(self._project.read())

    def keep_project(self, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        self._project.write(_encode_files(policy, decisions))

    def user(self) -> tuple[bytes | None] | None:
        """Return `(content,)` of the user's accepted policy file, or None if none was ever accepted."""
        return (_to_bytes(document["policy"]),) if (document := self._user.read()) else None

    def keep_user(self, policy: bytes | None) -> None:
        self._user.write({"policy": _to_text(policy)})

    def held(self) -> ProjectFiles | None:
        """Return the unaccepted files that an agent's call ran under. They apply even if it removes them."""
        return _decode_files(self._held.read())

    def hold(self, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        self._held.write(_encode_files(policy, decisions))

    def release(self) -> None:
        """Forget the held files."""
        self._held.folder.remove(HELD)

    def trusted(self) -> list[str]:
        """Return the fingerprints of the rewrites and loosenings that a person accepted."""
        return list(self._trusted.read().get("fingerprints", ()))

    def trust(self, fingerprints: Iterable[str]) -> None:
        with self._trusted.folder.lock():
            self._trusted.write({"fingerprints": sorted({*self.trusted(), *fingerprints})})


class _StoredFile:
    def __init__(self, folder: Folder, name: str) -> None:
        self.folder = folder
        self.name = name

    def read(self) -> _Document:
        document: _Document = self.folder.read_or_empty(self.name)
        return document

    def write(self, document: _Document) -> None:
        if {**document, "version": 1} != self.folder.read_or_empty(self.name):
            self.folder.write(self.name, document)


def _encode_files(policy: bytes | None, decisions: dict[str, bytes]) -> _Document:
    texts = {name: content.decode("latin-1") for name, content in decisions.items()}
    return {"policy": _to_text(policy), "decisions": texts}


def _decode_files(document: _Document) -> ProjectFiles | None:
    if not document:
        return None
    decisions = {name: text.encode("latin-1") for name, text in document["decisions"].items()}
    return _to_bytes(document["policy"]), decisions


def _to_text(content: bytes | None) -> str | None:
    return None if content is None else content.decode("latin-1")


def _to_bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
