"""Combines the packs, the decision records and the policy files into one `Policy`."""

import json
import marshal
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import cast

from hdr import __version__
from hdr.gate.compiled_policy import Policy, Rule, lowest_limits
from hdr.gate.judge import index_keys
from hdr.gate.policy_data import (
    DecisionData,
    DoneData,
    PolicyData,
    PolicySettings,
    ProgramData,
    RuleData,
    SandboxData,
    WaiverData,
)
from hdr.gate.verdict import VERDICTS
from hdr.policy.decision_records import parse_decisions, unknown_superseded
from hdr.policy.document import PolicyDocument, PolicyTables, SandboxTable, SettingValue, schema
from hdr.policy.entries import PolicyEntries
from hdr.policy.examples import failed_examples
from hdr.policy.extends import with_extended
from hdr.policy.loosening import (
    SANDBOX_LISTS,
    SETTING_TABLES,
    WARN_MODE_DESCRIPTION,
    describe_program,
    describe_rewrite,
    describe_waiver,
    effective_fields,
    is_looser_setting,
    is_stricter_setting,
    sandbox_opening,
)
from hdr.policy.problems import KeyPath, PolicyError, Problem, suggestion
from hdr.policy.sources import PACKS_FOLDER, PROJECT_FILE, Sources, pack_names
from hdr.state.home import ADMIN_POLICY, digest
from hdr.state.records import VerdictName

_CORE_IS_FIXED = "the rules of the core pack cannot be waived or lowered, so this is ignored"
_SET_BY_ADMIN = f"{ADMIN_POLICY} sets this, and no other file loosens it; this is ignored"
_WARN_MODE = 'the policy has mode = "warn"'


def compile_policy(sources: Sources, trusted: bool | Collection[str] = True) -> Policy:
    """Raises `PolicyError`, with the problems of all the files.

    `trusted` says which of the project's rewrites and loosenings a person has accepted: all, none, or
    those with these fingerprints (the keys of `Policy.waiting`).
    """
    builder = _PolicyBuilder(trusted)
    problems: list[Problem] = []
    files = (
        ("admin", sources.admin, ADMIN_POLICY),
        ("user", sources.user, sources.user_file),
        ("project", sources.project, PROJECT_FILE),
    )
    try:
        builder.add_decisions(sources.decisions)
    except PolicyError as error:
        problems += error.problems
    for origin, raw, file in files:
        try:
            for document in [] if raw is None else with_extended(PolicyDocument(raw, file), sources.extended):
                builder.add_file(PolicyEntries(document, origin, document.file))
        except PolicyError as error:
            problems += error.problems
    if problems:
        raise PolicyError(problems)
    return Policy(builder.build(digest(repr((__version__, sources.content, sorted(builder.waiting))))[:16]))


@cache
def _pack(name: str) -> PolicyEntries:
    path = Path(PACKS_FOLDER, f"{name}.toml")
    # The tests check the packs against the schema, so that no hook has to.
    return PolicyEntries(PolicyDocument(path.read_bytes(), str(path), validate=False), "pack", name)


