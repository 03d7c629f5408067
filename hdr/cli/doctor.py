"""`hdr doctor`."""

import os
import sys
from dataclasses import asdict

import click

from hdr.cli.common import (
    GIT_TIMEOUT,
    agent_variable,
    confirmed,
    current_workspace,
    json_option,
    parse_since,
    print_json,
    say,
    yes_option,
)
from hdr.harnesses import all_facts
from hdr.harnesses.profile import InstallScope
from hdr.install.diagnoses import Diagnosis
from hdr.install.doctor import ProjectHealth, examine
from hdr.install.registration_checks import ProbeResults
from hdr.install.setup import Installer
from hdr.report.formatting import local_minute
from hdr.sandbox.overview import sandbox_diagnoses
from hdr.util.errors import HdrError
from hdr.util.text import pluralize
from hdr.workspace import Workspace


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every repository that hdr has seen.")
@click.option(
    "--since", default="14d", show_default=True, metavar="WHEN", help="How far back to look for sessions."
)
@click.option("--fix", is_flag=True, help="Write broken or stale registrations again.")
@yes_option
@json_option
def doctor(everywhere: bool, since: str, fix: bool, yes: bool, as_json: bool) -> None:
    """Check that hdr really runs, and name sessions that it missed.

    It changes nothing without --fix. The exit status is 1 if there is a problem.
    """
    here = current_workspace()
    roots = [root for root in here.state.known_roots() if os.path.isdir(root)] if everywhere else []
    workspaces = [Workspace(root, here.environ, GIT_TIMEOUT) for root in roots if root != here.root]
    if here.tree or not workspaces:
        workspaces.insert(0, here)
    healths = _examine_all(workspaces, since)
    if fix and _fix(healths, yes, as_json):
        healths = _examine_all(workspaces, since)
    problems = sum(health.problem_count for health in healths)
    if as_json:
        projects = [asdict(health, dict_factory=_json_fields) for health in healths]
        print_json({"problems": problems, "projects": projects})
    else:
        for health in healths:
            _show(health)
        hint = " `hdr doctor --fix` writes the registrations again." if _repairs(healths) and not fix else ""
        say(f"{pluralize(problems, 'problem')}.{hint}" if problems else "No problems.", bold=True)
    sys.exit(1 if problems else 0)


def _examine_all(workspaces: list[Workspace], since: str) -> list[ProjectHealth]:
    probed: ProbeResults = {}
    healths = [examine(workspace, parse_since(since), probed) for workspace in workspaces]
    for workspace, health in zip(workspaces, healths, strict=True):
        health.diagnoses += sandbox_diagnoses(workspace)
    return healths


def _json_fields(fields: list[tuple[str, object]]) -> dict[str, object]:
    """The released name of `diagnoses` in JSON is `ailments`."""
    return {"ailments" if name == "diagnoses" else name: value for name, value in fields}


def _repairs(healths: list[ProjectHealth]) -> dict[tuple[str, InstallScope, str], str]:
    """Return each registration to write again (harness, scope, where), with a project that has it."""
    return {
        (each.harness, scope, health.root if scope == "project" else "all projects"): health.root
        for health in healths
        for each in health.harnesses
        for diagnosis in each.diagnoses
        if (scope := diagnosis.reinstall)
    }


def _fix(healths: list[ProjectHealth], yes: bool, as_json: bool) -> bool:
    """Return whether any repair was tried."""
    repairs = _repairs(healths)
    for harness, _, where in repairs:
        say(f"Plan: register hdr with {all_facts()[harness].title} again, for {where}.", err=as_json)
    if not repairs or not (yes or confirmed("Go ahead?")):
        text = "Nothing was changed; add --yes to go ahead." if repairs else "Nothing for --fix to do."
        say(text, err=as_json)
        return False
    for (harness, scope, _), root in repairs.items():
        try:
            installer = Installer(Workspace(root, os.environ, GIT_TIMEOUT), harness, scope)
            installer.install(by_person=not agent_variable())
        except HdrError as error:
            say(f"hdr: {error}", err=True)
    return True


def _show(health: ProjectHealth) -> None:
    say(health.root, bold=True)
    for each in health.harnesses:
        line, is_live = f"  {all_facts()[each.harness].title:13}{each.grade}", each.grade == "seen live"
        if is_live and each.last_seen:
            line += f", {local_minute(each.last_seen)}: {', '.join(each.events)}"
        say(line, colour="green" if is_live and not each.diagnoses else None)
        _show_diagnoses(each.diagnoses, "    ")
    _show_diagnoses(health.diagnoses, "  ")
    say()


def _show_diagnoses(diagnoses: list[Diagnosis], indent: str) -> None:
    for diagnosis in diagnoses:
        label, colour = ("problem", "red") if diagnosis.is_problem else ("note", "yellow")
        say(f"{indent}{label}: {diagnosis.message} {diagnosis.cure}".rstrip(), colour=colour)
