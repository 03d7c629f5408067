"""The table of matchers (the keys of a `[[rule]]` that say what it applies to), and their tests."""

from __future__ import annotations

from hdr.effects.model import Effect, Run
from hdr.effects.plan_state import is_loopback
from hdr.gate.compiled_policy import PATH_MATCHERS, PathSet, Rule
from hdr.util.hints import TYPE_CHECKING, Any, Callable, Literal, Sequence, fast_dataclass
from hdr.util.text import matches_word

if TYPE_CHECKING:
    from hdr.gate.policy_data import MatcherKey


@fast_dataclass
class Matcher:
    """One key of a rule.

    `role`: a rule needs a matcher that `selects`. One that `narrows` adds a condition, and one that `exempts`
    keeps the rule from matching if its test passes.
    `test` gets the key's value, an effect and all effects of the call. Conditions that need `Facts` are not
    tested here but in `hdr.gate.judge`, after all these tests have passed.
    """

    key: MatcherKey
    label: str  # introduces its values in `describe_matchers`
    value_type: Literal["paths", "commands", "flags", "names", "regex", "switch"]
    role: Literal["selects", "narrows", "exempts"]
    test: Callable[[Any, Effect, Sequence[Effect]], bool] | None = None


def _runs_command(patterns: list[list[str]], effect: Effect, _: Sequence[Effect]) -> bool:
    return matches_command(patterns, effect.by)


def _is_run_by(patterns: list[list[str]], effect: Effect, _: Sequence[Effect]) -> bool:
    return matches_command_or_caller(patterns, effect.by)


def _has_any_flag(flags: list[str], effect: Effect, _: Sequence[Effect]) -> bool:
    from hdr.effects.command_patterns import has_flag

    return effect.by is not None and any(has_flag(effect.by, flag) for flag in flags)


def _has_effect_name(wanted: list[str], effect: Effect, _: Sequence[Effect]) -> bool:
    names = [effect.name] if effect.kind == "act" else [effect.kind, f"{effect.kind}:{effect.name}"]
    return any(name in wanted for name in names)


def _uses_tool(patterns: list[str], _: Effect, call_effects: Sequence[Effect]) -> bool:
    """`mcp` matches every MCP tool, and `mcp:server` every tool of that server."""
    for use in call_effects:
        if use.kind == "use":
            names = {use.name, use.detail, use.name.partition("/")[0], use.name.partition(":")[0]}
            if any(matches_word(pattern.lower(), name.lower()) for pattern in patterns for name in names):
                return True
    return False


def _carries_text(_: str, effect: Effect, __: Sequence[Effect]) -> bool:
    return effect.kind == "write" or (effect.kind == "use" and effect.edit is not None)


def _contacts_host(patterns: list[str], effect: Effect, _: Sequence[Effect]) -> bool:
    """A name includes its subdomains. The last pattern that matches decides, and `!` negates it.

    `*` leaves out this machine, and `localhost` stands for all its names.
    """
    if effect.kind != "connect":
        return False
    host = effect.name.lower().rstrip(".")
    for pattern in reversed(patterns):
        name = pattern.removeprefix("!")
        if name == "*" and is_loopback(host):
            continue
        if (
            matches_word(name, host)
            or matches_word(f"*.{name}", host)
            or (name == "localhost" and is_loopback(host))
        ):
            return not pattern.startswith("!")
    return False


MATCHERS = (
    *[Matcher(key, key, "paths", "selects") for key in PATH_MATCHERS],
    Matcher("command", "run", "commands", "selects", _runs_command),
    Matcher("flags", "with", "flags", "narrows", _has_any_flag),
    Matcher("tool", "use", "names", "selects", _uses_tool),
    Matcher("host", "contact", "names", "selects", _contacts_host),
    Matcher("content", "adding", "regex", "selects", _carries_text),
    Matcher("effect", "effect", "names", "selects", _has_effect_name),
    Matcher("loss", "losing", "names", "narrows"),
    Matcher("branch", "on", "names", "narrows"),
    Matcher("env", "with the variable", "names", "selects"),
    Matcher("unattended", "when unattended", "switch", "narrows"),
    Matcher("unless_command", "unless by", "commands", "exempts", _is_run_by),
    Matcher("unless_flags", "unless with", "flags", "exempts", _has_any_flag),
)


def matcher_keys(*, role: str = "", value_type: str = "") -> list[MatcherKey]:
    """The keys of the matchers that have this role, or this type of value."""
    return [matcher.key for matcher in MATCHERS if matcher.role == role or matcher.value_type == value_type]


def satisfies_matchers(rule: Rule, effect: Effect, call_effects: Sequence[Effect]) -> bool:
    """Whether the effect satisfies those of the rule's matchers that need no facts."""
    # A rule that names no kind of effect is about a run or a tool as a whole, not about each of its effects.
    names_effects = rule.effect or rule.host or rule.content or rule.paths
    if not names_effects and effect.kind != ("run" if is_about_runs(rule) else "use"):
        return False
    if rule.content and effect.kind == "use" and not (effect.creates or rule.tool):
        return False  # a search for the text adds it nowhere
    for matcher in MATCHERS:
        value, must_pass = rule.fields.get(matcher.key), matcher.role != "exempts"
        if value and matcher.test and matcher.test(value, effect, call_effects) != must_pass:
            return False
    return True


def is_about_runs(rule: Rule) -> bool:
    """Variables are those of each run, unless the rule names only tools that run nothing."""
    is_shell = not rule.tool or not {"shell", "bash"}.isdisjoint([name.lower() for name in rule.tool])
    return bool(rule.command or rule.flags or (rule.env and is_shell))


def has_no_paths(rule: Rule) -> bool:
    """Whether the rule matches only a program's run, so that its hits name no file."""
    return is_about_runs(rule) and not (rule.paths or rule.content or rule.effect or rule.host or rule.loss)


def describe_matchers(rule: Rule) -> str:
    """What a rule applies to, in a few words: `write spec/** unless by sed`."""
    parts = []
    for matcher in MATCHERS:
        value: Any = rule.fields.get(matcher.key)
        if not value:
            continue
        if matcher.value_type == "switch":
            parts.append(matcher.label)
            continue
        if matcher.value_type == "paths":
            value = PathSet(value).texts
        elif matcher.value_type == "commands":
            value = [" ".join(words) for words in value]
        text = value if matcher.value_type == "regex" else _describe_patterns(matcher.key, value)
        parts.append(f"{matcher.label} {text}")
    return " ".join(parts)


def _describe_patterns(key: str, patterns: Sequence[str]) -> str:
    """`any host except github.com` for `*` and `!github.com`."""
    text, was_exception = "", False
    for pattern in patterns:
        is_exception, name = pattern.startswith("!"), pattern.removeprefix("!")
        if is_exception != was_exception:
            text += " except " if is_exception else ", but also "
        elif text:
            text += ", "
        text += f"any {key}" if name == "*" and key in ("host", "branch", "tool") else name
        was_exception = is_exception
    return text.strip()


def matches_command(patterns: Sequence[Sequence[str]], run: Run | None) -> bool:
    from hdr.effects.command_patterns import word_positions

    return run is not None and any(word_positions(pattern, run) is not None for pattern in patterns)


def matches_command_or_caller(patterns: Sequence[Sequence[str]], run: Run | None) -> bool:
    """An exception for `make gen` also covers the commands in its recipe."""
    return run is not None and any(matches_command(patterns, each) for each in run.with_callers)
