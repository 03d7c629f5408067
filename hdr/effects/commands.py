"""Turns shell text into effects: each command is planned by the catalogue's entry for its program."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation, plan_arguments
from hdr.effects.model import Effect, InScript, Run, program_names
from hdr.effects.plan_state import PlanState
from hdr.programs.catalogue import UNKNOWN_PROGRAM, Catalogue, Program, word_list
from hdr.secrets.masking import find_secrets
from hdr.shell.model import UNKNOWN, BadSyntax, Command, ScriptAccess, ScriptText, Unreadable, Word
from hdr.shell.options import guess_flags, options_of
from hdr.shell.walker import commands_in_either_shell, commands_of
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path

MAX_NESTED_TEXTS = 8
SOCKET_PATHS = ("/dev/tcp/", "/dev/udp/")


class ShellPlanner:
    def __init__(self, state: PlanState, catalogue: Catalogue, shell: str = "bash") -> None:
        self._shell = shell  # the name of the one that reads the call's own text; empty if it is unknown
        self._state = state
        self.catalogue = catalogue
        self._depth = 0  # of text within text: aliases, scripts, inline code
        self._caller: Run | None = None  # the run whose script is being planned
        # The folders on the hook's `PATH` whose programs an agent can replace, as direnv adds them.
        path, root = state.workspace.environ.get("PATH", ""), state.workspace.root
        folders = [folder for folder in path.split(":") if folder[:1] != "/" or is_under(folder, root)]
        self._writable_path_folders = folders if path else []
        self._has_home_bin = f"{state.workspace.home}/bin" in path.split(":")

    def plan_text(
        self, text: str, cwd: str | None, outer: Command | None = None, *, reconstructed: bool = False
    ) -> None:
        """Plan the call's own text, or text that its command `outer` gives to a shell.

        Where hdr has `reconstructed` the text, bad syntax may be hdr's mistake, and is not reported.
        """
        state = self._state
        try:
            if self._depth >= MAX_NESTED_TEXTS:
                raise Unreadable(f"scripts and aliases are nested more than {MAX_NESTED_TEXTS} deep")
            if not text.isascii():  # JSON can carry half a surrogate pair, which no path can hold
                text = text.encode(errors="replace").decode()
            environ = {**state.workspace.environ, **outer.variables} if outer else state.workspace.environ
            scripts = ScriptAccess(self._read_sourced, state.written_texts) if state.reads_scripts else None
            if outer or self._shell in ("bash", "zsh"):
                shell = "bash" if outer else self._shell
                commands = commands_of(
                    text, cwd, environ, self.catalogue, is_nested=bool(outer), shell=shell, scripts=scripts
                )
            else:
                commands = commands_in_either_shell(text, cwd, environ, self.catalogue, scripts)
            self.plan_commands(commands, outer)
        except Unreadable as cause:
            state.opaque = True
            is_in_file = outer and outer.source and outer.source.digest
            if not (is_in_file or (reconstructed and isinstance(cause, BadSyntax))):
                from hdr.effects.syntax_errors import unreadable_effect

                state.effects.append(unreadable_effect(cause))

    def _read_sourced(self, path: str) -> ScriptText | None:
        from hdr.effects.scripts.files import ScriptFiles

        return ScriptFiles(self._state).read_sourced(path)

    def plan_script_commands(self, commands: Sequence[Command], caller: Invocation) -> None:
        """Plan the commands of a script. Unlike with `plan_commands`, one may depend on another's success."""
        outer = caller.command
        for command in commands:
            command.remote |= outer.remote
            command.output_shown &= outer.output_shown
            command.status_visible &= outer.status_visible
            command.after_success_of = [*outer.after_success_of, *command.after_success_of]
        earlier, self._caller = self._caller, caller.run
        try:
            self.plan_commands(commands)
        finally:
            self._caller = earlier
        for command in commands:
            command.later_commands_need_it &= outer.later_commands_need_it

    def inside_script(self, command: Command, caller: Invocation) -> Invocation:
        """Return the caller's invocation for effects that come from a line of its file, as in SQL."""
        run = Run(**{**vars(caller.run), "script": self._place_of(command, caller.run)})
        return Invocation(self, self._state, command, run, caller.program)

    def _place_of(self, command: Command, caller: Run | None) -> InScript | None:
        if command.source is None:
            return None
        from hdr.effects.scripts.places import place_of

        return place_of(command, command.source, caller, self._state)

    def plan_commands(self, commands: Sequence[Command], outer: Command | None = None) -> None:
        for command in commands:
            path = command.words[0].text if command.words else ""
            if command.program.startswith("git-") and ("/" not in path or "/git-core/" in path):
                subcommand = Word(command.program.removeprefix("git-"))  # `git-reset` is `git reset`
                command.words = [Word("git"), subcommand, *command.words[1:]]
            # Again, since the name may have changed, and handlers build commands that have no entry yet.
            command.entry = self.catalogue.find(command.program)
        self._state.add_commands(commands)
        self._depth += 1
        try:
            for command in commands:
                if outer:
                    command.remote |= outer.remote
                    command.later_commands_need_it = command.status_visible = False
                    command.variables = {**outer.variables, **command.variables}
                    if not command.source:
                        command.source, command.may_not_run = outer.source, outer.may_not_run
                self._plan_command(command, is_nested=outer is not None)
        finally:
            self._depth -= 1

    def _plan_command(self, command: Command, *, is_nested: bool) -> None:
        state, run = self._state, _run_of(command)
        run.script, shows_content = self._place_of(command, self._caller), state.shows_content
        state.start_command(command)
        run.git = state.last_git
        if is_nested:
            run.spans = [None] * len(run.words)
        invocation = Invocation(self, state, command, run, command.entry)
        if command.words:
            state.effects.append(Effect("run", name=run.words[0], by=run))
        _plan_redirects(invocation)
        if command.words:
            self._plan_program(invocation)
            if _may_send_secrets(invocation):
                from hdr.effects.sent_secrets import plan_sent_secrets

                plan_sent_secrets(invocation)
            if _may_act_outside(invocation):
                from hdr.effects.outward.plan import plan_outward

                plan_outward(invocation)
        state.opaque |= run.opaque or command.remote
        if run.is_typed:
            state.background |= command.background
            state.shows_content |= command.output_shown and "shows-content" in run.traits
        else:
            state.shows_content = shows_content  # a `cat` in a build script does not make its log an answer

    def _plan_program(self, invocation: Invocation) -> None:
        """Apply the built-in entry, and then the policy's, which can add effects but never remove one.

        If the policy has entries for the program, they alone decide whether the run is opaque.
        """
        command, run = invocation.command, invocation.run
        program = self.catalogue.built_in(command.program) or UNKNOWN_PROGRAM
        is_system_program, only_shares_name = True, False
        may_be_other_file = (
            "/" in command.words[0].text or "PATH" in command.variables or self._writable_path_folders
        )
        if program.name and may_be_other_file:
            from hdr.effects.program_path import OTHER, SYSTEM, locate_program

            location = locate_program(invocation, self._writable_path_folders)
            is_system_program = location == SYSTEM
            only_shares_name = location == OTHER
        if command.is_python_module and program.name not in word_list("python_modules"):
            only_shares_name = True
        # An opaque entry still applies: `bin/rails` is Rails, and `python -m pytest` is pytest. Any other
        # would give `bin/install` or `python -m patch` the effects of the system's program.
        if only_shares_name and not program.opaque:
            program, run.name, run.traits = UNKNOWN_PROGRAM, "", ()
        if command.runs_unknown_code:
            from hdr.effects.handlers.interpreters import plan_unknown_code

            run.opaque = True
            plan_unknown_code(invocation, command.runs_unknown_code)
        is_opaque = _plan_by_entry(invocation.with_program(program))
        # Guess from the words only if the program itself is opaque, not if one of its options made it so.
        if is_opaque and program.opaque and not command.is_wrapper:
            from hdr.effects.opaque_programs import plan_likely_command

            plan_likely_command(invocation)
        if self.catalogue.added_entries and "interpreter" in program.traits and not command.is_wrapper:
            self._plan_described_script(invocation)
        if added := self._added_entries(invocation, command.words[0]):
            left_opaque = [_plan_by_entry(invocation.with_program(entry)) for entry in added]
            run.opaque |= any(left_opaque)
        else:
            run.opaque |= is_opaque or not is_system_program
        if run.opaque and self._state.reads_scripts:
            self._plan_scripts(invocation)

    def _plan_scripts(self, invocation: Invocation) -> None:
        command = invocation.command
        may_be_on_path = self._writable_path_folders or (self._has_home_bin and not command.entry.name)
        if may_be_on_path or "PATH" in command.variables:
            from hdr.effects.program_path import script_on_path

            if path := script_on_path(invocation):
                command = command.replace(words=[Word(path), *command.words[1:]])
                invocation = Invocation(self, self._state, command, invocation.run, invocation.program)
        if _may_run_file(command, self._state):
            from hdr.effects.scripts import plan_scripts

            plan_scripts(invocation)

    def _plan_described_script(self, invocation: Invocation) -> None:
        """Add the effects that the policy gives the script in `bash FILE` or `python FILE`."""
        options = options_of(invocation.program, invocation.words, end_after=0)
        if options.operands and not options.has(*invocation.program.options("code")):
            script = Word(os.path.join(".", options.operands[0].text))
            for entry in self._added_entries(invocation, script):
                plan_arguments(invocation.with_program(entry), options.operands[1:])

    def _added_entries(self, invocation: Invocation, file: Word) -> list[Program]:
        """Return the policy's entries for a program's base name, and for its path in the project."""
        name = os.path.basename(file.text)
        entries = self.catalogue.added(name)
        if "/" in file.text and (path := invocation.path(file)):
            folder = os.path.relpath(real_path(os.path.dirname(path)), self._state.workspace.root)
            entries += self.catalogue.added("./" + os.path.normpath(f"{folder}/{name}"))
        return entries


