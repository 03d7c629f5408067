"""Walks a simple command that has expansions, assignments or redirections."""

from __future__ import annotations

import os

from hdr.shell.model import UNKNOWN, Redirect, Word
from hdr.shell.parser import DECLARATION_BUILTINS
from hdr.shell.syntax import Assignment, Node, Redirection, Simple, Substitution, Token, literal_word
from hdr.shell.walk_state import Expansion, Frame, NextScopes, Scope, Walker
from hdr.util.hints import Sequence

_SHOWN_DEVICES = ("/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_FILE_OPERATORS = {"&>": ">", ">|": ">", ">&": ">", "&>>": ">>", "<&": "<"}


def expand_words(expansion: Expansion, token: Token) -> list[Word]:
    if word := literal_word(token):
        return [word]
    from hdr.shell.expansion import expand

    return expand(expansion, token)


def expand_text(expansion: Expansion, token: Token) -> Word:
    """Expand without splitting or globbing."""
    if word := literal_word(token):
        return word
    from hdr.shell.expansion import expand_unsplit

    return expand_unsplit(expansion, token)


def _assign(expansion: Expansion, assignment: Assignment) -> Word:
    from hdr.shell.expansion import assign

    return assign(expansion, assignment)


def walk_simple(walker: Walker, node: Simple, scope: Scope, frame: Frame) -> NextScopes:
    expansion = Expansion(walker, scope, frame)
    expansion.passes_status = not node.words and [len(each.parts) for each in node.assignments] == [1]
    builtin = node.words[0].source if node.words else ""
    assigns = builtin in DECLARATION_BUILTINS and (builtin != "local" or bool(walker.running_functions))
    words: list[Word] = []
    for token in node.words:
        if isinstance(token, Assignment):
            words.append(_declaration_word(expansion, token, assigns=assigns))
        else:
            words += expand_words(expansion, token)
    redirected = Redirected(expansion, node.redirections)
    before = expansion.scope
    variables = {assignment.name: _assign(expansion, assignment) for assignment in node.assignments}
    scope = before if words else expansion.scope
    if expansion.aborts:
        walker.jumps.setdefault("exit", []).append(scope)
        return [], []
    outcome: NextScopes = [scope], [scope]
    if words:
        outcome = walker.invoke(node, words, scope, redirected.frame, variables)
    redirected.finish(node)
    return (outcome[0], outcome[1] or [scope]) if redirected.may_fail else outcome


def _declaration_word(expansion: Expansion, assignment: Assignment, *, assigns: bool) -> Word:
    """Return the word for `x=1` as an argument of `export`, `local` and the like."""
    before = expansion.scope
    value = _assign(expansion, assignment)
    if not assigns:
        expansion.scope = before
    text = f"{assignment.name}={value.text}"
    if assignment.elements is not None or assignment.index is not None:
        text = assignment.source
    return Word(text, source=assignment.source, origin=value.origin)


class Redirected:
    """Applies a command's redirections to `frame`. Call `finish` afterwards to record what was written."""

    def __init__(self, expansion: Expansion, redirections: Sequence[Redirection]) -> None:
        self.frame = expansion.frame
        self.may_fail = False  # a file might fail to open
        self._expansion = expansion
        self._output: Redirect | None = None
        self._captured: list[str] = []
        self._substitutions: list[Substitution] = []  # each `> >(...)`, which reads the output
        self._inherited_redirects = len(self.frame.redirects)
        for redirection in redirections:
            self._apply(redirection)
        self._scope = expansion.scope
        self._first_command = len(expansion.walker.commands)

    def _apply(self, redirection: Redirection) -> None:
        operator, descriptor, token = redirection.operator, redirection.descriptor, redirection.target
        if operator.startswith("<<"):
            body = expand_text(self._expansion, token)
            if descriptor == 0:
                text = body.text + ("\n" if operator == "<<<" else "")
                self.frame = self.frame.replace(stdin=text, heredoc=body, piped_from=body.origin)
            return
        if len(token.parts) == 1 and isinstance(part := token.parts[0], Substitution) and part.sign == ">":
            self._substitutions.append(part)
            if descriptor == 1:
                self.frame = self.frame.capturing(self._captured)
            return
        for target in expand_words(self._expansion, token):
            if operator in (">&", "<&") and (target.text.rstrip("-") or "0").isdigit():
                if descriptor == 1 and target.text != "1":
                    self.frame = self.frame.replace(captured_output=None, output_shown=True)
            else:
                self._open(Redirect(_FILE_OPERATORS.get(operator, operator), target, descriptor))

    def _open(self, redirect: Redirect) -> None:
        self.frame = self.frame.replace(redirects=[*self.frame.redirects, redirect])
        self._expansion.walker.budget.count(len(self.frame.redirects) // 10)
        target = redirect.target
        self.may_fail |= not target.text.startswith("/dev/")
        if redirect.descriptor == 0:
            content = target.content
            if self._expansion.walker.written_files and not content:
                from hdr.shell.written_files import content_of

                content = content_of(self._expansion.walker, target, self._expansion.scope.cwd)
            content = content or Word(UNKNOWN)
            self.frame = self.frame.with_input(content.text, content.origin)
            if target.is_literal and (cwd := self._expansion.scope.cwd) and not self.frame.remote:
                self.frame = self.frame.replace(input_file=os.path.join(cwd, target.text))
        elif redirect.descriptor == 1 and target.text not in _SHOWN_DEVICES:
            self._output = redirect
            self.frame = self.frame.capturing(self._captured)

    def finish(self, node: Node) -> None:
        walker, frame, scope = self._expansion.walker, self.frame, self._scope
        ran = walker.commands[self._first_command :]
        if not ran and len(frame.redirects) > self._inherited_redirects:
            walker.invoke(node, [], scope, frame, {})
        if not self._substitutions and (not self._output or self._output.target.text == "/dev/null"):
            return
        output = Word("".join(self._captured), origin=[*frame.piped_from, *ran])
        for substitution in self._substitutions:
            inner = self._expansion.frame.optional().with_input(output.text, output.origin)
            walker.walk_subshell(substitution.body, scope, inner)
        if self._output and not frame.remote:
            from hdr.shell.written_files import record_write

            appends = self._output.operator == ">>"
            record_write(walker, self._output.target, scope.cwd, output, appends=appends)
