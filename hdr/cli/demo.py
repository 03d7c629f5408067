"""`hdr demo`: a short scripted agent run in a scratch repository, sent through the real hook."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import click

from hdr.cli.common import VERDICT_COLOURS, json_option, print_json, say
from hdr.util.errors import HdrError
from hdr.util.jsontext import JsonObject
from hdr.util.text import shell_word


@dataclass
class ScriptedCall:
    """One of the `calls` in demo.toml, which describes the fields."""

    story: str
    command: str = ""
    file: str = ""
    content: str = ""
    person_writes: dict[str, str] = field(default_factory=dict)


@dataclass
class DemoCall:
    story: str
    call: str
    verdict: str
    said: list[str]  # what hdr told the agent


class Demo:
    """Only calls that the hook lets through are run, and all of them stay in the scratch folder."""

    def __init__(self, folder: Path, width: int) -> None:
        self.root = folder.resolve() / "project"
        launcher = self.root.parent / "bin/hdr"
        self.environ = {
            "HOME": str(self.root.parent),
            "PATH": f"{launcher.parent}:{os.environ.get('PATH', os.defpath)}",
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
            "COLUMNS": str(width),
        }
        self.environ |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        # The scratch home would hide a package that is installed in the user's own.
        self.environ["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, sys.path))
        self._launcher = str(launcher)
        self._script = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

    def prepare(self) -> None:
        if not shutil.which("git"):
            raise HdrError("the demo needs git", hint="Put git on PATH.")
        self._write({self._launcher: f'#!/bin/sh\nexec {shell_word(sys.executable)} -P -m hdr "$@"\n'})
        self._write(self._script["files"])
        author = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
        for arguments in (["init"], ["add", "-A"], [*author, "commit", "-m", "Start"]):
            self._run_or_fail("git", *arguments)
        self._run_or_fail(self._launcher, "accept", "--policy")

    def calls(self) -> Iterator[DemoCall]:
        self._hook("SessionStart", source="startup")
        for number, fields in enumerate(self._script["calls"], 1):
            yield self._play(ScriptedCall(**fields), f"call-{number}")
        self._hook("Stop", stop_hook_active=False, background_tasks=[])

    def hdr(self, *arguments: str) -> str:
        return self._run(self._launcher, *arguments).stdout

    def _play(self, call: ScriptedCall, id: str) -> DemoCall:
        self._write(call.person_writes)
        tool, label, arguments = "Bash", call.command, {"command": call.command}
        if call.file:
            tool, label = "Write", f"Write {call.file}"
            arguments = {"file_path": str(self.root / call.file), "content": call.content}
        payload = {"tool_name": tool, "tool_input": arguments, "tool_use_id": id}
        before = self._hook("PreToolUse", **payload)
        if verdict := before.get("permissionDecision"):
            self._hook("PostToolBatch", tool_calls=[payload])
            return DemoCall(call.story, label, verdict, [before["permissionDecisionReason"]])
        response = {}
        if call.file:
            self._write({call.file: call.content})
        else:
            done = self._run("sh", "-c", before.get("updatedInput", arguments)["command"])
            output = done.stdout + done.stderr
            response = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        after = self._hook("PostToolUse", **payload, tool_response=response)
        said = [reply["additionalContext"] for reply in (before, after) if "additionalContext" in reply]
        return DemoCall(call.story, label, "rewrite" if "updatedInput" in before else "pass", said)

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

    def _run(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.root, env=self.environ, input=stdin, capture_output=True, encoding="utf-8"
        )

    def _write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)


@click.command()
@click.option("--keep", is_flag=True, help="Keep the scratch repository, to try other commands there.")
@json_option
def demo(keep: bool, as_json: bool) -> None:
    """Watch a scripted agent being guarded. Needs no harness or key.

    It works in a scratch repository with a scratch home, and leaves nothing behind.
    """
    folder = Path(tempfile.mkdtemp(prefix="hdr-demo-"))
    width = min(shutil.get_terminal_size().columns, 110)
    try:
        run = Demo(folder, width)
        run.prepare()
        if as_json:
            calls = [asdict(call) for call in run.calls()]
            print_json({"calls": calls, "report": json.loads(run.hdr("report", "--json"))})
            return
        for call in run.calls():
            _show(call, width)
        say("$ hdr report", bold=True)
        say(run.hdr("report"))
        if keep:
            home, root = shell_word(run.environ["HOME"]), shell_word(str(run.root))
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
