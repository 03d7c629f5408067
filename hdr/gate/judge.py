"""Gives the verdict of policies on a call's effects: finds the rules that match, and applies waivers."""

from __future__ import annotations

from hdr.effects.model import CHANGING_KINDS, PLAIN_LINES, Branches, Effect, Loss, program_names
from hdr.gate.compiled_policy import PathSet, Policy, Rule, Waiver
from hdr.gate.matchers import is_about_runs, matches_command_or_caller, satisfies_matchers
from hdr.gate.verdict import Hit, Verdict
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING, Protocol, Sequence, fast_dataclass
from hdr.util.paths import is_under, relative, without_private_prefix
from hdr.util.text import folded

if TYPE_CHECKING:
    from hdr.gate.policy_data import PathKey, PathPattern


class Facts(Protocol):
    """Asked only if a rule needs the answer. If there is none, `HdrError` makes the rule ask a person."""

    def loss(self, effect: Effect) -> Loss:
        """What the effect would destroy."""

    def files_under(self, path: str) -> list[str]:
        """The absolute paths of the files at or under a path."""

    def files_changed(self, effect: Effect) -> list[str]:
        """The files that a delete such as `git rm` selects, or that a discard changes and no agent made."""

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        """Those of `files` from which a search would show lines."""

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        """Whether a write is known to add text that matches the regular expression."""

    def branches(self, effect: Effect) -> Branches:
        """Where a commit or a push lands. For other effects, the branch that is checked out."""

    def has_variable(self, effect: Effect, pattern: str) -> bool:
        """Whether a variable matches `NAME=VALUE` where the effect happens."""

    def is_unattended(self) -> bool:
        """Whether the harness asks nobody before a call, or hdr cannot tell."""


@fast_dataclass
class ProjectPaths:
    """Turns absolute paths into the names that a project's patterns and messages use."""

    root: str
    home: str
    ignore_case: bool = False

    def contains(self, path: str) -> bool:
        return is_under(path.lower(), self.root.lower()) if self.ignore_case else is_under(path, self.root)

    def name(self, path: str) -> str:
        """The path relative to the root if it is in the project, else from `~/` on, else absolute."""
        if self.contains(path):
            return path[len(self.root.rstrip("/")) + 1 :] or "."
        return self._from_home(path)

    def matches(self, paths: PathSet, path: str, *, everywhere: bool = True) -> bool:
        """Without `everywhere`, only patterns from `~/` or `/` match a path outside the project."""
        name = self.name(path) if everywhere or self.contains(path) else ""
        aliases = (self._from_home(path), path, without_private_prefix(path))
        return paths.matches("" if name == "." else name, ignore_case=self.ignore_case, aliases=aliases)

    def places_to_search(self, patterns: Sequence[PathPattern], folder: str) -> list[str]:
        """The files and folders at or under `folder` that contain everything the patterns can match there."""
        found: dict[str, None] = {}
        for pattern in patterns:
            base = pattern["base"]
            if pattern["form"] != "outside":
                base = f"{self.root}/{base}".rstrip("/")
            elif base.startswith("~/"):
                base = (self.home + base[1:]).rstrip("/")
            if not pattern["negated"] and (is_under(folder, base) or is_under(base, folder)):
                found[max(folder, base, key=len)] = None
        return list(found)

    def _from_home(self, path: str) -> str:
        return f"~/{relative(path, self.home)}" if is_under(path, self.home) and path != self.home else path


def judge(
    effects: Sequence[Effect], policies: Sequence[Policy], facts: Facts, project: ProjectPaths, today: str
) -> Verdict:
    """The strictest verdict of the policies. A waiver applies only to the rules of its own policy."""
    tester = RuleTester(effects, facts, project)
    verdict = _verdict_of(policies[0], tester, today)
    for policy in policies[1:]:
        verdict = verdict.merged(_verdict_of(policy, tester, today))
    return verdict


