"""A compiled policy, as the hook uses it: read from cached plain data, without any library."""

from __future__ import annotations

import marshal

from hdr.util.hints import TYPE_CHECKING, Iterable, Sequence, cached_property, fast_dataclass
from hdr.util.text import composed

if TYPE_CHECKING:
    from hdr.gate.policy_data import DoneData, PathKey, PathPattern, PolicyData, RuleData, WaiverData


PATH_MATCHERS: tuple[PathKey, ...] = ("read", "write", "create", "delete")
PATH_KEYS = (*PATH_MATCHERS, "paths", "when")  # of rules, waivers and done checks
# With more wildcards than this, a regular expression can take very long, so it gets a time limit.
_MAX_UNTIMED_WILDCARDS = 3


@fast_dataclass
class PathSet:
    """Gitignore patterns, compiled by pathspec and matched without it. The last one that matches decides."""

    patterns: Sequence[PathPattern]

    @property
    def texts(self) -> list[str]:
        return list({pattern["text"]: None for pattern in self.patterns})

    @property
    def bases(self) -> list[str]:
        """The project's files and folders that contain every match. An empty string means anywhere."""
        return [p["base"] for p in self.patterns if not p["negated"] and p["form"] != "outside"]

    def matches(self, path: str, *, ignore_case: bool = False, aliases: Sequence[str] = ()) -> bool:
        """`path` is relative to the project's root, starts with `~/`, or is absolute. A folder ends in `/`.

        `aliases` are other names of the path. Only patterns for outside the project are tried on them.
        """
        is_outside = path.startswith(("/", "~/"))
        for pattern in reversed(self.patterns):
            if pattern["form"] == "outside":
                names = [*aliases, path] if is_outside else aliases
            elif not path or (is_outside and pattern["form"] == "project"):
                continue
            else:
                names = [path.lstrip("/")]
            for name in map(composed, names):
                if pattern["literal"] in name.casefold() and _regex_matches(pattern, name, ignore_case):
                    return not pattern["negated"]
        return False


def _regex_matches(pattern: PathPattern, name: str, ignore_case: bool) -> bool:
    import re

    flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
    if pattern["text"].replace("**", "*").count("*") > _MAX_UNTIMED_WILDCARDS:
        from hdr.util import timed_regex

        return timed_regex.search(pattern["regex"], name, flags)
    return re.search(pattern["regex"], name, flags) is not None


class Rule:
    """A `[[rule]]`, with defaults for the keys that it lacks. `RuleData` describes the fields."""

    def __init__(self, fields: RuleData) -> None:
        self.fields = fields
        self.id = fields["id"]
        self.verdict = fields["verdict"]
        self.origin = fields["origin"]
        self.source = fields["source"]
        self.reason = fields["reason"]
        self.instead = fields.get("instead", "")
        self.to = fields.get("to", "")
        self.why_only_warns = fields.get("softened", "")  # empty if the rule has its full verdict
        self.paths = {key: PathSet(fields[key]) for key in PATH_MATCHERS if key in fields}
        self.command = fields.get("command", [])
        self.flags = fields.get("flags", [])
        self.tool = fields.get("tool", [])
        self.host = fields.get("host", [])
        self.content = fields.get("content", "")
        self.effect = fields.get("effect", [])
        self.loss = fields.get("loss", [])
        self.branch = fields.get("branch", [])
        self.env = fields.get("env", [])
        self.unattended = fields.get("unattended", False)
        self.unless_command = fields.get("unless_command", [])
        self.unless_flags = fields.get("unless_flags", [])

    @property
    def is_from_project(self) -> bool:
        return self.origin in ("project", "decision")

    @property
    def is_core(self) -> bool:
        return self.origin == "pack" and self.source == "core"

    @property
    def is_set_by_admin(self) -> bool:
        return self.fields.get("floor", "pass") != "pass"


