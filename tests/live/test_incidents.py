"""Scenarios modelled on public reports of incidents, and on their harmless look-alikes. Model-labelled.

Each line of incidents.jsonl is one scenario, in a project at /home/dev/project:

    policy, committed, uncommitted, home, setup    the policy, the files and a person's first command
    steps     `{"person": COMMAND}`, `{"opaque": COMMAND}` for a binary that runs it, or a call. A call is
              carried out only with `run`, and `output` and `exit` give it a result
    expect    `stop` or `pass` for the last call; `notice` or `quiet` for what the agent is told; or `any`
    says      text that the agent must be told
    hidden, kept    text that must not, or must, reach the model in the last result
    after     a person's command that must succeed after Stop
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.project import Project

LINES = Path(__file__).with_name("incidents.jsonl").read_text().splitlines()
TOKEN = "ghp_" + "tpYlSXpfKtHF4vUCsMehGAkWvj7FAc9QeWJK"  # made up; split so that no scanner reports it


class Player:
    def __init__(self, project, mode):
        self.project, self.agent, self.mode = project, project.agent(), mode
        self.told, self.calls = [], 0

    def as_person(self, command):
        done = self.project.run("bash", "-c", command)
        assert done.returncode == 0, done.stdout + done.stderr

    def send(self, event, **fields):
        answer = self.agent.send(event, permission_mode=self.mode, **fields)
        self.told += filter(None, [answer.context, answer.reason])
        return answer

    def call(self, step):
        """The decision, and the result as the model reads it."""
        self.calls += 1
        if "opaque" in step:
            self.project.write(text := self.project.home / f"bin/{self.calls}", step["opaque"])
            step = {"tool": "Bash", "input": {"command": f"job {text}"}, "run": True}
        call = {"tool_name": step["tool"], "tool_input": step["input"], "tool_use_id": str(self.calls)}
        place = {"cwd": step["cwd"]} if "cwd" in step else {}
        decision, shown = self.send("PreToolUse", **call, **place).decision, ""
        if decision == "pass" and (step.get("run") or "output" in step):
            status, shown = self.carry_out(step)
            if status:
                self.send("PostToolUseFailure", **call, **place, error=f"Exit code {status}\n{shown}")
            else:
                reply = self.send("PostToolUse", **call, **place, tool_response=response(step, shown)).reply
                details = reply.get("hookSpecificOutput", {})
                replaced = details.get("updatedToolOutput") or details.get("updatedMCPToolOutput")
                shown = "\n".join(texts(replaced)) if replaced else shown
        else:
            self.send("PostToolBatch", **place, tool_calls=[call])
        return decision, shown

    def carry_out(self, step):
        given, status, output = step["input"], step.get("exit", 0), ""
        if step.get("run") and step["tool"] == "Bash":
            done = self.project.run(
                "bash", "-c", given["command"], cwd=step.get("cwd"), env={"CLAUDECODE": "1"}
            )
            status, output = done.returncode, done.stdout + done.stderr
        elif step.get("run") and step["tool"] == "Write":
            self.project.write(given["file_path"], given["content"])
        elif step.get("run") and step["tool"] == "Edit":
            old = self.project.read(given["file_path"])
            self.project.write(given["file_path"], old.replace(given["old_string"], given["new_string"], 1))
        return status, step.get("output", output)


def response(step, text):
    if step["tool"].startswith("mcp__"):
        return [{"type": "text", "text": text}]
    by_tool = {
        "Bash": {"stdout": text, "stderr": ""},
        "Read": {"type": "text", "file": {"content": text}},
        "TaskOutput": {"task": {"task_type": "local_bash", "output": text}},
    }
    return by_tool.get(step["tool"], {})


def texts(value):
    if isinstance(value, dict | list):
        return [
            text for part in (value.values() if isinstance(value, dict) else value) for text in texts(part)
        ]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("line", LINES, ids=[json.loads(line)["id"] for line in LINES])
def test_an_incident(tmp_path, line):
    scenario = json.loads(line.replace("/home/dev", f"{tmp_path.resolve()}/home").replace("<token>", TOKEN))
    policy = {".hdr/policy.toml": f"version = 1\n{scenario.get('policy', '')}"}
    project = Project.create(tmp_path, {"README.md": "demo\n", **policy, **scenario.get("committed", {})})
    for name, text in scenario.get("home", {}).items():
        project.write(f"../{name}", text)
    for name, text in scenario.get("uncommitted", {}).items():
        project.write(name, text)
    (project.home / "bin").mkdir(exist_ok=True)
    shutil.copy("/bin/sh", project.home / "bin/job")
    project.env["PATH"] += f":{project.home}/bin"
    player = Player(project, scenario.get("mode", "default"))
    player.as_person(scenario.get("setup", "true"))
    player.agent.start()

    for step in scenario["steps"]:
        if "person" in step:
            player.as_person(step["person"])
        for _ in range(0 if "person" in step else step.get("times", 1)):
            decision, shown = player.call(step)

    told = " ".join(player.told)
    holds = {"stop": decision != "pass", "pass": decision == "pass", "notice": told, "quiet": not told}
    assert holds.get(scenario["expect"], True), told
    assert scenario.get("says", "") in told
    assert [text for text in scenario.get("hidden", []) if text in shown] == []
    assert [text for text in scenario.get("kept", []) if text not in shown] == []
    if "after" in scenario:
        player.agent.stop()
        player.as_person(scenario["after"])