def _may_run_file(command: Command, state: PlanState) -> bool:
    """A quick test, so that a call that runs no script loads no code to read one."""
    entry, first = command.entry, command.words[0].text
    if command.runs_unknown_code:
        return any(source.name == "cat" for source in command.runs_unknown_code.origin)
    if command.is_wrapper:
        return False
    if entry.name == "make" and "/" not in first and not state.written:
        has_option = any(word.text.startswith("-") for word in command.words)
        return has_option or any(os.path.exists(f"{command.cwd}/{n}") for n in word_list("makefile_names"))
    is_console_with_file = entry.handler.startswith("tasks.") and _is_given_file(command)
    if is_console_with_file or entry.handler.startswith("databases.") or "task-runner" in entry.traits:
        return True
    if entry.language or "shell" in entry.traits:
        return len(command.words) < 2 or command.words[1].text not in entry.options("code")
    if "/" in first:
        return not (entry.name and first.rpartition("/")[0].endswith(("venv/bin", "node_modules/.bin")))
    return command.is_python_module and not entry.name


def _is_given_file(command: Command) -> bool:
    is_named = command.words[-1].text.endswith(word_list("query_file_endings"))
    return bool(is_named or command.input_file or command.piped_from)


def _run_of(command: Command) -> Run:
    words = [word.text if word.known else word.source for word in command.words]
    if command.program and UNKNOWN not in command.program:
        words[0] = command.program
    return Run(
        words,
        flags=guess_flags(command.words[1:]),
        spans=[word.span for word in command.words],
        name=command.entry.name,
        traits=command.entry.traits,
        cwd=command.cwd,
        is_wrapper=command.is_wrapper,
        remote=command.remote,
        status_visible=command.status_visible,
        variables=command.variables,
    )


