"""Self-protection: what a call would do to hdr's policy, state, program and hooks.

Each becomes an action that a rule of the `core` pack refuses.
"""

from __future__ import annotations

import os
import sys

import hdr
from hdr.effects.model import CHANGING_KINDS, Effect
from hdr.harnesses.registry import all_facts, profile_of, project_settings, user_settings
from hdr.policy.sources import PROJECT_FILE, user_policy_path
from hdr.repo import find_root
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.effects.model import Plan, Run
    from hdr.workspace import Workspace

# A run is looked at only if its program's name begins with one of these.
_INSTALLERS = ("hdr", "py", "pip", "uv", "poetry", "pdm", "conda", "mamba", "micromamba", "brew")


def foresee(workspace: Workspace, plan: Plan) -> list[Effect]:
    changes = [effect for effect in plan.effects if effect.path and effect.kind in CHANGING_KINDS]
    runs = [run for run in plan.runs if not run.remote]
    found = _on_files(workspace, plan, changes) if changes else []
    harnesses = [program for facts in all_facts().values() for program in facts.programs]
    for run in runs:
        if run.words[0].startswith((*_INSTALLERS, *harnesses)):
            found += _of_run(workspace, plan, run)
    if any(run.words[0] == "git" and run.words[1:2] in (["commit"], ["push"]) for run in runs):
        from hdr.checks.guarded.publishing import published_findings

        found += published_findings(workspace, runs)
    return found


def config_change(workspace: Workspace, harness: str, path: str) -> str | None:
    """Why the harness should keep the settings that it has loaded, or None.

    A reload comes seconds after the edit, too late to tell whose it was. So no edit ends a session's hooks.
    """
    from hdr.checks.guarded.findings import peek, restore_command
    from hdr.checks.guarded.ledger import has_baseline

    if not path:
        return None
    file = os.path.realpath(os.path.join(workspace.cwd, path))
    fault, way = "", "It applies from the next session on. To stop hdr now, a person runs `hdr off`."
    if workspace.tree and has_baseline(workspace):
        ledger = peek(workspace).ledger
        for name in [*ledger.unhooked, *ledger.findings]:
            if os.path.realpath(os.path.join(workspace.root, name)) == file:
                fault = ledger.unhooked.get(name, "")
                for each in ledger.findings.get(name, {}).get("objections", ()):
                    if each["id"] == "core.hooks":
                        fault = each["detail"]
                        way = (
                            f"`{restore_command(workspace, [name])}` puts it back, and `hdr accept` keeps it."
                        )
    # This hook has fired, so the settings in use do not have the switch.
    profile = profile_of(harness)
    if not fault and (switch := profile.main_switch_in(profile.read_settings(file))):
        fault = f"{switch} turns hdr's hooks off"
    opening = f"hdr keeps the earlier settings (rule core.hooks). {workspace.relative(file)} changed"
    return f"{opening}: {fault}. {way}" if fault else None


def _of_run(workspace: Workspace, plan: Plan, run: Run) -> list[Effect]:
    from hdr.checks.self_protection.commands import (
        LOOSENING_COMMANDS,
        hdr_command,
        launch_without_hooks,
        removal_of_hdr,
    )

    command = hdr_command(run)
    if command and command.name in LOOSENING_COMMANDS:
        return [Effect("act", name="hdr.loosen", detail=f"it runs `hdr {command.name}`", by=run)]
    if command and command.name == "init" and _replaces_policy(workspace, plan, run, command.root):
        detail = "`hdr init` could put a new policy in the place of the accepted one"
        return [Effect("act", name="hdr.loosen", detail=detail, by=run)]
    if fault := removal_of_hdr(run):
        return [Effect("act", name="hdr.program", detail=fault, by=run)]
    if switch := launch_without_hooks(run):
        return [Effect("act", name="hdr.launch", detail=f"{run.words[0]} with {switch}", by=run)]
    return []


def _replaces_policy(workspace: Workspace, plan: Plan, run: Run, root: str | None) -> bool:
    """`hdr init` leaves a policy alone, so it matters only where that is gone or may be by then."""
    from hdr.policy.active import active_policy
    from hdr.workspace import Workspace

    there = Workspace(os.path.join(run.cwd or workspace.cwd, root or "."), workspace.environ)
    if not os.path.lexists(f"{there.root}/{PROJECT_FILE}"):
        return active_policy(there).has_unaccepted_changes
    return any(earlier.opaque and not earlier.is_wrapper for earlier in plan.runs[: plan.runs.index(run)])


def _on_files(workspace: Workspace, plan: Plan, changes: list[Effect]) -> list[Effect]:
    kinds, found = _protected(workspace, changes), []
    for place, effects in _reached(workspace, list(kinds), changes).items():
        causes = [
            effect
            for effect in effects
            if effect.kind != "discard" or _is_discarded(workspace, effect, place)
        ]
        if kinds[place] not in ("hdr.state", "hdr.program") and _is_only_swept(workspace, plan, place):
            causes = [effect for effect in causes if (effect.kind, effect.name) != ("write", "edit")]
        if kinds[place].startswith("hdr."):
            paths = [e.path if e.path and is_under(e.path, place) else place for e in causes]
            found += [
                Effect("act", p, name=kinds[place], by=e.by) for p, e in zip(paths, causes, strict=True)
            ]
        elif causes := [effect for effect in causes if effect.name != "mode"]:
            from hdr.checks.self_protection.hook_settings import predict_hook_loss

            if loss := predict_hook_loss(workspace, kinds[place], place, causes, plan):
                found.append(Effect("act", place, name="hdr.hooks", detail=loss.message, by=causes[-1].by))
    return found


