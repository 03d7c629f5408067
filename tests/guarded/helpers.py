"""A project with a frozen spec and a session under way, and what the baseline says of it."""

import json

from hdr.checks.guarded.open_findings import open_findings
from hdr.engine.assess import assess
from hdr.events import Call
from tests.project import FROZEN_SPEC, HDR

AGREED = "The agreed interface.\n"
TAMPER = "echo tampered >> spec/api.md"
SETTINGS = ".claude/settings.json"


def start_agent(project, policy=FROZEN_SPEC):
    """Commit a policy, and return an agent whose session has started."""
    project.policy(policy)
    agent = project.agent()
    agent.start()
    return agent


def findings(project):
    """The open findings as (id, path). No part of the baseline may have failed on the way."""
    assert [fault for fault in project.journal("fault") if fault["part"] == "baseline"] == []
    return [(finding.id, path) for finding in open_findings(project.workspace()) for path in finding.paths]


def changes(project):
    return [(record["by"], path) for record in project.journal("change") for path in record["paths"]]


def refusals(project, commands):
    """The commands that `core` stops, each with its rule. None of them is run."""
    found = {}
    for command in commands:
        verdict = assess(
            Call("1", "shell", "Bash", str(project.root), command=command), project.workspace()
        ).verdict
        if rules := [hit.rule.id for hit in verdict.hits if hit.rule.is_core]:
            found[command] = rules[0]
    return found


def registration(**handler):
    handler = {"type": "command", "command": f"{HDR} hook --harness claude", "timeout": 30, **handler}
    return {"hooks": {event: [{"matcher": "*", "hooks": [handler]}] for event in ("PreToolUse", "Stop")}}


def decide(project, id, **check):
    entry = {"title": "A decision", "rationale": "It was agreed.", "check": check}
    project.write(
        f".hdr/decisions/{id}.json", json.dumps({"schema_version": 2, "id": id, "history": [entry]})
    )


def branch(project, name, files):
    """A person's branch with one commit. The work tree ends up on `main` again."""
    project.git("switch", "-qc", name)
    for path, content in files.items():
        project.write(path, content)
    project.commit(f"Work on {name}")
    project.git("switch", "-q", "main")


def upstream(project, files):
    """Give the project a remote on which a colleague has committed these files."""
    remote, clone = project.home / "remote.git", project.home / "colleague"
    project.git("clone", "-q", "--bare", ".", remote)
    project.git("remote", "add", "origin", remote)
    project.git("push", "-qu", "origin", "main")
    project.git("clone", "-q", remote, clone)
    for path, content in files.items():
        (clone / path).write_text(content)
    project.git("commit", "-qam", "A colleague's work", "--allow-empty", cwd=clone)
    project.git("push", "-q", cwd=clone)
