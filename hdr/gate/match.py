"""Whether one rule applies to one effect."""

from __future__ import annotations

from hdr.effects.model import CHANGING_KINDS
from hdr.gate.verdict import Hit
from hdr.gate.words import has_flag, is_host, is_one_of, is_tool, program_names
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.effects.model import Effect
    from hdr.gate.facts import Facts
    from hdr.policy.model import Policy, Rule
    from hdr.policy.pathset import PathSet


class Place:
    """The project whose policy speaks, for turning absolute paths into the names that patterns use."""

    def __init__(self, root: str, home: str, *, ignore_case: bool = False) -> None:
        self.root = root
        self.home = home
        self.ignore_case = ignore_case

    def contains(self, path: str) -> bool:
        return is_under(path.lower(), self.root.lower()) if self.ignore_case else is_under(path, self.root)

    def name(self, path: str) -> str:
        if self.contains(path):
            return path[len(self.root.rstrip("/")) + 1 :] or "."
        return self._from_home(path)

    def covers(self, paths: PathSet, path: str, *, everywhere: bool) -> bool:
        """Without `everywhere`, a pattern reaches beyond the project only if it says so."""
        name = self.name(path) if everywhere or self.contains(path) else ""
        aliases = (self._from_home(path), path)
        return paths.matches("" if name == "." else name, ignore_case=self.ignore_case, aliases=aliases)

    def _from_home(self, path: str) -> str:
        return f"~/{relative(path, self.home)}" if is_under(path, self.home) and path != self.home else path


def index_keys(rule: Rule) -> list[str]:
    """Where a rule is filed, so that an effect finds it. Path matchers are found by their text as well."""
    if rule.paths:
        return ["search"] if _follows_searches(rule) else []
    if rule.effect:
        return [f"effect:{effect.partition(':')[0]}" for effect in rule.effect]
    if rule.host or rule.content:
        return ["effect:connect" if rule.host else "effect:write"]
    if rule.command:
        return ["effect:run" if "*" in words[0] else f"run:{words[0]}" for words in rule.command]
    return ["effect:run" if rule.flags else "effect:use"]


def candidates(policy: Policy, effect: Effect) -> list[Rule]:
    keys = [f"effect:{effect.name if effect.kind == 'act' else effect.kind}"]
    if effect.kind == "run" and effect.by:
        keys += [f"run:{name}" for name in program_names(effect.by)]
    rules = policy.rules_for(keys)
    if effect.path and (effect.kind == "read" or effect.kind in CHANGING_KINDS):
        names = f"{effect.path}/\0{effect.link}/".casefold()
        if effect.kind == "read":
            rules += policy.rules_for(["search"] if effect.search else [])
            return list(dict.fromkeys(rules + policy.path_rules("read", names)))
        return rules + policy.path_rules("change", None if _reaches_in(effect) else names)
    return rules


