"""The policy that a replay judges by, for each project."""

from hdr.gate.compiled_policy import Policy
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.problems import PolicyError, Problem
from hdr.policy.sources import PROJECT_FILE, Sources, read_sources
from hdr.util.errors import HdrError
from hdr.workspace import Workspace


class ReplayPolicies:
    """Each project's active policy, or that policy with `file` in place of the project's `policy.toml`."""

    def __init__(self, workspace: Workspace, file: str | None) -> None:
        self.file = file
        self.notes: dict[str, None] = {}  # an ordered set of remarks for the end of the replay
        self._workspace = workspace
        self._content: bytes | None = None
        self._projects: dict[str, tuple[Workspace, list[Policy]]] = {}
        self._by_sources: dict[str, list[Policy]] = {}  # most projects have no policy of their own
        if file is not None:
            try:
                with open(file, "rb") as opened:
                    self._content = opened.read()
            except OSError as error:
                raise HdrError(f"{file} cannot be read ({error.strerror})") from None
            self.for_project(workspace.root)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def for_project(self, folder: str) -> tuple[Workspace, list[Policy]]:
        if folder not in self._projects:
            workspace = Workspace(folder, self._workspace.environ)
            sources = read_sources(workspace)
            key = repr((sources.content, workspace.root if workspace.tree_state.has("policy.json") else ""))
            if key not in self._by_sources:
                self._by_sources[key] = (
                    self._active(workspace) if self.file is None else [self._proposed(workspace, sources)]
                )
            if self._by_sources[key][-1].decisions:
                self.note("A decision record about files counts only for calls that it judged at the time")
            self._projects[folder] = workspace, self._by_sources[key]
        return self._projects[folder]

    def _active(self, workspace: Workspace) -> list[Policy]:
        active = active_policy(workspace)
        if active.problems:
            self.note(f"{workspace.root}: a policy file is left out, since {active.problems[0]}")
        elif active.has_unaccepted_changes:
            advice = f"`hdr replay --policy {PROJECT_FILE}` tries the file alone"
            self.note(
                f"{workspace.root}: the policy differs from the accepted one, and the "
                f"stricter counts; {advice}"
            )
        return active.policies

    def _proposed(self, workspace: Workspace, sources: Sources) -> Policy:
        """What the file loosens counts as accepted. What already waits for a person goes on waiting."""
        proposed = Sources(sources.user, self._content, sources.decisions, sources.user_file)
        try:
            waiting = compile_policy(proposed, trusted=False).waiting
            policy = compile_policy(
                proposed, trusted=waiting.keys() - active_policy(workspace).accepted.waiting.keys()
            )
        except PolicyError as error:
            named = {PROJECT_FILE: self.file or ""}
            raise PolicyError(
                [Problem(named.get(p.file, p.file), p.line, p.cause) for p in error.problems]
            ) from None
        for change in policy.waiting.values():
            self.note(f"Left out until `hdr accept --policy`: {change}")
        return policy
