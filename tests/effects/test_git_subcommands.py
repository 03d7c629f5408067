"""The lists by which git's subcommands are dispatched agree with the modules that plan them."""

import pytest

from hdr.effects import git
from hdr.effects.git import commits, discards, files, refs, work_trees
from hdr.programs.catalogue import built_in_catalogue
from hdr.programs.compile import resolve_references


@pytest.mark.parametrize(
    ("listed", "module"),
    [
        (git._DISCARDS, discards),
        (git._FILES, files),
        (git._WORK_TREES, work_trees),
        (git._REFS, refs),
        (git._COMMITS, commits),
    ],
)
def test_each_module_plans_exactly_the_subcommands_that_are_sent_to_it(listed, module):
    assert sorted(listed) == sorted(module.PLANNERS)
    assert set(listed) <= set(built_in_catalogue().find("git").subcommands)


def test_a_subcommand_does_not_take_the_options_that_come_before_it():
    switch = built_in_catalogue().find("git").subcommand("switch")
    assert (switch.chdir, "--git-dir" in switch.options("value")) == ([], False)


def test_no_entry_can_be_the_same_as_a_subcommand_that_only_the_handler_describes():
    with pytest.raises(KeyError):
        resolve_references({"names": ["ship"], "same_as": "git push"}, built_in_catalogue().entry)
