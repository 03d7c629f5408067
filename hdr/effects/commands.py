"""Shell text as effects: each command goes to the description of its program."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.model import Effect, Run
from hdr.effects.options import guess_flags
from hdr.effects.programs import (
    DESCRIBED,
    HANDLERS,
    HATCHES,
    INERT,
    LOOKING,
    PLAIN_WRAPPERS,
    SHOWS_CONTENT,
    SPELLINGS,
)
from hdr.programs.catalogue import built_in_catalogue
from hdr.shell.model import BadSyntax, Unreadable, Word
from hdr.shell.options import Options
from hdr.shell.walker import commands_of, commands_of_partial_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.scene import Scene
    from hdr.shell.model import Command

MOST_NESTED_TEXTS = 8


def plan_text(
    scene: Scene, text: str, cwd: str | None, outer: Command | None = None, *, pieced: bool = False
) -> None:
    """Plan shell text: the call's own, or text that its command `outer` hands to a shell."""
    try:
        if scene.depth >= MOST_NESTED_TEXTS:
            raise Unreadable(f"scripts and aliases are nested more than {MOST_NESTED_TEXTS} deep")
        environ = {**scene.workspace.environ, **outer.variables} if outer else scene.workspace.environ
        read = commands_of_partial_text if outer else commands_of
        plan_commands(scene, read(_encodable(text), cwd, environ), outer)
    except Unreadable as cause:
        scene.opaque = True
        if not (pieced and isinstance(cause, BadSyntax)):
            scene.effects.append(Effect("act", name="shell.unreadable", detail=str(cause)))


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which no path can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def plan_commands(scene: Scene, commands: Sequence[Command], outer: Command | None = None) -> None:
    scene.add(commands)
    scene.depth += 1
    try:
        for command in commands:
            if outer:
                command.remote |= outer.remote
                command.must_succeed = command.status_visible = False
                command.variables = {**outer.variables, **command.variables}
            _plan_command(scene, command, is_inner=outer is not None)
    finally:
        scene.depth -= 1


def _plan_command(scene: Scene, command: Command, *, is_inner: bool) -> None:
    scene.turn_to(command)
    if command.program.startswith("git-"):
        _undash(command)
    run = _run_of(command)
    program = built_in_catalogue(scene.workspace.state.cache).find(command.program)
    run.name, run.traits = program.name, program.traits
    if command.cwd and (options := [*program.chdir, *program.options("project")]):
        parsed = Options(command.words[1:], " ".join(program.options("value")))
        run.folder = os.path.realpath(
            os.path.join(command.cwd, *[w.text for w in parsed.values(" ".join(options)) if w.known])
        )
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
    scene.opaque |= run.opaque or command.remote
    scene.background |= command.background
    scene.shows_content |= command.output_shown and call.name in SHOWS_CONTENT


def _undash(command: Command) -> None:
    """`git-reset` is `git reset`."""
    first, *rest = command.words
    if "/" not in first.text or "/git-core/" in first.text:
        command.words = [Word("git"), Word(command.program.removeprefix("git-")), *rest]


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
            if call.name in ("sh", "bash", "zsh") and not call.command.is_wrapper:
                call.act("network.run-download", "a network connection")
        elif target.text == "/dev/null" or (call.command.is_wrapper and target in call.scene.sharers):
            continue  # a wrapper's redirect comes again with the command that it wraps
        elif redirect.operator == "<":
            call.read(target)
        else:
            from hdr.effects.writing import plan_output

            plan_output(call, redirect)


def _plan_program(call: Invocation) -> None:
    command, name = call.command, call.name
    typed = command.words[0].text
    # `./test` and `scripts/install` are the project's own programs, whatever their names.
    is_local = "/" in typed and not os.path.dirname(typed).endswith(("/bin", "/sbin", "/gnubin"))
    call.run.opaque |= is_local or (command.is_wrapper and name not in PLAIN_WRAPPERS)
    if name in HATCHES:
        _hand_over(call, "foreign.plan_hatches")
    if _may_print_secrets(call):
        _hand_over(call, "credentials.plan_credentials")
    if command.runs_unknown_code or is_local:
        _hand_over(call, "foreign.plan_foreign")
    elif name in INERT or (command.is_wrapper and name in PLAIN_WRAPPERS):
        return
    elif _only_looks(call):
        call.scene.shows_content |= command.output_shown
    elif name in DESCRIBED:
        DESCRIBED[name].plan(call)
    else:
        _hand_over(call, HANDLERS.get(name.partition(".")[0], "foreign.plan_foreign"))


def _may_print_secrets(call: Invocation) -> bool:
    """Of the commands that change nothing. `foreign` asks the same of the others."""
    if call.name in ("echo", "printf"):
        return not all(word.known for word in call.words)
    if call.name in ("set", "export", "declare"):
        return [word.text for word in call.words] in ([], ["-p"], ["-x"])
    if call.name in ("gh", "kubectl"):
        return _only_looks(call)
    return call.name in ("env", "printenv") and not call.command.is_wrapper


def _only_looks(call: Invocation) -> bool:
    """`git --version`, `gh pr view`, `docker ps`."""
    texts = [word.text for word in call.words[:3]]
    if texts in (["--version"], ["--help"]):
        return call.name in DESCRIBED or call.name in HANDLERS or call.name in LOOKING
    forms = LOOKING.get(call.name, "").split(", ")
    return any(form and texts[: form.count(" ") + 1] == form.split() for form in forms)


def _hand_over(call: Invocation, handler: str) -> None:
    """Handlers are loaded by name, so that a call pays only for the programs that it runs."""
    module, _, function = handler.rpartition(".")
    getattr(__import__(f"hdr.effects.{module}", fromlist=[function]), function)(call)
