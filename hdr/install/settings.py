"""Puts hdr's handlers into a harness's JSON settings and takes them out. Nothing else changes."""

import json
from typing import Any

from hdr.harnesses.abilities import ABILITIES
from hdr.harnesses.registration import Registration, registrations
from hdr.install.files import UNTOUCHED, UserFile
from hdr.install.jsonedit import Document, without_comments
from hdr.install.shipped import wanted_hooks
from hdr.util.errors import HdrError

_STRICT_JSON = ("claude", "codex")


def read_settings(file: UserFile, harness: str) -> Document:
    """Raises `HdrError` for a file that the harness would not read either."""
    text = file.text or ""
    if not without_comments(text).strip():
        text += "{}\n" if not text.strip() else "\n{}\n"
    hint = f"{UNTOUCHED} Correct it and run the command again."
    try:
        if harness in _STRICT_JSON:
            json.loads(text)
        document = Document(text)
    except json.JSONDecodeError as error:
        raise HdrError(f"{file.path}:{error.lineno}: {_cause(error, harness)}", hint=hint) from None
    except (RecursionError, ValueError):
        raise HdrError(f"{file.path} is nested too deeply or holds too long a number", hint=hint) from None
    if problem := _shape_problem(document.value, harness):
        raise HdrError(f"{file.path}: {problem}", hint=hint)
    return document


def add_handlers(document: Document, wanted: dict[str, Any]) -> None:
    """Leave one handler of hdr's for each wanted event, and none for others.

    A handler is updated where it stands and a new group goes last: Codex ties its approval of
    other people's hooks to their places.
    """
    for key, value in wanted.items():
        if key not in document.value:
            document.append([], value, key)
    for new in registrations(wanted):
        old = _kept(document, new.event)
        if new.event not in document.value["hooks"]:
            document.append(["hooks"], [new.group], new.event)
        elif old is None:
            document.append(["hooks", new.event], new.group)
        elif old.handler != new.handler:
            document.replace(_keys(old), new.handler)
    for found in reversed(registrations(document.value)):
        kept = _kept(document, found.event) if found.event in wanted["hooks"] else None
        if kept is None or kept.place != found.place:
            _remove(document, found)


def remove_handlers(document: Document) -> None:
    for found in reversed(registrations(document.value)):
        _remove(document, found)


def is_bare(document: Document) -> bool:
    """Whether nothing of the user's is left."""
    return not set(document.value) - {"version"} and without_comments(document.text) == document.text


def _kept(document: Document, event: str) -> Registration | None:
    """hdr's first handler of an event that no matcher narrows."""
    found = [each for each in registrations(document.value) if each.event == event]
    return next((each for each in found if each.group.get("matcher") in (None, "", "*")), None)


def _keys(found: Registration) -> list[str | int]:
    group: list[str | int] = ["hooks", found.event, found.place[0]]
    return group if found.group is found.handler else [*group, "hooks", found.place[1]]


def _remove(document: Document, found: Registration) -> None:
    """Remove a handler, and its group, its event and `hooks` if it was all that they held."""
    keys, hooks = _keys(found), document.value["hooks"]
    groups = hooks[found.event]
    if found.group is found.handler or len(groups[found.place[0]]["hooks"]) == 1:
        keys = keys[: 3 if len(groups) > 1 else 2 if len(hooks) > 1 else 1]
    document.remove(keys)


def _cause(error: json.JSONDecodeError, harness: str) -> str:
    rest = error.doc[error.pos :]
    if rest.startswith(("//", "/*")):
        return f"{ABILITIES[harness].title} does not read a file with comments"
    is_before_closer = rest.lstrip(", \t\r\n").startswith(("}", "]"))
    if is_before_closer and error.doc[: error.pos + 1].rstrip("}] \t\r\n").endswith(","):
        return "not valid JSON: a trailing comma"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()}"


def _shape_problem(settings: object, harness: str) -> str | None:
    if not isinstance(settings, dict):
        return "the settings are not a JSON object"
    if harness == "codex" and (unknown := sorted(set(settings) - {"hooks", "description"})):
        return f"Codex ignores the whole file because of the key `{unknown[0]}`"
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict):
        return "`hooks` is not an object"
    events = wanted_hooks(harness, None)["hooks"]
    odd = [event for event in events if not isinstance(hooks.get(event, []), list)]
    return f"`hooks.{odd[0]}` is not a list" if odd else None
