"""Finds the loosenings between two policies: the ways in which the new one allows what the old one stops."""

from collections.abc import Container, Mapping
from typing import Literal

from hdr.gate.compiled_policy import PATH_KEYS, PATH_MATCHERS, Policy
from hdr.gate.matchers import matcher_keys
from hdr.gate.policy_data import DoneData, ProgramData, RuleData, WaiverData
from hdr.gate.verdict import VERDICTS
from hdr.programs.catalogue import TOOL_PREFIX

SETTING_TABLES: tuple[Literal["output", "journal", "snapshots"], ...] = ("output", "journal", "snapshots")
SANDBOX_LISTS: tuple[Literal["write", "read", "hosts"], ...] = ("write", "read", "hosts")
_KEYS_WITHOUT_EFFECT = ("reason", "instead", "justification", "source", "softened", "waits", "floor")
# Settings that protect more when they are higher, as do those named `max_*`; and those that protect nothing.
_PROTECTING_SETTINGS = ("mask", "enabled", "keep_days")
_HARMLESS_SETTINGS = ("shorten", "repeats", "drop", "keep", "commands")
# The parts of a compiled policy that `loosenings` compares by their meaning, or that follow from those.
_KNOWN_PARTS = (
    "digest mode rules index literals vocabulary waivers done programs decisions settings waiting"
    " limits sandbox"
)
_ADDED_DEFAULTS = {"messages": True}  # a policy that an earlier release stored lacks these settings
# Stored fingerprints of accepted entries include this text, so it must not change.
WARN_MODE_DESCRIPTION = 'mode = "warn" lifts built-in and user rules'
_NEVER = "~"  # as an expiry date, it sorts after every real one


def loosenings(old: Policy, new: Policy, described: Container[str] = ()) -> list[str]:
    """Describes each one. A change counts as a loosening unless it provably keeps every protection.

    What the caller has `described` already, in the words of `Policy.waiting`, is left out.
    """
    found = []
    if (old.mode, new.mode) == ("enforce", "warn") and WARN_MODE_DESCRIPTION not in described:
        found.append('mode is set to "warn"')
    found += _rule_loosenings(old, new, described)
    old_ids = {rule.id for rule in old.rules}
    for waiver in new.data["waivers"]:
        is_covered = any(_waiver_covers(other, waiver) for other in old.data["waivers"])
        description = f"a waiver of {describe_waiver(waiver)}"
        if waiver["rule"] in old_ids and not is_covered and description not in described:
            found.append(f"{description} is added or widened")
    for done in old.data["done"]:
        if not any(_done_covers(other, done) for other in new.data["done"]):
            found.append(f"the check {done['id']} is removed or changed")
    for name, limit in old.data["limits"].items():
        if new.data["limits"].get(name, float("inf")) > limit:
            found.append(f"[limits] {name} is raised or removed")
    found += [each for each in _sandbox_openings(new) if each not in _sandbox_openings(old)]
    found += _program_loosenings(old.data["programs"], new.data["programs"])
    new_checks = {decision["id"]: repr(decision["check"]) for decision in new.decisions}
    for decision in old.decisions:
        if decision["id"] in new_checks and new_checks[decision["id"]] != repr(decision["check"]):
            found.append(f"{decision['id']} now has a different check")
    for table in SETTING_TABLES:
        for key, value in new.settings[table].items():
            if is_looser_setting(key, old.settings[table].get(key, _ADDED_DEFAULTS.get(key)), value):
                found.append(
                    f"[{table}] {key} is {'lowered' if _protects_more_when_higher(key) else 'changed'}"
                )
    old_parts, new_parts = dict(old.data), dict(new.data)
    other_parts = sorted(old_parts.keys() - {*_KNOWN_PARTS.split(), "remarks"})
    return found + [f"`{part}` is changed" for part in other_parts if old_parts[part] != new_parts[part]]


def sandbox_opening(key: str, path: str = "") -> str:
    """Stored fingerprints of accepted entries include this text, so it must not change."""
    return f"[sandbox] adds {path} to `{key}`" if path else "[sandbox] opens the network"


def _sandbox_openings(policy: Policy) -> list[str]:
    table = policy.data["sandbox"]
    places = [sandbox_opening(key, path) for key in SANDBOX_LISTS for path in table[key]]
    return [*places, sandbox_opening("network")] if table["network"] else places


def _program_loosenings(old: list[ProgramData], new: list[ProgramData]) -> list[str]:
    found = [describe_program(each) for each in new if each["entry"] != each["effects"] and each not in old]
    kept_effects = [program["effects"] for program in new]
    for program in old:
        if program["effects"] not in kept_effects:
            found.append(f"the description of {_subject(program)} is removed or changed")
    return found


def describe_program(program: ProgramData) -> str:
    """Stored fingerprints of accepted entries include this text, so it must not change."""
    return f"{_subject(program)} is described as less than opaque"


def _subject(program: ProgramData) -> str:
    kind = "tool" if program["names"][0].startswith(TOOL_PREFIX) else "program"
    return f"the {kind} {', '.join(program['names'])}"


def is_looser_setting(key: str, old: object, new: object) -> bool:
    """Whether a change of a setting can take protection away. For a key that is not known here, any can."""
    return key not in _HARMLESS_SETTINGS and not is_stricter_setting(key, old, new)


