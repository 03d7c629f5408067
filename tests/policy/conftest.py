import pytest

from hdr.engine.assess import assess
from hdr.events import Call
from hdr.util.edits import FileEdit


@pytest.fixture
def judge(project):
    """The verdict on a shell command, or on another tool's call, under a policy that a person accepted."""

    def verdict(policy, command="", tool="shell", native="Bash", content=None, **fields):
        from hdr.policy.changes import accept_policy

        project.write(".hdr/policy.toml", f"version = 1\n{policy}")
        workspace = project.workspace()
        accept_policy(workspace)
        if content is not None:
            tool, native, fields = "write", "Write", {"edits": [FileEdit(command, content=content)]}
        call = Call(
            "id", tool, native, str(project.root), command=command if tool == "shell" else "", **fields
        )
        return assess(call, workspace).verdict

    return verdict
