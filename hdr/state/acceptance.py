"""The policy files as they were last accepted, and the loosenings that a person has agreed to."""

from __future__ import annotations

from hdr.state.home import FORMAT_VERSION, Folder, State, digest
from hdr.util.hints import Iterable, Mapping
from hdr.util.jsontext import JsonObject

# The content of a project's policy file (None if there is none), of its decision records by name, and of
# the files that it extends by their paths from the root.
ProjectFiles = tuple[bytes | None, dict[str, bytes], dict[str, bytes]]
NO_FILES: ProjectFiles = (None, {}, {})

PINNED_POLICY, CARRIED_POLICY = "held-policy.json", "carried-policy.json"
ACCEPTED_POLICY, _TRUSTED = "policy.json", "trusted.json"
_ENCODING = "latin-1"  # of files inside a JSON document, because it can represent any bytes


class Acceptance:
    def __init__(self, state: State, tree: Folder, common_dir: str, user_file: str) -> None:
        self._home = state.folder
        self._tree = tree
        self._repository = state.repository(common_dir)
        self._user_name = f"user-policy-{digest(user_file)[:12]}.json"

    def raw(self) -> list[bytes | None]:
        """Return everything that was accepted, unparsed, for the key of a cache."""
        files = ((self._tree, ACCEPTED_POLICY), (self._home, self._user_name), (self._repository, _TRUSTED))
        return [folder.read_bytes(name) for folder, name in (*files, (self._tree, CARRIED_POLICY))]

    def project(self) -> ProjectFiles | None:
        """Return the project's accepted files, or None if none were ever accepted."""
        return accepted_files(self._tree)

    def keep_project(self, files: ProjectFiles) -> None:
        _write_if_changed(self._tree, ACCEPTED_POLICY, _to_document(files))

    def user(self) -> tuple[bytes | None] | None:
        """Return `(content,)` of the user's accepted policy file, or None if none was ever accepted."""
        document = self._home.read_or_empty(self._user_name)
        return (_to_bytes(document["policy"]),) if document else None

    def keep_user(self, policy: bytes | None) -> None:
        _write_if_changed(self._home, self._user_name, {"policy": _to_text(policy)})

    def pinned(self) -> ProjectFiles | None:
        """Return the unaccepted files that an agent's call ran under. They apply even if it removes them."""
        return _to_files(self._tree.read_or_empty(PINNED_POLICY))

    def pin(self, files: ProjectFiles) -> None:
        _write_if_changed(self._tree, PINNED_POLICY, _to_document(files))

    def unpin(self) -> None:
        """Forget the held files."""
        self._tree.remove(PINNED_POLICY)

    def carried(self) -> ProjectFiles | None:
        """Return the files that an agent started under, before it came to this branch or work tree."""
        return _to_files(self._tree.read_or_empty(CARRIED_POLICY))

    def carrying_sessions(self) -> list[str]:
        return list(self._tree.read_or_empty(CARRIED_POLICY).get("sessions", ()))

    def carry(self, files: ProjectFiles, sessions: Iterable[str]) -> None:
        _write_if_changed(self._tree, CARRIED_POLICY, {**_to_document(files), "sessions": sorted(sessions)})

    def drop_carried(self) -> None:
        self._tree.remove(CARRIED_POLICY)

    def trusted(self) -> list[str]:
        """Return the fingerprints of the rewrites and loosenings that a person accepted."""
        return trusted_in(self._repository)

    def trust(self, fingerprints: Iterable[str]) -> None:
        with self._repository.lock():
            every = sorted({*self.trusted(), *fingerprints})
            _write_if_changed(self._repository, _TRUSTED, {"fingerprints": every})


def trusted_in(repository: Folder) -> list[str]:
    return list(repository.read_or_empty(_TRUSTED).get("fingerprints", ()))


def accepted_files(tree: Folder) -> ProjectFiles | None:
    return _to_files(tree.read_or_empty(ACCEPTED_POLICY))


def _to_files(document: JsonObject) -> ProjectFiles | None:
    if not document:
        return None
    decisions, extended = [
        {file: text.encode(_ENCODING) for file, text in document.get(key, {}).items()}
        for key in ("decisions", "extended")
    ]
    return _to_bytes(document["policy"]), decisions, extended


def _to_document(files: ProjectFiles) -> JsonObject:
    decisions, extended = [{file: _to_text(content) for file, content in each.items()} for each in files[1:]]
    return {"policy": _to_text(files[0]), "decisions": decisions, "extended": extended}


def _write_if_changed(folder: Folder, name: str, document: Mapping[str, object]) -> None:
    if {**document, "version": FORMAT_VERSION} != folder.read_or_empty(name):
        folder.write(name, document)


def _to_text(content: bytes | None) -> str | None:
    return None if content is None else content.decode(_ENCODING)


def _to_bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode(_ENCODING)
