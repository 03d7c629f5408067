"""`hdr doctor`."""

import os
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
from hdr.harnesses.profile import InstallScope
from hdr.harnesses.registry import all_facts
from hdr.install.doctor import ProjectHealth, examine
from hdr.install.registration_checks import Diagnosis, ProbeResults
from hdr.install.setup import install
from hdr.report.formatting import local_minute
from hdr.util.errors import HdrError
from hdr.util.text import pluralize
from hdr.workspace import Workspace


@click.command("doctor")
@click.option("--all", "everywhere", is_flag=True, help="Every repository that hdr has seen.")
@click.option(
    "--since", default="14d", show_default=True, metavar="WHEN", help="How far back to look for sessions."
)
@click.option("--fix", is_flag=True, help="Write broken or stale registrations again.")
@yes_option
@json_option
def command(everywhere: bool, since: str, fix: bool, yes: bool, as_json: bool) -> None:
    """Check that hdr really runs, and name sessions that it missed.

    It changes nothing without --fix. The exit status is 1 if there is a problem.
    """
    here = current_workspace()
    roots = [root for root in here.state.known_roots() if os.path.isdir(root)] if everywhere else []
    workspaces = [Workspace(root, here.environ, GIT_TIMEOUT) for root in roots if root != here.root]
    if here.tree or not workspaces:
        workspaces.insert(0, here)
    healths = _examine_all(workspaces, since)
    if fix and _fix(workspaces, healths, yes, as_json):
        healths = _examine_all(workspaces, since)
    problems = sum(health.problem_count for health in healths)
    if as_json:
        print_json(
            {
                "problems": problems,
                "projects": [asdict(health, dict_factory=_json_fields) for health in healths],
            }
        )
    else:
        for health in healths:
            _show(health)
        hint = " `hdr doctor --fix` writes the registrations again." if _repairs(healths) and not fix else ""
        say(f"{pluralize(problems, 'problem')}.{hint}" if problems else "No problems.", bold=True)
    if problems:
        raise click.exceptions.Exit(1)


def _examine_all(workspaces: list[Workspace], since: str) -> list[ProjectHealth]:
    probed: ProbeResults = {}
    return [examine(workspace, parse_since(since), probed) for workspace in workspaces]


def _json_fields(fields: list[tuple[str, object]]) -> dict[str, object]:
    """The released name of `diagnoses` in JSON is `ailments`."""
    return {"ailments" if name == "diagnoses" else name: value for name, value in fields}


def _repairs(healths: list[ProjectHealth]) -> dict[tuple[str, InstallScope, str], int]:
    """Each registration to write again (harness, scope, where), with the index of a project that has it."""
    repairs = {}
    for index, health in enumerate(healths):
        for each in health.harnesses:
            for diagnosis in each.diagnoses:
                if scope := diagnosis.reinstall:
                    repairs[each.harness, scope, health.root if scope == "project" else "all projects"] = (
                        index
                    )
    return repairs


def _fix(workspaces: list[Workspace], healths: list[ProjectHealth], yes: bool, as_json: bool) -> bool:
    """Returns whether any repair was tried."""
    repairs = _repairs(healths)
    for harness, _, where in repairs:
        say(f"Plan: register hdr with {all_facts()[harness].title} again, for {where}.", err=as_json)
    if not repairs or not confirmed("Go ahead?", yes):
        say(
            "Nothing was changed; add --yes to go ahead." if repairs else "Nothing for --fix to do.",
            err=as_json,
        )
        return False
    for (harness, scope, _), index in repairs.items():
        try:
            install(workspaces[index], harness, scope, by_person=not agent_variable(workspaces[index]))
        except HdrError as error:
            say(f"hdr: {error}", err=True)
    return True


def _show(health: ProjectHealth) -> None:
    say(health.root, bold=True)
    for each in health.harnesses:
        seen = f", {local_minute(each.last_seen)}: {', '.join(each.events)}" if each.last_seen else ""
        line = (
            f"  {all_facts()[each.harness].title:13}{each.grade}{seen if each.grade == 'seen live' else ''}"
        )
        say(line, colour="green" if each.grade == "seen live" and not each.diagnoses else None)
        _show_diagnoses(each.diagnoses, "    ")
    _show_diagnoses(health.diagnoses, "  ")
    say()


def _show_diagnoses(diagnoses: list[Diagnosis], indent: str) -> None:
    for diagnosis in diagnoses:
        label, colour = ("problem", "red") if diagnosis.is_problem else ("note", "yellow")
        say(f"{indent}{label}: {diagnosis.message} {diagnosis.cure}".rstrip(), colour=colour)
