"""A compiled policy: plain data that the hook loads from a cache without any library."""

from __future__ import annotations

import marshal

from hdr.policy.pathset import PathSet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hdr.policy.problems import Problem

PATH_MATCHERS = ("read", "write", "create", "delete")


class Rule:
    """The keys of a `[[rule]]`, with every matcher a list. A command is a list of words."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.id: str = fields["id"]
        self.verdict: str = fields["verdict"]
        self.origin: str = fields["origin"]  # `pack`, `user`, `project` or `decision`
        self.source: str = fields["source"]  # the pack's name, or the file
        self.reason: str = fields["reason"]
        self.instead: str = fields.get("instead", "")
        self.to: str = fields.get("to", "")
        self.content: str = fields.get("content", "")
        self.command: list[list[str]] = fields.get("command", [])
        self.unless_command: list[list[str]] = fields.get("unless_command", [])
        self.flags: list[str] = fields.get("flags", [])
        self.unless_flags: list[str] = fields.get("unless_flags", [])
        self.tool: list[str] = fields.get("tool", [])
        self.host: list[str] = fields.get("host", [])
        self.effect: list[str] = fields.get("effect", [])
        self.loss: list[str] = fields.get("loss", [])
        self.paths = {key: PathSet(fields[key]) for key in PATH_MATCHERS if key in fields}
        self.softened: str = fields.get("softened", "")  # why it only warns for now

    @property
    def is_projects(self) -> bool:
        return self.origin in ("project", "decision")

    @property
    def scope(self) -> str:
        """Its matchers in a few words."""
        lists = {key: paths.texts for key, paths in self.paths.items()}
        lists |= {"run": [" ".join(words) for words in self.command], "with": self.flags, "use": self.tool}
        lists |= {
            "contact": self.host,
            "adding": [self.content] if self.content else [],
            "effect": self.effect,
        }
        lists |= {"losing": self.loss, "unless by": [" ".join(words) for words in self.unless_command]}
        lists |= {"unless with": self.unless_flags}
        return " ".join([f"{key} {', '.join(values)}" for key, values in lists.items() if values])

    @property
    def is_core(self) -> bool:
        return self.origin == "pack" and self.source == "core"


class Waiver:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.rule: str = fields["rule"]
        self.justification: str = fields["justification"]
        self.expires: str = fields.get("expires", "")  # the last day on which it applies, in ISO form
        self.source: str = fields["source"]
        self.waits: bool = fields.get("waits", False)  # until accepted, it covers only the project's rules
        self.commands: list[list[str]] = fields.get("commands", [])
        self.paths = PathSet(fields["paths"]) if "paths" in fields else None

    def has_expired(self, today: str) -> bool:
        return bool(self.expires) and self.expires < today


class Done:
    """If the agent changed a path in `when` (any path, without it), `command` must have passed since."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.id: str = fields["id"]
        self.command: str = fields["command"]
        self.when = PathSet(fields["when"]) if "when" in fields else None
        self.identity = (self.id, self.command, self.when and self.when.texts)


class Policy:
    """Packs, the user's policy, the project's policy and its decisions, as one.

    Each rule stays packed until an effect could match it, so that 500 rules cost what 5 do.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.digest: str = data["digest"]
        self.mode: str = data["mode"]  # `enforce` or `warn`
        self.decisions: list[dict[str, Any]] = data["decisions"]  # those in force
        self.settings: dict[str, dict[str, Any]] = data["settings"]  # `output`, `snapshots`, `journal`
        self.waiting: dict[str, str] = data["waiting"]  # what needs a person's acceptance, by fingerprint
        self._rules: dict[int, Rule] = {}

    @property
    def rules(self) -> list[Rule]:
        return self.rules_at(range(len(self.data["rules"])))

    @property
    def remarks(self) -> list[Problem]:
        """Mistakes that do not keep it from loading."""
        from hdr.policy.problems import Problem

        return [Problem(**fields) for fields in self.data["remarks"]]

    @property
    def waivers(self) -> list[Waiver]:
        return [Waiver(fields) for fields in self.data["waivers"]]

    def vocabulary(self, programs: Iterable[str]) -> list[str]:
        """The words and flags that rules and waivers name for these programs."""
        known = marshal.loads(self.data["vocabulary"])
        return [word for program in (*programs, "*") for word in known.get(program, ())]

    def waivers_of(self, rule_id: str) -> list[Waiver]:
        return [Waiver(fields) for fields in self.data["waivers"] if fields["rule"] == rule_id]

    @property
    def done(self) -> list[Done]:
        return [Done(fields) for fields in self.data["done"]]

    def rules_for(self, keys: Iterable[str]) -> list[Rule]:
        """The rules filed under any of these keys of the index."""
        index = self.data["index"]
        return self.rules_at(sorted({number for key in keys for number in index.get(key, ())}))

    def path_rules(self, group: str, names: str | None) -> list[Rule]:
        """The `read` or `change` rules that could match a path with these names; all, for None."""
        literals = self.data["literals"][group]
        return self.rules_at(sorted({number for text, number in literals if names is None or text in names}))

    def rules_at(self, numbers: Iterable[int]) -> list[Rule]:
        for number in (numbers := list(numbers)):
            if number not in self._rules:
                self._rules[number] = Rule(marshal.loads(self.data["rules"][number]))
        return [self._rules[number] for number in numbers]

    @property
    def guarded(self) -> list[PathSet]:
        """What the `write`, `create` and `delete` matchers of all rules cover."""
        rules = self.path_rules("change", None)
        return [paths for rule in rules for key, paths in rule.paths.items() if key != "read"]
