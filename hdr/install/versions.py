"""Which version of a harness is installed, and what hdr cannot do there."""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hdr.harnesses.adapter import is_older
from hdr.harnesses.profile import Profile
from hdr.workspace import Workspace

_VERSION = re.compile(r"\d+\.\d+\.\d+")
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class InstalledVersion:
    profile: Profile
    number: str  # empty if the program is not on PATH, or does not tell

    @property
    def harm(self) -> str:
        """What hdr's registration would do to this version; empty if nothing."""
        profile = self.profile
        if not (profile.harm_to_older and is_older(self.number, profile.oldest_version)):
            return ""
        return f"hdr's hooks make {profile.facts.title} {self.number} {profile.harm_to_older}"

    @property
    def shortfall(self) -> str:
        """A sentence on what this version lacks; empty if nothing."""
        profile = self.profile
        lacks = [text for version, text in profile.lacks_before.items() if is_older(self.number, version)]
        if is_older(self.number, profile.oldest_version):
            lacks.insert(0, f"hdr is untested before {profile.oldest_version}")
        return f"{profile.facts.title} {self.number} is old: {'; '.join(lacks)}." if lacks else ""


def installed_version(workspace: Workspace, profile: Profile) -> InstalledVersion:
    program = shutil.which(profile.facts.programs[0], path=workspace.environ.get("PATH", ""))
    if not (program and profile.oldest_version):
        return InstalledVersion(profile, "")
    found = _VERSION.search(_version_of_package(program, profile) or _printed_version(program, workspace))
    return InstalledVersion(profile, found[0] if found else "")


def _version_of_package(program: str, profile: Profile) -> str:
    """Reading npm's record spares the start of the program, which can take seconds."""
    for folder in Path(program).resolve().parents:
        with suppress(OSError, ValueError, LookupError, TypeError):
            package = json.loads((folder / "package.json").read_bytes())
            if str(package["name"]).rpartition("/")[2] in profile.facts.programs:
                return str(package["version"])
    return ""


def _printed_version(program: str, workspace: Workspace) -> str:
    # A file, since a pipe stays open for as long as any child that the program leaves behind.
    with tempfile.TemporaryFile() as output, suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env=dict(workspace.environ),
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
        output.seek(0)
        return output.read(1000).decode(errors="replace")
    return ""
