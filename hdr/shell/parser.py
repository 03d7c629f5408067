"""Parses lists, pipelines and simple commands, and loads the rest of the grammar when the text needs it."""

from __future__ import annotations

from hdr.shell.model import BadSyntax, ScriptLine
from hdr.shell.scanner import CLOSING_KEYWORDS, Budget, Scanner, is_name
from hdr.shell.syntax import Assignment, Chain, Node, Part, Pipeline, Script, Simple, Token

DECLARATION_BUILTINS = frozenset(["declare", "typeset", "local", "export", "readonly"])
_TAKES_ARRAYS = DECLARATION_BUILTINS | {"alias", "eval", "let"}


def parse(
    text: str,
    budget: Budget | None = None,
    offset: int | None = 0,
    *,
    forgiving: bool = False,
    is_zsh: bool = False,
    start: ScriptLine | None = None,
) -> Script:
    budget = budget or Budget()
    budget.count_text(text)
    return Parser(text, budget, offset, is_zsh, start=start).parse_all(forgiving=forgiving)


class Parser(Scanner):
    def parse_all(self, *, forgiving: bool = False) -> Script:
        """With `forgiving`, a syntax error only ends the script, since bash runs the lines before it."""
        script = Script([])
        try:
            self._read_commands(script)
            if self.peek():
                raise self.unexpected()
        except BadSyntax as error:
            if not forgiving:
                error.text = self.text
                raise
        if self.heredocs:
            self.read_heredocs()
        return script

    def script(self) -> Script:
        """Read commands up to the first thing that cannot start one."""
        script = Script([])
        self._read_commands(script)
        return script

    def _read_commands(self, script: Script) -> None:
        while self.skip_lines() not in ("", ")", ";") and self.keyword() not in CLOSING_KEYWORDS:
            node = self._chain()
            character = self.skip_blanks()
            script.items.append((node, character == "&"))
            if character in ("&", ";") and not self.text.startswith((";;", ";&"), self.at):
                self.at += 1
            elif character != "\n":
                return

    def _chain(self) -> Node:
        links = [("&&", self._pipeline())]
        while self.skip_blanks() and (operator := self.peek(2)) in ("&&", "||"):
            self.at += 2
            self.skip_lines()
            links.append((operator, self._pipeline()))
        return Chain(links) if len(links) > 1 else links[0][1]

    def _pipeline(self) -> Node:
        negated, start = False, self.at
        while (word := self.keyword()) in ("!", "time") and not self._at_time_program(word):
            self.take_keyword(word)
            negated ^= word == "!"
            if word == "time":
                for option in ("-p ", "-- "):
                    self.skip_blanks()
                    self.take(option)
            self.skip_blanks()
        if self.at > start and self.peek() in ("", "\n", ";"):
            return Simple()
        stages = [self.command()]
        while self.skip_blanks() == "|" and not self.text.startswith("||", self.at):
            self.at += 1
            self.take("&")
            self.skip_lines()
            stages.append(self.command())
        return Pipeline(stages, negated) if negated or len(stages) > 1 else stages[0]

    def _at_time_program(self, word: str) -> bool:
        """`time -v cmd` works only in shells that have no such keyword, and there it runs `cmd`."""
        following = self.text[self.at + 4 : self.at + 24].lstrip(" \t")
        return word == "time" and following.startswith("-") and not following.startswith(("-p ", "-- "))

    def command(self) -> Node:
        if self.start is None:
            return self._command()
        number = self.start.number + self.text.count("\n", 0, self.at)
        node = self._command()
        node.source = self.start.replace(number=number)
        return node

    def _command(self) -> Node:
        word = self.keyword()
        if word in ("", "time") and self.peek() != "(":
            return self.simple()
        from hdr.shell.compound import read_compound

        return read_compound(self)

    def simple(self) -> Node:
        node = Simple()
        while True:
            self.skip_blanks()
            if redirection := self.redirection():
                node.redirections.append(redirection)
            elif not self.at_word():
                break
            elif not node.words and (assignment := self._assignment()):
                node.assignments.append(assignment)
            elif node.words and node.words[0].source in _TAKES_ARRAYS:
                node.words.append(self._assignment(is_operand=True) or self.token())
            else:
                node.words.append(self.token())
        if self.peek() == "(" and len(node.words) == 1 and not node.assignments and not node.redirections:
            from hdr.shell.compound import read_function

            return read_function(self, node.words[0])
        if self.peek() == "(" or not (node.words or node.assignments or node.redirections):
            raise self.unexpected()
        return node

    def _assignment(self, *, is_operand: bool = False) -> Assignment | None:
        start, index = self.at, None
        name = self.name()
        if is_name(name) and self.peek() == "[" and (not is_operand or self._at_closed_index()):
            from hdr.shell.dollars import read_balanced

            self.at += 1
            index = read_balanced(self, "[", "]")
        appends = self.take("+=")
        if not is_name(name) or not (appends or self.take("=")):
            if index is not None:
                self.budget.count_text(self.text[start : self.at])
            self.at = start
            return None
        elements = self._elements() if self.take("(") else None
        parts = self.word_parts()
        assignment = Assignment(parts, self.text[start : self.at])
        assignment.name, assignment.appends = name, appends
        assignment.index, assignment.elements = index, elements
        return assignment

    def _at_closed_index(self) -> bool:
        return "]" in self.peek(200).split()[0]

    def _elements(self) -> list[Token]:
        elements = []
        while self.skip_lines() != ")":
            elements.append(self.required_token())
        self.at += 1
        return elements

    def expansion(self, parts: list[Part], quoted: bool) -> None:
        from hdr.shell.dollars import read_expansion

        self.budget.count()
        with self.budget.nested():
            read_expansion(self, parts, quoted)

    def read_heredocs(self) -> None:
        from hdr.shell.heredocs import read_bodies

        read_bodies(self)

    def read_zsh_parentheses(self, parts: list[Part]) -> bool:
        from hdr.shell.zsh import read_parentheses

        return read_parentheses(self, parts)
