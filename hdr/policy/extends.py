"""Puts a project's policy and the files that it extends in the order in which they apply."""

from collections.abc import Mapping

from hdr.policy.document import PolicyDocument
from hdr.policy.problems import PolicyError
from hdr.policy.sources import MISSING, extended_path

_MAX_DEPTH = 20


def with_extended(top: PolicyDocument, files: Mapping[str, bytes]) -> list[PolicyDocument]:
    """Each file comes once, after all that it extends. Raises `PolicyError`."""
    ordered: dict[str, PolicyDocument] = {}

    def add(document: PolicyDocument, chain: list[str]) -> None:
        for name in document.data.get("extends", []):
            path = extended_path(document.file, name)
            if cause := _mistake(name, path, chain, files):
                raise PolicyError([document.problem(("extends",), cause)])
            if path and path not in ordered:
                add(PolicyDocument(files[path], path), [*chain, path])
        ordered[document.file] = document

    add(top, [top.file])
    return list(ordered.values())


def _mistake(name: str, path: str | None, chain: list[str], files: Mapping[str, bytes]) -> str | None:
    if not chain[0].startswith(".hdr/"):
        return "only a project's policy can extend other files"
    if path is None:
        return f"`extends` takes .toml files under .hdr/, not {name!r}; `hdr extend SOURCE` copies one there"
    if path in chain:
        return f"the files extend each other in a cycle: {' -> '.join([*chain[chain.index(path) :], path])}"
    if len(chain) > _MAX_DEPTH:
        return f"`extends` leads through more than {_MAX_DEPTH} files"
    if path not in files:
        return f"name {name!r} in plain quotes, without escapes, quotation marks, `#` or `]` in the name"
    if files[path] == MISSING:
        return f"it extends {path}, which does not exist; put the file back, or take it out of `extends`"
    return None
