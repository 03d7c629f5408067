"""Replaces each secret in a text with a marker such as `[hdr-masked:github-token]`."""

from __future__ import annotations

import os
import time

from hdr.path_kinds import FOLDERS_WITHOUT_DOTENV, is_dotenv_template, sets_variables
from hdr.secrets.scanning import (
    MARKER_START,
    MIN_VALUE_LENGTH,
    WORDS,
    Span,
    count_character_classes,
    find_all,
    find_named_values,
    find_tokens,
    is_placeholder,
    is_random,
    is_secret_name,
    skip_over,
)
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING, Iterator, cast
from hdr.util.paths import is_under
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.state.records import Record

_MAX_ENV_FILE_BYTES = 1 << 18
_MIN_SECRET_LENGTH = 8
_PLACEHOLDER_PREFIX_LENGTH = 12
# Folders below the root are searched for `.env` files this often, this deep, and up to this many entries.
_SEARCH_SECONDS = 120
_SEARCH_DEPTH = 3
_SEARCH_ENTRIES = 4000

_cache: tuple[Workspace, dict[str, str]] | None = None  # the latest workspace, and its secret values


def mask(text: str, workspace: Workspace | None = None) -> tuple[str, int]:
    """The text with its secrets masked, and how many there were. Every line keeps its number."""
    masked, count = _replace(text, find_secrets(text, workspace))
    if "\x1b[" in masked:
        from hdr.util.escape_codes import strip_codes

        # `grep --color` puts codes in the middle of a secret.
        plain = strip_codes(masked)
        if hidden := find_secrets(plain, workspace):
            masked, more = _replace(plain, hidden)
            count += more
    return masked, count


def redact(text: str, workspace: Workspace | None = None) -> str:
    """Masks a command or a message for the journal. Unlike `mask`, it hides any value of a secret's name."""
    return _replace(text, find_secrets(text, workspace) + _find_in_command(text))[0]


def passwords_in(command: str) -> set[str]:
    """The values that are known as secrets only by their place on a command line."""
    return {command[start:end] for start, end, _ in _find_in_command(command)}


def _find_in_command(text: str) -> list[Span]:
    """Quick tests spare most commands the import of the finder."""
    lowered = text.lower()
    has_value = "=" in text or ":" in text or " -" in text
    has_value = has_value or any(f" {verb}" in text for verb in WORDS["command_line_verbs"])
    has_sign = has_value and any(word in lowered for word in WORDS["command_line_signs"])
    if not (has_sign or (" -" in text and any(map(_may_be_generated, text.replace("=", " ").split(" "))))):
        return []
    from hdr.secrets.command_line import find_in_command

    return list(find_in_command(text))


def _may_be_generated(word: str) -> bool:
    word = word.strip("\"'")
    return len(word) >= MIN_VALUE_LENGTH and word.isalnum() and count_character_classes(word) == 3


def find_secrets(text: str, workspace: Workspace | None) -> list[Span]:
    """Each finder is imported only for text that could hold its kind of secret."""
    if len(text) < _MIN_SECRET_LENGTH:
        return []
    if spans := list(find_tokens(text)):
        from hdr.secrets.made_up import is_made_up

        spans = [(start, end, kind) for start, end, kind in spans if not is_made_up(text[start:end])]
    if "PRIVATE KEY" in text:
        from hdr.secrets.private_keys import find_private_keys

        spans += find_private_keys(text)
    if "://" in text and "@" in text:
        from hdr.secrets.credentials import find_in_urls

        spans += find_in_urls(text)
    named, in_table = find_named_values(text)
    if in_table:
        from hdr.secrets.tables import find_in_tables

        spans += find_in_tables(text)
    if named:
        from hdr.secrets.credentials import find_named_secrets

        spans += find_named_secrets(text, named)
    for value in secret_env_values(workspace) if workspace else ():
        spans += [(at, at + len(value), "env-value") for at in find_all(text, value)]
    return spans


def _replace(text: str, spans: list[Span]) -> tuple[str, int]:
    parts: list[str] = []
    copied_to = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= copied_to:
            parts += text[copied_to:start], f"{MARKER_START}{kind}]"
        copied_to = max(copied_to, end)
    return "".join([*parts, text[copied_to:]]), len(parts) // 2


def count_markers(text: str) -> int:
    """How many complete markers the text holds."""
    ends = [
        skip_over(text, at + len(MARKER_START), "abcdefghijklmnopqrstuvwxyz-")
        for at in find_all(text, MARKER_START)
    ]
    return sum(text.startswith("]", end) and text[end - 1] != ":" for end in ends)


def redact_record(record: Record, workspace: Workspace) -> Record:
    """Redacts every string in a journal record, since a token can be anywhere, even in a file's name."""
    texts: list[str] = []
    _collect_strings(record, texts)
    # Nearly every record has no secret, and one search of all its strings shows that.
    whole = "\n".join(dict.fromkeys(texts))
    if redact(whole, workspace) == whole:
        return record
    return cast("Record", _redact_value(record, workspace))


