"""Claude Code's shell prefix: the one way to reach a failed command's output there. It is opt-in."""

import os

from hdr.harnesses.registration import user_folder
from hdr.install.jsonedit import Document
from hdr.output.prefix import FILE_NAME, VARIABLE, wrapper_text
from hdr.util.errors import Refusal
from hdr.util.paths import write_atomically
from hdr.workspace import Workspace


def wrapper_path(workspace: Workspace) -> str:
    """Beside the settings that name it, so that it outlives hdr's state and environment."""
    return f"{user_folder('claude', workspace.environ)}/{FILE_NAME}"


def is_set(workspace: Workspace, document: Document) -> bool:
    variables = document.value.get("env")
    return isinstance(variables, dict) and variables.get(VARIABLE) == wrapper_path(workspace)


def add(workspace: Workspace, document: Document) -> None:
    """Write the wrapper now, and name it in the document, which the caller saves."""
    path, variables = wrapper_path(workspace), document.value.get("env", {})
    if not os.path.isdir("/proc/self/fd"):
        raise Refusal("the shell prefix works only on Linux", hint="Use `hdr run -- COMMAND` instead.")
    if not isinstance(variables, dict) or variables.get(VARIABLE, path) != path:
        raise Refusal(f"`env.{VARIABLE}` is set to something else", hint="Remove it from the settings first.")
    _write_wrapper(path, treats=True)
    if "env" not in document.value:
        document.append([], {VARIABLE: path}, "env")
    elif VARIABLE not in variables:
        document.append(["env"], path, VARIABLE)


def remove(workspace: Workspace, document: Document) -> None:
    """A running Claude Code goes on calling the wrapper, so one stays that only runs the command."""
    if is_set(workspace, document):
        document.remove(["env", VARIABLE] if len(document.value["env"]) > 1 else ["env"])
        _write_wrapper(wrapper_path(workspace), treats=False)


def _write_wrapper(path: str, *, treats: bool) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(path, wrapper_text(treats=treats).encode(), mode=0o700)
