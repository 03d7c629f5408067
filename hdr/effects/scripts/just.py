"""The recipes of a justfile that just would run."""

import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.model import ShellText
from hdr.effects.scripts.with_shebang import text_for_shebang
from hdr.shell.model import UNKNOWN, Command, ScriptLine, ScriptText, Word
from hdr.shell.options import options_of

_NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_MAX_RECIPES = 100
_MAX_FILES = 20
_MAX_LENGTH = 50_000
_NAME = r"[A-Za-z_][\w-]*"
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)"""
_PARAMETER = re.compile(rf"([*+]?)(\$?)({_NAME})(?:\s*=\s*({_STRING}|\([^()]*\)|{_NAME}))?")
HEADER = re.compile(rf"""@?({_NAME})((?:{_STRING}|[^:"'`])*):(?!=)(.*)""")
_TOKEN = re.compile(rf"{_STRING}|{_NAME}\([^()]*\)|{_NAME}|\S")
_OTHER_SYSTEMS = {"windows", "openbsd"} | ({"linux"} if os.uname().sysname == "Darwin" else {"macos"})


@dataclass
class _Recipe:
    parameters: list[tuple[str, str, str, str]]  # `*` or `+`, `$`, the name, and the default
    dependencies: str
    attributes: str
    lines: list[tuple[str, ScriptLine]] = field(default_factory=list)


def just_texts(command: Command, cwd: str, files: ScriptFiles, environ: Mapping[str, str]) -> list[ShellText]:
    program = command.entry
    options = options_of(program, _with_settings_joined(command.words[1:]), end_after=0)
    if options.has(*program.options("no_command")):
        return []
    words, overrides = [word.text for word in options.operands], {}
    while words and (assignment := re.fullmatch(rf"({_NAME})=(.*)", words[0])):
        overrides[assignment[1]] = assignment[2]
        del words[0]
    overrides |= dict(word.text.partition("=")[::2] for word in options.values("--set"))
    search_from = cwd
    if words and "/" in words[0]:  # `just docs/build`
        folder, _, name = words[0].rpartition("/")
        search_from, words[:1] = os.path.normpath(os.path.join(cwd, folder)), [name] if name else []
    named = options.value(*program.options("file"))
    script = files.read(os.path.join(cwd, named)) if named else files.find_upwards(search_from, _NAMES)
    if script is None:
        return []
    justfile = _Justfile(script, files, cwd, {**dict.fromkeys(environ, UNKNOWN), **command.variables})
    justfile.environ.update({"HOME": environ["HOME"]} if "HOME" in environ else {})
    justfile.values |= overrides
    if folder := options.value(*program.chdir):
        justfile.folder = os.path.normpath(os.path.join(cwd, folder))
    return justfile.run_words(words)


def _with_settings_joined(words: Sequence[Word]) -> list[Word]:
    """`--set NAME VALUE` becomes `--set NAME=VALUE`."""
    joined: list[Word] = []
    for at, word in enumerate(words):
        is_value = at > 1 and words[at - 2].text == "--set"
        joined.append(Word(f"{joined.pop().text}={word.text}") if is_value else word)
    return joined


class _Justfile:
    def __init__(self, script: ScriptText, files: ScriptFiles, cwd: str, environ: dict[str, str]) -> None:
        self._files, self._cwd, self.environ = files, cwd, environ
        self.folder = self._own_folder = os.path.dirname(script.start.path)
        self.values: dict[str, str] = {}
        self._expressions: dict[str, str] = {}
        self._exported: list[str] = []
        self._settings: dict[str, str] = {}
        self._recipes: dict[str, _Recipe] = {}
        self._aliases: dict[str, str] = {}
        self._modules: dict[str, str] = {}
        self._paths: list[str] = []
        self._started: set[tuple[str, ...]] = set()
        self._texts: list[ShellText] = []
        self._read(script)
        if folder := self._settings.get("working-directory"):
            self.folder = os.path.normpath(os.path.join(self.folder, self._evaluate(folder, {})))

    def _read(self, script: ScriptText) -> None:
        self._paths.append(script.start.path)
        recipe, attributes = None, ""
        for number, line in enumerate(script.text.split("\n"), 1):
            if not line.strip() or line[0] in " \t":
                if recipe:
                    recipe.lines.append((line, script.start.replace(number=number)))
            elif line[0] == "[":
                attributes += line
            elif line[0] != "#":
                recipe = self._read_item(line.rstrip(), attributes, os.path.dirname(script.start.path))
                attributes = ""

    def _read_item(self, line: str, attributes: str, folder: str) -> _Recipe | None:
        if match := re.match(rf"(?:(alias|set|export)\s+)?({_NAME})\s*:=\s*(.*)", line):
            kind, name, value = match.groups()
            {"alias": self._aliases, "set": self._settings}.get(kind, self._expressions)[name] = value
            self._exported += [name] if kind == "export" else []
        elif match := re.fullmatch(rf"set\s+({_NAME})", line):
            self._settings[match[1]] = "true"
        elif match := re.fullmatch(rf"mod\??\s+({_NAME})\s*({_STRING})?", line):
            self._modules[match[1]] = os.path.join(folder, match[2][1:-1] if match[2] else match[1])
        elif match := re.fullmatch(rf"import\??\s+({_STRING})", line):
            script = self._files.read(os.path.join(folder, match[1][1:-1]))
            if script and script.start.path not in self._paths and len(self._paths) < _MAX_FILES:
                self._read(script)
        elif match := HEADER.match(line):
            systems = set(re.findall(r"\b(?:linux|macos|unix|windows|openbsd)\b", attributes))
            if not systems or systems - _OTHER_SYSTEMS:
                self._recipes[match[1]] = _Recipe(_PARAMETER.findall(match[2]), match[3], attributes)
                return self._recipes[match[1]]
        return None

    def run_words(self, words: list[str]) -> list[ShellText]:
        marked = [name for name, recipe in self._recipes.items() if "[default]" in recipe.attributes]
        words = words or (marked or list(self._recipes))[:1]
        while words:
            name, _, inner = words[0].partition("::")
            if path := self._modules.get(name):
                found = map(self._files.read, (path, f"{path}.just", f"{path}/mod.just", f"{path}/justfile"))
                if script := next(filter(None, found), None):
                    module = _Justfile(script, self._files, self._cwd, self.environ)
                    self._texts += module.run_words([inner, *words[1:]] if inner else words[1:])
                break
            name = self._aliases.get(name, name)
            if name not in self._recipes:
                break
            parameters = self._recipes[name].parameters
            count = len(words) if any(each[0] for each in parameters) else len(parameters)
            self._run(name, words[1 : count + 1], may_not_run=False)
            words = words[count + 1 :]
        return self._texts

    def _run(self, name: str, arguments: Sequence[str], *, may_not_run: bool) -> None:
        recipe = self._recipes.get(name)
        if recipe is None or (name, *arguments) in self._started or len(self._started) >= _MAX_RECIPES:
            return
        self._started.add((name, *arguments))
        may_not_run |= "confirm" in recipe.attributes
        local: dict[str, str] = {}
        for at, (repeats, _, parameter, default) in enumerate(recipe.parameters):
            given = arguments[at:] if repeats else arguments[at : at + 1]
            local[parameter] = " ".join(given) if given else self._evaluate(default, local)
        before, _, after = recipe.dependencies.partition("#")[0].partition("&&")
        self._run_dependencies(before, local, may_not_run)
        for text in self._body(recipe, local):
            text.may_not_run = may_not_run
            if self._settings.get("positional-arguments") == "true" or "positional" in recipe.attributes:
                text.arguments = [Word(each) for each in (name, *arguments)]
            self._texts.append(text)
        self._run_dependencies(after, local, may_not_run)

    def _run_dependencies(self, text: str, local: Mapping[str, str], may_not_run: bool) -> None:
        for with_arguments, plain in re.findall(rf"\(([^()]*)\)|({_NAME})", text):
            name, *tokens = _TOKEN.findall(with_arguments or plain) or [""]
            self._run(name, [self._evaluate(token, local) for token in tokens], may_not_run=may_not_run)

    def _body(self, recipe: _Recipe, local: Mapping[str, str]) -> list[ShellText]:
        exports_all = self._settings.get("export") == "true"
        names = [*self._expressions, *local] if exports_all else self._exported
        names = [*names, *[name for _, dollar, name, _ in recipe.parameters if dollar]]
        exported = {name: self._evaluate(name, local) for name in names}
        folder = self._cwd if "no-cd" in recipe.attributes else self.folder
        if match := re.search(rf"working-directory[(:]\s*({_STRING})", recipe.attributes):
            folder = os.path.normpath(os.path.join(self.folder, match[1][1:-1]))
        cwd = None if UNKNOWN in folder else folder
        body = textwrap.dedent("\n".join(line for line, _ in recipe.lines))
        body = re.sub(r"\{\{(.*?)\}\}", lambda match: self._evaluate(match[1], local), body)
        if not body.strip():
            return []
        start = recipe.lines[0][1]
        if body.startswith("#!") or "[script" in recipe.attributes:
            return [ShellText(text_for_shebang(body), start, cwd, exported)]
        texts, number = [], start.number
        for line in re.split(r"(?<!\\)\n", body):
            texts.append(ShellText(line.lstrip("@-"), start.replace(number=number), cwd, exported))
            texts[-1].may_fail = line.lstrip("@").startswith("-")
            number += line.count("\n") + 1
        return texts

    def _evaluate(self, expression: str, local: Mapping[str, str]) -> str:
        """Strings, variables and a few functions, joined by `+` and `/`. Anything else is unknown."""
        tokens = _TOKEN.findall(expression)
        tokens = tokens[: tokens.index("#")] if "#" in tokens else tokens
        tokens = tokens[1:-1] if tokens[:1] == ["("] and tokens[-1:] == [")"] else tokens
        if not set(tokens[1::2]) <= {"+", "/"} or (tokens and len(tokens) % 2 == 0):
            return UNKNOWN
        text = "".join(
            token.strip("+") if at % 2 else self._operand(token, local) for at, token in enumerate(tokens)
        )
        return text if len(text) <= _MAX_LENGTH else UNKNOWN

    def _operand(self, token: str, local: Mapping[str, str]) -> str:
        if token[0] in "'\"":
            return token[1:-1].replace('\\"', '"')
        name, is_call, rest = token.partition("(")
        if not is_call:
            if name not in local and name not in self.values and name in self._expressions:
                self.values[name] = UNKNOWN  # if it refers to itself
                self.values[name] = self._evaluate(self._expressions[name], {})
            return local.get(name, self.values.get(name, UNKNOWN))
        arguments = [self._evaluate(each, local) for each in rest[:-1].split(",")]
        if name in ("env", "env_var", "env_var_or_default"):
            has_default = len(arguments) > 1 and not any(key.startswith("dotenv") for key in self._settings)
            return self.environ.get(arguments[0], arguments[1] if has_default else UNKNOWN)
        folders = {"justfile": self._own_folder, "invocation": self._cwd, "home": self.environ.get("HOME")}
        if name == "just_executable":
            return "just"
        return (
            folders.get(name.removesuffix("_directory").removesuffix("_dir") if "_dir" in name else "")
            or UNKNOWN
        )
