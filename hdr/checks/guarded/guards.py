"""Which files of a work tree are guarded: those that a path rule, a decision or `core` covers."""

from __future__ import annotations

from hdr.gate.compiled_policy import PathSet
from hdr.harnesses.registry import project_settings, user_settings
from hdr.policy.active import active_policy
from hdr.policy.sources import DECISIONS_FOLDER, PROJECT_FILE, user_policy_path
from hdr.util.paths import is_under, path_prefixes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.gate.compiled_policy import Rule
    from hdr.gate.policy_data import DecisionData, PathPattern
    from hdr.workspace import Workspace

POLICY_FOLDER = ".hdr"
# A name that only a pattern for a whole folder matches.
_ANY_NAME = "\x01"


def full_path(workspace: Workspace, path: str) -> str:
    return path if path.startswith("/") else f"{workspace.root}/{path}"


def is_guard(rule: Rule) -> bool:
    """Whether a rule forbids changes to the project's files.

    What a call would lose is only known before it, and the packs' paths are the machine's.
    """
    return rule.origin != "pack" and not rule.loss and any(key != "read" for key in rule.paths)


class Scope:
    """The guarded part of the work tree: what patterns match, and whole files and folders."""

    def __init__(self, patterns: list[list[PathPattern]], places: list[str], ignore_case: bool) -> None:
        self.patterns, self.places = patterns, places
        self._ignore_case = ignore_case
        self._fold = str.lower if ignore_case else str
        self._sets = [PathSet(group) for group in patterns]
        self._bases = {self._fold(base.strip("/")) for paths in self._sets for base in paths.bases}
        self._bases |= {"" if place == "." else self._fold(place) for place in places}
        self._ways = {above for base in self._bases for above in path_prefixes(base)}
        texts = [pattern["text"] for group in patterns for pattern in group if not pattern["negated"]]
        self._names = {name for text in texts for name in self._fold(text).split("/")}

    def covers(self, path: str) -> bool:
        if any(place in ("", ".") or is_under(path, place) for place in self.places):
            return True
        return any(paths.matches(path, ignore_case=self._ignore_case) for paths in self._sets)

    def covers_all_of(self, folder: str) -> bool:
        return self.covers(f"{folder}/{_ANY_NAME}".lstrip("/"))

    def names(self, path: str) -> bool:
        """Whether the policy spells out this file or folder, or something in it."""
        path = self._fold(path)
        return path in self._ways or path.rpartition("/")[2] in self._names

    def reaches(self, folder: str) -> bool:
        """Whether a guarded file could lie in a folder."""
        folder = self._fold(folder)
        return folder in self._ways or "" in self._bases or not self._bases.isdisjoint(path_prefixes(folder))


class Guards:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.in_force = active_policy(workspace)
        self.key = " ".join([policy.digest for policy in self.in_force.policies])
        self.policies = [PROJECT_FILE, workspace.relative(user_policy_path(workspace))]
        own = {
            workspace.relative(path): harness for path, harness in user_settings(workspace.environ).items()
        }
        self.settings = project_settings() | own  # each with its harness
        self.decisions: list[tuple[DecisionData, list[str]]] = []
        if self.in_force.decisions:
            from hdr.checks.decisions.evaluate import paths_of

            self.decisions = [(decision, paths_of(decision)) for decision in self.in_force.decisions]
        self._scope: Scope | None = None

    @property
    def fixed(self) -> list[str]:
        """The files that `core` covers, whether they exist or not."""
        return [*self.policies, *self.settings]

    @property
    def scope(self) -> Scope:
        """Unpacked only when a folder has changed, so that 500 rules cost what 5 do."""
        if self._scope is None:
            rules = [rule for policy in self.in_force.policies for rule in policy.path_rules("change", None)]
            sets = [s for rule in rules if is_guard(rule) for key, s in rule.paths.items() if key != "read"]
            patterns = {tuple(paths.texts): list(paths.patterns) for paths in sets}
            places = [path.strip("/") for _, paths in self.decisions for path in paths]
            self._scope = Scope(
                list(patterns.values()), [POLICY_FOLDER, *places], self._workspace.ignores_case
            )
        return self._scope

    def is_fixed(self, path: str) -> bool:
        return path in self.settings or path in self.policies

    def covers(self, path: str) -> bool:
        return self.is_fixed(path) or (not path.startswith("/") and self.scope.covers(path))

    def may_cover(self, file: str) -> bool:
        """A look at one absolute path that unpacks only the rules which could match it."""
        path, names = self._workspace.relative(file), file.casefold()
        rules = [rule for policy in self.in_force.policies for rule in policy.path_rules("change", names)]
        is_listed = self.is_fixed(path) or is_under(path, POLICY_FOLDER) or bool(self.decisions_on(path))
        return is_listed or any(map(is_guard, rules))

    def is_policy(self, path: str) -> bool:
        if is_under(path, DECISIONS_FOLDER):
            from hdr.checks.decisions.evaluate import is_record

            return is_record(path)
        return path in self.policies or path.lower() == PROJECT_FILE

    def is_followed(self, path: str) -> bool:
        """Whether it counts for what its reader finds there, through any symlink."""
        is_checked = any(path in paths for _, paths in self.decisions)
        return is_checked or self.is_fixed(path) or is_under(path, POLICY_FOLDER)

    def decisions_on(self, path: str) -> list[DecisionData]:
        return [d for d, paths in self.decisions if any(p == "." or is_under(path, p) for p in paths)]
