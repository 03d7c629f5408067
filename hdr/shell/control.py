"""Walks groups, branches, loops and functions."""

from __future__ import annotations

from hdr.shell.compound import Case, For, Function, Group, If, Test, While
from hdr.shell.conditions import fits, guarded, tested
from hdr.shell.expansion import expand_pattern
from hdr.shell.model import UNKNOWN, Unreadable, Word
from hdr.shell.simple import Redirected, expand_text, expand_words
from hdr.shell.syntax import Simple
from hdr.shell.walk_state import (
    ARGUMENTS,
    LOCALS,
    STEPS_IN_DETAIL,
    Expansion,
    Scope,
    distinct_scopes,
    either,
    merged,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from hdr.shell.syntax import Compound, Script
    from hdr.shell.walk_state import Frame, NextScopes, Walker

_MOST_MATCHES = 32  # with more, a loop's variable stands for the glob as a whole


def walk_compound(walker: Walker, node: Compound, scopes: list[Scope], frame: Frame) -> NextScopes:
    with walker.budget.nested():
        if not node.redirections:
            return _walk(walker, node, scopes, frame)
        outcomes = []
        for scope in scopes:
            redirected = Redirected(Expansion(walker, scope, frame), node.redirections)
            outcomes.append(_walk(walker, node, [scope], redirected.frame))
            redirected.finish(node)
        return either(outcomes)


def _walk(walker: Walker, node: Compound, scopes: list[Scope], frame: Frame) -> NextScopes:
    if isinstance(node, Group):
        if node.is_subshell:
            return either([walker.walk_subshell(node.body, scope, frame) for scope in scopes])
        return walker.walk(node.body, scopes, frame)
    if isinstance(node, Function):
        return [scope.replace(functions={**scope.functions, node.name: node.body}) for scope in scopes], []
    if isinstance(node, Test):
        return either([_test(walker, node, scope, frame) for scope in scopes])
    frame = frame.optional()
    if isinstance(node, For):
        return either([_for(walker, node, scope, frame) for scope in scopes])
    frame.write(UNKNOWN)
    if isinstance(node, If):
        return _if(walker, node, scopes, frame)
    if isinstance(node, Case):
        return _case(walker, node, scopes, frame)
    assert isinstance(node, While)
    return _while(walker, node, scopes, frame.replace(is_exact=False))


def _test(walker: Walker, node: Test, scope: Scope, frame: Frame) -> NextScopes:
    """`[[ ... ]]` is listed as `test ...`."""
    expansion = Expansion(walker, scope, frame)
    expanded = [expand_pattern(expansion, token) for token in node.tokens]
    if node.is_arithmetic or not expanded:
        return [expansion.scope], [expansion.scope]
    words = [word for word, _ in expanded]
    walker.add_command([Word("test", source="[["), *words], expansion.scope, frame, {})
    return tested(expansion.scope, words, expanded[-1][1])


def _if(walker: Walker, node: If, scopes: list[Scope], frame: Frame) -> NextScopes:
    outcomes, remaining = [], scopes
    for condition, body in node.branches:
        chosen, remaining = walker.walk_branch(condition, remaining, scopes, frame.replace(tested=True))
        inner, frame = guarded(frame, condition, walker.commands[-1]) if walker.commands else (frame, frame)
        if len(condition.items) == 1 and isinstance(condition.items[0][0], Simple) and walker.commands:
            inner = inner.replace(after_success_of=[*inner.after_success_of, walker.commands[-1]])
        outcomes.append(walker.walk_branch(body, chosen, scopes, inner))
    outcomes.append(
        walker.walk_branch(node.otherwise, remaining, scopes, frame) if node.otherwise else (remaining, [])
    )
    return either(outcomes)


def _case(walker: Walker, node: Case, scopes: list[Scope], frame: Frame) -> NextScopes:
    entering: list[list[Scope]] = [[] for _ in node.arms]
    outcomes: list[NextScopes] = []
    for scope in scopes:
        expansion = Expansion(walker, scope, frame)
        subject = expand_text(expansion, node.subject)
        is_taken = False
        for arm, (tokens, _, falls_through) in zip(entering, node.arms, strict=True):
            patterns = [expand_pattern(expansion, token)[1] for token in tokens]
            results = [
                pattern == "*" or fits(pattern, UNKNOWN if subject.glob else subject.text)
                for pattern in patterns
            ]
            arm += [expansion.scope] if not is_taken and (True in results or None in results) else []
            is_taken |= True in results and not falls_through
        outcomes.append(([] if is_taken else [expansion.scope], []))
    fallen: list[Scope] = []
    for arm, (_, body, falls_through) in zip(entering, node.arms, strict=True):
        outcomes.append(walker.walk_branch(body, distinct_scopes(arm + fallen), scopes, frame))
        fallen += outcomes[-1][0] + outcomes[-1][1] if falls_through else []
    return either(outcomes)


def _round(
    walker: Walker, body: Script, scopes: list[Scope], fallback: list[Scope], frame: Frame
) -> NextScopes:
    """Walk a loop's body once. Returns the scopes that go round again, and those that left by `break`."""
    outer = {name: walker.jumps.pop(name, []) for name in ("break", "continue")}
    succeeded, failed = walker.walk_branch(body, scopes, fallback, frame.replace(in_loop=True))
    again, left = walker.jumps.get("continue", []), walker.jumps.get("break", [])
    walker.jumps.update(outer)
    return distinct_scopes(succeeded + failed + again), left


def _repeat(scopes: list[Scope], one_round: Callable[[list[Scope]], NextScopes]) -> list[Scope]:
    """Go round until nothing new comes. What changes every time becomes unknown. Returns those that left."""
    seen, left = list(scopes), []
    for number in range(4):
        again, gone = one_round(scopes)
        left += gone
        scopes = [scope for scope in again if not any(scope.is_like(other) for other in seen)]
        if not scopes:
            break
        if number:
            scopes = [merged(seen + scopes)]
        seen += scopes
    return distinct_scopes(left)


def _while(walker: Walker, node: While, scopes: list[Scope], frame: Frame) -> NextScopes:
    def one_round(entering: list[Scope]) -> NextScopes:
        staying, leaving = walker.walk(node.condition, entering, frame.replace(tested=True))
        if node.is_until:
            staying, leaving = leaving, staying
        again, broken = _round(walker, node.body, staying, entering, frame)
        return again, leaving + broken

    left = _repeat(scopes, one_round) or scopes
    return left, left


def _for(walker: Walker, node: For, scope: Scope, frame: Frame) -> NextScopes:
    expansion = Expansion(walker, scope, frame)
    items = scope.variables.get(ARGUMENTS, [Word(UNKNOWN)])
    if node.words is not None:
        items = [word for token in node.words for word in expand_words(expansion, token)]
    items = [match for item in items for match in _matches(item, scope.cwd)]
    scopes, left = [expansion.scope], list[Scope]()
    for item in items or [Word(UNKNOWN)]:
        is_last = walker.steps > STEPS_IN_DETAIL and len(items) > 1
        value = Word(UNKNOWN) if is_last else item

        def one_round(entering: list[Scope], value: Word = value) -> NextScopes:
            entering = distinct_scopes([each.with_variable(node.name, [value]) for each in entering])
            inner = frame.replace(is_exact=value.known and not value.glob)
            again, broken = _round(
                walker, node.body, entering, [scope.with_variable(node.name, [value])], inner
            )
            left.extend(broken)
            return again, again

        if value.known and not value.glob:
            scopes = one_round(scopes)[0]
        else:
            frame.write(UNKNOWN)
            scopes = distinct_scopes(scopes + _repeat(scopes, one_round))
        if is_last:
            break
    left = distinct_scopes(left + scopes) or [scope]
    return left, left


def _matches(item: Word, cwd: str | None) -> list[Word]:
    if item.glob and item.known and cwd and "**" not in item.glob:
        from hdr.shell.patterns import expand_glob

        if paths := expand_glob(item.glob, cwd, _MOST_MATCHES):
            return [Word(path) for path in paths]
    return [item]


def call_function(
    walker: Walker, words: Sequence[Word], scope: Scope, frame: Frame, variables: Mapping[str, Word]
) -> NextScopes:
    name, arguments = words[0].text, words[1:]
    depth = walker.calls.count(name)
    if depth and frame.background and (frame.piped_from or not frame.output_shown) and not arguments:
        raise Unreadable(f"the function `{name}` starts copies of itself without end")
    if depth > 1:
        return [scope], [scope]
    if depth:  # this stands for every deeper call
        arguments = [Word(UNKNOWN) for _ in arguments]
    given = {key: [value] for key, value in variables.items()} | {ARGUMENTS: arguments, LOCALS: []}
    inner = scope.replace(variables={**scope.variables, **given}, exported=scope.exported.union(variables))
    outer_returns = walker.jumps.pop("return", [])
    walker.calls.append(name)
    succeeded, failed = walker.walk(scope.functions[name], [inner], frame)
    walker.calls.pop()
    returned = walker.jumps.get("return", [])
    walker.jumps["return"] = outer_returns

    def restored(after: Scope) -> Scope:
        own = {*given, *[word.text for word in after.variables.get(LOCALS, ())]}
        kept = {key: value for key, value in after.variables.items() if key not in own}
        return after.replace(
            variables=kept | {key: scope.variables[key] for key in own if key in scope.variables}
        )

    return distinct_scopes([*map(restored, succeeded + returned)]), distinct_scopes(
        [*map(restored, failed + returned)]
    )
