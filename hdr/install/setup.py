"""The steps of `hdr init`, `hdr install` and `hdr uninstall`, and what is left for a person to do."""

import codecs
import os
import shutil
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from hdr.checks.guarded.close_findings import accept_path
from hdr.harnesses.profile import InstallScope, Profile
from hdr.harnesses.registry import profile_of
from hdr.install.register import Installer, WrittenFile
from hdr.install.shipped import executable, hook_command, link_executable, probe_hook
from hdr.install.user_file import UserFile
from hdr.policy.active import acceptance_of
from hdr.policy.sources import PROJECT_FILE, read_sources
from hdr.policy.template import STARTER
from hdr.util.errors import HdrError
from hdr.util.paths import read_bytes
from hdr.util.text import shell_word
from hdr.workspace import Workspace


@dataclass(frozen=True)
class InstallResult:
    harness: str
    scope: InstallScope
    files: list[WrittenFile]
    steps_left: list[str] = field(default_factory=list)  # hdr grants no trust or approval for a person


def install(
    workspace: Workspace,
    harness: str,
    scope: InstallScope,
    *,
    by_person: bool,
    force: bool = False,
    shell_prefix: bool = False,
) -> InstallResult:
    """The hook is tried first, so that no harness is left with one that blocks every call."""
    installer = Installer(workspace, harness, scope)
    hdr_path = installer.hdr_path()
    if not hdr_path:
        link_executable(workspace.state, replace=by_person)
    command = hook_command(harness, hdr_path)
    if problem := probe_hook(workspace, command):
        raise HdrError(f"the hook `{command}` does not work: {problem}", hint="Nothing was registered.")
    files = installer.install(force=force, shell_prefix=shell_prefix)
    steps = _steps_left(workspace, profile_of(harness), scope, installer.paths[0])
    return InstallResult(harness, scope, files, steps)


def uninstall(workspace: Workspace, harness: str, scope: InstallScope, *, force: bool) -> InstallResult:
    """The changes are accepted at once, so that they are not blamed on an agent's call that is running."""
    with workspace.tree_state.lock() if workspace.tree else nullcontext():
        files = Installer(workspace, harness, scope).uninstall(force=force)
        if workspace.tree:
            for file in files:
                accept_path(workspace, file.path)
    return InstallResult(harness, scope, files)


def write_starter_policy(workspace: Workspace, *, by_person: bool) -> WrittenFile:
    """Write the starter policy if there is none. In a new project, the first hook accepts it.

    If it replaces a policy that was accepted, only a person's command accepts it. Changes to decision
    records that wait for acceptance go on waiting.
    """
    path = f"{workspace.require_tree().root}/{PROJECT_FILE}"
    if os.path.lexists(path):
        return WrittenFile(path, "unchanged")
    with workspace.tree_state.lock():
        UserFile(path, workspace.state).write(STARTER)
        acceptance = acceptance_of(workspace, read_sources(workspace))
        former, decisions = acceptance.project() or (None, {})
        if by_person and former is not None:
            acceptance.keep_project(STARTER.encode(), decisions)
    return WrittenFile(path, "created")


def is_present(workspace: Workspace, profile: Profile) -> bool:
    """Whether a harness's program is on PATH, or it has a folder in the home directory or the project."""
    facts, search_path = profile.facts, workspace.environ.get("PATH", "")
    return (
        any(shutil.which(program, path=search_path) for program in (facts.name, *facts.programs))
        or os.path.isdir(facts.user_folder(workspace.environ))
        or any(os.path.exists(f"{workspace.root}/{path}") for path in profile.project_signs)
    )


def path_advice(workspace: Workspace) -> str | None:
    """Hooks find hdr without PATH, but an agent that is told to run `hdr restore` does not."""
    if shutil.which("hdr", path=workspace.environ.get("PATH", "")):
        return None
    return (
        "hdr is not on PATH. The hooks find it anyway, but an agent needs it for `hdr restore`. "
        f"Link it into a folder on PATH: ln -s {shell_word(executable())} ~/.local/bin/hdr"
    )


def _steps_left(workspace: Workspace, profile: Profile, scope: InstallScope, written: str) -> list[str]:
    facts, steps = profile.facts, list(profile.steps_left.get(scope, ()))
    paths = [f"{facts.user_folder(workspace.environ)}/{name}" for name in facts.user_files]
    for path in dict.fromkeys(paths + [f"{workspace.root}/{name}" for name in facts.project_files]):
        with suppress(OSError):
            if key := profile.main_switch_in(profile.read_settings(path)):
                steps.append(f"{path} turns all hooks off: remove its `{key}`.")
    if not profile.allows_byte_order_mark and (read_bytes(written) or b"").startswith(codecs.BOM_UTF8):
        problem = f"{facts.title} cannot read {written} while it starts with a byte-order mark"
        steps.append(f"{problem}: save it without one.")
    if not profile.verified_version:
        steps.append(f"hdr is not verified live in {facts.title}: try one refusal first.")
    return steps