def _collect_strings(value: object, texts: list[str]) -> None:
    if isinstance(value, str):
        texts.append(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _collect_strings(item, texts)


def _redact_value(value: object, workspace: Workspace) -> object:
    if isinstance(value, str):
        return redact(value, workspace)
    if isinstance(value, dict):
        return {redact(key, workspace): _redact_value(item, workspace) for key, item in value.items()}
    return [_redact_value(item, workspace) for item in value] if isinstance(value, list | tuple) else value


def secret_env_values(workspace: Workspace) -> dict[str, str]:
    """The secret values in the project's `.env` files and in the environment, each with its name."""
    global _cache
    if _cache is None or _cache[0] is not workspace:
        _cache = workspace, _collect_env_values(workspace)
    return _cache[1]


def _collect_env_values(workspace: Workspace) -> dict[str, str]:
    names = {workspace.environ[name]: name for name in workspace.environ if _is_secret_variable(name)}
    template_values = set()
    for path in sorted(_env_files(workspace)):
        is_template = is_dotenv_template(path.lower())
        for name, value in _assignments(path):
            if is_template:
                # A generated value in a template is more often a real one that was copied there.
                template_values.update([] if len(value) >= MIN_VALUE_LENGTH and is_random(value) else [value])
            elif is_secret_name(name):
                names |= dict.fromkeys(value.replace("\\n", "\n").split("\n"), name)
            elif "://" in value and "@" in value:
                names[value.partition("://")[2].rpartition("@")[0].partition(":")[2]] = name
    return {
        value: name for value, name in names.items() if value not in template_values and is_distinctive(value)
    }


def env_settings(workspace: Workspace) -> list[tuple[str, str]]:
    """Every name and value in the project's `.env` files."""
    return [setting for path in _env_files(workspace) for setting in _assignments(path)]


def _is_secret_variable(name: str) -> bool:
    # The quick tests come first, and rule out most environment variables.
    return ("KEY" in name or "TOKEN" in name or "SECRET" in name or "PASS" in name) and is_secret_name(name)


def is_distinctive(value: str) -> bool:
    """Whether a value is so unusual that any text which holds it holds the secret."""
    if (
        len(value) < _MIN_SECRET_LENGTH
        or _is_unfilled_placeholder(value)
        or value.startswith(("./", "../", "~/", "-----"))
    ):
        return False
    classes = count_character_classes(value)
    if value.startswith("/") and (classes < 3 or "." in value or os.path.exists(value.replace("\0", ""))):
        return False  # a path
    if value.isalpha() and classes == 1:
        return len(value) >= 16
    return len(value) >= 12 or classes == 3


def _is_unfilled_placeholder(value: str) -> bool:
    """Stricter than `is_placeholder`: a real password may hold any word, so only its start counts."""
    is_generated = value[0].isalpha() and any(map(str.isdigit, value))
    return is_placeholder(value) and is_placeholder(value[:_PLACEHOLDER_PREFIX_LENGTH]) and not is_generated


def _assignments(path: str) -> Iterator[tuple[str, str]]:
    try:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            raw = file.read(_MAX_ENV_FILE_BYTES)
    except OSError:
        return
    text = raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8", "replace")
    lines = iter(text.removeprefix("\ufeff").splitlines())
    for line in lines:
        # A value that was commented out is often still valid.
        name, sign, value = line.lstrip("# \t").removeprefix("export ").partition("=")
        name, value = name.strip(), value.strip()
        if not sign or " " in name:
            continue
        if value[:1] not in ("'", '"'):
            yield name, value.partition(" #")[0].rstrip()
            continue
        # A quoted value may span lines. NUL stands for an escaped quote until the closing one is found.
        quote, parts = value[0], [value[1:].replace("\\" + value[0], "\0")]
        while quote not in parts[-1] and not line.startswith("#") and (more := next(lines, None)) is not None:
            parts.append(more)
        yield name, "\n".join(parts).partition(quote)[0].replace("\0", quote)


def _env_files(workspace: Workspace) -> set[str]:
    found = set(_cached_env_files(workspace)) if workspace.tree else set()
    folder = workspace.cwd
    while is_under(folder, workspace.root):
        try:
            found.update([f"{folder}/{name}" for name in os.listdir(folder) if sets_variables(name)])
        except OSError:
            pass
        if folder == workspace.root:
            break
        folder = os.path.dirname(folder)
    return found


def _cached_env_files(workspace: Workspace) -> list[str]:
    """The `.env` files in the project's subfolders. Their paths are cached, never their values."""
    folder = workspace.tree_state / "output"
    try:
        index = folder.read_or_empty("env-files.json")
    except (OSError, HdrError):  # such as the index of a newer hdr, which stays as it is
        return _search_subfolders(workspace.root)
    if 0 <= time.time() - index.get("searched", 0) < _SEARCH_SECONDS:
        return list(index["paths"])
    paths = _search_subfolders(workspace.root)
    try:
        if os.path.isdir(workspace.tree_state.path):
            folder.write("env-files.json", {"searched": int(time.time()), "paths": paths})
    except OSError:
        pass
    return paths


def _search_subfolders(root: str) -> list[str]:
    found: list[str] = []
    level, entries_left = [root], _SEARCH_ENTRIES
    for _ in range(_SEARCH_DEPTH + 1):
        below = []
        for folder in level:
            if entries_left <= 0:
                found += filter(os.path.isfile, [f"{folder}/.env"])
                continue
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        entries_left -= 1
                        if sets_variables(entry.name):
                            found.append(entry.path)
                        elif entry.name[0] != "." and entry.is_dir(follow_symlinks=False):
                            below.append(entry.path)
            except OSError:
                continue
        level = [folder for folder in below if os.path.basename(folder) not in FOLDERS_WITHOUT_DOTENV]
    return found
