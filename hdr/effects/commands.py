"""Shell text as effects: each command goes to the description of its program."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.model import Effect, Run
from hdr.effects.options import guess_flags
from hdr.effects.programs import DESCRIBED, HANDLERS, INERT, PLAIN_WRAPPERS, SHOWS_CONTENT, SPELLINGS
from hdr.shell.commands import commands_of, commands_with_holes
from hdr.shell.model import Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.scene import Scene
    from hdr.shell.model import Command

MOST_NESTED_TEXTS = 8


def plan_text(scene: Scene, text: str, cwd: str | None, outer: Command | None = None) -> None:
    """Plan shell text: the call's own, or text that its command `outer` hands to a shell."""
    try:
        if scene.depth >= MOST_NESTED_TEXTS:
            raise Unreadable(f"scripts and aliases are nested more than {MOST_NESTED_TEXTS} deep")
        environ = {**scene.ws.environ, **outer.variables} if outer else scene.ws.environ
        read = commands_with_holes if outer else commands_of
        plan_commands(scene, read(_encodable(text), cwd, environ), outer)
    except Unreadable as cause:
        scene.opaque = True
        scene.effects.append(Effect("act", name="shell.unreadable", detail=str(cause)))


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which no path can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def plan_commands(scene: Scene, commands: Sequence[Command], outer: Command | None = None) -> None:
    scene.commands += commands
    scene.depth += 1
    try:
        for command in commands:
            if outer:
                command.remote |= outer.remote
                command.certain = command.status_visible = False
                command.variables = {**outer.variables, **command.variables}
            _plan_command(scene, command, is_inner=outer is not None)
    finally:
        scene.depth -= 1


def _plan_command(scene: Scene, command: Command, *, is_inner: bool) -> None:
    run = _run_of(command)
    if is_inner:
        run.spans = [None] * len(run.words)
    call = Invocation(scene, command, run)
    if command.words:
        scene.effects.append(Effect("run", name=call.name, by=run))
        call.name = SPELLINGS.get(call.name, call.name)
    if command.redirects:
        _plan_redirects(call)
    if command.words:
        _plan_program(call)
    if run.opaque and call.name != "git":
        scene.saved.clear()
    scene.opaque |= run.opaque or command.remote
    scene.background |= command.background
    scene.shows_content |= command.shown and call.name in SHOWS_CONTENT


def _run_of(command: Command) -> Run:
    words = [word.text if word.known else word.source for word in command.words]
    if command.program and "\0" not in command.program:
        words[0] = command.program
    return Run(
        words,
        flags=guess_flags(command.words[1:]),
        spans=[word.span for word in command.words],
        cwd=command.cwd,
        is_wrapper=command.is_wrapper,
        remote=command.remote,
        status_visible=command.status_visible,
        variables=command.variables,
    )


def _plan_redirects(call: Invocation) -> None:
    for redirect in call.command.redirects:
        target = redirect.target
        if target.text.startswith(("/dev/tcp/", "/dev/udp/")):
            call.connect(target.text[9:])
        elif target.text == "/dev/null" or (call.command.is_wrapper and redirect.operator == "<"):
            continue
        elif redirect.operator == "<":
            call.read(target)
        elif not call.command.is_wrapper or not _is_passed_on(call, redirect.target.text):
            from hdr.effects.writing import plan_output

            plan_output(call, redirect)


def _is_passed_on(call: Invocation, target: str) -> bool:
    """Whether a wrapper's redirect is listed again with the command that it wraps, which is its author."""
    later = call.scene.commands[call.scene.commands.index(call.command) + 1 :]
    return any(
        redirect.target.text == target and command.cwd == call.cwd and not command.remote
        for command in later
        for redirect in command.redirects
    )


def _plan_program(call: Invocation) -> None:
    command, name = call.command, call.name
    typed = command.words[0].text
    # `./test` and `scripts/install` are the project's own programs, whatever their names.
    is_local = "/" in typed and not os.path.dirname(typed).endswith(("/bin", "/sbin", "/gnubin"))
    call.run.opaque = is_local or (command.is_wrapper and name not in PLAIN_WRAPPERS)
    if command.runs_unknown_code or is_local:
        _hand_over(call, "foreign.plan_foreign")
    elif name in INERT or (command.is_wrapper and name in PLAIN_WRAPPERS):
        return
    elif len(call.words) == 1 and call.words[0].text in ("--version", "--help") and not command.is_wrapper:
        call.run.opaque = not (name in DESCRIBED or name in HANDLERS)
    elif name in DESCRIBED:
        DESCRIBED[name].plan(call)
    else:
        _hand_over(call, HANDLERS.get(name.partition(".")[0], "foreign.plan_foreign"))


def _hand_over(call: Invocation, handler: str) -> None:
    """Handlers are loaded by name, so that a call pays only for the programs that it runs."""
    module, _, function = handler.rpartition(".")
    getattr(__import__(f"hdr.effects.{module}", fromlist=[function]), function)(call)