def _verdict_of(policy: Policy, tester: RuleTester, today: str) -> Verdict:
    hits: list[Hit] = []
    waived: list[Hit] = []
    for effect in tester.effects:
        for rule in _candidate_rules(policy, effect):
            hit = tester.hit(rule, effect)
            if hit and not rule.is_core:
                for waiver in policy.waivers_of(rule.id):
                    if hit and waiver.can_lift(rule):
                        hit = _apply_waiver(waiver, hit, waived, tester.project, today)
            if hit:
                hits.append(hit)
    return Verdict(hits, waived)


def _apply_waiver(
    waiver: Waiver, hit: Hit, waived: list[Hit], project: ProjectPaths, today: str
) -> Hit | None:
    """Move the part of the hit that the waiver covers to `waived`, and return the rest."""
    if waiver.commands and not matches_command_or_caller(waiver.commands, hit.effect.by):
        return hit
    covered = list(hit.paths)
    if paths := waiver.paths:
        ends = ("", "/") if hit.effect.recursive else ("",)
        covered = [p for p in covered if any(project.matches(paths, p + end) for end in ends)]
        if not covered:
            return hit
    if waiver.has_expired(today):
        hit.waiver = waiver
        return hit
    waived.append(Hit(hit.rule, hit.effect, covered, hit.detail, waiver=waiver))
    hit.paths = sorted(set(hit.paths) - set(covered))
    return hit if hit.paths else None


def index_keys(rule: Rule) -> list[str]:
    """The keys under which a policy's index lists the rule. `Policy.path_rules` finds rules with paths."""
    if rule.paths:
        return ["search"] if _applies_to_searches(rule) else []
    if rule.effect:
        return [f"effect:{effect.partition(':')[0]}" for effect in rule.effect]
    if rule.host or rule.content:
        return ["effect:connect"] if rule.host else ["effect:write", "effect:use"]
    if rule.command:
        return ["effect:run" if "*" in words[0] else f"run:{words[0]}" for words in rule.command]
    return ["effect:run" if is_about_runs(rule) else "effect:use"]


def _candidate_rules(policy: Policy, effect: Effect) -> list[Rule]:
    """The rules that could match an effect, from the policy's index."""
    keys = [f"effect:{effect.name if effect.kind == 'act' else effect.kind}"]
    if effect.kind == "run" and effect.by:
        keys += [f"run:{name}" for name in program_names(effect.by)]
    rules = policy.rules_for(keys)
    if effect.for_tests:  # the packs guard volumes for their data. A user's own rule may have another reason
        return [rule for rule in rules if rule.origin != "pack"]
    if not effect.path:
        return rules
    # The slash lets a folder's pattern match, and the NUL keeps a match from spanning both paths.
    names = folded("\0".join([f"{path}/" for path in (effect.path, effect.named_path) if path]))
    if effect.kind == "read":
        rules += policy.rules_for(["search"] if effect.search else [])
        rules = list(dict.fromkeys(rules + policy.path_rules("read", names)))
        # The packs guard a file for its secrets. A user's own rule may have another reason.
        return [rule for rule in rules if rule.origin != "pack"] if effect.name == PLAIN_LINES else rules
    if effect.kind in CHANGING_KINDS:
        affects_contents = effect.recursive or effect.kind == "discard"
        return rules + policy.path_rules("change", None if affects_contents else names)
    return rules