class _PolicyBuilder:
    """Starts with the packs and the default settings. Each added file may change what came before it."""

    _file: PolicyEntries  # the one that is being added

    def __init__(self, trusted: bool | Collection[str]) -> None:
        self._trusted = trusted
        self.rules = [rule.copy() for name in pack_names() for rule in _pack(name).rules]
        self._verdicts_when_on = {rule["id"]: rule["verdict"] for rule in self.rules}
        for rule in self.rules:
            if _pack(rule["source"]).document.data.get("off_by_default"):
                rule["verdict"] = "pass"
        self._admin: PolicyTables | None = None
        self.waivers: list[WaiverData] = []
        self.done: list[DoneData] = []
        self.sandbox = SandboxData(write=[], read=[], hosts=[], network=False)
        self.limits: dict[str, float] = {}
        self.programs: list[ProgramData] = []
        self.decisions: list[DecisionData] = []
        self.waiting: dict[str, str] = {}
        self.remarks: list[Problem] = []
        self.mode = "enforce"
        self.settings = {table: _default_settings(table) for table in SETTING_TABLES}

    def add_decisions(self, files: dict[str, bytes]) -> None:
        self.decisions, problems = parse_decisions(files)
        if problems:
            raise PolicyError(problems)
        self.remarks += unknown_superseded(files)
        self.rules += [_decision_rule(decision) for decision in self.decisions]

    def add_file(self, entries: PolicyEntries) -> None:
        self._file, tables = entries, entries.document.data
        self._add_rules(entries)
        self._add_programs(entries)
        self._apply_verdict_tables(tables)
        for number, waiver in enumerate(entries.waivers):
            self._add_waiver(waiver, ("waiver", number, "rule"))
        self.done += entries.done
        self.limits = lowest_limits(self.limits, tables.get("limits", {}))
        self._add_sandbox_places(tables.get("sandbox", {}))
        self._apply_settings(tables)
        if entries.origin == "admin":
            self._admin = tables
            self._keep_from_loosening(entries.rules)
            for fields in self.rules if tables.get("mode") == "warn" else ():
                if Rule(fields).is_set_by_admin and not Rule(fields).is_core:
                    fields["softened"] = _WARN_MODE
        elif tables.get("mode") == "warn":
            self.mode = "warn"
            covers_all_rules = self._is_accepted(WARN_MODE_DESCRIPTION)
            for rule in map(Rule, self.rules):
                if not (rule.is_core or rule.is_set_by_admin) and (covers_all_rules or rule.is_from_project):
                    rule.fields["softened"] = _WARN_MODE

    def _keep_from_loosening(self, rules: list[RuleData]) -> None:
        """The verdicts that the administrator's file gives are the least that these rules can have."""
        for rule in rules if self._file.origin == "admin" else ():
            rule["floor"] = rule["verdict"]

    def _is_accepted(self, description: str, content: object = None) -> bool:
        """Whether a person has accepted this rewrite or loosening. If not, it is added to `waiting`."""
        fingerprint = digest(json.dumps([description, content], sort_keys=True))[:32]
        if self._file.origin != "project" or self._trusted is True or fingerprint in (self._trusted or ()):
            return True
        self.waiting[fingerprint] = description
        return False

    def _add_sandbox_places(self, table: SandboxTable) -> None:
        for key in SANDBOX_LISTS:
            wanted = table.get(key, [])
            self.sandbox[key] += [path for path in wanted if self._is_accepted(sandbox_opening(key, path))]
        if table.get("network") and self._is_accepted(sandbox_opening("network")):
            self.sandbox["network"] = True

    def _add_rules(self, entries: PolicyEntries) -> None:
        taken = {rule["id"] for rule in self.rules if rule["origin"] in ("pack", "decision", entries.origin)}
        problems = []
        for number, rule in enumerate(entries.rules):
            if rule["id"] in taken:
                cause = f"the id `{rule['id']}` is taken; choose another"
                problems.append(entries.document.problem(("rule", number, "id"), cause))
        problems += failed_examples(entries, self.programs)
        if problems:
            raise PolicyError(problems)
        for rule in entries.rules:
            is_rewrite = rule["verdict"] == "rewrite"
            if is_rewrite and not self._is_accepted(describe_rewrite(rule), effective_fields(rule)):
                rule["softened"] = "the rewrite waits for a person's `hdr accept --policy`"
            if self.mode == "warn":  # set in the user's file, which covers the project's rules too
                rule["softened"] = _WARN_MODE
        self.rules += entries.rules

    def _add_programs(self, entries: PolicyEntries) -> None:
        data = entries.document.data
        tables: list[Mapping[str, object]] = [*data.get("program", []), *data.get("tool", [])]
        for table, program in zip(tables, entries.programs + entries.tools, strict=True):
            written = {key: value for key, value in table.items() if key != "examples"}
            needs_acceptance = program["entry"] != program["effects"]
            # A program that is less than opaque could do unseen what the administrator's rules forbid.
            is_below_admin = self._admin is not None
            if needs_acceptance and (
                is_below_admin or not self._is_accepted(describe_program(program), written)
            ):
                program["entry"] = program["effects"]
            self.programs.append(program)

    def _apply_settings(self, tables: PolicyTables) -> None:
        for table in SETTING_TABLES:
            for key, new in tables.get(table, {}).items():
                old = self.settings[table][key]
                change = f"[{table}] sets {key} = {json.dumps(new)}"
                if (
                    self._admin
                    and key in self._admin.get(table, {})
                    and not is_stricter_setting(key, old, new)
                ):
                    self._remark((table, key), _SET_BY_ADMIN)
                elif isinstance(old, list) and isinstance(new, list):
                    self.settings[table][key] = old + new
                elif not is_looser_setting(key, old, new) or self._is_accepted(change):
                    self.settings[table][key] = new

    def _apply_verdict_tables(self, tables: PolicyTables) -> None:
        for pack, value in tables.get("packs", {}).items():
            if pack not in pack_names():
                self._remark(("packs", pack), f"unknown pack `{pack}`{suggestion(pack, pack_names())}")
                continue
            rules = [rule for rule in self.rules if (rule["origin"], rule["source"]) == ("pack", pack)]
            if value in (True, "on"):
                for rule in rules:
                    if rule["verdict"] == "pass":
                        rule["verdict"] = self._verdicts_when_on[rule["id"]]
                self._keep_from_loosening(rules)
            else:
                verdict = "pass" if value in (False, "off") else cast(VerdictName, value)
                state = "switched off" if verdict == "pass" else f"set to {verdict}"
                self._set_verdict(rules, verdict, f"the {pack} pack is {state}", ("packs", pack))
        for id, verdict in tables.get("verdicts", {}).items():
            key_path = ("verdicts", id.lower())
            rules = self._rules_with_id(id, key_path)
            self._set_verdict(rules, verdict, f"{id} is set to {verdict}", key_path)

    def _set_verdict(
        self, rules: list[RuleData], verdict: VerdictName, change: str, key_path: KeyPath
    ) -> None:
        for rule in rules:
            lowers = VERDICTS.index(verdict) < VERDICTS.index(rule["verdict"])
            if lowers and Rule(rule).is_core:
                self._remark(key_path, _CORE_IS_FIXED)
                return
            if self._admin and VERDICTS.index(verdict) < VERDICTS.index(rule.get("floor", "pass")):
                self._remark(key_path, _SET_BY_ADMIN)
            elif not lowers or Rule(rule).is_from_project or self._is_accepted(change):
                rule["verdict"] = verdict
                self._keep_from_loosening([rule])

    def _add_waiver(self, waiver: WaiverData, key_path: KeyPath) -> None:
        rules = [Rule(fields) for fields in self._rules_with_id(waiver["rule"], key_path)]
        if any(rule.is_core for rule in rules):
            self._remark(key_path, _CORE_IS_FIXED)
            return
        if self._admin and any(rule.is_set_by_admin for rule in rules):
            self._remark(key_path, _SET_BY_ADMIN)
            if not (rules := [rule for rule in rules if not rule.is_set_by_admin]):
                return
        if not all(rule.is_from_project for rule in rules):
            description = f"a waiver of {describe_waiver(waiver)}"
            waiver["waits"] = not self._is_accepted(description, effective_fields(waiver))
        self.waivers.append(waiver)

    def _rules_with_id(self, id: str, key_path: KeyPath) -> list[RuleData]:
        rules = [rule for rule in self.rules if rule["id"] == id]
        # A user's file may name a rule that only some projects have.
        if not rules and (self._file.origin == "project" or id.partition(".")[0] in pack_names()):
            cause = f"no rule has the id `{id}`{suggestion(id, {rule['id'] for rule in self.rules})}"
            self._remark(key_path, cause)
        return rules

    def _remark(self, key_path: KeyPath, cause: str) -> None:
        if (remark := self._file.document.problem(key_path, cause)) not in self.remarks:
            self.remarks.append(remark)

    def build(self, policy_digest: str) -> PolicyData:
        rules = [rule for rule in self.rules if rule["verdict"] != "pass"]
        index: dict[str, list[int]] = {}
        literals: dict[str, list[tuple[str, int]]] = {"read": [], "change": []}
        for number, rule in enumerate(map(Rule, rules)):
            for key in index_keys(rule):
                index.setdefault(key, []).append(number)
            for matcher, paths in rule.paths.items():
                found = [(pattern["literal"], number) for pattern in paths.patterns if not pattern["negated"]]
                literals["read" if matcher == "read" else "change"] += found
        return {
            "digest": policy_digest,
            "mode": self.mode,
            "rules": [marshal.dumps(dict(rule)) for rule in rules],
            "index": index,
            "literals": literals,
            "vocabulary": marshal.dumps(_vocabulary(rules, self.waivers)),
            "waivers": self.waivers,
            "done": self.done,
            "limits": self.limits,
            "sandbox": self.sandbox,
            "programs": self.programs,
            "decisions": self.decisions,
            "settings": cast(PolicySettings, self.settings),  # the schema gave it these keys and types
            "waiting": self.waiting,
            "remarks": [{"file": file, "line": line, "cause": cause} for file, line, cause in self.remarks],
        }


