"""`hdr doctor`."""

import os
from dataclasses import asdict

import click

from hdr.cli.common import (
    GIT_TIMEOUT,
    agent_mark,
    confirmed,
    current_workspace,
    json_option,
    print_json,
    say,
    yes_option,
)
from hdr.harnesses.abilities import ABILITIES
from hdr.install.doctor.examine import examine
from hdr.install.doctor.model import Ailment, Health
from hdr.install.register import Scope
from hdr.install.setup import set_up
from hdr.report.times import local_minute, parse_since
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
    healths = _examined(workspaces, since)
    if fix and _fixed(workspaces, healths, yes, as_json):
        healths = _examined(workspaces, since)
    problems = sum(health.problems for health in healths)
    if as_json:
        print_json({"problems": problems, "projects": [asdict(health) for health in healths]})
    else:
        for health in healths:
            _show(health)
        mends = " `hdr doctor --fix` writes the registrations again." if _repairs(healths) and not fix else ""
        say(f"{pluralize(problems, 'problem')}.{mends}" if problems else "No problems.", bold=True)
    if problems:
        raise click.exceptions.Exit(1)


def _examined(workspaces: list[Workspace], since: str) -> list[Health]:
    probed: dict[str, str | None] = {}
    return [examine(workspace, parse_since(since), probed) for workspace in workspaces]


def _repairs(healths: list[Health]) -> dict[tuple[str, Scope, str], int]:
    """Each registration to write again, with the number of a project that has it."""
    return {
        (
            each.harness,
            ailment.reinstall,
            health.root if ailment.reinstall == "project" else "all projects",
        ): number
        for number, health in enumerate(healths)
        for each in health.harnesses
        for ailment in each.ailments
        if ailment.reinstall
    }


def _fixed(workspaces: list[Workspace], healths: list[Health], yes: bool, as_json: bool) -> bool:
    repairs = _repairs(healths)
    for harness, _, where in repairs:
        say(f"Plan: register hdr with {ABILITIES[harness].title} again, for {where}.", err=as_json)
    if not repairs or not confirmed("Go ahead?", yes):
        say(
            "Nothing was changed; add --yes to go ahead." if repairs else "Nothing for --fix to do.",
            err=as_json,
        )
        return False
    for (harness, scope, _), number in repairs.items():
        try:
            set_up(workspaces[number], harness, scope, by_person=not agent_mark(workspaces[number]))
        except HdrError as error:
            say(f"hdr: {error}", err=True)
    return True


def _show(health: Health) -> None:
    say(health.root, bold=True)
    for each in health.harnesses:
        seen = f", {local_minute(each.last_seen)}: {', '.join(each.events)}" if each.last_seen else ""
        line = f"  {ABILITIES[each.harness].title:13}{each.grade}{seen if each.grade == 'seen live' else ''}"
        say(line, colour="green" if each.grade == "seen live" and not each.ailments else None)
        _show_ailments(each.ailments, "    ")
    _show_ailments(health.ailments, "  ")
    say()


def _show_ailments(ailments: list[Ailment], indent: str) -> None:
    for ailment in ailments:
        label, colour = ("problem", "red") if ailment.is_problem else ("note", "yellow")
        say(f"{indent}{label}: {ailment.message} {ailment.cure}".rstrip(), colour=colour)
