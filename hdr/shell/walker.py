"""Walks bash text, and lists the commands that it would run."""

from __future__ import annotations

from hdr.programs.catalogue import Catalogue, built_in_catalogue, word_list
from hdr.shell.model import UNKNOWN, BadSyntax, Command, ScriptAccess, Unreadable, Word
from hdr.shell.parser import parse
from hdr.shell.scanner import Budget
from hdr.shell.syntax import Chain, CommandGroup, Node, Pipeline, Script, Simple, literal_word
from hdr.shell.walk_state import (
    MAX_DETAILED_VISITS,
    ZSH,
    CommandContext,
    Frame,
    NextScopes,
    Scope,
    Walker,
    combine_outcomes,
    distinct_scopes,
    merge_by_folder,
)
from hdr.util.hints import Mapping, Sequence
from hdr.util.text import is_macos

MAX_NODE_VISITS = 20_000

# Common programs in which the walker has nothing to follow. Listing them saves loading `dispatch.py`.
_PLAIN = ("ls", "grep", "rg", "head", "tail", "wc", "sed", "awk", "sort", "uniq", "cut", "diff", "jq", "git")
_ZSH_SIGNS = ("=(", ":h", ":t", ":r", ":A")  # of arrays and modifiers, with which zsh can reach other files
_WORDS_PER_PIECE = 4  # this many expanded words count as one piece of the `Budget`
_MAX_PRECEDING = 30  # the most commands that `after_success_of` keeps


def commands_of(
    text: str,
    cwd: str | None,
    environ: Mapping[str, str],
    catalogue: Catalogue | None = None,
    *,
    is_nested: bool = False,
    shell: str = "bash",
    scripts: ScriptAccess | None = None,
) -> list[Command]:
    """Return the commands that `text` may run, in order. Raises `Unreadable`.

    Pass `is_nested` for text that another command builds. It may contain `UNKNOWN`, and has no spans.
    `shell` is `bash` or `zsh`.
    """
    if UNKNOWN in text and not is_nested:
        raise Unreadable("the command holds a NUL character")
    walker = TreeWalker(
        environ,
        catalogue or built_in_catalogue(),
        Budget(),
        read_sourced=scripts.read_sourced if scripts else None,
    )
    offset = None if is_nested else 0  # of this text within the call's own
    try:
        script = parse(text, walker.budget, offset, is_zsh=shell == ZSH)
        walker.walk_subshell(script, Scope(cwd, options=frozenset([ZSH] if shell == ZSH else [])), Frame())
    except BadSyntax as error:
        reader = walker.commands[-1] if walker.commands else None  # it was given the text, as by `sh -c`
        error.shell = reader.program if reader and "shell" in reader.entry.traits else shell
        raise
    except RecursionError:
        raise Unreadable("the command is nested too deeply") from None
    if scripts:
        scripts.written_texts |= walker.written_files
    return walker.distinct_commands()


def commands_in_either_shell(
    text: str,
    cwd: str | None,
    environ: Mapping[str, str],
    catalogue: Catalogue,
    scripts: ScriptAccess | None = None,
) -> list[Command]:
    """Like `commands_of`, where the shell may be bash or zsh: the commands of both readings."""
    try:
        commands = commands_of(text, cwd, environ, catalogue, scripts=scripts)
    except BadSyntax as error:
        try:
            return commands_of(text, cwd, environ, catalogue, shell=ZSH, scripts=scripts)
        except BadSyntax:
            raise error from None
    if "$" not in text or not any(sign in text for sign in _ZSH_SIGNS):
        return commands
    try:
        others = commands_of(text, cwd, environ, catalogue, shell=ZSH)
    except BadSyntax:
        return commands
    known = {_short_key([command]) for command in commands}
    return commands + [command for command in others if _short_key([command]) not in known]


