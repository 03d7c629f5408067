"""Whether a test may depend on some changed files. In doubt it does, since then hdr stays quiet."""

import os
import re
from collections.abc import Callable, Collection, Iterable

from hdr.checks.sequence.files import part_of, stem_of

_MAX_READ_FILES = 300
_NAMED_BY_THEIR_FOLDER = ("index", "__init__", "mod", "lib", "main")


def may_depend_on(
    test: str,
    modified: Collection[str],
    added: Collection[str],
    project_files: Iterable[str],
    read: Callable[[str], str | None],
) -> bool:
    """A file depends on the source files whose names it mentions. That needs no parser for each language."""
    if any(part_of(path) != "source" or stem_of(path) == "conftest" for path in modified):
        return True  # settings, fixtures and packages are reached in ways that no name shows
    by_name: dict[str, set[str]] = {}
    for path in {*project_files, *modified}:
        if part_of(path) == "source":
            for name in _names_of(path):
                by_name.setdefault(name, set()).add(path)

    def mentioned_in(path: str) -> set[str]:
        text = read(path) or ""
        words = {_plain(word) for word in (*re.findall(r"\w+", text), *re.findall(r"[\w-]+", text))}
        # `cart_test.go` needs no import to use `cart.go`, nor any other file of its package.
        words |= set(_names_of(path)) | {_plain(re.sub("(?i)tests?|spec", "", stem_of(path)))}
        return {other for word in words for other in by_name.get(word, ())}

    direct = mentioned_in(test)
    reached, unread = set(direct), list(direct)
    while unread and len(reached) <= _MAX_READ_FILES:
        found = mentioned_in(unread.pop()) - reached
        reached |= found
        unread += found
    if unread or not reached.isdisjoint([*modified, *added]):
        return True
    # A test may call the code over HTTP or as a process, and import at most the models that both use.
    return bool(modified) and (not direct or any(mentioned_in(path) & direct for path in modified))


def _names_of(path: str) -> list[str]:
    stem, folder = stem_of(path), os.path.basename(os.path.dirname(path))
    has_folders_name = stem in _NAMED_BY_THEIR_FOLDER or path.endswith(".go")
    return [_plain(stem), _plain(folder)] if has_folders_name else [_plain(stem)]


def _plain(name: str) -> str:
    """One spelling for `PriceList`, `price_list` and `price-list`."""
    return name.lower().replace("_", "").replace("-", "")
