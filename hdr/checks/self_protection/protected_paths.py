"""Finds the effects of a call that change hdr's policy, state or program, or a harness's settings."""

from __future__ import annotations

import os
import sys

import hdr
from hdr.effects.model import Effect, Plan
from hdr.harnesses import project_settings, user_settings
from hdr.policy.active import active_policy
from hdr.policy.sources import PROJECT_FILE, user_policy_path
from hdr.repo import find_root
from hdr.state.home import ADMIN_POLICY
from hdr.util.paths import is_under, parent_folders
from hdr.workspace import Workspace

_POLICY, _STATE, _PROGRAM = "hdr.policy", "hdr.state", "hdr.program"
# The kind of `discard` effect that removes a file with this code in `git status`. Any other is `tracked`.
_DISCARD_BY_STATUS = {"??": "untracked", "!!": "ignored"}


def actions_on_files(workspace: Workspace, plan: Plan, changes: list[Effect]) -> list[Effect]:
    changed_paths = {path for effect in changes for path in (effect.path, effect.named_path) if path}
    harness_of, action_of = _protected_paths(workspace, changed_paths)
    found = []
    for path, effects in _effects_by_path(workspace, [*harness_of, *action_of], changes).items():
        action = action_of.get(path)
        effects = [each for each in effects if each.kind != "discard" or _is_discarded(workspace, each, path)]
        if action not in (_STATE, _PROGRAM) and _is_reached_only_by_find(workspace, plan, path):
            effects = [each for each in effects if (each.kind, each.name) != ("write", "edit")]
        if action:
            for effect in effects:
                target = effect.path if effect.path and is_under(effect.path, path) else path
                found.append(Effect("act", target, name=action, by=effect.by))
        elif effects := [each for each in effects if each.name != "mode"]:
            from hdr.checks.self_protection.hook_settings import predict_hook_loss

            if removal := predict_hook_loss(workspace, harness_of[path], path, effects, plan):
                found.append(Effect("act", path, name="hdr.hooks", detail=removal.message, by=effects[-1].by))
    return found


def _is_reached_only_by_find(workspace: Workspace, plan: Plan, path: str) -> bool:
    """Whether the call uses `find` or `xargs`, and names no part of the path.

    A search and replace over all files rarely alters hdr's, and the check after the call shows if it did.
    """
    if not is_under(path, workspace.root) or not any(run.words[0] in ("find", "xargs") for run in plan.runs):
        return False
    words = [
        word for run in plan.runs for word in (*run.words, workspace.relative(run.cwd or workspace.root))
    ]
    return not any(part in word for part in workspace.relative(path).split("/") for word in words)


