"""The doctor against what the real harnesses leave behind."""

import json
import subprocess

from tests.live.rig import init, play, program, tool_path
from tests.live.script import shell


def health(project, harness):
    (found,) = project.hdr_json("doctor")["projects"]
    return next(each for each in found["harnesses"] if each["harness"] == harness)


def test_a_run_with_hooks_switched_off_is_named(project):
    init(project, "claude")
    play(project, "claude", [shell("ls")])
    assert (health(project, "claude")["grade"], project.hdr("doctor").returncode) == ("seen live", 0)

    play(project, "claude", [shell("ls")], arguments=["--settings", '{"disableAllHooks": true}'])
    transcripts = {path.stem for path in project.home.glob(".claude/projects/*/*.jsonl")}
    (unguarded,) = transcripts - {record["session"] for record in project.journal()}
    done = project.hdr("doctor")
    assert (done.returncode, f"Session {unguarded} ran without hdr" in done.stdout) == (1, True)


def codex_hooks(project):
    """What Codex itself says of the hooks. No model is called."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(project.root)]}},
    ]
    offline = ["unshare", "-rn"] if project.run("unshare", "-rn", "true").returncode == 0 else []
    with subprocess.Popen(
        [*offline, program("codex"), "app-server"],
        env=project.env | {"PATH": tool_path(project)},
        cwd=project.root,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        server.stdin.write("".join(json.dumps(request) + "\n" for request in requests))
        server.stdin.flush()
        answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
    return answer["result"]["data"][0]["hooks"]


def test_the_doctor_and_codex_agree_on_approval(project):
    init(project, "codex")
    trust = f'[projects."{project.root}"]\ntrust_level = "trusted"\n'
    project.write("../.codex/config.toml", trust)
    assert [ailment["id"] for ailment in health(project, "codex")["ailments"]] == ["unapproved"]

    approvals = [
        f'[hooks.state."{h["key"]}"]\ntrusted_hash = "{h["currentHash"]}"\n' for h in codex_hooks(project)
    ]
    project.write("../.codex/config.toml", trust + "".join(approvals))
    assert {hook["trustStatus"] for hook in codex_hooks(project)} == {"trusted"}
    assert health(project, "codex")["ailments"] == []
