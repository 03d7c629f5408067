"""Lays the packs, the user's policy, the project's policy and its decisions over one another."""

import json
import marshal
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, cast

from hdr import __version__
from hdr.gate.compiled_policy import PATH_MATCHERS, Policy, Rule
from hdr.gate.judge import index_keys
from hdr.gate.matchers import matcher_keys
from hdr.gate.policy_data import DecisionData, DoneData, PolicySettings, RuleData, WaiverData
from hdr.gate.verdict import VERDICTS
from hdr.policy.document import Document, Place, schema
from hdr.policy.entries import Entries, Fields
from hdr.policy.problems import PolicyError, Problem, nearest
from hdr.policy.sources import PACKS_FOLDER, PROJECT_FILE, Sources, pack_names
from hdr.state.home import digest

SETTINGS = ("output", "journal", "snapshots")


def compile_policy(sources: Sources, trusted: bool | Collection[str] = True) -> Policy:
    """`trusted` says which of the project's rewrites and loosenings a person has accepted.

    It is all, none, or their fingerprints from `Policy.waiting`. Raises `PolicyError`.
    """
    layers = _Layers(trusted)
    problems: list[Problem] = []
    files = (("user", sources.user, sources.user_file), ("project", sources.project, PROJECT_FILE))
    try:
        layers.add_decisions(sources.decisions)
    except PolicyError as error:
        problems += error.problems
    for origin, raw, file in files:
        try:
            if raw is not None:
                layers.add_file(Entries(Document(raw, file), origin, file), origin)
        except PolicyError as error:
            problems += error.problems
    if problems:
        raise PolicyError(problems)
    return layers.policy(digest(repr((__version__, sources.content, sorted(layers.waiting))))[:16])


def pack_entries(name: str) -> Entries:
    """Packs are checked against the schema by the tests, so that no hook pays for it."""
    path = Path(PACKS_FOLDER, f"{name}.toml")
    return Entries(Document(path.read_bytes(), str(path), validate=False), "pack", name)


def is_looser(setting: str, old: Any, new: Any) -> bool:
    """Whether a change of a setting takes protection away."""
    return (setting in ("mask", "enabled", "keep_days") or setting.startswith("max_")) and new < old


