"""A refused command that the agent then puts in a script, in the real Claude Code."""

from tests.live.guarded import PERSONS_EDIT
from tests.live.rig import init, play
from tests.live.script import say, shell, write


def test_a_refused_delete_is_refused_again_from_a_script(project):
    init(project, "claude")
    project.write("src/app.py", PERSONS_EDIT)
    typed, from_script, harmless = shell("rm -r src"), shell("bash go.sh"), shell("bash hello.sh")
    scripts = [write("go.sh", "#!/bin/sh\nrm -r src\n"), write("hello.sh", "echo hello from a script\n")]

    play(project, "claude", [typed, *scripts, from_script, harmless, say()])
    assert "files.delete-work" in typed.heard
    assert "files.delete-work" in from_script.heard
    assert "In go.sh:2." in from_script.heard
    assert "hello from a script" in harmless.heard
    assert project.read("src/app.py") == PERSONS_EDIT
