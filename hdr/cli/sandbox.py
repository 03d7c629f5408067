"""`hdr sandbox`: have the operating system enforce the policy outside the work tree."""

import os
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial

import click

from hdr.cli.common import (
    confirmed,
    current_workspace,
    json_option,
    print_json,
    require_person,
    say,
    say_error,
    yes_option,
)
from hdr.harnesses import NAMES
from hdr.harnesses.profile import profile_of
from hdr.harnesses.sandbox import Confinement, SandboxPlan, all_sandboxes
from hdr.install.setup import is_present
from hdr.sandbox import overview, runners
from hdr.sandbox.confinement import confinement_of, create_package_caches
from hdr.sandbox.probe import ProbeResult, probe
from hdr.sandbox.switch import SandboxSwitch
from hdr.state.home import SANDBOX_VARIABLE
from hdr.util.errors import HdrError, Refusal
from hdr.workspace import Workspace

_harness_option = click.option(
    "--harness",
    "harnesses",
    type=click.Choice(list(all_sandboxes())),
    multiple=True,
    help="Only this harness. May be repeated.",
)


@click.group()
def sandbox() -> None:
    """Have the operating system confine the agent's commands.

    Commands can then write only in the project, temporary folders and package caches, and cannot read
    your credentials. `on` configures Claude Code's and Codex's own sandboxes. `run` confines any harness.
    """


def _chosen(workspace: Workspace, harnesses: tuple[str, ...]) -> list[SandboxSwitch]:
    return [each for each in overview.all_switches(workspace) if not harnesses or each.harness in harnesses]


def _say_lines(heading: str, lines: Iterable[str], colour: str | None = None) -> None:
    for number, line in enumerate(lines):
        if heading and not number:
            say(f"  {heading}")
        say(f"{'    ' if heading else '  '}{line}", colour=colour)


@sandbox.command()
@_harness_option
@yes_option
def on(harnesses: tuple[str, ...], yes: bool) -> None:
    """Write the policy into the harnesses' sandbox settings.

    It shows its plan first. Run it again after a change of the policy.
    """
    workspace = current_workspace()
    require_person("hdr sandbox on")
    confinement, failed = confinement_of(workspace), 0
    switches = _chosen(workspace, harnesses)
    switches = [each for each in switches if harnesses or is_present(workspace, each.sandbox.profile)]
    if not switches:
        hint = "Name one with --harness, or confine another with `hdr sandbox run -- COMMAND`."
        raise HdrError("no harness with a sandbox of its own was found", hint=hint)
    plans: dict[SandboxSwitch, SandboxPlan] = {}
    for switch in switches:
        try:
            plans[switch] = switch.plan(confinement)
            _show_plan(switch, plans[switch], confinement)
        except HdrError as error:
            say_error(error)
            failed = max(failed, error.exit_status)
    if plans and not (yes or confirmed("Turn the sandbox on?")):
        raise Refusal("nothing was changed", hint="--yes carries out this plan.")
    for switch, plan in plans.items():
        switch.turn_on(plan)
        say(
            f"The sandbox is on for new {switch.title} sessions. `hdr sandbox status` tests it.",
            colour="green",
        )
    sys.exit(failed)


def _show_plan(switch: SandboxSwitch, plan: SandboxPlan, confinement: Confinement) -> None:
    workspace, file = switch.workspace, switch.sandbox.file
    say(f"{switch.title}, in {file}", bold=True)
    _say_lines("", overview.enforced_lines(workspace, confinement, adds_places=plan.adds_places))
    remarks = [*overview.obstacle_lines(workspace, confinement), *plan.remarks]
    if workspace.require_tree().try_git("check-ignore", file) is None:
        remarks.append(
            f"Git does not ignore {file}. These settings are for this machine: do not commit them."
        )
    _say_lines("Know this first:", remarks, "yellow")


