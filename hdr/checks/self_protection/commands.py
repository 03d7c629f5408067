"""Recognises hdr's own commands, those that remove hdr, and those that start a harness without it."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, Plan, Run
from hdr.harnesses import HDR_VARIABLES, all_facts
from hdr.policy.active import active_policy
from hdr.policy.sources import PROJECT_FILE
from hdr.programs.catalogue import built_in_catalogue
from hdr.util.hints import Sequence, fast_dataclass
from hdr.workspace import Workspace

LOOSENING_COMMANDS = (
    *("accept", "decline", "review", "waive", "extend", "off", "uninstall", "hook", "tutorial"),
    *("task end", "sandbox on", "sandbox off"),
)
_FLAGS_WITHOUT_VALUE = ("--policy", "--user", "--project", "--json", "--yes", "-y")
_HDR_AS_PYTHON_ARGUMENT = ("hdr", "-mhdr", "hdr.__main__", "-mhdr.__main__")
_PYTHON = ("python", "pypy")
_REMOVING_VERBS = ("uninstall", "remove", "rm")
_REPLACING_FLAGS = ("--force-reinstall", "--reinstall", "--force", "--ignore-installed", "-I")


@fast_dataclass
class HdrCommand:
    name: str
    root: str | None  # the value of `--root`


def action_of_run(workspace: Workspace, plan: Plan, run: Run) -> Effect | None:
    command = hdr_command(run)
    if command and command.name in LOOSENING_COMMANDS:
        return Effect("act", name="hdr.loosen", detail=f"it runs `hdr {command.name}`", by=run)
    if command and command.name == "init" and _init_replaces_policy(workspace, plan, run, command.root):
        detail = "`hdr init` could put a new policy in the place of the accepted one"
        return Effect("act", name="hdr.loosen", detail=detail, by=run)
    if removal := _removal_of_hdr(workspace, run):
        return Effect("act", name="hdr.program", detail=removal, by=run)
    if switch := _launch_without_hooks(run):
        return Effect("act", name="hdr.launch", detail=f"{run.words[0]} with {switch}", by=run)
    return None


def _init_replaces_policy(workspace: Workspace, plan: Plan, run: Run, root: str | None) -> bool:
    """`hdr init` keeps an existing policy, so it matters only if that is gone or may be gone by then."""
    project = Workspace(os.path.join(run.cwd or workspace.cwd, root or "."), workspace.environ)
    if not os.path.lexists(f"{project.root}/{PROJECT_FILE}"):
        return active_policy(project).has_unaccepted_changes
    return any(earlier.opaque and not earlier.is_wrapper for earlier in plan.runs[: plan.runs.index(run)])


def hdr_command(run: Run) -> HdrCommand | None:
    """The command of hdr's that a run would carry out. A request for help does not count."""
    words = _hdr_arguments(run.words)
    if words is None or _asks_for_help(words):
        return None
    root = None
    while words and words[0].startswith("-"):
        option, equals, value = words.pop(0).partition("=")
        if option == "--root":
            root = value if equals or not words else words.pop(0)
    names = [word for word in words if word != "--"]
    return HdrCommand(" ".join(names[: 2 if names[0] in ("task", "sandbox") else 1]), root) if names else None


def _hdr_arguments(words: Sequence[str]) -> list[str] | None:
    if _package_name(words[0]) == "hdr":
        return list(words[1:])
    if not words[0].startswith(_PYTHON):
        return None
    for at, word in enumerate(words[1:], 1):
        if word.rstrip("/").rpartition("/")[2] in _HDR_AS_PYTHON_ARGUMENT or word.endswith("hdr/__main__.py"):
            return list(words[at + 1 :])
        if word == "-c" or not (word.startswith("-") or words[at - 1] in ("-W", "-X")):
            break
    return None


def _asks_for_help(words: Sequence[str]) -> bool:
    """After an option that takes a value, `--help` is that value."""
    for previous, word in zip(["", *words], words, strict=False):
        if word == "--":
            break
        is_value = previous.startswith("-") and "=" not in previous and previous not in _FLAGS_WITHOUT_VALUE
        if not is_value and (word == "--help" or (word == "-h" and words[0] != "hook")):
            return True
    return False


def _package_name(word: str) -> str:
    """`hdr` for `hdr[otlp]==1.0`, and `tool` for `@maker/tool@latest`."""
    name = word.lower().rpartition("/")[2]
    for mark in "@[=<>~! ":
        name = name.partition(mark)[0]
    return name


def _removal_of_hdr(workspace: Workspace, run: Run) -> str | None:
    """How a run would remove hdr's program, or put another in its place."""
    words = list(run.words)
    if words[0].startswith(_PYTHON) and "-m" in words[:-1]:
        words = words[words.index("-m") + 1 :]
    # Looked up by name, since a run of `python -m pip` or `.venv/bin/pip` need not have pip's traits.
    traits = built_in_catalogue(workspace.state.cache).find(words[0]).traits
    if "installer" not in traits or {"--help", "-h", "--dry-run"}.intersection(words):
        return None
    hdr_specs = [word for word in words[1:] if _package_name(word) == "hdr" and "/" not in word]
    removes = any(word in _REMOVING_VERBS for word in words)
    removes_all = "uninstall-all" in words or (removes and words[1:2] == ["tool"] and "--all" in words)
    if removes_all or (hdr_specs and removes):
        return "it would uninstall hdr"
    is_pinned = any(mark in word for word in hdr_specs for mark in ("==", "<", "@"))
    if hdr_specs and "install" in words and (is_pinned or any(word in _REPLACING_FLAGS for word in words)):
        return "it would replace hdr's program"
    return None


def _launch_without_hooks(run: Run) -> str | None:
    """The option or variable with which a run would start a harness without hdr, or turn hdr off in it."""
    program, words = _package_name(run.words[0]), run.words[1:]
    harness = next((facts.name for facts in all_facts().values() if program in facts.programs), None)
    if harness is None or {"--help", "-h", "--version"}.intersection(words):
        return None
    from hdr.harnesses.profile import profile_of

    profile = profile_of(harness)
    for name in (*profile.off_variables, *HDR_VARIABLES):
        if run.variables.get(name, "") not in ("", "0", "false"):
            return name
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, equals, value = word.partition("=")
        bare_value = "".join((value if equals else following).split()).replace('"', "")
        if profile.option_turns_hooks_off(option, bare_value):
            return option
    is_removal = {"disable", "uninstall", "remove"}.intersection(words[1:2])
    names_hooks = any(_package_name(word) in ("hdr", *profile.hooks_feature_names) for word in words[2:])
    if is_removal and names_hooks and words[0].startswith(("hooks", "features", "plugin", "extension")):
        return " ".join(words[:3])
    return "disable-all" if list(words[:2]) == ["hooks", "disable-all"] else None
