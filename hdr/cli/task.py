"""`hdr task`: one job, with a scope and checks."""

import time
from typing import TypedDict

import click

from hdr.checks.done.commands import required_runs
from hdr.checks.done.progress import Progress, checks_in_force
from hdr.checks.done.task import current_task
from hdr.cli.common import current_workspace, json_option, print_json, require_person, say
from hdr.policy.path_patterns import compile_paths
from hdr.state.home import TASK
from hdr.state.journal import timestamp
from hdr.state.session import latest_session
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import is_under
from hdr.util.text import short_list
from hdr.workspace import Workspace

_COLOURS = {"passed": "green", "failed": "red"}


class TaskCheck(TypedDict):
    id: str
    command: str
    status: str
    why: str
    due: bool  # the agent has changed a file that the check covers


@click.group(invoke_without_command=True)
@click.pass_context
def task(ctx: click.Context) -> None:
    """Give one job a scope, and checks that must pass.

    While a task lasts, hdr asks about any write outside its scope. The agent cannot end its turn until each
    check has passed on the current files. The agent runs the checks; hdr never does.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(status)


@task.command()
@click.argument("goal")
@click.option(
    "--scope",
    multiple=True,
    metavar="GLOB",
    help="What may change, in gitignore syntax from the project's root. May be repeated.",
)
@click.option(
    "--check", "checks", multiple=True, metavar="CMD", help="A command that must pass. May be repeated."
)
@json_option
def start(goal: str, scope: tuple[str, ...], checks: tuple[str, ...], as_json: bool) -> None:
    """Start a task in this work tree."""
    workspace = current_workspace()
    workspace.require_tree()
    if not goal.strip():
        raise HdrError("the goal is empty", hint='Say what the job is: hdr task start "Fix the login form".')
    for check in checks:
        if not required_runs(workspace, check):
            raise HdrError(f"--check {check!r} is not a shell command", hint="Give it as you would type it.")
    patterns = [_pattern_from_root(workspace, pattern) for pattern in scope]
    try:
        compiled = compile_paths(patterns)
    except ValueError as error:
        raise HdrError(f"--scope: {error}", hint="Use gitignore syntax, such as 'src/**'.") from None
    task = {"goal": goal, "scope": patterns, "patterns": compiled, "checks": list(dict.fromkeys(checks))}
    with workspace.tree_state.lock():
        # A person is refused too, because an agent can pass for one by unsetting a variable.
        if running := current_task(workspace):
            raise Refusal(
                f"the task “{running['goal']}” is still open",
                hint="A person ends it with `hdr task end`; then another can start.",
            )
        workspace.tree_state.write(TASK, {**task, "started": timestamp(time.time())})
    _show_status(workspace, as_json)


@task.command()
@json_option
def status(as_json: bool) -> None:
    """Show the task, and where each check stands in the latest session."""
    _show_status(current_workspace(), as_json)


@task.command()
@json_option
def end(as_json: bool) -> None:
    """End the task."""
    workspace = current_workspace()
    require_person("hdr task end")
    with workspace.tree_state.lock():
        goal = workspace.tree_state.read_or_empty(TASK).get("goal")
        workspace.tree_state.remove(TASK)
    if as_json:
        print_json({"version": 1, "ended": goal})
    else:
        say(f"Ended the task: {goal}" if goal else "No task is open.")


def _pattern_from_root(workspace: Workspace, pattern: str) -> str:
    if pattern.rstrip("/") in (".", workspace.root):
        return "**"
    if is_under(pattern, workspace.root):
        return "/" + workspace.relative(pattern)
    if not pattern.strip() or pattern.startswith(("../", "~")):
        raise HdrError(f"--scope {pattern!r} is not in the project", hint="Give it from the project's root.")
    return pattern


def _show_status(workspace: Workspace, as_json: bool) -> None:
    task = current_task(workspace)
    session = latest_session(workspace.state, workspace.tree_state) if workspace.tree else None
    progress = Progress(workspace, session) if session else None
    checks = []
    for check in checks_in_force(workspace):
        row = TaskCheck(id=check.id, command=check.command, status="not-run", why="", due=False)
        if progress:
            state = progress.state_of(check)
            row["status"], row["why"], row["due"] = state.status, state.why, bool(state.paths)
        checks.append(row)
    outside = task.get("strays", []) if task else []
    if as_json:
        goal, started, scope = (task["goal"], task["started"], task["scope"]) if task else (None, None, [])
        fields = {"goal": goal, "started": started, "scope": scope, "outside": outside, "checks": checks}
        print_json({"version": 1, **fields})
        return
    if task:
        say(f"Task: {task['goal']}", bold=True)
        say(f"Scope: {', '.join(task['scope']) or 'the whole project'}")
    else:
        say("No task is open.")
    if outside:
        say(f"Changed outside the scope: {short_list(outside, 10)}", colour="yellow")
    for row in checks:
        is_unneeded = row["status"] == "not-run" and not row["due"]
        why = row["why"] or ("no change needs it yet" if is_unneeded else "")
        line = f"{row['status'].replace('-', ' '):8} {row['id']}: {row['command']}"
        say(f"{line} ({why})" if why else line, colour=_COLOURS.get(row["status"]))
