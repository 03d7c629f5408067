"""Follows a Python or JavaScript file through the functions that it calls and the branches that it takes."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

from tree_sitter import Node

from hdr.effects.inline.evaluator import name_filters
from hdr.effects.inline.model import InlineEffects, Value
from hdr.effects.inline.table_wipes import empties_table, uses_test_database
from hdr.effects.scripts.model import CodeEffects
from hdr.effects.scripts.program_nodes import field, find, is_comparison, operator_of, text_of
from hdr.effects.scripts.program_values import (
    NO_ARGUMENT,
    ProgramValues,
    are_equal,
    as_value,
    contains,
    truth_of,
)
from hdr.shell.model import ScriptText, Unreadable

Jump = Literal[
    "", "loop", "return", "exit"
]  # how a statement certainly ends; `loop` is `continue` or `break`

_MAX_STATEMENTS = 3000
_MAX_CALL_DEPTH = 8
_MAX_ITERATIONS = 20
_BLOCKS = {
    "module",
    "program",
    "block",
    "statement_block",
    "else_clause",
    "finally_clause",
    "export_statement",
}
_BLOCKS |= {"lexical_declaration", "variable_declaration", "expression_statement", "try_statement"}
_DEFINITIONS = {"function_definition", "function_declaration", "method_definition"}
_CLASSES = {"class_definition", "class_declaration"}
_ANONYMOUS = {"arrow_function", "function_expression", "lambda"}
_ASSIGNMENTS = {"assignment", "assignment_expression", "variable_declarator"}
_LOOPS = {"for_statement", "for_in_statement", "while_statement", "do_statement"}
_SKIPPED = {
    "comment",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
    "hash_bang_line",
}
_JUMPS: dict[str, Jump] = {"continue_statement": "loop", "break_statement": "loop"}
_JUMPS |= {"raise_statement": "exit", "throw_statement": "exit"}
_EXIT = re.compile(r"((sys|process|Deno)\.)?exit\(")
_CAPTURES_OUTPUT = re.compile(
    r"check_output|capture_output|getoutput|popen|PIPE|Sync\((?!.*inherit)", re.DOTALL
)
_TEST_FILE = re.compile(r"(/(test_|tests?/|__tests__/)[^/]*|[._](test|spec)\.\w+)$")
_ADDS_ITEM = re.compile(r"(\w+)\.(append|extend|push)(\(.*\))", re.DOTALL)
# What comes before a function that is certain to be called: `(async () => {...})()`, or `.then(...)`.
_CALLS_AT_ONCE = re.compile(r"(^[^(]*?(?<![\w)\]])|\.(then|finally|forEach|map|\$?transaction))\(\s*$")


class ProgramFlow:
    def __init__(self, script: ScriptText, values: ProgramValues, found: list[CodeEffects]) -> None:
        self._script, self._values = script, values
        self._is_test = uses_test_database(script.text) or bool(_TEST_FILE.search(script.start.path))
        self.found = found
        self._line, self._statements = 1, 0
        self._may_not_run = False
        self._definitions: dict[str, Node] = {}
        self._running: list[Node] = []
        self._called: set[Node] = set()
        self._shared: set[str] = set()  # the variables whose assignment in a function holds after it
        self._results: list[Value] = []
        self._creations: list[str] = []  # the queries that create a table, which the program may then drop

    def run(self, node: Node | None) -> Jump:
        if node is None or node.type in _SKIPPED:
            return ""
        self._statements += 1
        if self._statements > _MAX_STATEMENTS:
            raise Unreadable("the program is too long to follow")
        kind = node.type
        if kind in ("global_statement", "assignment_expression"):
            self._shared.update(
                map(text_of, node.named_children[: None if kind == "global_statement" else 1])
            )
        if kind in _BLOCKS:
            return self._run_all(node.named_children)
        if kind in ("if_statement", "elif_clause"):
            return self._if(node, node.children_by_field_name("alternative"))
        if kind in ("switch_statement", "match_statement"):
            return self._switch(node)
        if kind == "return_statement":
            self._results.append(self._value(node.named_children[0]) if node.named_children else Value())
            return "return"
        if kind == "with_statement":
            for item in find(node, {"with_item"}):
                self._value(item)
            return self.run(field(node, "body"))
        if kind in ("except_clause", "catch_clause"):
            with self._uncertain():
                self.run(node.named_children[-1])
        elif kind in _LOOPS:
            self._loop(node)
        elif kind in _ASSIGNMENTS:
            self._assign(field(node, "left", "name"), field(node, "right", "value"))
        elif kind.startswith("augmented_assignment"):
            left, operator = text_of(field(node, "left")), text_of(field(node, "operator"))
            added = self._value(field(node, "right"))
            self._values.names[left] = self._values.value_of(left).combined(operator[:-1], added)
        elif kind not in {*_DEFINITIONS, *_CLASSES, "decorated_definition"}:
            self._expression(node)
        return _JUMPS.get(kind, "exit" if _EXIT.match(text_of(node)[:20]) else "")

    def _run_all(self, nodes: Sequence[Node]) -> Jump:
        for node in nodes:
            self._define(node)
        jump: Jump = ""
        for node in nodes:
            if not jump or node.type == "finally_clause":
                jump = self.run(node) or jump
        return jump

    def _expression(self, node: Node) -> None:
        addition = _ADDS_ITEM.fullmatch(text_of(node))
        if addition and (known := self._values.names.get(addition[1])) and known.items is not None:
            self._values.names[addition[1]] = known.combined("+", self._values.value_of(addition[3]))
            self._save_effects()
        else:
            self._value(node)

    # Values

    def _value(self, node: Node | None) -> Value:
        if node is None:
            return Value()
        operator = text_of(field(node, "operator"))
        if node.type in ("as_expression", "satisfies_expression", "non_null_expression"):
            return self._value(node.named_children[0])
        if is_comparison(node) or node.type == "not_operator" or operator == "!":
            return as_value(self._test(node))
        if node.type in ("conditional_expression", "ternary_expression") and len(node.named_children) == 3:
            test, yes, no = node.named_children
            test, yes = (yes, test) if node.type == "conditional_expression" else (test, yes)
            holds = self._test(test)
            return Value() if holds is None else self._value(yes if holds else no)
        if operator in ("and", "or", "&&", "||", "??"):
            left = self._value(field(node, "left"))
            if (holds := truth_of(left)) is not None:
                return self._value(field(node, "right")) if holds == (operator in ("and", "&&")) else left
            with self._uncertain():
                self._value(field(node, "right"))
            return Value()
        self._line = node.start_point.row + 1
        source, functions = node.text or b"", find(node, _ANONYMOUS)
        for body in filter(None, [field(function, "body") for function in reversed(functions)]):
            source = (
                source[: body.start_byte - node.start_byte]
                + b"{}"
                + source[body.end_byte - node.start_byte :]
            )
        code = source.decode(errors="replace")
        value = self._values.value_of(code)
        for command in self._values.effects.commands if _CAPTURES_OUTPUT.search(code) else ():
            command.output_shown = False
        is_call = node.type in ("call", "call_expression", "await", "await_expression")
        self._values.effects.empties_database |= is_call and empties_table(
            code, self._values.language, self._script.text
        )
        self._save_effects()
        for function in functions:
            self._callback(
                (node.text or b"")[: function.start_byte - node.start_byte].decode(errors="replace"), function
            )
        return value

    def _callback(self, before: str, function: Node) -> None:
        """Handlers of requests, events and errors are left out, unless the call names their subcommand."""
        names = re.findall(r"""\.command\(\s*["']([\w:-]+)""", before)
        is_selected = names[-1:] and names[-1] in [word.text for word in self._values.arguments]
        if not (is_selected or _CALLS_AT_ONCE.search(before[-200:])):
            return
        parameters = field(function, "parameters", "parameter")
        for name in (
            find(parameters, {"identifier"}) if parameters and ".forEach(" not in before[-12:] else ()
        ):
            self._values.names[text_of(name)] = Value()
        with self._selecting(text_of(function)):
            self.run(field(function, "body"))

    def _assign(self, target: Node | None, source: Node | None) -> None:
        if target is None or (source and source.type in _ANONYMOUS):
            return
        if target.type == "object_pattern" and re.search(r"require\(|import\(|^fs\b", text_of(source)):
            self._values.value_of(f"{text_of(target)} = {text_of(source)}")
            return
        value = self._value(source)
        if target.type in ("identifier", "attribute", "member_expression"):
            self._values.names[text_of(target)] = value
        elif "pattern" in target.type:
            items = value.items if value.items and ",," not in text_of(target).replace(" ", "") else []
            for at, name in enumerate(find(target, {"identifier", "shorthand_property_identifier_pattern"})):
                self._values.names[text_of(name)] = (
                    items[at] if at < len(items) and "object" not in target.type else Value()
                )

    def _save_effects(self) -> None:
        effects = self._values.effects
        self._values.effects = InlineEffects(databases=effects.databases)
        self._values.written += [access.path.text for access in effects.files if access.kind == "write"]
        if self._is_test:
            effects.empties_database = False
        elif effects.queries and not effects.databases:
            effects.databases = [None]  # the connection comes from the application's own modules
        if any(value for name, value in vars(effects).items() if name != "databases"):
            creations = [query for query in effects.queries if query.lstrip().upper().startswith("CREATE")]
            effects.queries = [*self._creations, *effects.queries] if effects.queries else []
            self._creations += [query.partition(";")[0] for query in creations]
            line = self._script.start.replace(number=self._line, is_program=True)
            self.found.append(CodeEffects(line, effects, self._may_not_run))

    # Branches

    def _test(self, node: Node | None) -> bool | None:
        """Return whether a condition holds, or None if that is unknown."""
        if node is None:
            return None
        parts = node.named_children
        operator = operator_of(node)
        if node.type == "parenthesized_expression" and len(parts) == 1:
            return self._test(parts[0])
        if operator in ("not", "!") and parts and node.type != "non_null_expression":
            holds = self._test(parts[-1])
            return None if holds is None else not holds
        if len(parts) == 2 and operator in ("and", "&&", "or", "||"):
            deciding, results = operator in ("or", "||"), [self._test(parts[0])]
            results += [] if results[0] is deciding else [self._test(parts[1])]
            return deciding if deciding in results else None if None in results else not deciding
        if is_comparison(node):
            left, right = map(self._value, parts)
            holds = contains(right, left) if operator.endswith("in") else are_equal(left, right)
            return None if holds is None else holds != ("!" in operator or "not" in operator)
        return truth_of(self._value(node))

    @contextlib.contextmanager
    def _uncertain(self) -> Iterator[None]:
        """Afterwards, the variables that the branch has changed are unknown."""
        values = self._values
        names, outer = dict(values.names), (self._may_not_run, values.skips_listings)
        self._may_not_run, values.skips_listings = True, not values.name_filters
        yield
        self._may_not_run, values.skips_listings = outer
        for name, value in values.names.items():
            if names.get(name) is not value and (value.is_text or value.items is not None or name in names):
                values.names[name] = Value()

    @contextlib.contextmanager
    def _selecting(self, code: str) -> Iterator[None]:
        """The conditions in this code may select among the names of a listing."""
        values = self._values
        outer = values.name_filters, values.skips_listings
        values.name_filters = name_filters(code)
        has_skip = bool(re.search(r"\bcontinue\b|\breturn\b", code))
        values.skips_listings = has_skip and not values.name_filters
        yield
        values.name_filters, values.skips_listings = outer

    def _if(self, node: Node, alternatives: Sequence[Node]) -> Jump:
        def otherwise() -> Jump:
            if alternatives and alternatives[0].type == "elif_clause":
                return self._if(alternatives[0], alternatives[1:])
            return self.run(alternatives[0]) if alternatives else ""

        return self._choose(
            self._test(field(node, "condition")), partial(self.run, field(node, "consequence")), otherwise
        )

    def _choose(self, holds: bool | None, then: Callable[[], Jump], otherwise: Callable[[], Jump]) -> Jump:
        if holds is not None:
            return then() if holds else otherwise()
        with self._uncertain():
            jump = then()
        with self._uncertain():
            return jump if otherwise() == jump else ""

    def _switch(self, node: Node) -> Jump:
        subject, body = self._value(field(node, "value", "subject")), field(node, "body")
        cases = [case for case in (body.named_children if body else ()) if case.type != "comment"]

        def run_from(at: int) -> Jump:
            if node.type == "match_statement":
                return self.run(field(cases[at], "consequence"))
            jump = self._run_all(
                [each for case in cases[at:] for each in case.children_by_field_name("body")]
            )
            return "" if jump == "loop" else jump

        def try_from(at: int) -> Jump:
            if at == len(cases):
                return ""
            label = None if cases[at].type == "switch_default" else cases[at].named_children[0]
            holds = True if text_of(label) in ("", "_") else are_equal(subject, self._value(label))
            return self._choose(holds, partial(run_from, at), partial(try_from, at + 1))

        return try_from(0)

    def _loop(self, node: Node) -> None:
        target, source = field(node, "left"), field(node, "right")
        if target and "os.walk(" in text_of(source):
            self._values.value_of(f"for {text_of(target)} in {text_of(source)}")
        elif target and target.type != "identifier":
            self._value(source)
            self._assign(target, None)
        elif target:
            value = self._value(source)
            self._values.names[text_of(target)] = value
            if value.items and len(value.items) <= _MAX_ITERATIONS:
                for item in value.items:
                    self._values.names[text_of(target)] = Value() if item.keyword else item
                    self.run(field(node, "body"))
                return
        with self._selecting(text_of(node)), contextlib.nullcontext() if target else self._uncertain():
            self.run(field(node, "body"))

    # Functions

    def _define(self, node: Node, prefix: str = "") -> None:
        """A method is kept as `.NAME`, for any object."""
        inner = field(node, "definition", "declaration") or node
        name, value = text_of(field(inner, "name")), field(inner, "value")
        if inner.type in _CLASSES:
            for member in (field(inner, "body") or inner).named_children:
                self._define(member, ".")
            if constructor := self._values.functions.pop(
                ".__init__", self._values.functions.pop(".constructor", None)
            ):
                self._values.functions[name] = constructor
        elif inner.type in _DEFINITIONS or (value and value.type in _ANONYMOUS):
            function = value or inner
            self._definitions[prefix + name] = function
            self._values.functions[prefix + name] = partial(self._call, function)

    def _call(self, function: Node, arguments: Sequence[Value]) -> Value:
        if function in self._running or len(self._running) >= _MAX_CALL_DEPTH:
            return Value()
        self._save_effects()
        values = self._values
        outer = values.names, values.nesting, self._results, self._line
        values.names, values.nesting, self._results = dict(values.names), 0, []
        self._bind(function, [each for each in arguments if each is not NO_ARGUMENT])
        self._running.append(function)
        self._called.add(function)
        body = field(function, "body")
        if body and body.type not in _BLOCKS:
            self._results.append(self._value(body))
        else:
            self.run(body)
        self._running.pop()
        result = self._results[0] if len(self._results) == 1 else Value()
        attributes = {
            name: value for name, value in values.names.items() if "." in name or name in self._shared
        }
        values.names, values.nesting, self._results, self._line = outer
        values.names |= attributes
        return result

    def _bind(self, function: Node, arguments: Sequence[Value]) -> None:
        declared = field(function, "parameters", "parameter")
        parameters = [] if declared is None else declared.named_children or find(declared, {"identifier"})
        in_order = [each for each in arguments if not each.keyword]
        by_name = {each.keyword: each.replace(keyword="") for each in arguments if each.keyword}
        for parameter in [each for each in parameters if text_of(each) not in ("self", "cls")]:
            if name := re.match(r"\w+", text_of(parameter)):
                given = in_order.pop(0) if in_order else by_name.get(name[0])
                self._values.names[name[0]] = given or self._value(field(parameter, "value"))
            elif rest := re.match(r"(\*\*|\*|\.\.\.)(\w+)", text_of(parameter)):
                named = [each for each in arguments if each.keyword]
                self._values.names[rest[2]] = Value(items=named if rest[1] == "**" else list(in_order))
                in_order.clear()
            else:
                in_order.clear()
                for each in re.findall(r"\w+", text_of(parameter)):
                    self._values.names[each] = Value()

    def use_module(self, name: str, module: "ProgramFlow") -> None:
        """Make the functions of an imported file callable as `NAME.FUNCTION`."""

        def call(function: Node, arguments: list[Value]) -> Value:
            self._save_effects()
            module._may_not_run = self._may_not_run
            return module._call(function, arguments)

        for key, function in module._definitions.items():
            self._values.functions[f"{name}.{key}"] = partial(call, function)

    def run_commands(self) -> None:
        """Run what a library such as click calls: the function that an argument names, or else `main`."""
        operands = [each.text.replace("-", "_") for each in self._values.arguments[:2]]
        named = [prefix + name for name in operands for prefix in ("", "cmd_", "do_")]
        for name in [each for each in named if each in self._definitions] or ["main"]:
            function = self._definitions.get(name)
            is_decorated = function and function.parent and function.parent.type == "decorated_definition"
            is_passed_on = re.search(rf"[(=:,]\s*{re.escape(name)}\s*[),}}\n]", self._script.text)
            if function and function not in self._called and (is_decorated or is_passed_on):
                self._call(function, [Value()] * 20)