def _may_send_secrets(invocation: Invocation) -> bool:
    """A quick test, which spares a plain request the import."""
    command, state = invocation.command, invocation.state
    if any(each.target.text.startswith(SOCKET_PATHS) for each in command.redirects):
        return True
    if "uploads" not in invocation.run.traits:  # such as `git clone https://$KEY.example.net`
        has_computed_url = any("://" in word.text and not word.known for word in invocation.words)
        return has_computed_url and invocation.run.name == "git"
    has_input = command.piped_from or command.stdin or command in state.reads
    is_computed = any(word.origin or not word.known for word in invocation.words)
    return bool(has_input or is_computed or find_secrets(" ".join(invocation.texts), state.workspace))


def _may_act_outside(invocation: Invocation) -> bool:
    """A quick test, which spares an ordinary command the import."""
    run, may_match = invocation.run, invocation.planner.catalogue.may_match
    program, text = program_names(run)[-1], " ".join(run.words[:12]).lower()
    if may_match("ecosystem", program, run.words):
        tool = "".join(run.words[1:2])
        if not (program == "npx" and os.path.isfile(f"{run.cwd}/node_modules/.bin/{tool}")):
            return True
    return (
        may_match("action", program, run.words)
        or (run.opaque and ("deploy" in text or "prod" in text))
        or "dependencies" in text
        or program in ("ssh", "sftp")
        or invocation.state.is_wanted("connect")
    )


def _plan_redirects(invocation: Invocation) -> None:
    for redirect in invocation.command.redirects:
        target = redirect.target
        if target.text.startswith(SOCKET_PATHS):
            invocation.connect(target.text[len("/dev/tcp/") :])
            if "shell" in invocation.program.traits and not invocation.command.is_wrapper:
                invocation.add_action("network.run-download", "a network connection")
        elif target.text == "/dev/null" or (
            invocation.command.is_wrapper and target in invocation.state.redirect_uses
        ):
            continue  # a wrapper's redirect comes again with the command that it wraps
        elif redirect.operator == "<":
            invocation.read(target)
        else:
            from hdr.effects.handlers.writing import plan_output

            plan_output(invocation, redirect)


def _plan_by_entry(invocation: Invocation) -> bool:
    """Add the effects that one entry describes. Return whether it leaves the command opaque."""
    program, command, texts = invocation.program, invocation.command, invocation.texts
    for text in [*texts, command.stdin or ""]:
        for prefix in program.shell_escapes:  # as in `.shell rm x` and `os.execute("rm x")`
            end = prefix[-1] if prefix[-1] in "'\"" else "\n"
            for rest in text.split(prefix)[1:]:
                invocation.run_text(rest.partition(end)[0], invocation.cwd, reconstructed=True)
    if program.prints_secret:
        from hdr.effects.exposure import plan_stored_secret

        plan_stored_secret(invocation, program)
    if command.is_wrapper and "transparent" in program.traits:
        return False
    if texts in (["--version"], ["--help"]) and (not program.opaque or "standard-help" in program.traits):
        invocation.state.shows_content |= command.output_shown
        return False
    if any(texts[: len(form)] == form for form in map(str.split, program.read_only)):
        invocation.state.shows_content |= command.output_shown
        is_opaque = False
    else:
        is_opaque = plan_arguments(invocation, invocation.words) or command.is_wrapper
        if not command.is_wrapper and (program.language or "interpreter" in program.traits):
            from hdr.effects.handlers.interpreters import plan_code

            plan_code(invocation)
    if program.handler:
        from hdr.effects.handlers import run_handler

        run_handler(invocation)
    return is_opaque
