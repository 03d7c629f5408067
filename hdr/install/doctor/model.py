"""What the doctor has to say."""

from dataclasses import dataclass, field
from typing import Literal

from hdr.install.register import Scope


@dataclass(frozen=True)
class Ailment:
    id: str
    message: str
    cure: str
    is_problem: bool = True  # otherwise only worth knowing
    reinstall: Scope | None = None  # the registration that `--fix` writes again


@dataclass
class HarnessHealth:
    harness: str
    grade: Literal["not installed", "registered", "seen live"] = "not installed"
    files: list[str] = field(default_factory=list)
    last_seen: str | None = None
    events: list[str] = field(default_factory=list)
    sessions_without_hdr: list[str] = field(default_factory=list)
    ailments: list[Ailment] = field(default_factory=list)


@dataclass
class Health:
    root: str
    harnesses: list[HarnessHealth]
    ailments: list[Ailment]

    @property
    def problems(self) -> int:
        every = [*self.ailments, *(ailment for each in self.harnesses for ailment in each.ailments)]
        return sum(ailment.is_problem for ailment in every)