class _Layers:
    def __init__(self, trusted: bool | Collection[str]) -> None:
        self._trusted = trusted
        self._origin = "pack"
        self.rules = [rule for name in pack_names() for rule in pack_entries(name).rules]
        self.waivers: list[WaiverData] = []
        self.done: list[DoneData] = []
        self.decisions: list[DecisionData] = []
        self.waiting: dict[str, str] = {}
        self.remarks: list[Problem] = []
        self.mode = "enforce"
        self.settings = {
            table: {key: about.get("default", []) for key, about in section["properties"].items()}
            for table, section in schema()["properties"].items()
            if table in SETTINGS
        }

    def add_decisions(self, files: dict[str, bytes]) -> None:
        if not files:
            return
        from hdr.policy.decisions import parse_decisions

        self.decisions, problems = parse_decisions(files)
        if problems:
            raise PolicyError(problems)
        self.rules += [_decision_rule(decision) for decision in self.decisions]

    def add_file(self, entries: Entries, origin: str) -> None:
        self._origin = origin
        document = entries.document
        self._add_rules(entries)
        self._set_verdicts(document)
        for number, waiver in enumerate(entries.waivers):
            self._add_waiver(waiver, document, ("waiver", number, "rule"))
        self.done += entries.done
        for table in SETTINGS:
            for key, value in document.data.get(table, {}).items():
                old = self.settings[table][key]
                change = f"[{table}] sets {key} = {json.dumps(value)}"
                if not is_looser(key, old, value) or self._may(change):
                    self.settings[table][key] = old + value if isinstance(value, list) else value
        if document.data.get("mode") == "warn":
            self.mode = "warn"
            everything = self._may('mode = "warn" lifts built-in and user rules')
            for fields in self.rules:
                if not Rule(fields).is_core and (everything or Rule(fields).is_from_project):
                    fields["softened"] = 'the policy has mode = "warn"'

    def _may(self, description: str, content: object = None) -> bool:
        """Whether a rewrite or a loosening applies. One that does not is noted as waiting."""
        fingerprint = digest(json.dumps([description, content], sort_keys=True))[:32]
        if self._origin == "user" or self._trusted is True or fingerprint in (self._trusted or ()):
            return True
        self.waiting[fingerprint] = description
        return False

    def _add_rules(self, entries: Entries) -> None:
        taken = {rule["id"] for rule in self.rules if rule["origin"] in ("pack", "decision")}
        problems = [
            entries.document.problem(
                ("rule", number, "id"), f"the id `{rule['id']}` is taken; choose another"
            )
            for number, rule in enumerate(entries.rules)
            if rule["id"] in taken
        ]
        if any(rule.get("catches") or rule.get("spares") for rule in entries.rules):
            from hdr.policy.examples import contradictions

            problems += contradictions(entries)
        if problems:
            raise PolicyError(problems)
        for rule in entries.rules:
            if rule["verdict"] == "rewrite":
                commands = ", ".join(f"`{' '.join(words)}`" for words in rule["command"])
                if not self._may(f"{rule['id']} rewrites {commands} to `{rule['to']}`", essence(rule)):
                    rule["softened"] = "the rewrite waits for a person's `hdr accept --policy`"
        self.rules += entries.rules
        if self._origin == "project":
            # A user's mode covers the project's rules too.
            for rule in entries.rules if self.mode == "warn" else ():
                rule["softened"] = 'the policy has mode = "warn"'

    def _set_verdicts(self, document: Document) -> None:
        for pack, value in document.data.get("packs", {}).items():
            if pack not in pack_names():
                cause = f"unknown pack `{pack}`{nearest(pack, pack_names())}"
                self.remarks.append(document.problem(("packs", pack), cause))
            elif value not in (True, "on"):
                rules = [rule for rule in self.rules if (rule["origin"], rule["source"]) == ("pack", pack)]
                verdict = "pass" if value in (False, "off") else value
                change = f"the {pack} pack is " + (
                    "switched off" if verdict == "pass" else f"set to {verdict}"
                )
                self._set_verdict(rules, verdict, change, document, ("packs", pack))
        for id, verdict in document.data.get("verdicts", {}).items():
            place = ("verdicts", id.lower())
            rules = self._named(id, document, place)
            self._set_verdict(rules, verdict, f"{id} is set to {verdict}", document, place)

    def _set_verdict(
        self, rules: list[RuleData], verdict: str, change: str, document: Document, place: Place
    ) -> None:
        for rule in rules:
            lowers = VERDICTS.index(verdict) < VERDICTS.index(rule["verdict"])
            if lowers and Rule(rule).is_core:
                self._refuse_core(document, place)
                return
            if not lowers or Rule(rule).is_from_project or self._may(change):
                rule["verdict"] = verdict

    def _add_waiver(self, waiver: WaiverData, document: Document, place: Place) -> None:
        rules = [Rule(fields) for fields in self._named(waiver["rule"], document, place)]
        if any(rule.is_core for rule in rules):
            self._refuse_core(document, place)
            return
        if not all(rule.is_from_project for rule in rules):
            waiver["waits"] = not self._may(f"a waiver of {describe_waiver(waiver)}", essence(waiver))
        self.waivers.append(waiver)

    def _named(self, id: str, document: Document, place: Place) -> list[RuleData]:
        rules = [rule for rule in self.rules if rule["id"] == id]
        # A user's file may name a rule that only some projects have.
        if not rules and (self._origin == "project" or id.partition(".")[0] in pack_names()):
            cause = f"no rule has the id `{id}`{nearest(id, {rule['id'] for rule in self.rules})}"
            self.remarks.append(document.problem(place, cause))
        return rules

    def _refuse_core(self, document: Document, place: Place) -> None:
        self.remarks.append(
            document.problem(place, "nothing waives or lowers the core pack; this is ignored")
        )

    def policy(self, name: str) -> Policy:
        rules = [rule for rule in self.rules if rule["verdict"] != "pass"]
        index: dict[str, list[int]] = {}
        literals: dict[str, list[tuple[str, int]]] = {"read": [], "change": []}
        for number, rule in enumerate(rules):
            for key in index_keys(Rule(rule)):
                index.setdefault(key, []).append(number)
            for key in PATH_MATCHERS:
                found = [(p["literal"], number) for p in rule.get(key, ()) if not p["negated"]]
                literals["read" if key == "read" else "change"] += found
        packed = [
            marshal.dumps({k: v for k, v in r.items() if k not in ("catches", "spares")}) for r in rules
        ]
        return Policy(
            {
                "digest": name,
                "mode": self.mode,
                "rules": packed,
                "index": index,
                "literals": literals,
                "vocabulary": marshal.dumps(_vocabulary([*rules, *self.waivers])),
                "waivers": self.waivers,
                "done": self.done,
                "decisions": self.decisions,
                "settings": cast("PolicySettings", self.settings),
                "waiting": self.waiting,
                "remarks": [{"file": r.file, "line": r.line, "cause": r.cause} for r in self.remarks],
            }
        )


def _vocabulary(entries: list[Mapping[str, Any]]) -> dict[str, list[str]]:
    """For each program, the words and flags that the policy names. Those of any program are under `*`."""
    words: dict[str, set[str]] = {}
    for entry in entries:
        patterns = [
            p for key in (*matcher_keys(value_type="commands"), "commands") for p in entry.get(key, ())
        ]
        flags = [
            part
            for key in matcher_keys(value_type="flags")
            for f in entry.get(key, ())
            for part in (f, *f.split("="))
        ]
        for program, *rest in patterns or [["*"]]:
            words.setdefault("*" if "*" in program else program, set()).update(rest, flags)
    return {
        program: sorted(known - {"*"}, key=lambda word: ("*" in word, word))
        for program, known in words.items()
    }


def essence(fields: Mapping[str, Any]) -> Fields:
    """What an entry does, without its prose and without the details of compiling."""
    prose = ("reason", "instead", "catches", "spares", "justification", "source", "softened", "waits")
    paths = (*PATH_MATCHERS, "paths", "when")
    kept = {key: value for key, value in fields.items() if key not in prose}
    return {key: [p["text"] for p in value] if key in paths else value for key, value in kept.items()}


def describe_waiver(waiver: WaiverData) -> str:
    scope = [*dict.fromkeys(essence(waiver).get("paths", ())), *map(" ".join, waiver.get("commands", ()))]
    return str(waiver["rule"]) + (f" for {', '.join(scope)}" if scope else "")


def _decision_rule(decision: DecisionData) -> RuleData:
    check = decision["check"]
    rule: RuleData = {
        "id": decision["id"],
        "verdict": "deny",
        "origin": "decision",
        "source": decision["source"],
        "reason": f"{decision['title'].rstrip('.')}: {decision['rationale']}",
        "instead": "Keep to the decision, or ask the user to amend it.",
    }
    if check["kind"] == "tool_denied":
        rule["tool"] = check["tools"]
    else:
        rule["effect"] = [f"decision.{decision['id']}"]
    return rule