class TreeWalker(Walker):
    def walk_subshell(self, node: Node, scope: Scope, frame: Frame) -> NextScopes:
        outer = self.jumps, self.traps, self.may_have_exited
        self.jumps, self.traps = {}, []
        succeeded, failed = self.walk(node, [scope], frame.replace(exit_is_fatal=frame.must_succeed))
        if self.traps:
            from hdr.shell.shells import run_traps

            run_traps(self, succeeded + failed + self.jumps.get("exit", []))
        self.jumps, self.traps, self.may_have_exited = outer
        return [scope], [scope]

    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> NextScopes:
        if len(scopes) > 1 and self.visits > MAX_DETAILED_VISITS:
            scopes = merge_by_folder(scopes)
        self.visits += len(scopes)
        if self.visits > MAX_NODE_VISITS:
            raise Unreadable(f"the command takes more than {MAX_NODE_VISITS:,} steps to follow")
        if node.source:
            frame = frame.at(node.source)
        if isinstance(node, Script):
            return self._script(node, scopes, frame)
        if isinstance(node, Chain):
            return self._chain(node, scopes, frame)
        if isinstance(node, Pipeline):
            return self._pipeline(node, scopes, frame)
        if isinstance(node, Simple):
            if len(scopes) > 1:
                frame.record_output(UNKNOWN)
                if frame.source:
                    return self._simple_in_each(node, scopes, frame)
            return combine_outcomes([self._simple(node, scope, frame) for scope in scopes])
        from hdr.shell.control import walk_compound

        return walk_compound(self, node, scopes, frame)

    def _script(self, script: Script, scopes: list[Scope], frame: Frame) -> NextScopes:
        outcome: NextScopes = scopes, []
        reached = scopes  # empty after `exit`; `scopes` then keeps the last ones, for listing the rest
        for number, (node, in_background) in enumerate(script.items, 1):
            if in_background:
                for scope in reached or scopes:
                    self.walk_subshell(node, scope, frame.optional().replace(background=True))
                outcome = reached, []
                continue
            is_last = number == len(script.items)
            stops_at_error = not frame.status_tested and all("errexit" in scope.options for scope in reached)
            exit_follows = not is_last and _exits_with_last_status(script.items[number][0])
            must_succeed = frame.exit_is_fatal and (exit_follows or _is_fatal(node, stops_at_error))
            inner = frame if is_last else frame.replace(must_succeed=must_succeed)
            if isinstance(node, Chain) and not (is_last or exit_follows):
                outcome = self._chain(node, reached, inner, fallback=scopes, script_continues=True)
            else:
                outcome = self.walk_branch(node, reached, scopes, inner)
            scopes = reached or scopes
            succeeded, failed = outcome
            drops_failures = stops_at_error and isinstance(node, Simple) and succeeded
            if drops_failures and frame.source and self.command_nodes[-1:] == [node]:
                frame = frame.replace(
                    after_success_of=[*frame.after_success_of[-_MAX_PRECEDING:], self.commands[-1]]
                )
            reached = succeeded if drops_failures else distinct_scopes(succeeded + failed)
        return outcome

    def _chain(
        self,
        chain: Chain,
        scopes: list[Scope],
        frame: Frame,
        fallback: Sequence[Scope] = (),
        script_continues: bool = False,
    ) -> NextScopes:
        """Walk `a && b || c`. Commands that cannot be reached are still listed, in the `fallback` scopes."""
        links = chain.links
        # A final `|| exit 1` does not recover from a failure, so it is left out of `operators`.
        ends_in_failure = links[-1][0] == "||" and _always_fails(links[-1][1], must_exit=script_continues)
        operators = [operator for operator, _ in (links[:-1] if ends_in_failure else links)]
        last_or = max((number for number, operator in enumerate(operators) if operator == "||"), default=-1)
        succeeded, failed = scopes, list[Scope]()
        scopes, preceding = scopes or list(fallback), frame.after_success_of
        is_conditional = False  # a test before `&&` may fail; any other command is expected to succeed
        has_failed: list[Command] = []  # or has not run, where a link after `||` runs
        for number, (operator, node) in enumerate(links):
            is_last = number == len(links) - 1
            # A failure fails the text only if no later `||` recovers and no later command runs anyway.
            must_succeed = last_or < number < len(operators) and (ends_in_failure or not script_continues)
            inner = frame if must_succeed else frame.optional()
            inner = inner.replace(status_tested=frame.status_tested or not is_last)
            if number == 1 and self.commands and self.commands[-1].program in ("test", "["):
                from hdr.shell.conditions import frames_after_test

                if_true, if_false = frames_after_test(inner, links[0][1], self.commands[-1])
                inner = if_false if operator == "||" else if_true
            if operator == "&&":
                inner, has_failed = inner.uncertain(is_conditional), []
                scopes = succeeded or scopes
                inner = inner.replace(after_success_of=preceding)
                succeeded, newly_failed = self.walk_branch(node, succeeded, scopes, inner)
                if isinstance(node, Simple) and self.command_nodes[-1:] == [node]:
                    preceding = [*preceding[-_MAX_PRECEDING:], self.commands[-1]]
                failed = distinct_scopes(failed + newly_failed)
                is_conditional |= bool(frame.source and newly_failed and self._has_just_tested())
            else:
                if failed:
                    frame.record_output(UNKNOWN)  # the output depends on which side runs
                preceding = frame.after_success_of
                if self.command_nodes[-1:] == [links[number - 1][1]]:
                    has_failed.append(self.commands[-1])
                inner = inner.instead(has_failed)
                recovered, failed = self.walk_branch(node, failed, scopes, inner.uncertain(succeeded))
                succeeded = distinct_scopes(succeeded + recovered)
        return succeeded, failed

    def _has_just_tested(self) -> bool:
        return any(command.program in word_list("testing_programs") for command in self.commands[-1:])

    def _pipeline(self, pipeline: Pipeline, scopes: list[Scope], frame: Frame) -> NextScopes:
        if pipeline.negated:
            frame = frame.optional().replace(status_tested=True)
        if len(pipeline.stages) == 1:
            succeeded, failed = self.walk(pipeline.stages[0], scopes, frame)
            return failed, succeeded
        for scope in scopes:
            first, stage_frame = len(self.commands), frame
            for stage in pipeline.stages[:-1]:
                captured: list[str] = []
                inner = stage_frame if "pipefail" in scope.options else stage_frame.optional()
                self.walk_subshell(stage, scope, inner.capturing(captured))
                self.budget.count((len(self.commands) - first) // 10)
                stage_frame = frame.with_input("".join(captured), [*frame.piped_from, *self.commands[first:]])
            self.walk_subshell(pipeline.stages[-1], scope, stage_frame)
        return scopes, scopes

    def _simple(self, node: Simple, scope: Scope, frame: Frame) -> NextScopes:
        words = [word for token in node.words if (word := literal_word(token))]
        if len(words) < len(node.words) or node.assignments or node.redirections:
            from hdr.shell.simple import walk_simple

            return walk_simple(self, node, scope, frame)
        return self.invoke(node, words, scope, frame, {}) if words else ([scope], [])

    def _simple_in_each(self, node: Simple, scopes: list[Scope], frame: Frame) -> NextScopes:
        """Walk a command of a script in several scopes. Only what it does in all of them is certain."""
        outcomes, listed = [], []
        for scope in scopes:
            first = len(self.commands)
            outcomes.append(self._simple(node, scope, frame))
            listed.append({command: _full_key(command) for command in self.commands[first:]})
        in_all = set.intersection(*[set(keys.values()) for keys in listed])
        for keys in listed:
            for command, key in keys.items():
                command.may_not_run |= key not in in_all
        return combine_outcomes(outcomes)

    def invoke(
        self, node: Node, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        outer, self.current_node = self.current_node, node
        if words and words[0].text in scope.functions:
            from hdr.shell.control import call_function

            if scope.functions[words[0].text].source and not frame.source:
                self.add_command(words, scope, frame, variables)  # a `[[done]]` check may name the function
            outcome = call_function(self, words, scope, frame, variables)
        else:
            outcome = self.add_command(words, scope, frame, {**scope.environment(self.environ), **variables})
        self.current_node = outer
        return outcome

    def add_command(
        self, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        self.budget.count(len(words) // _WORDS_PER_PIECE)
        if self.written_files and not frame.remote:
            from hdr.shell.written_files import with_contents

            words = with_contents(self, words, scope.cwd)
        command = Command(
            words,
            scope.cwd,
            variables={name: value.text for name, value in variables.items()},
            redirects=frame.redirects,
            stdin=frame.stdin,
            heredoc=frame.heredoc,
            piped_from=frame.piped_from,
            remote=frame.remote,
            background=frame.background,
            output_shown=frame.output_shown,
            status_visible=frame.must_succeed and not self.may_have_exited,
            later_commands_need_it=frame.must_succeed,
            after_success_of=frame.after_success_of,
            instead_of=frame.instead_of,
            only_if_missing=frame.only_if_missing,
            input_file=frame.input_file,
            source=frame.source,
            may_not_run=frame.may_not_run,
        )
        command.entry = self.catalogue.find(command.program)
        if not command.entry.name and is_macos() and not frame.remote:
            from hdr.shell.macos import find_in_lower_case

            find_in_lower_case(command, self.catalogue)
        self.commands.append(command)
        self.command_nodes.append(self.current_node)
        if not words:
            return [scope], [scope]
        if _is_plain(words):
            frame.record_output(UNKNOWN)
            return [scope], [scope]
        from hdr.shell.dispatch import walk_program

        return walk_program(CommandContext(self, command, words[1:], scope, frame, variables))

    def distinct_commands(self) -> list[Command]:
        """Return the commands without the repeats that loops and branches cause."""
        found: dict[object, Command] = {}
        for node, command in zip(self.command_nodes, self.commands, strict=True):
            words = [*command.words, *[redirect.target for redirect in command.redirects]]
            key = (
                node,
                *[(word.text, word.glob, word.content and word.content.text) for word in words],
                *[_short_key(word.origin) for word in words if word.origin],
                _short_key(command.piped_from),
                *command.variables.items(),
                (command.cwd, command.stdin, command.remote, command.output_shown, command.background),
            )
            found.setdefault(key, command).may_not_run &= command.may_not_run
        return list(found.values())


def _is_plain(words: Sequence[Word]) -> bool:
    """Whether the command runs nothing else, and prints nothing that can be known."""
    if words[0].text == "cat":
        return len(words) > 1 and not any(word.content or word.text == "-" for word in words)
    return words[0].text in _PLAIN and words[-1].text != "--show-toplevel"


def _full_key(command: Command) -> tuple[object, ...]:
    targets = [redirect.target for redirect in command.redirects]
    return command.cwd, *[word.text for word in (*command.words, *targets)]


def _short_key(commands: Sequence[Command]) -> tuple[object, ...]:
    return tuple([(command.cwd, *[word.text for word in command.words[:20]]) for command in commands[:5]])


def _is_fatal(node: Node, stops_at_error: bool) -> bool:
    """Whether nothing runs after `node` has failed."""
    if isinstance(node, Chain):
        return node.links[-1][0] == "||" and _always_fails(node.links[-1][1], must_exit=True)
    return stops_at_error


def _exits_with_last_status(node: Node) -> bool:
    words = [word.source.strip('"') for word in node.words] if isinstance(node, Simple) else []
    return words in (["exit"], ["exit", "$?"])


def _always_fails(node: Node, *, must_exit: bool) -> bool:
    """Whether this is `exit 1` or the like, perhaps at the end of a group."""
    if isinstance(node, CommandGroup) and not node.is_subshell:
        node = node.body.items[-1][0]
        if isinstance(node, Simple) and [word.source for word in node.words[1:]] in ([], ["$?"]):
            return False  # the status is that of the command before it
    words = [word.source for word in node.words] if isinstance(node, Simple) else []
    if words[:1] == ["exit"]:
        return len(words) == 1 or words[1] == "$?" or (words[1].isdigit() and bool(words[1].strip("0")))
    return words == ["false"] and not must_exit
