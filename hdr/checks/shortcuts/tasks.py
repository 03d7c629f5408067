"""Reads the shell commands in package scripts, Makefiles, justfiles, CI workflows and the like."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hdr.checks.shortcuts.documents import load, settings_in, table_in, texts_in
from hdr.checks.shortcuts.model import UnreadableFile
from hdr.checks.shortcuts.signs import may_hold_settings
from hdr.checks.shortcuts.tools import is_listed
from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.just import HEADER
from hdr.effects.scripts.make_variables import Variables
from hdr.effects.scripts.makefile import Makefile
from hdr.shell.model import UNKNOWN, ScriptLine, ScriptText, Unreadable

_NEVER = re.compile(r"(?:\$\{\{)?\s*(?:false|0)\s*(?:&&[^|]*)?(?:\}\})?|[^|]*&&\s*false\s*(?:\}\})?")
_ALWAYS = re.compile(r"(?i)(?:\$\{\{)?\s*(?:true|yes)\s*(?:\}\})?")
_ONLY_BY_HAND = "a workflow that starts only by hand"
_JENKINS_STEP = re.compile(
    r"""\bstage *\(['"](?P<stage>[^'"\n]*)|\b(?:sh|bat)[ (]+(?:label: *['"][^'"\n]*['"], *)?(?:script: *)?"""
    r"""(?P<quote>'{3}|"{3}|['"])(?P<script>(?s:\\.|[^\\])*?)(?P=quote)"""
)


@dataclass
class Task:
    """Text that gets a shell of its own."""

    place: str  # the name of its script, target or job
    text: str
    options: str = ""  # those of its shell, such as `-e`
    excuse: str = ""  # why its failure does not count, or why it does not run
    title: str = ""  # the name of its step


Reader = Callable[[str, str], Iterator[Task]]


def reader_of(path: str) -> Reader | None:
    name = path.rpartition("/")[2].lower()
    if name in ("package.json", "composer.json", "deno.json"):
        return _package_scripts
    if name in ("makefile", "gnumakefile") or name.endswith(".mk"):
        return _makefile
    if name in ("justfile", ".justfile") or name.endswith(".just"):
        return _justfile
    if name == "tox.ini":
        return _tox
    if name == "jenkinsfile":
        return _jenkins
    if is_workflow(path) or re.fullmatch(r"(?:taskfile|\.?lefthook)\.ya?ml", name):
        return _github if ".github/" in path else _gitlab if "gitlab" in path else _other_pipeline
    is_script = re.fullmatch(
        r"(?:run[-_]?)?(?:tests?|checks?|lint|ci|cibuild|verify)(?:[-_]\w+)?(?:\.sh)?", name
    )
    return _script if path.startswith(".husky/pre-") or (is_script and may_hold_settings(path)) else None


def is_workflow(path: str) -> bool:
    folders = r"^\.(?:github/(?:workflows|actions)|gitlab|circleci|buildkite)/.*"
    return bool(re.search(rf"(?:{folders}|gitlab-ci|\.travis|\.drone|pipelines)\.ya?ml$|Jenkinsfile$", path))


def _script(path: str, text: str) -> Iterator[Task]:
    if text and (not text.startswith("#!") or "sh" in text.partition("\n")[0]):
        yield Task(path.rpartition("/")[2], text, "-e" if path.startswith(".husky/") else "")


def _tox(path: str, text: str) -> Iterator[Task]:
    sections = table_in(load(path, text))
    for name in sections:
        section = table_in(sections, name)
        is_ignored = _ALWAYS.fullmatch("".join(texts_in(section.get("ignore_outcome"))))
        for line in "".join(texts_in(section.get("commands"))).replace("\\\n", " ").split("\n"):
            task = _recipe_line(name, re.sub(r"\{.*?\}+", "$UNKNOWN", line))
            yield replace(task, excuse="`ignore_outcome`") if is_ignored else task


def _other_pipeline(path: str, text: str) -> Iterator[Task]:
    """Most other systems keep commands under the same few keys."""
    for setting in settings_in(load(path, text), _pipeline_excuse):
        *outer, last = setting.key.split(".")
        if last in ("run", "command", "commands", "script", "bash", "cmds", "cmd"):
            yield Task(outer[1] if outer[1:] else last, setting.value, "-e", setting.mark)


def _pipeline_excuse(entry: dict[str, object]) -> str:
    written = [f"{key}: {value}" for key, value in entry.items() if isinstance(value, str)]
    return next((f"`{each}`" for each in written if is_listed("pipeline_excuses", each.lower())), "")


def _jenkins(path: str, text: str) -> Iterator[Task]:
    stage = "pipeline"
    for found in _JENKINS_STEP.finditer(re.sub(r"(?m)^\s*//.*", "", text)):
        stage = found["stage"] or stage
        if found["script"]:
            yield Task(stage, found["script"], "-e")


def _package_scripts(path: str, text: str) -> Iterator[Task]:
    document = load(path, text)
    for name, script in (table_in(document, "scripts") or table_in(document, "tasks")).items():
        for line in texts_in(script):
            yield Task(name, re.sub(r"^@(?!php\b)", "composer ", line).removeprefix("@"))


class _OneFile(ScriptFiles):
    """It has one version of a Makefile, and nothing that the Makefile includes."""

    def __init__(self, text: str) -> None:
        self._text = text

    def read(self, path: str) -> ScriptText | None:
        return ScriptText(self._text, ScriptLine(path)) if path == "/Makefile" else None

    def glob(self, pattern: str, folder: str) -> list[str] | None:
        return None


def _makefile(path: str, text: str) -> Iterator[Task]:
    files = _OneFile(text)
    makefile = Makefile("/", files, Variables("/", files, {}))
    try:
        makefile.read("Makefile")
        ignoring = [rule.prerequisites for rule in makefile.rules.get(".IGNORE", [])]
        if re.search(
            r"(?:^| )(?:-[a-z]*i[a-z]*|--ignore-errors)(?: |$)", makefile.variables.expand("$(MAKEFLAGS)")
        ):
            ignoring.append([])
        flags = makefile.variables.expand("$(.SHELLFLAGS) $(SHELL)")
        for target, rules in makefile.rules.items():
            is_ignored = any(not names or target in names for names in ignoring)
            for rule in [] if target.startswith(".") else rules:
                yield from (
                    Task(target, f"make {name}") for name in rule.prerequisites if name in makefile.rules
                )
                for line in rule.recipe:
                    # `$(PYTEST)` that is set elsewhere most likely names its program.
                    named = re.sub(
                        r"\$[({]([A-Z]+)[)}]", lambda name: _variable(makefile, name[1]), line.text
                    )
                    command = makefile.variables.expand(named).replace(UNKNOWN, "$UNKNOWN")
                    task = _recipe_line(target, command, "-o pipefail" if "pipefail" in flags else "")
                    task.excuse = task.excuse or ("`.IGNORE` or `-i`" if is_ignored else "")
                    yield task
    except Unreadable as error:
        raise UnreadableFile(path) from error


def _variable(makefile: Makefile, name: str) -> str:
    is_program = name in ("MAKE", "PYTHON", "PYTEST", "GO", "CARGO", "NPM")
    return name.lower() if is_program and name not in makefile.variables.values else f"$({name})"


def _recipe_line(place: str, line: str, options: str = "") -> Task:
    command = line.lstrip("@-+ \t")
    return Task(place, command, options, "a leading `-`" if "-" in line[: len(line) - len(command)] else "")


def _justfile(path: str, text: str) -> Iterator[Task]:
    values = dict(re.findall(r"""(?m)^(?:export )?([\w-]+) *:= *["'](.*)["'] *$""", text))
    text = re.sub(r"\{\{ *(.*?) *\}\}", lambda name: values.get(name[1], "$UNKNOWN"), text)
    for header, body in re.findall(r"(?m)^([^\s#\[].*)\n?((?:[ \t].*\n?|\n)*)", text.replace("\\\n", " ")):
        if recipe := HEADER.match(header):
            name, needed = recipe[1], recipe[3].partition("#")[0]
            yield from (Task(name, f"just {each}") for each in re.findall(r"[\w-]+", needed))
            if body.lstrip().startswith("#!"):
                yield Task(name, body)
            else:
                yield from (_recipe_line(name, line) for line in body.split("\n") if line.strip())


def _github(path: str, text: str) -> Iterator[Task]:
    workflow = table_in(load(path, text))
    events = set(table_in(workflow, "on") or texts_in(workflow.get("on")))
    for name in table_in(workflow, "jobs") or ["runs"]:
        job = table_in(workflow, "jobs", name) or table_in(workflow, "runs")
        steps = job.get("steps")
        for step in map(table_in, steps if isinstance(steps, list) else [job]):
            shells = [step, table_in(job, "defaults", "run"), table_in(workflow, "defaults", "run")]
            shell = next((str(each["shell"]) for each in shells if "shell" in each), "")
            excuse = _github_excuse(step) or _github_excuse(job)
            excuse = excuse or (_ONLY_BY_HAND if events == {"workflow_dispatch"} else "")
            action = "".join(texts_in(step.get("uses"))).partition("@")[0]
            if is_listed("lint_actions", action) and "setup" not in action:
                script = "npm run lint"
            elif action and not re.search(r"^actions/|setup|cache|install|toolchain|codecov", action):
                script = "./action " + re.sub(r"\W", "-", action)  # it may run anything
            else:
                script = re.sub(r"\$\{\{.*?\}\}", "${UNKNOWN}", "\n".join(texts_in(step.get("run"))))
            title = "" if action else "".join(texts_in(step.get("name")))
            yield Task(name, script, "-eo pipefail" if "bash" in shell else "-e", excuse, title)


def _github_excuse(entry: dict[str, object]) -> str:
    if _ALWAYS.fullmatch("".join(texts_in(entry.get("continue-on-error")))):
        return "`continue-on-error`"
    return "`if: false`" if _NEVER.fullmatch("".join(texts_in(entry.get("if")))) else ""


def _gitlab(path: str, text: str) -> Iterator[Task]:
    pipeline = table_in(load(path, text))
    extended = {base for name in pipeline for base in texts_in(table_in(pipeline, name).get("extends"))}
    for name in pipeline:
        job = table_in(pipeline, name)
        bases = [table_in(pipeline, base) for base in texts_in(job.get("extends"))]
        job = {key: value for each in (*bases, job) for key, value in each.items()}
        if name.startswith(".") and (name in extended or path.endswith("gitlab-ci.yml")):
            continue  # it is a template, which runs only through the jobs that extend it
        rules = job.get("rules")
        entries = [job, *map(table_in, rules[:1])] if isinstance(rules, list) else [job]
        entries = [each for each in entries if each is job or not {"if", "changes", "exists"} & each.keys()]
        excuses = [f"`when: {each['when']}`" for each in entries if each.get("when") in ("manual", "never")]
        allowed = [each.get("allow_failure") for each in entries]
        if any(isinstance(each, dict) or _ALWAYS.fullmatch("".join(texts_in(each))) for each in allowed):
            excuses.append("`allow_failure`")
        for line in [*texts_in(job.get("before_script")), *texts_in(job.get("script"))]:
            yield Task(name, line, "-eo pipefail", "".join(excuses[:1]))
