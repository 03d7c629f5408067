"""Walks groups, branches, loops and functions."""

from __future__ import annotations

from hdr.shell.compound import Case, Conditional, For, FunctionDefinition, If, While
from hdr.shell.conditions import evaluate_test, frames_after_test, match_if_known
from hdr.shell.expansion import expand_pattern
from hdr.shell.globs import expand_glob
from hdr.shell.model import UNKNOWN, Unreadable, Word
from hdr.shell.simple import Redirected, expand_text, expand_words
from hdr.shell.syntax import CommandGroup, Compound, Script, Simple
from hdr.shell.walk_state import (
    ARGUMENTS,
    LOCALS,
    MAX_DETAILED_VISITS,
    UNREAD_OPTIONS,
    Expansion,
    Frame,
    NextScopes,
    Scope,
    Walker,
    combine_outcomes,
    distinct_scopes,
    merge_scopes,
)
from hdr.util.hints import Callable, Mapping, Sequence

_MAX_MATCHES = 32  # with more, a loop's variable stands for the glob as a whole


def walk_compound(walker: Walker, node: Compound, scopes: list[Scope], frame: Frame) -> NextScopes:
    with walker.budget.nested():
        if not node.redirections:
            return _walk(walker, node, scopes, frame)
        outcomes = []
        for scope in scopes:
            redirected = Redirected(Expansion(walker, scope, frame), node.redirections)
            outcomes.append(_walk(walker, node, [scope], redirected.frame))
            redirected.finish(node)
        return combine_outcomes(outcomes)


def _walk(walker: Walker, node: Compound, scopes: list[Scope], frame: Frame) -> NextScopes:
    if isinstance(node, CommandGroup):
        if node.is_subshell:
            return combine_outcomes([walker.walk_subshell(node.body, scope, frame) for scope in scopes])
        return walker.walk(node.body, scopes, frame)
    if isinstance(node, FunctionDefinition):
        return [scope.replace(functions={**scope.functions, node.name: node.body}) for scope in scopes], []
    if isinstance(node, Conditional):
        return combine_outcomes([_test(walker, node, scope, frame) for scope in scopes])
    frame = frame.optional()
    if isinstance(node, For):
        return combine_outcomes([_for(walker, node, scope, frame) for scope in scopes])
    frame.record_output(UNKNOWN)
    if isinstance(node, If):
        return _if(walker, node, scopes, frame)
    if isinstance(node, Case):
        return _case(walker, node, scopes, frame)
    assert isinstance(node, While)
    return _while(walker, node, scopes, frame.replace(in_known_iteration=False))


def _test(walker: Walker, node: Conditional, scope: Scope, frame: Frame) -> NextScopes:
    """`[[ ... ]]` is listed as `test ...`."""
    expansion = Expansion(walker, scope, frame)
    expanded = [expand_pattern(expansion, token) for token in node.tokens]
    if node.is_arithmetic or not expanded:
        return [expansion.scope], [expansion.scope]
    words = [word for word, _ in expanded]
    walker.add_command([Word("test", source="[["), *words], expansion.scope, frame, {})
    return evaluate_test(walker, expansion.scope, frame, words, expanded[-1][1])


def _if(walker: Walker, node: If, scopes: list[Scope], frame: Frame) -> NextScopes:
    outcomes, remaining = [], scopes
    for condition, body in node.branches:
        tested = frame.replace(status_tested=True)
        chosen, remaining = walker.walk_branch(condition, remaining, scopes, tested)
        inner = frame = frame.uncertain(chosen and remaining)
        if walker.commands:
            inner, frame = frames_after_test(frame, condition, walker.commands[-1])
        if len(condition.items) == 1 and isinstance(condition.items[0][0], Simple) and walker.commands:
            inner = inner.replace(after_success_of=[*inner.after_success_of, walker.commands[-1]])
        first = len(walker.commands)
        outcomes.append(walker.walk_branch(body, chosen, scopes, inner))
        frame = frame.instead(walker.commands[first:])
    last = walker.walk_branch(node.otherwise, remaining, scopes, frame) if node.otherwise else (remaining, [])
    return combine_outcomes([*outcomes, last])


def _case(walker: Walker, node: Case, scopes: list[Scope], frame: Frame) -> NextScopes:
    entering: list[list[Scope]] = [[] for _ in node.arms]
    outcomes: list[NextScopes] = []
    for scope in scopes:
        expansion = Expansion(walker, scope, frame)
        subject = expand_text(expansion, node.subject)
        text = UNKNOWN if subject.glob else subject.text
        is_taken = False
        for arm, (tokens, _, falls_through) in zip(entering, node.arms, strict=True):
            patterns = [expand_pattern(expansion, token)[1] for token in tokens]
            results = [pattern == "*" or match_if_known(pattern, text) for pattern in patterns]
            if not is_taken and (True in results or None in results):  # None means that it may match
                arm.append(expansion.scope)
            is_taken |= True in results and not falls_through
        outcomes.append(([] if is_taken else [expansion.scope], []))
    choices = sum(map(bool, entering)) + any(unmatched for unmatched, _ in outcomes)
    frame = frame.uncertain(choices > 1)
    fallen_through: list[Scope] = []
    for arm, (_, body, falls_through) in zip(entering, node.arms, strict=True):
        first = len(walker.commands)
        outcomes.append(walker.walk_branch(body, distinct_scopes(arm + fallen_through), scopes, frame))
        if falls_through:
            succeeded, failed = outcomes[-1]
            fallen_through += succeeded + failed
        else:
            frame = frame.instead(walker.commands[first:])
    return combine_outcomes(outcomes)


