"""The policy files as they were last accepted, and the loosenings that a person has agreed to."""

from __future__ import annotations

from hdr.state.home import FORMAT_VERSION, Folder, State, digest
from hdr.util.hints import Iterable, Mapping

# The content of a project's policy file (None if there is none), and of its decision records by name.
ProjectFiles = tuple[bytes | None, dict[str, bytes]]

PINNED_POLICY = "held-policy.json"
_PROJECT, _TRUSTED = "policy.json", "trusted.json"
_ENCODING = "latin-1"  # of files inside a JSON document, because it can represent any bytes


class Acceptance:
    def __init__(self, state: State, root: str, common_dir: str, user_file: str) -> None:
        self._home = state.folder
        self._tree = state.tree(root)
        self._repository = state.repository(common_dir)
        self._user_name = f"user-policy-{digest(user_file)[:12]}.json"

    def raw(self) -> list[bytes | None]:
        """Return everything that was accepted, unparsed, for the key of a cache."""
        files = ((self._tree, _PROJECT), (self._home, self._user_name), (self._repository, _TRUSTED))
        return [folder.read_bytes(name) for folder, name in files]

    def project(self) -> ProjectFiles | None:
        """Return the project's accepted files, or None if none were ever accepted."""
        return self._read_files(_PROJECT)

    def keep_project(self, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        self._write_files(_PROJECT, policy, decisions)

    def user(self) -> tuple[bytes | None] | None:
        """Return `(content,)` of the user's accepted policy file, or None if none was ever accepted."""
        document = self._home.read_or_empty(self._user_name)
        return (_to_bytes(document["policy"]),) if document else None

    def keep_user(self, policy: bytes | None) -> None:
        _write_if_changed(self._home, self._user_name, {"policy": _to_text(policy)})

    def pinned(self) -> ProjectFiles | None:
        """Return the unaccepted files that an agent's call ran under. They apply even if it removes them."""
        return self._read_files(PINNED_POLICY)

    def pin(self, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        self._write_files(PINNED_POLICY, policy, decisions)

    def unpin(self) -> None:
        """Forget the held files."""
        self._tree.remove(PINNED_POLICY)

    def trusted(self) -> list[str]:
        """Return the fingerprints of the rewrites and loosenings that a person accepted."""
        return list(self._repository.read_or_empty(_TRUSTED).get("fingerprints", ()))

    def trust(self, fingerprints: Iterable[str]) -> None:
        with self._repository.lock():
            every = sorted({*self.trusted(), *fingerprints})
            _write_if_changed(self._repository, _TRUSTED, {"fingerprints": every})

    def _read_files(self, name: str) -> ProjectFiles | None:
        document = self._tree.read_or_empty(name)
        if not document:
            return None
        decisions = {file: text.encode(_ENCODING) for file, text in document["decisions"].items()}
        return _to_bytes(document["policy"]), decisions

    def _write_files(self, name: str, policy: bytes | None, decisions: dict[str, bytes]) -> None:
        texts = {file: _to_text(content) for file, content in decisions.items()}
        _write_if_changed(self._tree, name, {"policy": _to_text(policy), "decisions": texts})


def _write_if_changed(folder: Folder, name: str, document: Mapping[str, object]) -> None:
    if {**document, "version": FORMAT_VERSION} != folder.read_or_empty(name):
        folder.write(name, document)


def _to_text(content: bytes | None) -> str | None:
    return None if content is None else content.decode(_ENCODING)


def _to_bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode(_ENCODING)
