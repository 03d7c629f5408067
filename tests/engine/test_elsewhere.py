"""A call that runs a program in another work tree."""

import pytest

from tests.guarded.helpers import TAMPER, findings, start_agent
from tests.project import Project


@pytest.mark.parametrize("command", ["cd ../side && make", "make -C ../side"])
def test_the_other_work_tree_is_compared_too(project, command):
    agent = start_agent(project)
    project.git("worktree", "add", "-q", "../side")
    side = Project(project.home / "side", project.home)
    agent.judge(command)
    side.run("bash", "-c", TAMPER)
    assert "`hdr restore ../side/spec/api.md`" in agent.after().context
    side.write("spec/draft.md", "A person, later.\n")
    assert (findings(project), findings(side)) == ([], [("frozen-spec", "spec/api.md")])
    assert [agent.stop().decision, agent.stop().decision] == ["block", "pass"]