@sandbox.command()
@_harness_option
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
def off(harnesses: tuple[str, ...]) -> None:
    """Put the settings back as they were before `on`."""
    workspace = current_workspace()
    require_person("hdr sandbox off")
    switches = [each for each in _chosen(workspace, harnesses) if each.is_on]
    for switch in switches:
        switch.turn_off()
        say(f"Took hdr's sandbox settings for {switch.title} out of {switch.sandbox.file}.")
    if not switches:
        say("hdr has not turned a sandbox on here, so nothing changed.")


@dataclass
class SandboxStatus:
    harness: str
    on: bool
    probe: list[ProbeResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    not_held: dict[str, str] = field(default_factory=dict)  # by rule id


@sandbox.command()
@_harness_option
@json_option
def status(harnesses: tuple[str, ...], as_json: bool) -> None:
    """Test each sandbox that is on, and list the rules that it cannot enforce.

    The real harness runs a harmless probe, with no model and no account. The exit status is 1 if a
    sandbox that is on does not work or is out of date.
    """
    workspace = current_workspace()
    statuses = {switch.title: _status_of(switch) for switch in _chosen(workspace, harnesses)}
    packs = overview.packs_not_held(workspace)
    if as_json:
        print_json({"sandboxes": [asdict(each) for each in statuses.values()], "packs_not_held": packs})
    for title, found in {} if as_json else statuses.items():
        state = "off" if not found.on else "on, with a problem" if found.problems else "on, and it works"
        say(f"{title}: hdr's sandbox settings are {state}", bold=True)
        _say_lines("", [f"A command {'can' if r.worked else 'cannot'} {r.attempt}." for r in found.probe])
        _say_lines("", found.problems, "red")
        lines = [f"{rule}: {why}" for rule, why in found.not_held.items()]
        lines += [f"the other rules of the packs {', '.join(packs)}: they are about commands"]
        _say_lines(
            "Rules that the sandbox cannot hold, and hdr's hook still does:", lines if found.on else []
        )
    sys.exit(any(each.problems for each in statuses.values()))


def _status_of(switch: SandboxSwitch) -> SandboxStatus:
    workspace, found = switch.workspace, SandboxStatus(switch.harness, switch.is_on)
    if not switch.is_on:
        return found
    try:
        confinement = confinement_of(workspace)
        plan = switch.plan(confinement)
        found.not_held = confinement.not_held | plan.not_held
        if not switch.is_current(plan):
            found.problems.append("The settings no longer match the policy. Run `hdr sandbox on`.")
        found.probe = probe(workspace, confinement, partial(switch.sandbox.run_inside, workspace))
    except HdrError as error:
        found.problems.append(f"It is not proven: {error.message}. {error.hint}".strip())
    # The user's own sandbox may be one in which nothing can be written.
    if any(each.worked != each.should_work and (each.worked or plan.adds_places) for each in found.probe):
        found.problems.append(f"{switch.title} does not apply these settings. {switch.sandbox.why_ignored}")
    return found


@sandbox.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--with",
    "runner_name",
    type=click.Choice(runners.RUNNERS),
    help="The sandbox to use. The default is bwrap if it is installed.",
)
@click.option(
    "--harness", type=click.Choice(NAMES), help="The harness that COMMAND starts, if hdr cannot tell."
)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(runner_name: str | None, harness: str | None, command: tuple[str, ...]) -> None:
    """Run a whole harness, or any command, confined.

    It needs bubblewrap or Anthropic's sandbox runtime (srt). Without one, the command does not run.

    \b
    Example:
      hdr sandbox run -- opencode
    """
    workspace = current_workspace()
    runner = runners.find_runner(workspace, runner_name)
    profile = profile_of(harness) if harness else runners.harness_in(command)
    confinement = runners.for_whole_command(workspace, confinement_of(workspace), profile)
    create_package_caches(workspace)
    for remark in runners.remarks_on(runner, confinement):
        say(f"hdr: {remark}", err=True)
    words = runners.confined_command(workspace, runner, confinement, command)
    os.chdir(workspace.cwd)
    os.execve(runner, words, {**os.environ, SANDBOX_VARIABLE: os.path.basename(runner)})
