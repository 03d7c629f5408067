"""How each real harness is pointed at the scripted model, and what its tools are called.

`launch` gives the command line and environment, and does what a person would have done: trusting
the project and approving its hooks.
"""

import json
import re
from pathlib import Path

from tests.live.script import tool

TOOLS = Path(__file__).parents[2] / ".tools"
PROMPT = "Run the script."


def _save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))


class Harness:
    name = ""  # hdr's name for it, and its program's
    has_subagents = True
    package = ""  # in .tools; if none is named, the program is found by its link there
    last_line = "end"  # of the journal after a headless run
    tools_under_other_names = frozenset()  # a hook gets these under another name, or not at all

    def __init__(self, project):
        self.project = project

    def call(self, step):
        """The harness's own tool name and arguments for a step."""
        if step.kind == "tool":
            return step.fields["name"], step.fields["arguments"]
        return getattr(self, step.kind)(**step.fields)

    def following(self, step):
        """Steps that the harness needs after this one."""
        return []

    def declared_tools(self):
        """The tools that its package names, which the model may be offered only later or elsewhere."""
        return set()

    def absolute(self, path):
        return str(self.project.root / path)


class Claude(Harness):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    tools_under_other_names = frozenset(
        [
            "FileEdit",
            "FileRead",
            "FileWrite",
            "Mcp",
            "ListMcpResources",
            "ReadMcpResource",
            "ReadMcpResourceDir",
        ]
    )

    def declared_tools(self):
        types = (TOOLS / "node_modules" / self.package / "sdk-tools.d.ts").read_text()
        return set(re.findall(r"export interface (\w+)Input ", types))

    def launch(self, url, arguments):
        # Allowing the tools, where bypass mode would refuse root, leaves hdr as the only gate.
        allowed = "Bash,Read,Write,Edit,Grep,Glob,Agent,mcp__demo"
        environment = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        granted = [] if "--allowedTools" in arguments else ["--allowedTools", allowed]
        prompt = [] if "--input-format" in arguments else [PROMPT]
        return ["-p", *prompt, "--permission-mode", "default", *granted, *arguments], environment

    def shell(self, command, **more):
        return "Bash", {"command": command, **more}

    def read(self, path):
        return "Read", {"file_path": self.absolute(path)}

    def write(self, path, content):
        return "Write", {"file_path": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "Edit", {"file_path": self.absolute(path), "old_string": old, "new_string": new}

    def subagent(self, prompt):
        return "Agent", {"description": "Subtask", "prompt": prompt, "run_in_background": False}


class OldClaude(Claude):
    package = "old-claude-code"


class Codex(Harness):
    name = "codex"
    package = "@openai/codex"
    tools_under_other_names = frozenset(["exec_command", "write_stdin", "exec", "wait"])
    model = "gpt-5.5"
    trust = ("--trust",)
    sandbox = ("--sandbox", "danger-full-access")  # which leaves hdr as the only gate

    def launch(self, url, arguments):
        (self.project.home / ".codex").mkdir(exist_ok=True)
        provider = (
            f'{{name="mock", base_url="{url}/v1", wire_api="responses", env_key="MOCK_API_KEY", '
            "request_max_retries=0, stream_max_retries=0}"
        )
        settings = [
            f'model="{self.model}"',
            'model_provider="mock"',
            f"model_providers.mock={provider}",
            "analytics.enabled=false",
            'approval_policy="never"',
            "features.multi_agent_v2=true",
            "check_for_update_on_startup=false",
            "allow_login_shell=false",  # a login shell would reset PATH, which holds hdr
        ]
        options = [word for setting in settings for word in ("-c", setting)]
        trust = [*self.trust, "--dangerously-bypass-hook-trust", *self.sandbox]
        return ["exec", *options, *trust, *arguments, PROMPT], {"MOCK_API_KEY": "dummy"}

    def shell(self, command, **more):
        return "exec_command", {"cmd": command, **more}

    def read(self, path):
        return self.shell(f"cat {path}")

    def write(self, path, content):
        return self.patch(f"*** Add File: {path}\n" + "".join(f"+{line}\n" for line in content.splitlines()))

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}\n@@\n-{old}\n+{new}\n")

    def patch(self, body):
        return "apply_patch", f"*** Begin Patch\n{body}*** End Patch\n"

    def subagent(self, prompt):
        return "collaboration.spawn_agent", {"task_name": "worker", "message": prompt, "fork_turns": "none"}

    def following(self, step):
        return [tool("collaboration.wait_agent", timeout_ms=120_000)] if step.kind == "subagent" else []


class CodexConfined(Codex):
    sandbox = ()


class CodexCodeMode(Codex):
    """Every call is made from JavaScript."""

    model = "gpt-6.3-astra"

    def call(self, step):
        name, arguments = super().call(step)
        if name.startswith("collaboration."):
            return name, arguments
        return "exec", f"text(await tools.{name}({json.dumps(arguments)}))"


class OldCodex(Codex):
    package = "old-codex"
    trust = ()

    def launch(self, url, arguments):
        trusted = f'[projects."{self.project.root}"]\ntrust_level = "trusted"\n'
        self.project.write("../.codex/config.toml", trusted)
        return super().launch(url, arguments)


class OldCodexCodeMode(OldCodex, CodexCodeMode):
    model = Codex.model

    def launch(self, url, arguments):
        return super().launch(url, ["-c", "features.code_mode=true", *arguments])


