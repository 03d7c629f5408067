"""What a person still has to do once hdr is registered. hdr grants no trust or approval for them."""

import codecs
import shutil

from hdr.harnesses.abilities import ABILITIES
from hdr.harnesses.registration import parse_settings, project_files, user_folder
from hdr.install.register import Scope, targets
from hdr.install.shipped import executable
from hdr.util.paths import read_bytes
from hdr.util.text import shell_word
from hdr.workspace import Workspace

_REJECT_MARK = ("codex", "gemini")
_CODEX_APPROVAL = "approve hdr's hooks (`/hooks`). Until then `codex exec` skips them without a word."
_STEPS: dict[tuple[str, Scope], list[str]] = {
    ("codex", "user"): [f"Start `codex` and {_CODEX_APPROVAL}"],
    ("codex", "project"): [f"Start `codex` here, trust the project and {_CODEX_APPROVAL}"],
    ("pi", "project"): [
        "Start `pi` here and trust the project. Until then `pi -p` skips hdr without a word.",
        "pi does not load it when started in a subdirectory; `hdr install pi` covers that.",
    ],
    ("gemini", "project"): [
        "Start `gemini` here and trust the folder. Until then it skips a project's hooks.",
        "Gemini CLI does not load them when started in a subdirectory; `hdr install gemini` covers that.",
    ],
    ("cursor", "project"): ["Trust the workspace in Cursor. Until then it skips a project's hooks."],
    ("copilot", "project"): [
        "Trust the folder in Copilot CLI. Until then `copilot -p` skips a project's hooks.",
        "Copilot's cloud agent runs committed hooks too: install hdr there, or every call is refused.",
    ],
}


def steps_left(workspace: Workspace, harness: str, scope: Scope) -> list[str]:
    steps = list(_STEPS.get((harness, scope), ()))
    steps += [
        f"{path} turns all hooks off: remove its `{key}`." for path, key in switches_off(workspace, harness)
    ]
    title, path = ABILITIES[harness].title, targets(workspace, harness, scope)[0]
    if harness in _REJECT_MARK and (read_bytes(path) or b"").startswith(codecs.BOM_UTF8):
        steps.append(
            f"{title} cannot read {path} while it starts with a byte-order mark: save it without one."
        )
    if not ABILITIES[harness].verified:
        steps.append(f"hdr is not verified live in {title}: try one refusal first.")
    return steps


def switches_off(workspace: Workspace, harness: str) -> list[tuple[str, str]]:
    """Each JSON settings file that turns every hook off, and the key that does it."""
    paths = [f"{user_folder(harness, workspace.environ)}/settings.json"]
    paths += [f"{workspace.root}/{name}" for name in project_files(harness) if name.endswith(".json")]
    found = []
    for path in dict.fromkeys(paths):
        try:
            settings = parse_settings(harness, (read_bytes(path) or b"").decode(errors="replace")) or {}
        except OSError:
            continue
        if settings.get("disableAllHooks") is True:
            found.append((path, "disableAllHooks"))
        if isinstance(config := settings.get("hooksConfig"), dict) and config.get("enabled") is False:
            found.append((path, "hooksConfig.enabled"))
    return found


def path_advice(workspace: Workspace) -> str | None:
    """Hooks find hdr without PATH, but an agent that is told to run `hdr restore` does not."""
    if shutil.which("hdr", path=workspace.environ.get("PATH", "")):
        return None
    return (
        "hdr is not on PATH. The hooks find it anyway, but an agent needs it for `hdr restore`. "
        f"Link it into a folder on PATH: ln -s {shell_word(executable())} ~/.local/bin/hdr"
    )