def is_stricter_setting(key: str, old: object, new: object) -> bool:
    """Whether the new value surely protects as much as the old one, or more. None stands for no limit."""
    if old == new or key == "keep" or (key == "messages" and not new):
        return True
    if not _protects_more_when_higher(key):
        return False
    return new is None or (isinstance(old, int | float) and isinstance(new, int | float) and new > old)


def _protects_more_when_higher(key: str) -> bool:
    return key in _PROTECTING_SETTINGS or key.startswith("max_")


def effective_fields(entry: Mapping[str, object]) -> dict[str, object]:
    """The fields that decide what a rule, waiver or done check does, with paths as they were written.

    The fingerprints of accepted entries are made from this and stored, so it must not change.
    """
    return {
        key: [pattern["text"] for pattern in value] if key in PATH_KEYS and isinstance(value, list) else value
        for key, value in entry.items()
        if key not in _KEYS_WITHOUT_EFFECT
    }


def describe_waiver(waiver: WaiverData) -> str:
    paths = dict.fromkeys(pattern["text"] for pattern in waiver.get("paths", ()))
    scope = [*paths, *map(" ".join, waiver.get("commands", ()))]
    return waiver["rule"] + (f" for {', '.join(scope)}" if scope else "")


def describe_rewrite(rule: RuleData) -> str:
    """Stored fingerprints of accepted entries include this text, so it must not change."""
    commands = ", ".join(f"`{' '.join(words)}`" for words in rule["command"])
    return f"{rule['id']} rewrites {commands} to `{rule['to']}`"


def _rule_loosenings(old: Policy, new: Policy, described: Container[str]) -> list[str]:
    found = []
    before = {(rule.origin, rule.id): rule for rule in old.rules}
    after = {(rule.origin, rule.id): rule for rule in new.rules}
    for key, rule in before.items():
        if key not in after:
            gone = {"pack": "switched off", "decision": "retired or removed"}.get(rule.origin, "removed")
            found.append(f"{rule.id} is {gone}")
        elif VERDICTS.index(after[key].verdict) < VERDICTS.index(rule.verdict):
            found.append(f"{rule.id} is lowered from {rule.verdict} to {after[key].verdict}")
        elif not _rule_covers(after[key].fields, rule.fields):
            found.append(f"{rule.id} covers less than it did")
    for key, rule in after.items():
        is_same = key in before and (before[key].to, before[key].command) == (rule.to, rule.command)
        if rule.verdict == "rewrite" and not is_same and describe_rewrite(rule.fields) not in described:
            found.append(f"{rule.id} is a new or changed rewrite")
    return found


def _rule_covers(new_rule: RuleData, old_rule: RuleData) -> bool:
    """Whether the new rule matches all that the old one does."""
    new, old = effective_fields(new_rule), effective_fields(old_rule)
    for key in (new.keys() | old.keys()) - {"id", "verdict", "origin", "to"}:
        if key in matcher_keys(role="exempts"):
            covers = _includes(old.get(key, []), new.get(key, []))  # the new rule has no new exception
        elif key in PATH_MATCHERS:
            had_paths = any(other in old for other in PATH_MATCHERS)
            covers = had_paths and _includes(new.get(key, []), old.get(key, []))
        else:
            covers = key in new and key in old and _includes(new[key], old[key])
        if not covers:
            return False
    return True


def _waiver_covers(old: WaiverData, new: WaiverData) -> bool:
    """Whether the old waiver already lifts all that the new one does, for at least as long."""
    lasts_as_long = old.get("expires", _NEVER) >= new.get("expires", _NEVER)
    is_as_wide = all(_scope_includes(old, new, key) for key in ("paths", "commands"))
    return lasts_as_long and is_as_wide and _same_apart_from(old, new, "expires", "paths", "commands")


def _done_covers(new: DoneData, old: DoneData) -> bool:
    """Whether the new check demands the same command whenever the old one does."""
    is_due_as_often = all(command in new.get("before", []) for command in old.get("before", []))
    is_same = _same_apart_from(old, new, "id", "when", "before")
    return is_same and is_due_as_often and _scope_includes(new, old, "when")


def _same_apart_from(one: Mapping[str, object], other: Mapping[str, object], *keys: str) -> bool:
    """So a change to a key that the caller does not compare counts as a loosening."""
    one, other = effective_fields(one), effective_fields(other)
    return all(one.get(key) == other.get(key) for key in {*one, *other} - {"origin", *keys})


def _scope_includes(wide: Mapping[str, object], narrow: Mapping[str, object], key: str) -> bool:
    """`_includes` for a key whose absence means "everything"."""
    wide, narrow = effective_fields(wide), effective_fields(narrow)
    return key not in wide or (key in narrow and _includes(wide[key], narrow[key]))


def _includes(wide: object, narrow: object) -> bool:
    """Whether one matcher's value surely matches all that the other does."""
    if wide == narrow or not narrow:
        return True
    if not isinstance(wide, list) or not isinstance(narrow, list):
        return False  # two different regular expressions
    if any(map(_is_negated, wide)):
        # Order matters among exceptions, so only additions at the end are surely wider.
        added = wide[len(narrow) :]
        return wide[: len(narrow)] == narrow and not any(map(_is_negated, added))
    return all(item in wide for item in narrow if not _is_negated(item))


def _is_negated(item: object) -> bool:
    return isinstance(item, str) and item.startswith("!")
