"""Commands that reach hdr itself: its own, those that remove it, and harnesses started without it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run

LOOSENING = ("accept", "waive", "off", "uninstall", "task end", "hook")
_PLAIN_FLAGS = ("--policy", "--user", "--project", "--json", "--yes", "-y")
_AS_PROGRAM = ("hdr", "-mhdr", "hdr.__main__", "-mhdr.__main__")
_INSTALLERS = ("pip", "pipx", "uv", "poetry", "pdm", "pipenv", "conda", "mamba", "micromamba", "brew")
_REMOVING = ("uninstall", "remove", "rm")
_REPLACING = ("--force-reinstall", "--reinstall", "--force", "--ignore-installed", "-I")
_PACKAGE_NAMES = {
    "claude-code": "claude",
    "gemini-cli": "gemini",
    "opencode-ai": "opencode",
    "pi-coding-agent": "pi",
}
_OFF_OPTIONS = {
    "claude": ("--bare", "--safe-mode"),
    "codex": ("--ignore-user-config",),
    "opencode": ("--pure",),
    "pi": ("--no-extensions", "-ne", "--agent-dir", "--no-approve"),
    "gemini": ("--skip-trust",),
    "cursor-agent": (),
    "copilot": ("--config-dir",),
}
OFF_VARIABLES = {
    "claude": ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CONFIG_DIR"),
    "codex": ("CODEX_HOME",),
    "opencode": ("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"),
    "pi": ("PI_CODING_AGENT_DIR",),
    "gemini": ("GEMINI_CLI_HOME",),
    "copilot": ("COPILOT_HOME",),
}
# With these moved, hdr would run without the user's policy or without what it has accepted.
HDR_VARIABLES = ("XDG_STATE_HOME", "XDG_CONFIG_HOME")


class HdrCommand:
    def __init__(self, name: str, root: str | None) -> None:
        self.name = name
        self.root = root  # the value of `--root`


def hdr_command(run: Run) -> HdrCommand | None:
    """The command of hdr's that a run would carry out. Asking for help is none."""
    words = _hdr_arguments(run.words)
    if words is None or _asks_for_help(words):
        return None
    root = None
    while words and words[0].startswith("-"):
        option = words.pop(0)
        if option.partition("=")[0] == "--root":
            root = option.partition("=")[2] if "=" in option else "".join(words[:1])
            words = words if "=" in option else words[1:]
    names = [word for word in words if word != "--"]
    return HdrCommand(" ".join(names[: 2 if names[0] == "task" else 1]), root) if names else None


def _hdr_arguments(words: Sequence[str]) -> list[str] | None:
    if _package(words[0]) == "hdr":
        return list(words[1:])
    for at, word in enumerate(words[1:] if words[0].startswith(("python", "pypy")) else (), 1):
        if word.rstrip("/").rpartition("/")[2] in _AS_PROGRAM or word.endswith("hdr/__main__.py"):
            return list(words[at + 1 :])
        if word == "-c" or not (word.startswith("-") or words[at - 1] in ("-W", "-X")):
            break
    return None


def _asks_for_help(words: Sequence[str]) -> bool:
    """After an option that takes a value, `--help` is that value."""
    for previous, word in zip(["", *words], words, strict=False):
        if word == "--":
            break
        is_value = previous.startswith("-") and "=" not in previous and previous not in _PLAIN_FLAGS
        if not is_value and (word == "--help" or (word == "-h" and words[0] != "hook")):
            return True
    return False


def _package(word: str) -> str:
    """`hdr` of `hdr[otlp]==1.0`, and `codex` of `@openai/codex@latest`."""
    name = word.lower().rpartition("/")[2]
    for mark in "@[=<>~! ":
        name = name.partition(mark)[0]
    return name


def removal(run: Run) -> str | None:
    """How a run would remove hdr's program, or put another in its place."""
    words = list(run.words)
    if words[0].startswith(("python", "pypy")) and "-m" in words[:-1]:
        words = words[words.index("-m") + 1 :]
    program = words[0].rstrip("0123456789.")
    if program not in _INSTALLERS or {"--help", "-h", "--dry-run"}.intersection(words):
        return None
    named = [word for word in words[1:] if _package(word) == "hdr" and "/" not in word]
    removes = any(word in _REMOVING for word in words)
    removes_all = "uninstall-all" in words or (removes and words[1:2] == ["tool"] and "--all" in words)
    if removes_all or (named and removes):
        return "it would uninstall hdr"
    is_pinned = any(mark in word for word in named for mark in ("==", "<", "@"))
    if named and "install" in words and (is_pinned or any(word in _REPLACING for word in words)):
        return "it would replace hdr's program"
    return None


def unguarded_launch(run: Run) -> str | None:
    """The option or variable with which a run would start a harness without hdr, or turn hdr off in it."""
    harness = _PACKAGE_NAMES.get(_package(run.words[0]), _package(run.words[0]))
    if harness not in _OFF_OPTIONS or {"--help", "-h", "--version"}.intersection(run.words):
        return None
    for name in (*OFF_VARIABLES.get(harness, ()), *HDR_VARIABLES):
        if run.variables.get(name, "") not in ("", "0", "false"):
            return name
    words = run.words[1:]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, has_value, value = word.partition("=")
        if option in _OFF_OPTIONS[harness] or _turns_off(harness, option, value if has_value else following):
            return option
    is_removal = {"disable", "uninstall", "remove"}.intersection(words[1:2])
    names_hooks = any(_package(word) in ("hdr", "hooks", "codex_hooks") for word in words[2:])
    if is_removal and names_hooks and words[0].startswith(("hooks", "features", "plugin", "extension")):
        return " ".join(words[:3])
    return "disable-all" if list(words[:2]) == ["hooks", "disable-all"] else None


def _turns_off(harness: str, option: str, value: str) -> bool:
    squeezed = "".join(value.split()).replace('"', "")
    if harness == "claude":
        if option == "--setting-sources":
            return not {"user", "project"} <= set(squeezed.split(","))
        return option == "--settings" and "disableAllHooks:true" in squeezed
    if harness == "codex":
        if option == "--disable":
            return squeezed in ("hooks", "codex_hooks")
        is_override = option in ("-c", "--config") and squeezed.startswith(("features", "hooks"))
        return is_override and any(text in squeezed for text in ("hooks=false", "enabled=false"))
    return False
