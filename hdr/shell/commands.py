"""Walks bash text, and lists the commands that it would run."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Command, Unreadable, Word
from hdr.shell.parser import parse
from hdr.shell.syntax import Chain, Pipeline, Script, Simple
from hdr.shell.walk_state import (
    STEPS_IN_DETAIL,
    CommandContext,
    Frame,
    Scope,
    Walker,
    distinct_scopes,
    either,
    literal,
    narrowed,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hdr.shell.syntax import Node
    from hdr.shell.walk_state import NextScopes

MOST_STEPS = 20_000

# Common programs that run nothing else. Knowing them here saves loading the tables of those that do.
_PLAIN = ("ls", "grep", "rg", "head", "tail", "wc", "sed", "awk", "sort", "uniq", "cut", "diff", "jq", "git")
_MOST_AFTER = 30


def commands_of(text: str, cwd: str | None, environ: Mapping[str, str]) -> list[Command]:
    """The commands that `text` may run, in order. Raises `Unreadable`."""
    if UNKNOWN in text:
        raise Unreadable("the command holds a NUL character")
    return commands_of_partial_text(text, cwd, environ, offset=0)


def commands_of_partial_text(
    text: str, cwd: str | None, environ: Mapping[str, str], *, offset: int | None = None
) -> list[Command]:
    """The same for text that another program puts together, and whose unknown parts are holes."""
    walker = _Walker(environ)
    try:
        walker.walk_subshell(parse(text, walker.budget, offset), Scope(cwd), Frame())
    except RecursionError:
        raise Unreadable("the command is nested too deeply") from None
    return walker.distinct_commands()


class _Walker(Walker):
    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__(environ)
        self._places: list[Node | None] = []  # where each command is written
        self._place: Node | None = None

    def walk_subshell(self, node: Node, scope: Scope, frame: Frame) -> NextScopes:
        """Walk a shell or subshell of its own. Nothing that it changes comes back."""
        outer = self.jumps, self.traps, self.may_have_ended
        self.jumps, self.traps = {}, []
        succeeded, failed = self.walk(node, [scope], frame.replace(fatal=frame.decisive))
        if self.traps:
            from hdr.shell.shells import run_traps

            run_traps(self, succeeded + failed + self.jumps.get("exit", []))
        self.jumps, self.traps, self.may_have_ended = outer
        return [scope], [scope]

    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> NextScopes:
        if len(scopes) > 1 and self.steps > STEPS_IN_DETAIL:
            scopes = narrowed(scopes)
        self.steps += len(scopes)
        if self.steps > MOST_STEPS:
            raise Unreadable(f"the command takes more than {MOST_STEPS:,} steps to follow")
        if isinstance(node, Script):
            return self._script(node, scopes, frame)
        if isinstance(node, Chain):
            return self._chain(node, scopes, frame)
        if isinstance(node, Pipeline):
            return self._pipeline(node, scopes, frame)
        if isinstance(node, Simple):
            if len(scopes) > 1:
                frame.write(UNKNOWN)
            return either([self._simple(node, scope, frame) for scope in scopes])
        from hdr.shell.control import walk_compound

        return walk_compound(self, node, scopes, frame)

    def walk_branch(self, node: Node, scopes: list[Scope], fallback: list[Scope], frame: Frame) -> NextScopes:
        """Walk a node that no scope may reach. It is listed even so, but changes nothing."""
        if scopes:
            return self.walk(node, scopes, frame)
        if not frame.is_exact:
            self.walk_subshell(node, fallback[0], frame.optional().replace(captured_output=None))
        return [], []

    def _script(self, script: Script, scopes: list[Scope], frame: Frame) -> NextScopes:
        outcome: NextScopes = scopes, []
        reached = scopes
        for number, (node, in_background) in enumerate(script.items, 1):
            if in_background:
                for scope in reached or scopes:
                    self.walk_subshell(node, scope, frame.optional().replace(background=True))
                outcome = reached, []
                continue
            is_last = number == len(script.items)
            stops = not frame.tested and all("errexit" in scope.options for scope in reached)
            exits = not is_last and _passes_status_on(script.items[number][0])
            inner = (
                frame
                if is_last
                else frame.replace(decisive=frame.fatal and (exits or _is_fatal(node, stops)))
            )
            if isinstance(node, Chain) and not (is_last or exits):
                outcome = self._chain(node, reached, inner, fallback=scopes, goes_on=True)
            else:
                outcome = self.walk_branch(node, reached, scopes, inner)
            scopes = reached or scopes
            stops = stops and isinstance(node, Simple) and bool(outcome[0])
            reached = outcome[0] if stops else distinct_scopes(outcome[0] + outcome[1])
        return outcome

    def _chain(
        self,
        chain: Chain,
        scopes: list[Scope],
        frame: Frame,
        fallback: Sequence[Scope] = (),
        goes_on: bool = False,
    ) -> NextScopes:
        links = chain.links
        ends_in_failure = links[-1][0] == "||" and _always_fails(links[-1][1], must_exit=goes_on)
        operators = [operator for operator, _ in (links[:-1] if ends_in_failure else links)]
        last_or = max((number for number, operator in enumerate(operators) if operator == "||"), default=-1)
        succeeded, failed = scopes, list[Scope]()
        scopes, after = scopes or list(fallback), frame.after_success_of
        for number, (operator, node) in enumerate(links):
            is_last = number == len(links) - 1
            counts = last_or < number < len(operators) and (ends_in_failure or not goes_on)
            inner = (frame if counts else frame.optional()).replace(tested=frame.tested or not is_last)
            if number == 1 and self.commands and self.commands[-1].program in ("test", "["):
                from hdr.shell.conditions import guarded

                inner = guarded(inner, links[0][1], self.commands[-1])[operator == "||"]
            if operator == "&&":
                scopes = succeeded or scopes
                succeeded, newly_failed = self.walk_branch(
                    node, succeeded, scopes, inner.replace(after_success_of=after)
                )
                if isinstance(node, Simple) and self._places[-1:] == [node]:
                    after = [*after[-_MOST_AFTER:], self.commands[-1]]
                failed = distinct_scopes(failed + newly_failed)
            else:
                if failed:
                    frame.write(UNKNOWN)
                after = frame.after_success_of
                recovered, failed = self.walk_branch(node, failed, scopes, inner)
                succeeded = distinct_scopes(succeeded + recovered)
        return succeeded, failed

    def _pipeline(self, pipeline: Pipeline, scopes: list[Scope], frame: Frame) -> NextScopes:
        if pipeline.negated:
            frame = frame.optional().replace(tested=True)
        if len(pipeline.stages) == 1:
            succeeded, failed = self.walk(pipeline.stages[0], scopes, frame)
            return failed, succeeded
        for scope in scopes:
            first, fed = len(self.commands), frame
            for stage in pipeline.stages[:-1]:
                sink: list[str] = []
                inner = fed if "pipefail" in scope.options else fed.optional()
                self.walk_subshell(stage, scope, inner.replace(captured_output=sink, output_shown=False))
                self.budget.count((len(self.commands) - first) // 10)
                output = "".join(sink)
                stdin = output if output.strip(UNKNOWN) else None
                fed = frame.replace(stdin=stdin, piped_from=[*frame.piped_from, *self.commands[first:]])
            self.walk_subshell(pipeline.stages[-1], scope, fed)
        return scopes, scopes

    def _simple(self, node: Simple, scope: Scope, frame: Frame) -> NextScopes:
        words = [word for token in node.words if (word := literal(token))]
        if len(words) < len(node.words) or node.assignments or node.redirections:
            from hdr.shell.simple import walk_simple

            return walk_simple(self, node, scope, frame)
        return self.invoke(node, words, scope, frame, {}) if words else ([scope], [])

    def invoke(
        self, node: Node, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        """Call the function, builtin or program that `words` name."""
        outer, self._place = self._place, node
        if words and words[0].text in scope.functions:
            from hdr.shell.control import call_function

            outcome = call_function(self, words, scope, frame, variables)
        else:
            outcome = self.add_command(words, scope, frame, {**scope.environment(), **variables})
        self._place = outer
        return outcome

    def add_command(
        self, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
    ) -> NextScopes:
        """List a builtin or program, and whatever it runs in turn."""
        self.budget.count(len(words) // 4)
        if self.written_files and not frame.remote:
            from hdr.shell.files import with_contents

            words = with_contents(self, words, scope.cwd)
        command = Command(
            words,
            scope.cwd,
            variables={name: value.text for name, value in variables.items()},
            redirects=frame.redirects,
            stdin=frame.stdin,
            piped_from=frame.piped_from,
            remote=frame.remote,
            background=frame.background,
            output_shown=frame.output_shown,
            status_visible=frame.decisive and not self.may_have_ended,
            must_succeed=frame.decisive,
            after_success_of=frame.after_success_of,
            only_if_missing=frame.only_if_missing,
        )
        self.commands.append(command)
        self._places.append(self._place)
        if not words:
            return [scope], [scope]
        if _is_plain(words):
            frame.write(UNKNOWN)
            return [scope], [scope]
        from hdr.shell.programs import follow

        return follow(CommandContext(self, command, scope, frame, variables))

    def distinct_commands(self) -> list[Command]:
        """Loops and branches reach a command many times. It is listed once for each way that it differs."""
        found: dict[object, Command] = {}
        for place, command in zip(self._places, self.commands, strict=True):
            words = [*command.words, *[redirect.target for redirect in command.redirects]]
            key = (
                place,
                *[(word.text, word.glob, word.content and word.content.text) for word in words],
                *[_sketch(word.origin) for word in words if word.origin],
                _sketch(command.piped_from),
                *command.variables.items(),
                (command.cwd, command.stdin, command.remote, command.output_shown, command.background),
            )
            found.setdefault(key, command)
        return list(found.values())


def _is_plain(words: Sequence[Word]) -> bool:
    """Whether the command runs nothing else, and prints nothing that can be known."""
    if words[0].text == "cat":
        return len(words) > 1 and not any(word.content or word.text == "-" for word in words)
    return words[0].text in _PLAIN and words[-1].text != "--show-toplevel"


def _sketch(commands: Sequence[Command]) -> tuple[object, ...]:
    return tuple([(command.cwd, *[word.text for word in command.words[:20]]) for command in commands[:5]])


def _is_fatal(node: Node, stops_at_errors: bool) -> bool:
    """Whether nothing runs after `node` has failed."""
    if isinstance(node, Chain):
        return node.links[-1][0] == "||" and _always_fails(node.links[-1][1], must_exit=True)
    return stops_at_errors


def _passes_status_on(node: Node) -> bool:
    words = [word.source.strip('"') for word in node.words] if isinstance(node, Simple) else []
    return words in (["exit"], ["exit", "$?"])


def _always_fails(node: Node, *, must_exit: bool) -> bool:
    """Whether this is `exit 1` or the like, perhaps at the end of a group."""
    body = getattr(node, "body", None)
    if isinstance(body, Script) and getattr(node, "is_subshell", True) is False:
        node = body.items[-1][0]
        if isinstance(node, Simple) and [word.source for word in node.words[1:]] in ([], ["$?"]):
            return False  # the status is that of the command before it
    words = [word.source for word in node.words] if isinstance(node, Simple) else []
    if words[:1] == ["exit"]:
        return len(words) == 1 or words[1] == "$?" or (words[1].isdigit() and bool(words[1].strip("0")))
    return words == ["false"] and not must_exit
