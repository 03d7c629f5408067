"""Adds hdr's entries to a harness's JSON settings, and removes them. Nothing else changes."""

import json

from hdr.harnesses.profile import Profile, Registration, ShellPrefix, registrations_in
from hdr.install.json_document import JsonDocument, Keys
from hdr.install.shipped import shipped_hooks
from hdr.install.user_file import UNTOUCHED_HINT, UserFile
from hdr.util.errors import HdrError, Refusal
from hdr.util.json_comments import without_comments
from hdr.util.jsontext import JsonObject, value_at


def open_settings(file: UserFile, profile: Profile) -> JsonDocument:
    """Raises `HdrError` for a file that the harness would not read either."""
    text = file.text or ""
    if not without_comments(text).strip():
        text += "{}\n" if not text.strip() else "\n{}\n"
    hint = f"{UNTOUCHED_HINT} Correct it and run the command again."
    try:
        if not profile.allows_comments:
            json.loads(text)
        document = JsonDocument(text)
    except json.JSONDecodeError as error:
        raise HdrError(f"{file.path}:{error.lineno}: {_syntax_problem(error, profile)}", hint=hint) from None
    except (RecursionError, ValueError):
        raise HdrError(f"{file.path} is nested too deeply or holds too long a number", hint=hint) from None
    if problem := _shape_problem(document.value, profile):
        raise HdrError(f"{file.path}: {problem}", hint=hint)
    return document


def add_handlers(document: JsonDocument, wanted: JsonObject) -> None:
    """Leave one handler of hdr's for each wanted event, and none for other events.

    A handler is updated in place and a new group goes last, because a harness may tie its approval of
    other hooks to their positions.
    """
    for key, value in wanted.items():
        if key not in document.value:
            document.append([], value, key)
    for new in registrations_in(wanted):
        old = _first_for_every_tool(document, new.event)
        if new.event not in document.value["hooks"]:
            document.append(["hooks"], [new.group], new.event)
        elif old is None:
            document.append(["hooks", new.event], new.group)
        elif old.handler != new.handler:
            document.replace(_handler_keys(old), new.handler)
    for each in reversed(registrations_in(document.value)):
        kept = _first_for_every_tool(document, each.event) if each.event in wanted["hooks"] else None
        if kept is None or kept.position != each.position:
            _remove_handler(document, each)


def remove_handlers(document: JsonDocument) -> None:
    for registration in reversed(registrations_in(document.value)):
        _remove_handler(document, registration)


def has_nothing_of_the_user(document: JsonDocument) -> bool:
    return set(document.value) <= {"version"} and without_comments(document.text) == document.text


def has_shell_prefix(document: JsonDocument, prefix: ShellPrefix, script_path: str) -> bool:
    return bool(value_at(document.value, "env", prefix.variable) == script_path)


def add_shell_prefix(document: JsonDocument, prefix: ShellPrefix, script_path: str) -> None:
    variables = document.value.get("env", {})
    if not prefix.works_here():
        raise Refusal("the shell prefix works only on Linux", hint="Use `hdr run -- COMMAND` instead.")
    if not isinstance(variables, dict) or variables.get(prefix.variable, script_path) != script_path:
        hint = "Remove it from the settings first."
        raise Refusal(f"`env.{prefix.variable}` is set to something else", hint=hint)
    if "env" not in document.value:
        document.append([], {prefix.variable: script_path}, "env")
    elif prefix.variable not in variables:
        document.append(["env"], script_path, prefix.variable)


def remove_shell_prefix(document: JsonDocument, prefix: ShellPrefix) -> None:
    document.remove(["env", prefix.variable] if len(document.value["env"]) > 1 else ["env"])


def _first_for_every_tool(document: JsonDocument, event: str) -> Registration | None:
    found = registrations_in(document.value)
    return next((each for each in found if each.event == event and each.matches_every_tool), None)


def _handler_keys(registration: Registration) -> Keys:
    group: Keys = ("hooks", registration.event, registration.group_index)
    is_in_group = registration.group is not registration.handler
    return (*group, "hooks", registration.handler_index) if is_in_group else group


def _remove_handler(document: JsonDocument, registration: Registration) -> None:
    """Remove a handler, with its group, its event and `hooks` if they hold nothing else."""
    hooks, event = document.value["hooks"], registration.event
    is_in_group = registration.group is not registration.handler
    if is_in_group and len(hooks[event][registration.group_index]["hooks"]) > 1:
        document.remove(_handler_keys(registration))
    elif len(hooks[event]) > 1:
        document.remove(["hooks", event, registration.group_index])
    else:
        document.remove(["hooks", event] if len(hooks) > 1 else ["hooks"])


def _syntax_problem(error: json.JSONDecodeError, profile: Profile) -> str:
    rest = error.doc[error.pos :]
    if rest.startswith(("//", "/*")):
        return f"{profile.facts.title} does not read a file with comments"
    is_before_bracket = rest.lstrip(", \t\r\n").startswith(("}", "]"))
    if is_before_bracket and error.doc[: error.pos + 1].rstrip("}] \t\r\n").endswith(","):
        return "not valid JSON: a trailing comma"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()}"


def _shape_problem(settings: object, profile: Profile) -> str | None:
    if not isinstance(settings, dict):
        return "the settings are not a JSON object"
    if reason := profile.why_ignored(settings):
        return reason
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict):
        return "`hooks` is not an object"
    for event in shipped_hooks(profile.facts.name)["hooks"]:
        if not isinstance(hooks.get(event, []), list):
            return f"`hooks.{event}` is not a list"
    return None