def _default_settings(table: str) -> dict[str, SettingValue]:
    return {key: spec.get("default", []) for key, spec in schema()["properties"][table]["properties"].items()}


def _vocabulary(rules: list[RuleData], waivers: list[WaiverData]) -> dict[str, list[str]]:
    """For each program, the words and flags that the policy names. Those for any program are under `*`."""
    words: dict[str, set[str]] = {}

    def add(commands: list[list[str]], flags: list[str]) -> None:
        flag_parts = [part for flag in flags for part in (flag, *flag.split("="))]
        for program, *rest in commands or [["*"]]:
            words.setdefault("*" if "*" in program else program, set()).update(rest, flag_parts)

    for rule in map(Rule, rules):
        add(rule.command + rule.unless_command, rule.flags + rule.unless_flags)
    for waiver in waivers:
        add(waiver.get("commands", []), [])
    return {
        program: sorted(named - {"*"}, key=lambda word: ("*" in word, word))
        for program, named in words.items()
    }


def _decision_rule(decision: DecisionData) -> RuleData:
    rule = RuleData(
        id=decision["id"],
        verdict="deny",
        origin="decision",
        source=decision["source"],
        reason=f"{decision['title'].rstrip('.')}: {decision['rationale']}",
        instead="Keep to the decision, or ask the user to amend it.",
    )
    if decision["check"]["kind"] == "tool_denied":
        rule["tool"] = decision["check"]["tools"]
    else:
        rule["effect"] = [f"decision.{decision['id']}"]
    return rule
