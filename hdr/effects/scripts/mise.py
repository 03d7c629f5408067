"""The tasks that `mise run` would run."""

import fnmatch
import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence

from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.model import ShellText
from hdr.effects.scripts.with_shebang import text_for_shebang
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Command, ScriptText
from hdr.shell.options import options_of
from hdr.util.jsontext import Json, JsonObject

_MAX_TASKS = 100
_MAX_PARENTS = 4


def mise_texts(command: Command, cwd: str, files: ScriptFiles, environ: Mapping[str, str]) -> list[ShellText]:
    program = command.entry
    options = options_of(program, command.words[1:], end_after=0)
    words = (
        options.operands[1:]
        if [word.text for word in options.operands[:1]] == ["tasks"]
        else options.operands
    )
    if words and words[0].text in ("run", "r"):
        after = options_of(program, words[1:], end_after=0)
        options.given += after.given
        words = after.operands
    elif not words or words[0].text in word_list("mise_subcommands"):
        return []
    if options.has("-n", "--dry-run", "-h", "--help"):
        return []
    folder = os.path.normpath(os.path.join(cwd, options.value(*program.chdir)))
    for _ in range(_MAX_PARENTS):
        tasks = _Tasks(folder, files, {"cwd": cwd, "env.HOME": environ.get("HOME", UNKNOWN)})
        for group in "\n".join(word.text for word in words).split("\n:::\n"):
            name, *arguments = group.split("\n")
            tasks.run(name or "default", [each for each in arguments if each != "--"])
        if tasks.texts or files.exists(f"{folder}/.git"):
            break
        folder = os.path.dirname(folder)
    return tasks.texts


def _table(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _strings(value: Json) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


class _Tasks:
    def __init__(self, folder: str, files: ScriptFiles, values: dict[str, str]) -> None:
        self._folder, self._files = folder, files
        self._values = values | {"config_root": folder}  # for templates
        self._environment: JsonObject = {}
        self._tasks: dict[str, tuple[JsonObject, ScriptText]] = {}
        self._started: set[str] = set()
        self.texts: list[ShellText] = []
        for script in filter(None, [files.read(f"{folder}/{name}") for name in word_list("mise_files")]):
            try:
                document = tomllib.loads(script.text)
            except tomllib.TOMLDecodeError:
                continue
            self._environment |= _table(document.get("env"))
            for table in ("vars", "env"):
                for name, value in _table(document.get(table)).items():
                    self._values[f"{table}.{name}"] = self._render(value)
            for name, task in _table(document.get("tasks")).items():
                self._tasks[name] = _table(task) or {"run": task}, script

    def run(self, pattern: str, arguments: Sequence[str]) -> None:
        if pattern in self._started or len(self._started) >= _MAX_TASKS:
            return
        self._started.add(pattern)
        names = fnmatch.filter(self._tasks, pattern)
        names = names or [
            name for name, (task, _) in self._tasks.items() if pattern in _strings(task.get("alias"))
        ]
        for name in names:
            self._run_task(name, arguments)
        for folder in () if names else word_list("mise_task_folders"):
            path = f"{self._folder}/{folder}/{pattern.replace(':', '/')}"
            if script := self._files.read(path) or self._files.read(path + ".sh"):
                depends = re.search(r"^# ?\[?MISE\]? depends ?= ?\[(.*)\]", script.text, re.MULTILINE)
                self._run_all(re.findall(r'"([^"]+)"', depends[1]) if depends else [])
                self.texts.append(
                    ShellText(shlex.join([script.start.path, *arguments]), script.start, self._folder)
                )

    def _run_all(self, calls: Json) -> None:
        for name, *arguments in filter(None, map(str.split, _strings(calls))):
            self.run(name, arguments)

    def _run_task(self, name: str, arguments: Sequence[str]) -> None:
        task, script = self._tasks[name]
        self._run_all(task.get("depends"))
        folder = os.path.normpath(os.path.join(self._folder, self._render(task.get("dir", "."))))
        environment = self._environment | _table(task.get("env"))
        variables = {key: self._render(value) for key, value in environment.items() if key != "_"}
        steps = task.get("run", task.get("file"))
        steps = steps if isinstance(steps, list) else [steps]
        header = re.search(
            rf"""^(\[tasks\.)?["']?{re.escape(name)}["']?\s*[]=.]""", script.text, re.MULTILINE
        )
        for number, step in enumerate(steps, 1):
            if not isinstance(step, str):
                self._run_all(_table(step).get("task") or _table(step).get("tasks"))
                continue
            at = script.text.find(step.split("\n")[0], header.start() if header else 0)
            line = script.text.count("\n", 0, at if at >= 0 else header.start() if header else 0) + 1
            text = text_for_shebang(self._render(step))
            if number == len(steps) and arguments and "{{arg" not in step.replace(" ", ""):
                text = f"{text.rstrip()} {shlex.join(arguments)}"
            found = ShellText(text, script.start.replace(number=line), None if UNKNOWN in folder else folder)
            found.variables, found.stops_at_error = variables, True
            found.may_not_run = "confirm" in task or "{%" in step
            self.texts.append(found)
        self._run_all(task.get("depends_post"))

    def _render(self, template: Json) -> str:
        if not isinstance(template, str):
            return UNKNOWN
        template = re.sub(r"\{%.*?%\}", "", template)
        return re.sub(r"\{\{(.*?)\}\}", lambda match: self._values.get(match[1].strip(), UNKNOWN), template)