class Waiver:
    def __init__(self, fields: WaiverData) -> None:
        self.fields = fields
        self.rule = fields["rule"]
        self.justification = fields["justification"]
        self.expires = fields.get("expires", "")
        self.source = fields["source"]
        self.awaits_acceptance = fields.get("waits", False)  # until then it lifts only the project's rules
        self.commands = fields.get("commands", [])
        self.paths = PathSet(fields["paths"]) if "paths" in fields else None

    def can_lift(self, rule: Rule) -> bool:
        if rule.is_set_by_admin:
            return self.fields["origin"] == "admin"
        return rule.is_from_project or not self.awaits_acceptance

    def has_expired(self, today: str) -> bool:
        return bool(self.expires) and self.expires < today


class Done:
    """A `[[done]]`: after the agent changes a path in `when` (by default any path), `command` must pass."""

    def __init__(self, fields: DoneData) -> None:
        self.id = fields["id"]
        self.command = fields["command"]
        self.when = PathSet(fields["when"]) if "when" in fields else None
        self.before = fields.get("before", [])
        self.identity = (self.id, self.command, self.when and self.when.texts, self.before)


class Policy:
    """The packs, the user's policy, the project's policy and its decisions, combined.

    A rule is unmarshalled only when an effect could match it, so 500 rules cost no more than 5.
    """

    def __init__(self, data: PolicyData) -> None:
        self.data = data
        self.digest = data["digest"]
        self.mode = data["mode"]
        self.decisions = data["decisions"]
        self.settings = data["settings"]
        self.waiting = data["waiting"]
        self.remarks = data["remarks"]
        self._rules: dict[int, Rule] = {}

    @property
    def rules(self) -> list[Rule]:
        return self._rules_at(range(len(self.data["rules"])))

    @property
    def waivers(self) -> list[Waiver]:
        return [Waiver(fields) for fields in self.data["waivers"]]

    @property
    def done(self) -> list[Done]:
        return [Done(fields) for fields in self.data["done"]]

    def waivers_of(self, rule_id: str) -> list[Waiver]:
        return [Waiver(fields) for fields in self.data["waivers"] if fields["rule"] == rule_id]

    def vocabulary(self, programs: Iterable[str]) -> list[str]:
        """The words and flags that rules and waivers name for these programs."""
        return [word for program in (*programs, "*") for word in self._vocabulary.get(program, ())]

    @cached_property
    def _vocabulary(self) -> dict[str, list[str]]:
        known: dict[str, list[str]] = marshal.loads(self.data["vocabulary"])
        return known

    def rules_for(self, keys: Iterable[str]) -> list[Rule]:
        """The rules that the index lists under any of these keys."""
        index = self.data["index"]
        return self._rules_at({number for key in keys for number in index.get(key, ())})

    def has_rule_on(self, effect: str) -> bool:
        """Whether a rule names this kind of effect or this action."""
        return f"effect:{effect}" in self.data["index"]

    def path_rules(self, group: str, path_text: str | None) -> list[Rule]:
        """The `read` or `change` rules with a pattern whose fixed text is in `path_text`; all for None."""
        literals = self.data["literals"][group]
        return self._rules_at({number for text, number in literals if path_text is None or text in path_text})

    def _rules_at(self, numbers: Iterable[int]) -> list[Rule]:
        rules = []
        for number in sorted(numbers):
            if number not in self._rules:
                self._rules[number] = Rule(marshal.loads(self.data["rules"][number]))
            rules.append(self._rules[number])
        return rules


def programs_of(policies: Sequence[Policy]) -> dict[str, list[bytes]]:
    """The `[[program]]` entries by name. Those that are not in the accepted policy only add effects."""
    entries: dict[str, list[bytes]] = {}
    accepted = policies[0].data["programs"]
    for program in [*accepted, *[each for policy in policies[1:] for each in policy.data["programs"]]]:
        packed = program["entry"] if program in accepted else program["effects"]
        for name in program["names"]:
            if packed not in entries.setdefault(name, []):
                entries[name].append(packed)
    return entries


def lowest_limits(*tables: dict[str, float]) -> dict[str, float]:
    """Combine `[limits]` tables."""
    return {name: min([each[name] for each in tables if name in each]) for table in tables for name in table}