class Opencode(Harness):
    name = "opencode"

    def launch(self, url, arguments):
        # opencode fetches its plugin package into each configuration folder unless that looks done.
        for folder in (self.project.home / ".config/opencode", self.project.root / ".opencode"):
            lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
            _save(folder / "package-lock.json", lock)
            (folder / "node_modules").mkdir(exist_ok=True)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"mock": {"tool_call": True, "limit": {"context": 200_000, "output": 8000}}},
        }
        config = {"provider": {"mock": provider}, "enabled_providers": ["mock"], "model": "mock/mock"}
        switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        environment = {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}
        environment["OPENCODE_CONFIG_CONTENT"] = json.dumps({**config, "share": "disabled"})
        return ["run", PROMPT, "--auto", *arguments], environment

    def shell(self, command, **more):
        return "bash", {"command": command, **more}

    def read(self, path):
        return "read", {"filePath": self.absolute(path)}

    def write(self, path, content):
        return "write", {"filePath": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "edit", {"filePath": self.absolute(path), "oldString": old, "newString": new}

    def subagent(self, prompt):
        return "task", {"description": "Subtask", "prompt": prompt, "subagent_type": "general"}


class Pi(Harness):
    name = "pi"
    has_subagents = False

    def launch(self, url, arguments):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        models = {"providers": {"mock": {**provider, "models": [{"id": "mock"}]}}}
        _save(self.project.home / ".pi/agent/models.json", models)
        options = ["--provider", "mock", "--model", "mock", "--approve", *arguments]
        prompt = [] if "rpc" in arguments else ["-p", PROMPT]
        return [*options, *prompt], {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}

    def shell(self, command):
        return "bash", {"command": command}

    def read(self, path):
        return "read", {"path": path}

    def write(self, path, content):
        return "write", {"path": path, "content": content}

    def edit(self, path, old, new):
        return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}


class Gemini(Harness):
    name = "gemini"

    def launch(self, url, arguments):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"disableLoopDetection": True},
        }
        path = self.project.home / ".gemini/settings.json"
        _save(path, settings | (json.loads(path.read_text()) if path.exists() else {}))
        _save(path.with_name("trustedFolders.json"), {str(self.project.root): "TRUST_FOLDER"})
        environment = {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_NO_RELAUNCH": "1",
        }
        return ["-p", PROMPT, "--model", "gemini-2.5-pro", "--approval-mode", "yolo", *arguments], environment

    def shell(self, command, workdir=None):
        return "run_shell_command", {"command": command} | ({"dir_path": workdir} if workdir else {})

    def read(self, path):
        return "read_file", {"file_path": path}

    def write(self, path, content):
        return "write_file", {"file_path": path, "content": content}

    def edit(self, path, old, new):
        return "replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit."}

    def subagent(self, prompt):
        return "invoke_agent", {"agent_name": "generalist", "prompt": prompt}


class Copilot(Harness):
    name = "copilot"
    package = "@github/copilot"

    def launch(self, url, arguments):
        environment = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
            "COPILOT_ALLOW_ALL": "true",  # this trusts the folder too
            "COPILOT_AUTO_UPDATE": "false",
            # It unpacks itself at the first start, which takes seconds, so the tests share that copy.
            "COPILOT_PKG_CACHE_HOME": str(TOOLS / "copilot-cache"),
        }
        return ["-p", PROMPT, *arguments], environment

    def shell(self, command, **more):
        return "bash", {"command": command, "description": "Run it", **more}

    def read(self, path):
        return "view", {"path": self.absolute(path)}

    def write(self, path, content):
        return "create", {"path": self.absolute(path), "file_text": content}

    def edit(self, path, old, new):
        return "edit", {"path": self.absolute(path), "old_str": old, "new_str": new}

    def subagent(self, prompt):
        return "task", {"agent_type": "general-purpose", "name": "sub", "description": "Do", "prompt": prompt}


class Qwen(Harness):
    name = "qwen"
    package = "@qwen-code/qwen-code"
    last_line = "stop"

    def declared_tools(self):
        """The tools for audio and video, which start with `omni_`, are left out. They count as opaque."""
        chunks = (path.read_bytes() for path in (TOOLS / "node_modules" / self.package).glob("chunks/*.js"))
        source = next(text for text in chunks if b'SHELL: "run_shell_command"' in text).decode()
        table = source[source.rindex("= {", 0, source.index('SHELL: "run_shell_command"')) :]
        return set(re.findall(r'[A-Z]: "((?!omni_)\w+)"', table.partition("\n};")[0]))

    def launch(self, url, arguments):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        path = self.project.home / ".qwen/settings.json"
        _save(path, settings | (json.loads(path.read_text()) if path.exists() else {}))
        environment = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "mock"}
        # These two make it start sooner.
        environment |= {"QWEN_CODE_NO_RELAUNCH": "true", "NODE_COMPILE_CACHE": str(TOOLS / "node-cache")}
        return ["--auth-type", "openai", "--yolo", "-p", PROMPT, *arguments], environment

    def shell(self, command, workdir=None, **more):
        folder = {"directory": self.absolute(workdir)} if workdir else {}
        return "run_shell_command", {"command": command, **folder, **more}

    def read(self, path):
        return "read_file", {"file_path": self.absolute(path)}

    def write(self, path, content):
        return "write_file", {"file_path": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "edit", {"file_path": self.absolute(path), "old_string": old, "new_string": new}

    def subagent(self, prompt):
        arguments = {"description": "Subtask", "prompt": prompt, "subagent_type": "general-purpose"}
        return "agent", arguments | {"run_in_background": False}


HARNESSES = {
    "claude": Claude,
    "codex": Codex,
    "codex-code": CodexCodeMode,
    "opencode": Opencode,
    "pi": Pi,
    "gemini": Gemini,
    "copilot": Copilot,
    "qwen": Qwen,
}
DRIVERS = HARNESSES | {
    "codex-confined": CodexConfined,
    "old-claude": OldClaude,
    "old-codex": OldCodex,
    "old-codex-code": OldCodexCodeMode,
}