def _is_only_swept(workspace: Workspace, plan: Plan, place: str) -> bool:
    """A rename by `find . -exec sed -i` rarely alters hdr's files, and the comparison shows if it did."""
    if not is_under(place, workspace.root) or not any(run.words[0] in ("find", "xargs") for run in plan.runs):
        return False
    said = [word for run in plan.runs for word in (*run.words, workspace.relative(run.cwd or workspace.root))]
    return not any(part in word for part in workspace.relative(place).split("/") for word in said)


def _protected(workspace: Workspace, changes: list[Effect]) -> dict[str, str]:
    """Each protected file or folder, with the action that changing it is, or the harness that reads it."""
    kinds = user_settings(workspace.environ)
    named = {path for effect in changes for path in (effect.path, effect.link) if path}
    roots = {find_root(folder) for folder in {os.path.dirname(path) for path in named}}
    # A harness may also read the settings of the folder in which it was started.
    for root in {workspace.root, workspace.cwd, *filter(None, roots)}:
        kinds |= {f"{root}/{name}": harness for name, harness in project_settings().items()}
        kinds[f"{root}/{PROJECT_FILE}"] = "hdr.policy"
    kinds |= {
        path: "hdr.policy" for path in named if path.lower().endswith(f"/{PROJECT_FILE}") and _is_policy(path)
    }
    kinds |= {user_policy_path(workspace): "hdr.policy", workspace.state.home.path: "hdr.state"}
    return kinds | dict.fromkeys(_program(workspace, named), "hdr.program")


def _is_policy(path: str) -> bool:
    """A project's policy is read under its name in any letter case."""
    root = path[: -len(PROJECT_FILE) - 1]
    return find_root(root) == root


def _program(workspace: Workspace, named: set[str]) -> list[str]:
    """The files without which the hook would not start, or would be another program."""
    package = os.path.dirname(os.path.realpath(hdr.__file__))
    is_installed = os.path.basename(os.path.dirname(package)) in ("site-packages", "dist-packages")
    # hdr's own developers edit the checkout that guards them.
    places = [package] if is_installed or not is_under(package, workspace.root) else []
    prefix = os.path.realpath(sys.prefix)
    if sys.prefix != sys.base_prefix:
        # pipx and uv give a tool an environment of its own.
        is_own = os.path.basename(prefix) == "hdr"
        places += [prefix] if is_own else [f"{prefix}/pyvenv.cfg"]
    running = os.path.realpath(sys.argv[0] if os.path.basename(sys.argv[0]) == "hdr" else f"{prefix}/bin/hdr")
    # Another `hdr` on PATH would be started in its place.
    launchers = [
        f"{folder}/hdr" for folder in workspace.environ.get("PATH", "").split(":") if folder[:1] == "/"
    ]
    places += [p for p in launchers if p in named or (os.path.islink(p) and os.path.realpath(p) == running)]
    places.append(running)
    for path in named:
        packages, _, inner = path.partition("/site-packages/")
        entry = inner.partition("/")[0]
        if is_under(packages, prefix) and (entry.startswith("hdr-") or entry.endswith("_hdr.pth")):
            places.append(f"{packages}/site-packages/{entry}")
    return places


def _reached(workspace: Workspace, places: list[str], changes: list[Effect]) -> dict[str, list[Effect]]:
    """The effects that change each place: in it, or by taking away a folder around it."""
    fold = str.lower if workspace.ignores_case else str
    names: dict[str, set[str]] = {}
    for place, name in _spellings(places):
        names.setdefault(fold(name), set()).add(place)
    reached: dict[str, list[Effect]] = {}
    for effect in changes:
        found: set[str] = set()
        for path in filter(None, (effect.path, effect.link)):
            above = fold(path)
            while above:
                found |= names.get(above, set())
                above = above.rpartition("/")[0]
            if _takes_folder(workspace, effect, path):
                inside = {p for name, each in names.items() if is_under(name, fold(path)) for p in each}
                found |= {place for place in inside if os.path.lexists(place)}
        for place in sorted(found):
            reached.setdefault(place, []).append(effect)
    return reached


def _spellings(places: list[str]) -> Iterator[tuple[str, str]]:
    """Each place as it is named, and as it is behind symlinks."""
    real: dict[str, str] = {}
    for place in places:
        folder, _, name = place.rpartition("/")
        if folder not in real:
            real[folder] = os.path.realpath(folder) if os.path.isdir(folder) else ""
        yield place, place
        if real[folder]:
            yield place, f"{real[folder]}/{name}"
            yield from [(place, os.path.realpath(place))] if os.path.islink(place) else ()


def _takes_folder(workspace: Workspace, effect: Effect, path: str) -> bool:
    if effect.kind != "delete":
        return effect.kind == "discard"
    # The `files` pack has more to say of the project's root and the home directory.
    is_vital = is_under(workspace.root, path) or is_under(workspace.home, path)
    return not is_vital and (effect.recursive or effect.name == "move" or os.path.islink(path))


def _is_discarded(workspace: Workspace, effect: Effect, place: str) -> bool:
    """Git only drops what differs from its commit, of the kind that the command is about."""
    if workspace.tree is None or not is_under(place, workspace.root):
        return False
    kinds = {"??": "untracked", "!!": "ignored"}
    name = workspace.relative(place)
    entries = [
        e for e in workspace.tree.status(ignored=True).entries if kinds.get(e.code, "tracked") == effect.name
    ]
    return any(is_under(name, entry.path.rstrip("/")) or is_under(entry.path, name) for entry in entries)
