"""`hdr uninstall`, for one harness or for everything."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import click

from hdr.cli.common import (
    GIT_TIMEOUT,
    confirmed,
    current_workspace,
    json_option,
    print_json,
    require_person,
    say,
    say_error,
    yes_option,
)
from hdr.cli.install import HARNESS_CHOICE, chosen_scopes, force_option, show_result
from hdr.harnesses import NAMES, all_facts
from hdr.harnesses.profile import InstallScope
from hdr.install import removal
from hdr.install.setup import Installer, InstallResult
from hdr.sandbox.overview import all_switches
from hdr.sandbox.switch import SandboxSwitch
from hdr.util.errors import HdrError, Refusal
from hdr.workspace import Workspace


@click.command()
@click.argument("harness", type=HARNESS_CHOICE, required=False)
@click.option("--user", is_flag=True, help="Only your own registration.")
@click.option("--project", is_flag=True, help="Only this project's registration.")
@click.option("--all", "everything", is_flag=True, help="Every harness, in every project that hdr knows.")
@click.option("--purge", is_flag=True, help="With --all: delete hdr's snapshots, journals and other state.")
@force_option
@yes_option
@json_option
def uninstall(
    harness: str | None,
    user: bool,
    project: bool,
    everything: bool,
    purge: bool,
    force: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Remove hdr from a harness, or from all of them.

    With neither --user nor --project, both registrations go. --all shows its plan and asks, and also removes
    the sandbox settings. Other hooks and the policy stay, and without --purge so do hdr's records.
    """
    if everything == bool(harness):
        raise click.UsageError(f"Give either --all or a harness: {', '.join(NAMES)}.")
    if purge and not everything:
        raise click.UsageError("--purge goes with --all.")
    if everything and (user or project):
        raise click.UsageError("--user and --project go with a harness, not with --all.")
    workspace = current_workspace()
    require_person("hdr uninstall")
    if harness:
        _uninstall_one(workspace, harness, chosen_scopes(user, project), force=force, as_json=as_json)
    else:
        _uninstall_all(_FullRemoval(workspace, purge=purge), force=force, yes=yes, as_json=as_json)


def _uninstall_one(
    workspace: Workspace, harness: str, scopes: list[InstallScope], *, force: bool, as_json: bool
) -> None:
    both: list[InstallScope] = ["user", "project"] if workspace.tree else ["user"]
    changed = []
    for scope in scopes or both:
        if (result := Installer(workspace, harness, scope).uninstall(force=force)).files:
            changed.append(result)
            if not as_json:
                show_result(workspace, result)
    if as_json:
        print_json({"removed": [asdict(result) for result in changed]})
    elif not changed:
        say(f"hdr is not registered with {all_facts()[harness].title} there, so nothing changed.")


class _FullRemoval:
    """The plan of `--all`. A file that cannot be changed is an error, and the others are still done."""

    def __init__(self, here: Workspace, *, purge: bool) -> None:
        self.here, self.purges = here, purge
        self.errors: list[HdrError] = []
        self.removed: list[InstallResult] = []
        self.is_purged = False
        self._projects, self._missing_roots = removal.known_projects(here, GIT_TIMEOUT)
        self.switches: list[SandboxSwitch] = []
        for workspace in self._projects:
            with self._collect_errors():
                self.switches += [switch for switch in all_switches(workspace) if switch.is_on]
        installers = [Installer(here, name, "user") for name in NAMES]
        installers += [
            Installer(workspace, name, "project") for workspace in self._projects for name in NAMES
        ]
        self._installers = [installer for installer in installers if installer.registered_paths()]
        self._scripts = [path for each in installers if (path := each.prefix_script) and os.path.isfile(path)]
        self._folders = removal.state_folders(here) if purge else []

    @property
    def is_empty(self) -> bool:
        return not (self.switches or self._installers or self._folders)

    def plan_lines(self) -> Iterator[str]:
        for path in dict.fromkeys(path for each in self._installers for path in each.registered_paths()):
            yield f"Remove hdr's registration from {path}"
        yield from (f"Remove hdr's sandbox settings from {switch.path}" for switch in self.switches)
        for path in dict.fromkeys(self._scripts):
            yield f"{'Delete' if self.purges else 'Turn off'} the shell prefix {path}"
        yield from (f"Skip {root}, which is no longer there" for root in self._missing_roots)
        if self._folders:
            yield f"Delete {' and '.join(self._folders)}. This is lost for good:"
            yield from (f"  {loss}" for loss in removal.losses_by_purge(self.here, self._projects))

    def carry_out(self, *, force: bool) -> None:
        # The sandbox comes first: it puts back the text from before `hdr sandbox on`, with its registration.
        for switch in self.switches:
            with self._collect_errors():
                switch.turn_off()
        for installer in self._installers:
            with self._collect_errors():
                self.removed.append(installer.uninstall(force=force))
        if self.errors:
            return  # a registration that is left needs the state, and so does a second try
        removal.set_uninstalled(self.here, True)
        if self.purges:
            with self._collect_errors():
                for path in dict.fromkeys(self._scripts):
                    os.unlink(path)
                for folder in self._folders:
                    removal.purge_folder(folder)
                self.is_purged = True

    @contextmanager
    def _collect_errors(self) -> Iterator[None]:
        try:
            yield
        except HdrError as error:
            self.errors.append(error)
        except OSError as error:
            self.errors.append(HdrError(str(error)))


def _uninstall_all(job: _FullRemoval, *, force: bool, yes: bool, as_json: bool) -> None:
    plan = [] if job.is_empty else list(job.plan_lines())
    if plan and not as_json:
        say("Plan", bold=True)
        say("\n".join(f"  {line}" for line in plan))
        say("Policies, decision records and other hooks stay. Git shows the changes to tracked files.")
    goes_ahead = yes or job.is_empty or (not as_json and confirmed("Remove hdr?"))
    if goes_ahead:
        job.carry_out(force=force)
    if as_json:
        print_json(
            {
                "plan": plan,
                "done": goes_ahead and not job.errors,
                "removed": [asdict(result) for result in job.removed],
                "purged": job.is_purged,
                "errors": [str(error) for error in job.errors],
            }
        )
    elif goes_ahead:
        _show_outcome(job)
    for error in job.errors:
        say_error(error)
    if not goes_ahead:
        raise Refusal("nothing was changed", hint="--yes carries out this plan.")
    sys.exit(max((error.exit_status for error in job.errors), default=0))


def _show_outcome(job: _FullRemoval) -> None:
    for file in (file for result in job.removed for file in result.files):
        if file.backup and not job.is_purged:
            say(f"Your edited copy of {file.path} is kept as {file.backup}")
    if job.errors:
        say("hdr is removed only in part, and its state stays. Fix what follows and run this again.")
    elif job.is_empty:
        say("hdr is registered nowhere that it knows of, so there is nothing to remove.")
    else:
        say("hdr is removed. Restart any agent that is running, which may still call it.", colour="green")
        if not job.is_purged:
            say(f"Its records stay in {job.here.state.folder.path}; --purge deletes them.")
        say("The program itself stays. Remove it with what installed it, as in `pipx uninstall hdr`.")