def _walk_iteration(
    walker: Walker, body: Script, scopes: list[Scope], fallback: list[Scope], frame: Frame
) -> NextScopes:
    """Walk a loop's body once. Return the scopes that continue the loop, and those that `break` it."""
    outer = {name: walker.jumps.pop(name, []) for name in ("break", "continue")}
    succeeded, failed = walker.walk_branch(body, scopes, fallback, frame.replace(in_loop=True))
    continuing, exited = walker.jumps.get("continue", []), walker.jumps.get("break", [])
    walker.jumps.update(outer)
    return distinct_scopes(succeeded + failed + continuing), exited


def _repeat_until_stable(scopes: list[Scope], iterate: Callable[[list[Scope]], NextScopes]) -> list[Scope]:
    """Iterate until no new scope appears, and return the scopes that leave the loop.

    A value that changes in every iteration becomes unknown.
    """
    seen, exited = list(scopes), []
    for number in range(4):
        continuing, broken = iterate(scopes)
        exited += broken
        scopes = [scope for scope in continuing if not any(scope.is_equivalent(other) for other in seen)]
        if not scopes:
            break
        if number:
            scopes = [merge_scopes(seen + scopes)]
        seen += scopes
    return distinct_scopes(exited)


def _while(walker: Walker, node: While, scopes: list[Scope], frame: Frame) -> NextScopes:
    def iterate(entering: list[Scope]) -> NextScopes:
        staying, leaving = walker.walk(node.condition, entering, frame.replace(status_tested=True))
        if node.is_until:
            staying, leaving = leaving, staying
        continuing, broken = _walk_iteration(walker, node.body, staying, entering, frame.uncertain(leaving))
        return continuing, leaving + broken

    # A script's loop over its arguments is followed exactly, to learn which options the call selects.
    exited, entering = list[Scope](), scopes
    while frame.source and len(entering) == 1 and (remaining := _unread_arguments(entering[0])):
        entering, leaving = iterate(entering)
        exited += leaving
        if any(_unread_arguments(scope) >= remaining for scope in entering):
            break
    exited = distinct_scopes(exited + (_repeat_until_stable(entering, iterate) if entering else [])) or scopes
    return exited, exited


def _unread_arguments(scope: Scope) -> int:
    return sum(
        len(word.text) + 1 for word in scope.variables.get(UNREAD_OPTIONS, scope.variables.get(ARGUMENTS, ()))
    )


def _for(walker: Walker, node: For, scope: Scope, frame: Frame) -> NextScopes:
    expansion = Expansion(walker, scope, frame)
    items = scope.variables.get(ARGUMENTS, [Word(UNKNOWN)])
    if node.words is not None:
        items = [word for token in node.words for word in expand_words(expansion, token)]
    walker.examined += [("glob", f"{scope.cwd}\0{item.glob}") for item in items if item.glob]
    if frame.source and not items:
        return [expansion.scope], []
    items = [match for item in items for match in _glob_items(item, scope.cwd)]
    scopes, exited = [expansion.scope], list[Scope]()
    for item in items or [Word(UNKNOWN)]:
        is_past_limit = walker.visits > MAX_DETAILED_VISITS and len(items) > 1
        value = Word(UNKNOWN) if is_past_limit else item

        def iterate(entering: list[Scope], value: Word = value) -> NextScopes:
            entering = distinct_scopes([each.with_variable(node.name, [value]) for each in entering])
            inner = frame.replace(in_known_iteration=value.is_literal).uncertain(not value.known)
            fallback = [scope.with_variable(node.name, [value])]
            continuing, broken = _walk_iteration(walker, node.body, entering, fallback, inner)
            exited.extend(broken)
            return continuing, continuing

        if value.is_literal:
            scopes = iterate(scopes)[0]
        else:
            frame.record_output(UNKNOWN)
            scopes = distinct_scopes(scopes + _repeat_until_stable(scopes, iterate))
        if is_past_limit:
            break
    exited = distinct_scopes(exited + scopes) or [scope]
    return exited, exited


def _glob_items(item: Word, cwd: str | None) -> list[Word]:
    if item.glob and item.known and cwd and "**" not in item.glob:
        return [Word(path) for path in expand_glob(item.glob, cwd, _MAX_MATCHES) or ()] or [item]
    return [item]


def call_function(
    walker: Walker, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
) -> NextScopes:
    name, arguments = words[0].text, words[1:]
    depth = walker.running_functions.count(name)
    if depth and frame.background and (frame.piped_from or not frame.output_shown) and not arguments:
        raise Unreadable(f"the function `{name}` starts copies of itself without end")
    if depth > 1:
        return [scope], [scope]
    if depth:  # one recursive call with unknown arguments stands for all deeper ones
        arguments = [Word(UNKNOWN) for _ in arguments]
    given = {key: [value] for key, value in variables.items()} | {ARGUMENTS: arguments, LOCALS: []}
    inner = scope.replace(variables={**scope.variables, **given}, exported=scope.exported.union(variables))
    outer_returns = walker.jumps.pop("return", [])
    walker.running_functions.append(name)
    succeeded, failed = walker.walk(scope.functions[name], [inner], frame)
    walker.running_functions.pop()
    returned = walker.jumps.get("return", [])
    walker.jumps["return"] = outer_returns

    def restored(after: Scope) -> Scope:
        local_names = {*given, *[word.text for word in after.variables.get(LOCALS, ())]}
        kept = {key: value for key, value in after.variables.items() if key not in local_names}
        outer = {key: scope.variables[key] for key in local_names if key in scope.variables}
        return after.replace(variables=kept | outer)

    succeeded, failed = [*map(restored, succeeded + returned)], [*map(restored, failed + returned)]
    return distinct_scopes(succeeded), distinct_scopes(failed)
