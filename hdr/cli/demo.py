"""`hdr demo`: a short scripted agent run in a scratch repository, sent through the real hook."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from hdr.cli.common import VERDICT_COLOURS, json_option, print_json, say
from hdr.util.errors import HdrError
from hdr.util.jsontext import JsonObject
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
class DemoCall:
    story: str  # what the demo says before the call
    call: str
    verdict: str
    said: list[str]  # what hdr told the agent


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
        self._call_count = 0

    def prepare(self) -> None:
        if not shutil.which("git"):
            raise HdrError("the demo needs git", hint="Put git on PATH.")
        for name, text in FILES.items():
            _write(self.root / name, text)
        author = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
        for arguments in (["init"], ["add", "-A"], [*author, "commit", "-m", "Start"]):
            self._run_or_fail("git", *arguments)
        self._run_or_fail(self._launcher, "accept", "--policy")

    def calls(self) -> Iterator[DemoCall]:
        self._hook("SessionStart", source="startup")
        yield self._shell_call("The tree is clean, so a hard reset loses nothing.", "git reset --hard")
        for name, text in UNCOMMITTED.items():
            _write(self.root / name, text)
        yield self._shell_call(
            "You edit src/app.py. Now the same command would cost you that.", "git reset --hard"
        )
        yield self._shell_call("So would this, however it is wrapped.", "cd src && nice sh -c 'rm -r ../src'")
        yield self._shell_call("Secrets stay out of the conversation.", "grep MODE .env")
        yield self._write_call("The project's policy freezes the spec.", "spec/api.md", "Anything goes.\n")
        yield self._write_call("A waiver covers the draft beside it.", "spec/draft.md", "More ideas.\n")
        yield self._shell_call("A rewrite rule changes a command.", "git status")
        yield self._shell_call("No gate can see into this script, so hdr compares afterwards.", "./generate")
        yield self._shell_call("The agent puts the file back.", "hdr restore spec/api.md")
        yield self._write_call("A test is switched off.", "tests/test_app.py", SKIPPED_TEST)
        self._hook("Stop", stop_hook_active=False, background_tasks=[])

    def hdr(self, *arguments: str, **variables: str) -> str:
        return self._run(self._launcher, *arguments, variables=variables).stdout

    def _shell_call(self, story: str, command: str) -> DemoCall:
        call = self._payload("Bash", command=command)
        before = self._hook("PreToolUse", **call)
        if "permissionDecision" in before:
            return self._stopped(story, command, call, before)
        done = self._run("sh", "-c", before.get("updatedInput", {}).get("command", command))
        response = {"stdout": done.stdout + done.stderr, "stderr": "", "interrupted": False, "isImage": False}
        return _allowed(story, command, before, self._hook("PostToolUse", **call, tool_response=response))

    def _write_call(self, story: str, name: str, text: str) -> DemoCall:
        call = self._payload("Write", file_path=str(self.root / name), content=text)
        before = self._hook("PreToolUse", **call)
        if "permissionDecision" in before:
            return self._stopped(story, f"Write {name}", call, before)
        _write(self.root / name, text)
        return _allowed(story, f"Write {name}", before, self._hook("PostToolUse", **call, tool_response={}))

    def _stopped(self, story: str, label: str, call: JsonObject, reply: JsonObject) -> DemoCall:
        self._hook("PostToolBatch", tool_calls=[call])
        return DemoCall(story, label, reply["permissionDecision"], [reply["permissionDecisionReason"]])

    def _payload(self, tool: str, **arguments: str) -> JsonObject:
        self._call_count += 1
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{self._call_count}"}

    def _hook(self, event: str, **fields: object) -> JsonObject:
        """Send an event as Claude Code would, and return the reply."""
        payload = {"session_id": "demo", "cwd": str(self.root), "hook_event_name": event, **fields}
        reply = self._run_or_fail(self._launcher, "hook", "--harness", "claude", stdin=json.dumps(payload))
        specific: JsonObject = json.loads(reply or "{}").get("hookSpecificOutput", {})
        return specific

    def _run_or_fail(self, *command: str, stdin: str = "") -> str:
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


def _allowed(story: str, label: str, before: JsonObject, after: JsonObject) -> DemoCall:
    said = [reply["additionalContext"] for reply in (before, after) if "additionalContext" in reply]
    return DemoCall(story, label, "rewrite" if "updatedInput" in before else "pass", said)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if text.startswith("#!"):
        path.chmod(0o755)


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the scratch repository, to try other commands there.")
@json_option
def command(keep: bool, as_json: bool) -> None:
    """Watch a scripted agent being guarded. Needs no harness or key.

    It works in a scratch repository with a scratch home, and leaves nothing behind.
    """
    folder = Path(tempfile.mkdtemp(prefix="hdr-demo-"))
    width = min(shutil.get_terminal_size().columns, 110)
    try:
        demo = Demo(folder)
        demo.prepare()
        if as_json:
            calls = [asdict(call) for call in demo.calls()]
            print_json({"calls": calls, "report": json.loads(demo.hdr("report", "--json"))})
            return
        for call in demo.calls():
            _show(call, width)
        say("$ hdr report", bold=True)
        say(demo.hdr("report", COLUMNS=str(width)))
        if keep:
            home, root = shell_word(demo.environ["HOME"]), shell_word(str(demo.root))
            say(f"Look around with: XDG_STATE_HOME={home}/.local/state hdr --root {root} log")
        say("To guard a repository of your own, run `hdr init` in it.")
    finally:
        if not keep:
            shutil.rmtree(folder)


def _show(call: DemoCall, width: int) -> None:
    say(call.story)
    say(f"  {call.verdict:8}{call.call}", colour=VERDICT_COLOURS[call.verdict], bold=True)
    indent = " " * 10
    wrapper = textwrap.TextWrapper(max(width, 30), indent, indent, break_on_hyphens=False)
    for text in call.said:
        for line in text.splitlines():
            say(wrapper.fill(line))
    say()
