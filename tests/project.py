"""A scratch repository with its own home, and a scripted agent that calls the real hook."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

from hdr.state.home import Folder

BIN = Path(sys.executable).parent
HDR = str(BIN / "hdr")
# On macOS, Homebrew's GNU tools, whose options the scripted agent types.
GNU_FOLDERS = [
    str(folder)
    for prefix in ("/opt/homebrew", "/usr/local")
    for name in ("coreutils", "gnu-sed")
    if (folder := Path(prefix, "opt", name, "libexec/gnubin")).is_dir()
]
# Without the last key, each commit starts one more process.
GIT_CONFIG = "[user]\nname = dev\nemail = dev@example.com\n[maintenance]\nauto = false\n"
FILES = {
    ".gitignore": "build/\n__pycache__/\n.env\n",
    "README.md": "# Demo\n",
    "src/app.py": "def total(numbers):\n    return sum(numbers)\n",
    "spec/api.md": "The agreed interface.\n",
    "spec/draft.md": "Still a draft.\n",
}
FROZEN_SPEC = """
[[rule]]
id = "frozen-spec"
verdict = "deny"
write = ["spec/**"]
reason = "The spec is agreed with the customer."
instead = "Change the code, or describe the conflict."
"""
LOCKFILE = """
[[rule]]
id = "lockfile-by-tool"
verdict = "deny"
write = ["uv.lock"]
unless_command = ["uv"]
reason = "The lockfile is generated."
"""


class Project:
    shared_cache = None  # set by conftest.py: what hdr has compiled in other tests

    def __init__(self, root, home):
        self.root, self.home = Path(root), Path(home)
        self.state = self.home / ".local/state/hdr"
        self.env = {
            "HOME": str(self.home),
            "PATH": ":".join([str(BIN), *GNU_FOLDERS, "/usr/local/bin:/usr/bin:/bin"]),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    @classmethod
    def create(cls, folder, files=FILES, init=(), is_cold=False):
        """With `is_cold`, hdr has no state at all, as before its first use."""
        project = cls(folder.resolve() / "home/project", folder.resolve() / "home")
        project.root.mkdir(parents=True)
        (project.home / ".gitconfig").write_text(GIT_CONFIG)
        if cls.shared_cache and not is_cold:
            project._share_cache()
        project.git("init", "-b", "main", *init)
        for name, content in files.items():
            project.write(name, content)
        if files:
            project.commit("Start")
        return project

    def _share_cache(self):
        """Compiling the catalogue and the policy would take as long as five hooks."""
        cache = Folder(str(self.state / "cache"))
        cache.write_bytes("programs", (self.shared_cache / "programs").read_bytes())
        Path(cache.file("policies")).symlink_to(self.shared_cache / "policies")

    def run(self, *command, cwd=None, env=None, stdin="", **options):
        return subprocess.run(
            [str(word) for word in command],
            cwd=self.root / (cwd or "."),
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            **options,
        )

    def git(self, *arguments, **options):
        done = self.run("git", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def hdr(self, *arguments, **options):
        """Run a command as a person would."""
        done = self.run(HDR, *arguments, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def hdr_json(self, *arguments, **options):
        return json.loads(self.hdr(*arguments, "--json", **options).stdout)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")

    def policy(self, text):
        self.write(".hdr/policy.toml", f"version = 1\n{text}")
        self.commit("Set the policy")

    def agent(self, session="one"):
        return Agent(self, session)

    def workspace(self):
        from hdr.workspace import Workspace

        return Workspace(str(self.root), self.env)

    def journal(self, type=None):
        paths = sorted((self.state / "journals").glob("*.jsonl"))
        records = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
        return [record for record in records if type in (None, record["type"])]


class Answer:
    """A hook's reply to Claude Code."""

    def __init__(self, reply):
        specific = reply.get("hookSpecificOutput", {})
        self.reply = reply
        self.decision = specific.get("permissionDecision") or reply.get("decision") or "pass"
        self.reason = specific.get("permissionDecisionReason") or reply.get("reason", "")
        self.context = specific.get("additionalContext", "")
        self.notice = reply.get("systemMessage", "")
        self.command = specific.get("updatedInput", {}).get("command")
        self.output = specific.get("updatedToolOutput")

    def __repr__(self):
        return f"Answer({self.reply})"


class Agent:
    def __init__(self, project, session):
        self.project, self.session = project, session
        self._numbers = itertools.count(1)
        self.last = {}

    def send(self, event, env=None, **fields):
        payload = {"session_id": self.session, "cwd": str(self.project.root), "hook_event_name": event}
        done = self.project.hdr("hook", "--harness", "claude", stdin=json.dumps(payload | fields), env=env)
        assert done.returncode == 0, done.stderr
        return Answer(json.loads(done.stdout or "{}"))

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def stop(self, **fields):
        return self.send("Stop", **{"stop_hook_active": False, "background_tasks": [], **fields})

    def before(self, tool, **tool_input):
        """Ask for a verdict. Nothing runs."""
        call = f"{self.session}-call-{next(self._numbers)}"
        self.last = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": call}
        return self.send("PreToolUse", **self.last)

    def after(self, output="", status=0, call=None):
        call = call or self.last
        if status:
            return self.send("PostToolUseFailure", **call, error=f"Exit code {status}\n{output}")
        response = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        return self.send("PostToolUse", **call, tool_response=response)

    def judge(self, command):
        return self.before("Bash", command=command)

    def shell(self, command, approve=False):
        """Run a command that is safe in the scratch repository. Returns the refusal or the after-reply."""
        answer = self.judge(command)
        if answer.decision == "deny" or (answer.decision == "ask" and not approve):
            self.send("PostToolBatch", tool_calls=[self.last])
            return answer
        done = self.project.run("bash", "-c", answer.command or command, env={"CLAUDECODE": "1"})
        return self.after(done.stdout + done.stderr, done.returncode)

    def script(self, text):
        """Run shell text as a program that hdr cannot see into."""
        path = self.project.home / "program"
        path.with_name("program.txt").write_text(text)
        # Like a real script, it has the names of the files that it writes.
        path.write_text(f'#!/bin/bash\n# {" ".join(text.split())}\neval "$(sed "" "$0.txt")"\n')
        path.chmod(0o755)
        return self.shell(str(path))

    def write(self, name, content, approve=False):
        answer = self.before("Write", file_path=str(self.project.root / name), content=content)
        if answer.decision == "deny" or (answer.decision == "ask" and not approve):
            return answer
        self.project.write(name, content)
        return self.send("PostToolUse", **self.last, tool_response={"type": "update"})
