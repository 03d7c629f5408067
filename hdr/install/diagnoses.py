"""What the doctor can find. diagnoses.toml has the messages."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from hdr.harnesses.profile import InstallScope

_DIAGNOSES = tomllib.loads(Path(__file__).with_name("diagnoses.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Diagnosis:
    id: str
    message: str
    cure: str
    is_problem: bool = True  # otherwise only a note
    reinstall: InstallScope | None = None  # the registration that `--fix` writes again


def diagnosis_of(id: str, **values: object) -> Diagnosis:
    """An entry of diagnoses.toml, with the values filled in."""
    entry = _DIAGNOSES[id]
    message, cure = entry["message"].format(**values), entry["cure"].format(**values)
    return Diagnosis(id, message, cure, entry.get("is_problem", True))
