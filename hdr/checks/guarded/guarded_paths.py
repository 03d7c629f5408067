"""Which files of a work tree are guarded: those that a path rule, a decision or the `core` pack covers.

In this package a `path` is from the work tree's root, or absolute for the user's own policy and settings.
"""

from __future__ import annotations

from hdr.checks.decisions.decision_paths import paths_of
from hdr.gate.compiled_policy import PathSet, Rule
from hdr.harnesses import project_settings, user_settings
from hdr.policy.active import active_policy
from hdr.policy.sources import PROJECT_FILE, is_decision_record, user_policy_path
from hdr.state.baseline_files import is_baseline_idle
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under, path_prefixes
from hdr.util.text import composed, folded
from hdr.workspace import Workspace
from hdr.worktree.calls import Step

if TYPE_CHECKING:
    from hdr.gate.policy_data import DecisionData, PathPattern


_POLICY_FOLDER = ".hdr"
# A file name that only a pattern for a whole folder matches.
_ANY_NAME = "\x01"


def absolute_path(workspace: Workspace, path: str) -> str:
    return path if path.startswith("/") else f"{workspace.root}/{path}"


def guards_files(rule: Rule) -> bool:
    """Whether a rule forbids changes to the project's files.

    A rule about losses can be judged only before a call, and the packs' paths lie outside the project.
    """
    return rule.origin != "pack" and not rule.loss and any(matcher != "read" for matcher in rule.paths)


class GuardedArea:
    """The guarded part of the work tree: what `patterns` match, and the files and folders in `places`."""

    def __init__(self, patterns: list[list[PathPattern]], places: list[str], ignore_case: bool) -> None:
        self.patterns, self.places = patterns, places
        self._ignore_case = ignore_case
        self._fold = folded if ignore_case else composed
        self._path_sets = [PathSet(group) for group in patterns]
        # Every guarded file is at or under a base. The empty base is the root.
        self._bases = {self._fold(base.strip("/")) for paths in self._path_sets for base in paths.bases}
        self._bases |= {"" if place == "." else self._fold(place) for place in places}
        self._bases_and_parents = {prefix for base in self._bases for prefix in path_prefixes(base)}
        texts = [pattern["text"] for group in patterns for pattern in group if not pattern["negated"]]
        self._names_in_patterns = {name for text in texts for name in self._fold(text).split("/")}

    def covers(self, path: str) -> bool:
        if any(place in ("", ".") or is_under(path, place) for place in self.places):
            return True
        return any(paths.matches(path, ignore_case=self._ignore_case) for paths in self._path_sets)

    def covers_all_of(self, folder: str) -> bool:
        return self.covers(f"{folder}/{_ANY_NAME}".lstrip("/"))

    def mentions(self, path: str) -> bool:
        """Whether the policy spells out this file or folder, or something in it."""
        path = self._fold(path)
        return path in self._bases_and_parents or path.rpartition("/")[2] in self._names_in_patterns

    def may_cover_files_in(self, folder: str) -> bool:
        folder = self._fold(folder)
        return folder in self._bases_and_parents or not self._bases.isdisjoint(["", *path_prefixes(folder)])


class GuardedPaths:
    """Answers, for the active policy, whether a path is guarded and why."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.policy = active_policy(workspace)
        self.policy_digest = " ".join([policy.digest for policy in self.policy.policies])
        self._policy_files = [PROJECT_FILE, workspace.relative(user_policy_path(workspace))]
        self._policy_files += self.policy.extended_files
        users = {workspace.relative(file): name for file, name in user_settings(workspace.environ).items()}
        self.harness_settings = project_settings() | users  # the name of the harness, by path
        # The files that the `core` pack covers, whether they exist or not.
        self.core_files = [*self._policy_files, *self.harness_settings]
        self.decisions = [(decision, paths_of(decision)) for decision in self.policy.decisions]
        self._area: GuardedArea | None = None

    @property
    def area(self) -> GuardedArea:
        """Built on first use, because it unpacks every path rule and most hooks do not need it."""
        if self._area is None:
            patterns = {}
            for rule in filter(guards_files, self._change_rules(None)):
                for matcher, paths in rule.paths.items():
                    if matcher != "read":
                        patterns[tuple(paths.texts)] = list(paths.patterns)
            places = [_POLICY_FOLDER, *[path.strip("/") for _, paths in self.decisions for path in paths]]
            self._area = GuardedArea(list(patterns.values()), places, self._workspace.ignores_case)
        return self._area

    def covers(self, path: str) -> bool:
        return path in self.core_files or (not path.startswith("/") and self.area.covers(path))

    def may_cover(self, file: str) -> bool:
        """A cheap test of one absolute path, which unpacks only the rules that could match it."""
        path = self._workspace.relative(file)
        if path in self.core_files or is_under(path, _POLICY_FOLDER) or self.decisions_on(path):
            return True
        return any(map(guards_files, self._change_rules(folded(file))))

    def is_policy(self, path: str) -> bool:
        """Whether it is a policy file or a decision record."""
        return is_decision_record(path) or path in self._policy_files or path.lower() == PROJECT_FILE

    def follows_symlink(self, path: str) -> bool:
        """Whether a symlink at this path stands for its target's content, as for the file's reader."""
        is_in_decision = any(path in paths for _, paths in self.decisions)
        return is_in_decision or path in self.core_files or is_under(path, _POLICY_FOLDER)

    def decisions_on(self, path: str) -> list[DecisionData]:
        return [
            decision
            for decision, places in self.decisions
            if any(place == "." or is_under(path, place) for place in places)
        ]

    def _change_rules(self, file: str | None) -> list[Rule]:
        return [rule for policy in self.policy.policies for rule in policy.path_rules("change", file)]


def can_skip_comparison(workspace: Workspace, step: Step) -> bool:
    """An edit tool that touches no guarded file cannot cause a finding."""
    if step.opaque or step.runs or not is_baseline_idle(workspace.tree_state):
        return False
    guarded = GuardedPaths(workspace)
    return not guarded.policy.has_unaccepted_changes and not any(map(guarded.may_cover, step.targets))
