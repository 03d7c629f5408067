"""The lists by which git's subcommands are dispatched agree with the modules that plan them."""

import pytest

from hdr.effects import git
from hdr.effects.git import commits, discards, files, refs


@pytest.mark.parametrize(
    ("listed", "module"),
    [(git._DISCARDS, discards), (git._FILES, files), (git._REFS, refs), (git._COMMITS, commits)],
)
def test_each_module_plans_exactly_the_subcommands_that_are_sent_to_it(listed, module):
    assert sorted(listed) == sorted(module.PLANNERS)
