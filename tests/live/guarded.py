"""A project with one rule of each kind, which the live tests of the gate share."""

import pytest

from tests.live.harnesses import HARNESSES
from tests.project import FILES, FROZEN_SPEC, Project

# One worker runs all of a harness's tests, since they share a session.
EVERY_HARNESS = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in HARNESSES]
PERSONS_EDIT = "def total(numbers):\n    return sum(numbers) + 0  # a person's edit\n"
# The target is computed, so that hdr finds the change only afterwards.
MAKEFILE = "generate:\n\techo generated >> $$(echo spec/api.md | rev | rev)\n\nbroken: generate\n\texit 1\n"
POLICY = f"""{FROZEN_SPEC}
[[waiver]]
rule = "frozen-spec"
paths = ["spec/draft.md"]
justification = "Still being drafted."

[[rule]]
id = "polite"
verdict = "rewrite"
command = "greet"
to = "echo greetings"
reason = "The greet program is retired."
"""


def guarded_project(folder):
    project = Project.create(folder, FILES | {"Makefile": MAKEFILE})
    project.policy(POLICY)
    assert project.hdr("accept", "--policy").returncode == 0
    return project
