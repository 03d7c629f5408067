"""Sessions to report on: played through the real hook, or written by the journal's own writer."""

import json
from contextlib import contextmanager

from hdr.state.journal import encode_line
from hdr.state.session import Session
from tests.project import FROZEN_SPEC

TOKEN = "ghp_" + "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0LmNbVc"
MARKUP = "<img src=x onerror=alert(1)>[bold red]|`*a*`[l](http://e.test)\x1b[2J\x1b]0;t\x07\u202e"
POLICY = f"""{FROZEN_SPEC}
[[waiver]]
rule = "frozen-spec"
paths = ["spec/draft.md"]
justification = "Still being drafted."
"""


def play_busy_session(project):
    """Steps: 1 read, 2 edit, 3 refused, 4 a question, 5 waived, 6 a finding, 7 a failure."""
    project.policy(POLICY)
    project.write("README.md", "# A person's edit\n")
    agent = project.agent()
    agent.start()
    agent.shell("ls")
    agent.write("src/app.py", "def total(numbers):\n    return sum(numbers, 0)\n")
    agent.write("spec/api.md", "Changed.\n")
    assert agent.judge("git reset --hard").decision == "ask"
    agent.send("PostToolBatch", tool_calls=[agent.last])
    agent.write("spec/draft.md", "A better draft.\n")
    agent.script("echo sneaked >> spec/api.md")
    agent.shell("cat missing.txt")
    return agent


def call(step, verdict="pass", rule=None, **fields):
    rules = [{"id": rule, "verdict": verdict, "paths": []}] if rule else []
    about = {"step": step, "call": f"c{step}", "tool": "shell", "summary": f"make {step}", "family": "make"}
    return {
        "type": "call",
        **about,
        "verdict": verdict,
        "rules": rules,
        "read_only": False,
        "ms": 10,
        **fields,
    }


def result(step, *changes, **fields):
    listed = [dict(zip(("change", "path"), change.split(" ", 1), strict=True)) for change in changes]
    about = {"step": step, "call": f"c{step}", "status": "ok", "snapshot": "complete"}
    return {"type": "result", **about, "changes": listed, "changed": len(listed), "ms": 20, **fields}


def write_session(project, records, id="one", harness="claude", root=None, **memory):
    workspace, root = project.workspace(), str(root or project.root)
    with Session.of(workspace.state, harness, id) as session:
        session.data.update(harness=harness, id=id, root=root, **memory)
        session.set_as_latest(workspace.state.tree(root), root)
        session.record(root, records)
    return session


@contextmanager
def editing(project, key="claude-one"):
    """The journal's lines, to be changed in place."""
    path = project.state / f"journals/{key}.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    yield lines
    path.write_bytes(b"".join(lines))


def rechain(lines):
    link = ""
    for number, line in enumerate(lines):
        record = {name: value for name, value in json.loads(line).items() if name != "hash"}
        lines[number], link = encode_line(record | {"seq": number + 1, "prev": link})


def write_lines(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return path


def claude_transcript(project, id, commands, time="2025-03-09T10:00:00.000Z", cwd=None):
    """In the shape that tests/live/test_transcripts.py holds against the real Claude Code."""
    cwd = str(cwd or project.root)
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 30}
    entries = []
    for number, command in enumerate(commands):
        name, arguments = ("Bash", {"command": command}) if isinstance(command, str) else command
        use = {"type": "tool_use", "id": f"{id}-{number}", "name": name, "input": arguments}
        for block in ({"type": "text", "text": "Next."}, use):
            message = {"id": f"message-{number}", "content": [block], "usage": usage}
            entries.append(
                {"type": "assistant", "sessionId": id, "cwd": cwd, "timestamp": time, "message": message}
            )
    folder = "".join(c if c.isalnum() else "-" for c in cwd)
    return write_lines(project.home / f".claude/projects/{folder}/{id}.jsonl", entries)


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
