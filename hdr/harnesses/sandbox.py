"""What a sandbox is asked to enforce, and the base class that turns that into one harness's settings."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hdr.harnesses import load_from
from hdr.harnesses.profile import Profile, all_profiles, profile_of
from hdr.util.errors import HdrError
from hdr.util.jsontext import Json, JsonObject
from hdr.util.paths import is_under
from hdr.workspace import Workspace

# A list is added to the one that is there. Any other value replaces what is there.
SettingValues = dict[tuple[str, ...], Json]
_PROBE_SECONDS = 60


@dataclass
class Confinement:
    """Paths are absolute and resolved. Of those that contain a file, the longest decides."""

    writable: list[str]
    read_only: list[str]
    hidden: dict[str, str]  # each with the id of the rule that hides it
    readable: list[str]  # in hidden folders
    has_allow_list: bool  # a rule denies every host that it does not name
    allowed_hosts: list[str]  # from such rules and from `[sandbox]`; each with its subdomains
    denied_hosts: list[str]
    host_rules: list[str]  # the ids of the rules behind those
    opens_network: bool  # `network = true` in `[sandbox]`
    not_held: dict[str, str]  # by rule id: why no sandbox can enforce it

    @property
    def host_patterns(self) -> list[str]:
        return with_subdomains(self.allowed_hosts) if self.has_allow_list else ["*"]

    def where_denial_wins(self) -> tuple[list[str], list[str]]:
        """`writable` and `read_only` for a sandbox in which nothing in a read-only folder can be written."""
        outer = [path for path in self.read_only if any(is_under(each, path) for each in self.writable)]
        writable = [path for path in self.writable if not any(is_under(each, path) for each in outer)]
        return writable, [path for path in self.read_only if any(is_under(path, each) for each in writable)]


@dataclass
class SandboxPlan:
    values: SettingValues
    remarks: list[str] = field(default_factory=list)  # what a person should know before it is turned on
    not_held: dict[str, str] = field(default_factory=dict)  # rules that this sandbox alone cannot enforce
    adds_places: bool = True  # False if the user's own sandbox keeps deciding where commands may write
    files: dict[str, str] = field(default_factory=dict)  # what the values refer to, by absolute path


class HarnessSandbox:
    """A harness's own sandbox. `sandbox.py` in its folder has an instance named `SANDBOX`."""

    file: str  # from the project's root: the settings that hdr edits
    why_ignored: str  # the likely reason if the harness does not apply them

    def __init__(self, harness: str) -> None:
        self.profile = profile_of(harness)

    def plan(self, workspace: Workspace, confinement: Confinement, own: JsonObject) -> SandboxPlan:
        """`own` is `file` without hdr's values. Raises `HdrError` if the sandbox cannot be set up."""
        raise NotImplementedError

    def run_inside(self, workspace: Workspace, script: str) -> str:
        """Have the real harness run a shell script as it would an agent's command. Returns the output."""
        raise NotImplementedError

    def confines(self, workspace: Workspace, transcript: str) -> bool | None:
        """Whether a session's commands run in the sandbox, whoever turned it on. None if hdr cannot tell."""
        raise NotImplementedError


def sandbox_of(profile: Profile) -> HarnessSandbox | None:
    return load_from(profile.facts.name, ".sandbox", "SANDBOX") if profile.sandbox_keys else None


def all_sandboxes() -> dict[str, HarnessSandbox]:
    return {profile.facts.name: found for profile in all_profiles() if (found := sandbox_of(profile))}


def with_subdomains(hosts: Sequence[str]) -> list[str]:
    return [name for host in hosts for name in ([host] if "*" in host else [host, f"*.{host}"])]


def output_of(command: Sequence[str], cwd: str, environ: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_PROBE_SECONDS,
        )
    except FileNotFoundError:
        raise HdrError(f"`{command[0]}` is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise HdrError(f"`{command[0]}` gave no answer in {_PROBE_SECONDS} seconds") from None
    return done.stdout.decode(errors="replace")