class Matcher:
    """Matches rules against the effects of one call."""

    def __init__(self, effects: Sequence[Effect], facts: Facts, place: Place) -> None:
        self._effects = effects
        self._facts = facts
        self._place = place

    def hit(self, rule: Rule, effect: Effect) -> Hit | None:
        if not self._is_about(rule, effect) or not self._is_by(rule, effect):
            return None
        try:
            return self._weigh(rule, effect)
        except HdrError as error:
            return Hit(rule, effect, [effect.path] if effect.path else [], doubt=str(error))

    def _is_about(self, rule: Rule, effect: Effect) -> bool:
        if rule.effect:
            names = [effect.name] if effect.kind == "act" else [effect.kind, f"{effect.kind}:{effect.name}"]
            if not any(name in rule.effect for name in names):
                return False
        if rule.host and not (effect.kind == "connect" and is_host(rule.host, effect.name)):
            return False
        if rule.content and effect.kind != "write":
            return False
        names_no_effect = not (rule.effect or rule.host or rule.content or rule.paths)
        if names_no_effect and effect.kind != ("run" if rule.command or rule.flags else "use"):
            return False
        uses = [other for other in self._effects if other.kind == "use"] if rule.tool else []
        return not rule.tool or any(is_tool(rule.tool, use.name, use.detail) for use in uses)

    def _is_by(self, rule: Rule, effect: Effect) -> bool:
        run = effect.by
        if run is None:
            return not (rule.command or rule.flags)
        if rule.command and not is_one_of(rule.command, run):
            return False
        if rule.flags and not any(has_flag(run, flag) for flag in rule.flags):
            return False
        if is_one_of(rule.unless_command, run) or any(has_flag(run, flag) for flag in rule.unless_flags):
            return False
        if rule.verdict == "rewrite":
            from hdr.gate.rewrite import is_rewritten

            return not run.remote and not is_rewritten(
                rule, run, [other.by for other in self._effects if other.by]
            )
        return True

    def _weigh(self, rule: Rule, effect: Effect) -> Hit | None:
        paths = [effect.path] if effect.path else []
        if rule.paths and not (paths := self._covered(rule, effect)):
            return None
        if rule.content and not self._facts.adds(effect, rule.content):
            return None
        if not rule.loss:
            return Hit(rule, effect, paths, effect.detail)
        loss = self._facts.loss(effect)
        if loss.kind not in rule.loss:
            return None
        return Hit(rule, effect, paths if rule.paths else loss.paths or paths, loss.detail or effect.detail)

    def _covered(self, rule: Rule, effect: Effect) -> list[str]:
        found: dict[str, None] = {}
        for key, paths in rule.paths.items():
            if effect.path and _is_kind(key, effect):
                reached = self._reached(paths, effect, effect.path)
                covered = self._among(rule, paths, reached)
                if not covered and effect.search and _follows_searches(rule):
                    searched = self._among(rule, paths, self._searched(paths, effect.path))
                    covered = self._facts.shown(effect, searched) if searched else []
                found |= dict.fromkeys(covered)
        files = [path for path in found if not path.endswith("/")]
        return files or [path.rstrip("/") for path in found]

    def _among(self, rule: Rule, paths: PathSet, files: list[str]) -> list[str]:
        return [file for file in files if self._place.covers(paths, file, everywhere=not rule.is_projects)]

    def _searched(self, paths: PathSet, folder: str) -> list[str]:
        """The files at the places that the patterns name. To look everywhere would slow every search."""
        patterns = [pattern for pattern in paths.patterns if not pattern["negated"]]
        tops = self._folders([each for each in patterns if each["base"] not in ("", "/", "~/")], folder)
        names = [pattern["text"].strip().strip("/") for pattern in patterns if pattern["form"] == "anywhere"]
        tops += [f"{folder}/{name}" for name in names if _is_plain(name)]
        return [file for top in tops for file in self._facts.files_under(top)]

    def _reached(self, paths: PathSet, effect: Effect, path: str) -> list[str]:
        """The paths that an effect touches, as far as they could matter to these patterns."""
        if effect.kind == "discard" or (
            effect.kind == "delete" and effect.recursive and effect.selects_files
        ):
            # git picks the files, and finding them costs a `git status`.
            return self._facts.picked(effect) if self._folders(paths.patterns, path) else []
        named = [path, effect.link] if effect.link else [path]
        if not effect.recursive:
            return named
        named += [f"{name.rstrip('/')}/" for name in named]
        if effect.kind == "read":
            return named
        tops = self._folders(paths.patterns, path)
        return named + [file for top in tops for file in self._facts.files_under(top)]

    def _folders(self, patterns: Sequence[dict[str, Any]], path: str) -> list[str]:
        """The parts of a folder in which the patterns could match."""
        found: dict[str, None] = {}
        for pattern in patterns:
            base = pattern["base"]
            if pattern["form"] != "outside":
                base = f"{self._place.root}/{base}".rstrip("/")
            elif base.startswith("~/"):
                base = (self._place.home + base[1:]).rstrip("/")
            if not pattern["negated"] and (is_under(path, base) or is_under(base, path)):
                found[max(path, base, key=len)] = None
        return list(found)


def _follows_searches(rule: Rule) -> bool:
    """Whether it names a place. The packs' secrets can lie anywhere, and are masked in a search's output."""
    patterns = rule.paths["read"].patterns if "read" in rule.paths and rule.origin != "pack" else ()
    return any(pattern["base"] or _is_plain(pattern["text"]) for pattern in patterns)


def _is_plain(pattern: str) -> bool:
    return set("*?[").isdisjoint(pattern)


def _reaches_in(effect: Effect) -> bool:
    return effect.recursive or effect.kind == "discard"


def _is_kind(matcher: str, effect: Effect) -> bool:
    if matcher == "write":
        return effect.kind in CHANGING_KINDS
    if matcher == "create":
        return effect.kind == "write" and effect.creates
    if matcher == "delete":
        return effect.kind == "delete" or (effect.kind == "discard" and effect.name != "tracked")
    return effect.kind == "read"