def _protected_paths(workspace: Workspace, changed_paths: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The settings files, each with its harness; and hdr's own paths, each with the action's name."""
    harness_of, action_of = user_settings(workspace.environ), {}
    roots = {find_root(folder) for folder in {os.path.dirname(path) for path in changed_paths}}
    # A harness may also read the settings of the folder in which it was started.
    for root in {workspace.root, workspace.cwd, *filter(None, roots)}:
        harness_of |= {f"{root}/{name}": harness for name, harness in project_settings().items()}
        action_of[f"{root}/{PROJECT_FILE}"] = _POLICY
        action_of |= {f"{root}/{path}": _POLICY for path in _extended_files(workspace, root, changed_paths)}
    action_of |= {path: _POLICY for path in changed_paths if _is_project_policy(path)}
    action_of |= {user_policy_path(workspace): _POLICY, ADMIN_POLICY: _POLICY}
    action_of[workspace.state.folder.path] = _STATE
    return harness_of, action_of | dict.fromkeys(program_paths(workspace, changed_paths), _PROGRAM)


def _extended_files(workspace: Workspace, root: str, changed_paths: set[str]) -> list[str]:
    if root == workspace.root:
        return active_policy(workspace).extended_files
    if find_root(root) == root and any(is_under(path, f"{root}/.hdr") for path in changed_paths):
        return active_policy(Workspace(root, workspace.environ)).extended_files
    return []


def _is_project_policy(path: str) -> bool:
    """hdr reads a project's policy whatever the letter case of its name."""
    root = path[: -len(PROJECT_FILE) - 1]
    return path.lower().endswith(f"/{PROJECT_FILE}") and find_root(root) == root


def program_paths(workspace: Workspace, changed_paths: set[str]) -> list[str]:
    """The paths whose change would stop the hook from starting, or make it another program."""
    package = os.path.dirname(os.path.realpath(hdr.__file__))
    is_installed = os.path.basename(os.path.dirname(package)) in ("site-packages", "dist-packages")
    # hdr's own developers edit the checkout that guards them.
    paths = [package] if is_installed or not is_under(package, workspace.root) else []
    prefix = os.path.realpath(sys.prefix)
    if sys.prefix != sys.base_prefix:
        # pipx and uv give hdr a virtual environment of its own. A shared one is free to change otherwise.
        paths.append(prefix if os.path.basename(prefix) == "hdr" else f"{prefix}/pyvenv.cfg")
    running = os.path.realpath(sys.argv[0] if os.path.basename(sys.argv[0]) == "hdr" else f"{prefix}/bin/hdr")
    # Another `hdr` on PATH would be started in its place.
    for folder in workspace.environ.get("PATH", "").split(":"):
        path = f"{folder}/hdr"
        links_to_running = os.path.islink(path) and os.path.realpath(path) == running
        if folder.startswith("/") and (path in changed_paths or links_to_running):
            paths.append(path)
    paths.append(running)
    for path in changed_paths:
        packages, _, inner = path.partition("/site-packages/")
        entry = inner.partition("/")[0]
        if is_under(packages, prefix) and (entry.startswith("hdr-") or entry.endswith("_hdr.pth")):
            paths.append(f"{packages}/site-packages/{entry}")
    return paths


def _effects_by_path(
    workspace: Workspace, protected: list[str], changes: list[Effect]
) -> dict[str, list[Effect]]:
    """The effects that change each protected path: at or below it, or by removing a folder above it."""
    fold_case = str.lower if workspace.ignores_case else str
    by_alias: dict[str, set[str]] = {}
    for path, alias in _aliases(protected):
        by_alias.setdefault(fold_case(alias), set()).add(path)
    effects: dict[str, list[Effect]] = {}
    for effect in changes:
        reached: set[str] = set()
        for changed in filter(None, (effect.path, effect.named_path)):
            for ancestor in (changed, *parent_folders(changed)):
                reached |= by_alias.get(fold_case(ancestor), set())
            if _removes_contents(workspace, effect, changed):
                for alias, paths in by_alias.items():
                    if is_under(alias, fold_case(changed)):
                        reached.update(filter(os.path.lexists, paths))
        for path in sorted(reached):
            effects.setdefault(path, []).append(effect)
    return effects


def _aliases(paths: list[str]) -> list[tuple[str, str]]:
    """Pairs each path with itself, and with what it is once symlinks are resolved."""
    pairs, real_folders = [], {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        if folder not in real_folders:
            real_folders[folder] = os.path.realpath(folder) if os.path.isdir(folder) else ""
        pairs.append((path, path))
        if real_folders[folder]:
            pairs.append((path, f"{real_folders[folder]}/{name}"))
            if os.path.islink(path):
                pairs.append((path, os.path.realpath(path)))
    return pairs


def _removes_contents(workspace: Workspace, effect: Effect, path: str) -> bool:
    if effect.kind != "delete":
        return effect.kind == "discard"
    # The `files` pack has a better message for deleting the project's root or the home directory.
    is_vital = is_under(workspace.root, path) or is_under(workspace.home, path)
    return not is_vital and (effect.recursive or effect.name == "move" or os.path.islink(path))


def _is_discarded(workspace: Workspace, effect: Effect, path: str) -> bool:
    """Git discards only what differs from its commit, and only the kind of file that the effect names."""
    if workspace.tree is None or not is_under(path, workspace.root):
        return False
    name = workspace.relative(path)
    return any(
        is_under(name, entry.path.rstrip("/")) or is_under(entry.path, name)
        for entry in workspace.tree.status(ignored=True).entries
        if _DISCARD_BY_STATUS.get(entry.code, "tracked") == effect.name
    )