@fast_dataclass
class RuleTester:
    """Tests rules against the effects of one call."""

    effects: Sequence[Effect]
    facts: Facts
    project: ProjectPaths

    def hit(self, rule: Rule, effect: Effect) -> Hit | None:
        if not satisfies_matchers(rule, effect, self.effects):
            return None
        if rule.verdict == "rewrite" and effect.by:
            from hdr.gate.rewrite import is_already_rewritten

            runs = [other.by for other in self.effects if other.by]
            if effect.by.remote or is_already_rewritten(rule, effect.by, runs):
                return None
        paths = [effect.path] if effect.path else []
        try:
            hit = self._test_with_facts(rule, effect, paths)
            if hit and rule.branch:
                from hdr.gate.branch_matcher import narrow_by_branch

                return narrow_by_branch(hit, self.facts.branches(effect))
            return hit
        except HdrError as error:
            return Hit(rule, effect, paths, lookup_error=str(error))

    def _test_with_facts(self, rule: Rule, effect: Effect, paths: list[str]) -> Hit | None:
        if rule.paths and not (paths := self._matching_paths(rule, effect)):
            return None
        if rule.content and not self.facts.adds_text(effect, rule.content):
            return None
        if rule.unattended and not self.facts.is_unattended():
            return None
        variables = [pattern for pattern in rule.env if self.facts.has_variable(effect, pattern)]
        if rule.env and not variables:
            return None
        if not rule.loss:
            host = f"it contacts {effect.name}" if effect.kind == "connect" and effect.name else ""
            return Hit(rule, effect, paths, ", ".join(filter(None, [effect.detail or host, *variables])))
        loss = self.facts.loss(effect)
        if loss.kind not in rule.loss:
            return None
        return Hit(rule, effect, paths if rule.paths else loss.paths or paths, loss.detail or effect.detail)

    def _matching_paths(self, rule: Rule, effect: Effect) -> list[str]:
        """The affected files that the rule's patterns match or, if there are none, the folders."""
        found: dict[str, None] = {}
        for key, paths in rule.paths.items():
            if effect.path and _is_kind_for(key, effect):
                matching = self._filter(rule, paths, self._affected_paths(paths, effect, effect.path))
                if not matching and effect.search and _applies_to_searches(rule):
                    searched = self._filter(rule, paths, self._searched_files(paths, effect.path))
                    matching = self.facts.files_shown(effect, searched) if searched else []
                found |= dict.fromkeys(matching)
        files = [path for path in found if not path.endswith("/")]
        return files or [path.rstrip("/") for path in found]

    def _filter(self, rule: Rule, paths: PathSet, files: list[str]) -> list[str]:
        return [p for p in files if self.project.matches(paths, p, everywhere=not rule.is_from_project)]

    def _searched_files(self, paths: PathSet, folder: str) -> list[str]:
        """The files at the places that the patterns name. Listing the whole folder would be slow."""
        patterns = [pattern for pattern in paths.patterns if not pattern["negated"]]
        anchored = [pattern for pattern in patterns if pattern["base"] not in ("", "/", "~/")]
        places = self.project.places_to_search(anchored, folder)
        names = [pattern["text"].strip().strip("/") for pattern in patterns if pattern["form"] == "anywhere"]
        places += [f"{folder}/{name}" for name in names if _is_literal(name)]
        return [file for place in places for file in self.facts.files_under(place)]

    def _affected_paths(self, paths: PathSet, effect: Effect, path: str) -> list[str]:
        """The paths that an effect touches, without those in folders where the patterns cannot match."""
        is_selective_delete = effect.kind == "delete" and effect.recursive and effect.selects_files
        if effect.kind == "discard" or is_selective_delete:
            # Finding these files can cost a `git status`.
            could_match = self.project.places_to_search(paths.patterns, path)
            return self.facts.files_changed(effect) if could_match else []
        named = [path, effect.named_path] if effect.named_path else [path]
        if not effect.recursive:
            return named
        named += [f"{name.rstrip('/')}/" for name in named]
        if effect.kind == "read":
            return named
        places = self.project.places_to_search(paths.patterns, path)
        return named + [file for place in places for file in self.facts.files_under(place)]


def _applies_to_searches(rule: Rule) -> bool:
    """Whether a search of a folder is checked against the rule: it must forbid reading a definite place.

    The packs' secrets can be anywhere, so they are masked in a search's output instead.
    """
    if rule.origin == "pack" or "read" not in rule.paths:
        return False
    return any(pattern["base"] or _is_literal(pattern["text"]) for pattern in rule.paths["read"].patterns)


def _is_literal(pattern: str) -> bool:
    return set("*?[").isdisjoint(pattern)


def _is_kind_for(key: PathKey, effect: Effect) -> bool:
    """Whether a path matcher is about this kind of effect."""
    if key == "write":
        return effect.kind in CHANGING_KINDS
    if key == "create":
        return effect.kind == "write" and effect.creates
    if key == "delete":
        return effect.removes_files
    return effect.kind == "read"
