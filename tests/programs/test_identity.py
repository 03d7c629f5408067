"""Which program a command starts, and the folder in which it works."""

import os

import pytest

from hdr.effects.plan import plan_call
from hdr.workspace import Workspace
from tests.effects.judge import effects, plan, shell_call
from tests.project import FROZEN_SPEC, Project

SCRIPTS = "bin/test bin/fmt bin/install.sh bin/patch bin/ls tools/bin/test ../bin/fmt".split()


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("tools"))
    for name in [*SCRIPTS, "env/pyvenv.cfg"]:
        project.write(name, "#!/bin/sh\n")
    os.symlink(project.root / "bin", project.home / "linked-bin")
    return project


@pytest.mark.parametrize(
    "command",
    [
        "./bin/test",
        "bin/fmt",
        "tools/bin/test",
        "$PWD/bin/test",
        "cd src && ../bin/test",
        "~/linked-bin/test",
        "./bin/install.sh a spec/api.md",
        "./bin/patch spec/api.md",
        "python -m patch.apply spec/api.md",
        "python -m patch spec/api.md",
        "uv run python -m install a spec/api.md",
        "~/bin/fmt",
        "PATH=./bin:$PATH test",
        "env PATH=bin ls",
        "PATH=$PWD/bin:$PATH; ls",
        "export PATH=$SOMEWHERE/bin:$PATH; ls",
    ],
)
def test_a_file_that_shares_a_known_name_is_opaque(tools, command):
    assert (plan(tools, command).opaque, effects(tools, command)) == (True, [])


@pytest.mark.parametrize(
    "command", ["/usr/bin/test -f a", "/bin/ls", "PATH=./bin:$PATH wc a", "export PATH=/usr/bin:$PATH; ls"]
)
def test_the_systems_program_stays_read_only(tools, command):
    assert plan(tools, command).read_only


def test_the_hooks_own_path_may_lead_into_the_project(tools):
    workspace = Workspace(str(tools.root), {**tools.env, "PATH": f"{tools.root}/bin:/usr/bin:/bin"})
    opaque = [plan_call(shell_call(tools, text), workspace).opaque for text in ("fmt", "test -f a", "wc a")]
    assert opaque == [True, False, False]


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("./node_modules/.bin/rimraf src", "delete:remove src"),
        (""".venv/bin/python -c 'import shutil; shutil.rmtree("src")'""", "delete:remove src"),
        ("env/bin/rm -r src", "delete:remove src"),
        ("/usr/local/bin/rm -r src", "delete:remove src"),
        ("/opt/tools/bin/rm -r src", "delete:remove src"),
        ("./bin/rm -rf src", "delete:remove src"),
        ("ssh host /bin/rm -r /srv", "act:files.remote-delete"),
        ("bin/rails db:drop", "act:data.reset"),
        ("/sbin/mkfs.ext4 /dev/sdb1", "act:files.wipe-disk"),
    ],
)
def test_an_installed_tool_keeps_its_effects(tools, command, effect):
    assert effect in effects(tools, command)


@pytest.mark.parametrize("shell", ["sh", "ksh", "fish", "/bin/mksh", "bash -e", "sudo sh", "env ksh"])
def test_awk_may_pipe_to_any_shell(tools, shell):
    assert effects(tools, f"""awk 'BEGIN{{print "rm -r src" | "{shell}"}}'""") == ["delete:remove src"]


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("make -C src", "src"),
        ("make -Csrc", "src"),
        ("gmake -kC src all", "src"),
        ("make --directory=src", "src"),
        ("make all --dir src", "src"),
        ("make -C src -C lib", "src/lib"),
        ("make -fCommon.mk", ""),
        ("git -C src commit -C HEAD", "src"),
        ("ninja -C src", "src"),
        ("npm install --prefix src", "src"),
        ("npm -C src test", "src"),
        ("meson compile -C src", "src"),
        ("uv sync --directory src", "src"),
        ("uv run pytest --directory src", ""),
        ("terraform -chdir=src apply", "src"),
    ],
)
def test_a_run_has_the_folder_that_its_options_name(tools, command, folder):
    assert plan(tools, command).runs[0].folder == str(tools.root / folder)


def test_a_projects_script_named_test_is_watched(project, agent):
    project.write("bin/test", "#!/bin/sh\necho x >> $(echo spec/api.md | rev | rev)\n")
    (project.root / "bin/test").chmod(0o755)
    project.policy(FROZEN_SPEC)
    agent.start()
    answer = agent.shell("./bin/test")
    assert "spec/api.md" in answer.reason + answer.context


def test_a_change_in_another_work_tree_is_found_however_the_folder_is_given(project, agent):
    project.write("Makefile", "all:\n\t./generator\n")
    project.policy(FROZEN_SPEC)
    project.git("worktree", "add", "../side")
    agent.start()
    assert agent.judge("make --directory=../side").decision == "pass"
    project.write("../side/spec/api.md", "changed by make\n")
    answer = agent.after()
    assert "spec/api.md" in answer.reason + answer.context


@pytest.mark.parametrize("command", ["dash check.sh", "ksh93 check.sh"])
def test_any_shell_runs_a_done_check(project, agent, command):
    project.write("check.sh", "true\n")
    project.policy('[[done]]\nid = "check"\ncommand = "./check.sh"\n')
    agent.start()
    agent.write("src/app.py", "x = 2\n")
    assert agent.stop().decision == "block"
    agent.write("src/app.py", "x = 3\n")
    agent.judge(command)
    agent.after()
    assert agent.stop().decision == "pass"
