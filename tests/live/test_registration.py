"""What each real harness does with a hook that is broken, or registered twice."""

import pytest

from hdr.harnesses import adapter_of, read_table
from hdr.harnesses.profile import profile_of
from tests.live.guarded import EVERY_HARNESS, guarded_project
from tests.live.harnesses import HARNESSES
from tests.live.rig import init, play, program, tool_path
from tests.live.script import person, say, shell, write
from tests.project import FILES, HDR

STAND_INS = {"crashing": "exit 1", "hanging": "exec sleep 6"}


@pytest.mark.parametrize("harness", EVERY_HARNESS)
def test_a_broken_hook_blocks_a_write_where_the_table_says_so(project, harness):
    name = HARNESSES[harness].name
    project.env["PATH"] = "/usr/bin:/bin"
    init(project, harness)
    for file in [
        project.root / file for file in profile_of(name).facts.project_files if (project.root / file).exists()
    ]:
        text = file.read_text().replace("30_000", "4000").replace(": 30000", ": 4000")
        file.write_text(text.replace('"timeout": 30', '"timeout": 4').replace('Sec": 30', 'Sec": 4'))
    link = project.state / "bin/hdr"

    def make(failure):
        link.unlink(missing_ok=True)
        if failure in STAND_INS:
            link.write_text(f"#!/bin/sh\n{STAND_INS[failure]}\n")
            link.chmod(0o755)

    steps = [write("working", "x\n")]
    for failure in ("hanging", "crashing", "missing"):
        steps += [person(lambda failure=failure: make(failure)), write(failure, "x\n")]
    last = say()
    play(project, harness, [*steps, last])
    blocked = {file for file in ("working", *STAND_INS, "missing") if not (project.root / file).exists()}
    assert blocked == set(read_table(name, "docs")["blocks_if_hook_is"].split(", "))
    assert "pipx install" in steps[-1].heard
    assert last.heard is None, "a missing hook must not keep the agent from stopping"


@pytest.mark.parametrize("harness", EVERY_HARNESS)
def test_two_registrations_give_one_verdict_and_one_entry(tmp_path, harness):
    project = guarded_project(tmp_path)
    init(project, harness)
    assert project.run(HDR, "install", HARNESSES[harness].name).returncode == 0
    refused, rewritten = shell("echo mine >> spec/api.md"), shell("greet world >> greetings.txt")
    again, unseen, stop = shell("greet world >> greetings.txt"), shell("make generate"), say()
    play(project, harness, [refused, rewritten, again, unseen, stop, shell("hdr restore spec/api.md")])
    verdicts = [call["verdict"] for call in project.journal("call")]
    if not adapter_of(HARNESSES[harness].name).can_rewrite:
        assert verdicts == ["deny", "ask", "ask", "pass", "pass"]
        assert [each["status"] for each in project.journal("result")] == ["refused", "refused", "ok", "ok"]
        return
    assert verdicts == ["deny", "rewrite", "rewrite", "pass", "pass"]
    assert [result["step"] for result in project.journal("result")] == [2, 3, 4, 5]
    assert project.journal("fault") == []
    assert "frozen-spec" in refused.heard
    assert rewritten.heard.count("The greet program is retired.") == 1
    assert unseen.heard.count("hdr restore spec/api.md") == 1
    assert project.read("greetings.txt") == "greetings world\n" * 2
    assert project.read("spec/api.md") == FILES["spec/api.md"]


def test_the_plugins_fit_the_harnesses_own_types(project, pytestconfig):
    done = project.run(
        program("tsc"), "-p", pytestconfig.rootpath / "plugins", env={"PATH": tool_path(project)}
    )
    assert (done.returncode, done.stdout) == (0, "")
