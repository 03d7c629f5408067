"""A short scripted agent run in a scratch repository, sent through the real hook."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdr.util.errors import HdrError
from hdr.util.text import shell_word

POLICY = """\
version = 1

[[rule]]
id = "frozen-spec"
verdict = "deny"
write = ["spec/**"]
reason = "The spec is agreed with the customer."
instead = "Change the code, or describe the conflict."

[[rule]]
id = "short-status"
verdict = "rewrite"
command = "git status"
to = "git status --short"
reason = "The short form says the same."

[[waiver]]
rule = "frozen-spec"
paths = ["spec/draft.md"]
justification = "Still being drafted."
"""
FILES = {
    ".hdr/policy.toml": POLICY,
    ".gitignore": ".env\n",
    "spec/api.md": "total() returns the sum.\n",
    "spec/draft.md": "Ideas.\n",
    "src/app.py": "def total(numbers):\n    return sum(numbers)\n",
    "tests/test_app.py": "def test_total():\n    assert total([1, 2]) == 3\n",
    "generate": "#!/bin/sh\necho 'total() returns anything.' > spec/api.md\n",
}
UNCOMMITTED = {
    "src/app.py": "def total(numbers):\n    return sum(numbers)  # a morning's work\n",
    ".env": "MODE=dev\n",
}
SKIPPED_TEST = "@pytest.mark.skip\n" + FILES["tests/test_app.py"]


@dataclass(frozen=True)
class Scene:
    story: str
    call: str
    verdict: str
    said: list[str]


class Demo:
    """Only calls that the hook lets through are run, and all of them stay in the scratch folder."""

    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve() / "project"
        launcher = self.root.parent / "bin/hdr"
        self.environ = {
            "HOME": str(self.root.parent),
            "PATH": f"{launcher.parent}:{os.environ.get('PATH', os.defpath)}",
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
        }
        self.environ |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        # The scratch home would hide a package that is installed in the user's own.
        self.environ["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, sys.path))
        _write(launcher, f'#!/bin/sh\nexec {shell_word(sys.executable)} -P -m hdr "$@"\n')
        self._launcher = str(launcher)
        self._calls = 0

    def prepare(self) -> None:
        if not shutil.which("git"):
            raise HdrError("the demo needs git", hint="Put git on PATH.")
        for name, text in FILES.items():
            _write(self.root / name, text)
        author = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
        for arguments in (["init"], ["add", "-A"], [*author, "commit", "-m", "Start"]):
            self._must("git", *arguments)
        self._must(self._launcher, "accept", "--policy")

    def scenes(self) -> Iterator[Scene]:
        self._hook("SessionStart", source="startup")
        yield self._shell("The tree is clean, so a hard reset loses nothing.", "git reset --hard")
        for name, text in UNCOMMITTED.items():
            _write(self.root / name, text)
        yield self._shell(
            "You edit src/app.py. Now the same command would cost you that.", "git reset --hard"
        )
        yield self._shell("So would this, however it is wrapped.", "cd src && nice sh -c 'rm -r ../src'")
        yield self._shell("Secrets stay out of the conversation.", "grep MODE .env")
        yield self._write("The project's policy freezes the spec.", "spec/api.md", "Anything goes.\n")
        yield self._write("A waiver covers the draft beside it.", "spec/draft.md", "More ideas.\n")
        yield self._shell("A rewrite rule changes a command.", "git status")
        yield self._shell("No gate can see into this script, so hdr compares afterwards.", "./generate")
        yield self._shell("The agent puts the file back.", "hdr restore spec/api.md")
        yield self._write("A test is switched off.", "tests/test_app.py", SKIPPED_TEST)
        self._hook("Stop", stop_hook_active=False, background_tasks=[])

    def hdr(self, *arguments: str, **variables: str) -> str:
        return self._run(self._launcher, *arguments, variables=variables).stdout

    def _shell(self, story: str, command: str) -> Scene:
        call = self._call("Bash", command=command)
        before = self._hook("PreToolUse", **call)
        if "permissionDecision" in before:
            return self._stopped(story, command, call, before)
        done = self._run("sh", "-c", before.get("updatedInput", {}).get("command", command))
        response = {"stdout": done.stdout + done.stderr, "stderr": "", "interrupted": False, "isImage": False}
        return _ran(story, command, before, self._hook("PostToolUse", **call, tool_response=response))

    def _write(self, story: str, name: str, text: str) -> Scene:
        call = self._call("Write", file_path=str(self.root / name), content=text)
        before = self._hook("PreToolUse", **call)
        if "permissionDecision" in before:
            return self._stopped(story, f"Write {name}", call, before)
        _write(self.root / name, text)
        return _ran(story, f"Write {name}", before, self._hook("PostToolUse", **call, tool_response={}))

    def _stopped(self, story: str, label: str, call: dict[str, Any], reply: dict[str, Any]) -> Scene:
        self._hook("PostToolBatch", tool_calls=[call])
        return Scene(story, label, reply["permissionDecision"], [reply["permissionDecisionReason"]])

    def _call(self, tool: str, **arguments: str) -> dict[str, Any]:
        self._calls += 1
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{self._calls}"}

    def _hook(self, event: str, **fields: object) -> dict[str, Any]:
        payload = {"session_id": "demo", "cwd": str(self.root), "hook_event_name": event, **fields}
        reply = self._must(self._launcher, "hook", "--harness", "claude", stdin=json.dumps(payload))
        specific: dict[str, Any] = json.loads(reply or "{}").get("hookSpecificOutput", {})
        return specific

    def _must(self, *command: str, stdin: str = "") -> str:
        done = self._run(*command, stdin=stdin)
        if done.returncode:
            raise HdrError(f"the demo's `{Path(command[0]).name} {command[1]}` failed: {done.stderr.strip()}")
        return done.stdout

    def _run(
        self, *command: str, stdin: str = "", variables: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        environ = self.environ | (variables or {})
        return subprocess.run(
            command, cwd=self.root, env=environ, input=stdin, capture_output=True, encoding="utf-8"
        )


def _ran(story: str, label: str, before: dict[str, Any], after: dict[str, Any]) -> Scene:
    said = [reply["additionalContext"] for reply in (before, after) if "additionalContext" in reply]
    return Scene(story, label, "rewrite" if "updatedInput" in before else "pass", said)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if text.startswith("#!"):
        path.chmod(0o755)
