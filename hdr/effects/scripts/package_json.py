"""The scripts of package.json that npm, pnpm, yarn, bun or npm-run-all would run."""

import fnmatch
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.model import ShellText
from hdr.programs.catalogue import word_list
from hdr.shell.model import Command, ScriptText, Word
from hdr.shell.options import Options, options_of, quoted
from hdr.util.jsontext import JsonObject

_MAX_PACKAGES = 40
_RUN = ("run", "run-script", "rum", "urn")
_SHORT_NAMES = {"t": "test", "tst": "test"}
_INSTALL = ("install", "i", "ci")
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_ON_PUBLISH = ("prepublishOnly", "prepack", "prepare", "postpack", "publish", "postpublish")


@dataclass
class _Package:
    file: ScriptText
    document: JsonObject

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file.start.path)

    @property
    def scripts(self) -> dict[str, str]:
        scripts = self.document.get("scripts")
        items = scripts.items() if isinstance(scripts, dict) else ()
        return {name: text for name, text in items if isinstance(text, str)}

    def texts(self, name: str, arguments: Sequence[Word] = (), *, with_hooks: bool = True) -> list[ShellText]:
        """The script, between its `pre` and `post` scripts."""
        scripts = self.scripts
        if name not in scripts:
            return []
        scripts[name] = " ".join([scripts[name], *[quoted(word).text for word in arguments]])
        names = [f"pre{name}", name, f"post{name}"] if with_hooks else [name]
        return [self._text(each, scripts[each]) for each in names if each in scripts]

    def _text(self, name: str, text: str) -> ShellText:
        content = self.file.text
        key = re.compile(re.escape(json.dumps(name)) + r"\s*:").search(content, content.find('"scripts"'))
        start = self.file.start.replace(number=content.count("\n", 0, key.start() if key else 0) + 1)
        # concurrently's `npm:watch` is short for `npm run watch`.
        if "concurrently" in text:
            text = re.sub(r"""(["']?)\b(npm|pnpm|yarn|bun):([\w:.-]+)\1""", r"'\2 run \3'", text)
        return ShellText(text, start, self.folder)


def package_texts(command: Command, cwd: str, files: ScriptFiles) -> list[ShellText]:
    program = command.entry
    # npm takes its own options from anywhere before `--`. The others pass on what follows the script's name.
    options = options_of(program, command.words[1:], end_after=None if command.name == "npm" else 0)
    words = options.operands
    selected = [word.text for word in options.values(*word_list("workspace_options"))]
    if command.name == "yarn" and [word.text for word in words[:1]] == ["workspace"]:
        selected, words = [word.text for word in words[1:2]], words[2:]
    is_explicit = bool(words) and words[0].text in _RUN
    if is_explicit:
        after = options_of(program, words[1:], end_after=0) if command.name != "npm" else Options([])
        words = after.operands if command.name != "npm" else words[1:]
        options.given += after.given
        selected += [word.text for word in after.values(*word_list("workspace_options"))]
    if command.name == "node":
        is_explicit, words = True, [*options.values("--run"), *words] if options.has("--run") else []
    folder = options.last(*program.chdir, *program.options("project"))
    if options.has("--help", "-h", "--version", "-g", "--global") or (folder and not folder.is_literal):
        return []
    if not words and (is_explicit or command.name != "yarn"):
        return []
    cwd = os.path.normpath(os.path.join(cwd, folder.text)) if folder else cwd
    packages = _load(files.find_upwards(cwd, ("package.json",)))
    if packages and (selected or options.has("-r", "--recursive", "--workspaces", "-ws")):
        packages = _members(packages[0], selected, files)
    call = _Call(command, options, words or [Word("install")], is_explicit, files)
    return [text for package in packages for text in call.texts(package)]


@dataclass
class _Call:
    command: Command
    options: Options
    words: Sequence[Word]  # the script's name or a subcommand, and its arguments
    is_explicit: bool  # it has `run`
    files: ScriptFiles

    def texts(self, package: _Package) -> list[ShellText]:
        program, (first, *arguments) = self.command.name, self.words
        if "runs-package-scripts" not in self.command.entry.traits and program not in ("bun", "node"):
            return self._run_all(package)
        skips_hooks = "--ignore-scripts" in [word.text for word in self.command.words]
        name = first.text if self.is_explicit else _SHORT_NAMES.get(first.text, first.text)
        if not self.is_explicit and name in (*_INSTALL, "publish"):
            is_whole = name == "publish" or all(word.text.startswith("-") for word in arguments)
            events = () if skips_hooks or not is_whole else _ON_PUBLISH if name == "publish" else _ON_INSTALL
            return [text for event in events for text in package.texts(event, with_hooks=False)]
        is_subcommand = not self.is_explicit and (
            name not in ("test", "start", "stop", "restart")
            if program == "npm"
            else name in word_list("package_subcommands") or (program == "bun" and name in ("test", "build"))
        )
        if is_subcommand:
            return []
        if arguments and arguments[0].text == "--" and program != "npm":
            del arguments[0]
        if name not in package.scripts and program in ("pnpm", "yarn"):
            return self._installed_program(package, [first, *arguments])
        is_new_yarn = program == "yarn" and self.files.exists(f"{package.folder}/.yarnrc.yml")
        return package.texts(
            name, arguments, with_hooks=not (skips_hooks or is_new_yarn or program == "node")
        )

    def _run_all(self, package: _Package) -> list[ShellText]:
        """npm-run-all takes several names, which may have wildcards and arguments."""
        texts = []
        for word in self.command.words[1:]:
            pattern, *arguments = word.text.split() or ["-"]
            regex = re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^:]*")
            for name in [name for name in package.scripts if re.fullmatch(regex, name)]:
                texts += package.texts(name, [Word(each) for each in arguments if each != "--"])
        return texts

    def _installed_program(self, package: _Package, words: Sequence[Word]) -> list[ShellText]:
        """`pnpm tsx seed.ts` starts a program where no script has that name."""
        if words[0].text not in word_list("package_interpreters"):
            return []
        text = " ".join([quoted(word).text for word in words])
        return [ShellText(text, package.file.start, self.command.cwd)]


def _load(file: ScriptText | None) -> list[_Package]:
    try:
        document = json.loads(file.text) if file else None
    except ValueError:
        return []
    return [_Package(file, document)] if file and isinstance(document, dict) else []


def _members(root: _Package, selected: Sequence[str], files: ScriptFiles) -> list[_Package]:
    """The packages of a workspace: all of them, or those that are selected by name or folder."""
    listed = root.document.get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    patterns = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []
    if yaml := files.read(f"{root.folder}/pnpm-workspace.yaml"):
        patterns += re.findall(r"""^\s*-\s*["']?([\w.*/@-]+)""", yaml.text, re.MULTILINE)
    globs = [pattern.replace("**", "*").rstrip("/") + "/package.json" for pattern in patterns]
    paths = [path for pattern in globs for path in files.glob(pattern, root.folder) or ()]
    members = [each for path in paths for each in _load(files.read(os.path.join(root.folder, path)))]

    def is_selected(package: _Package) -> bool:
        name = str(package.document.get("name"))
        names = (name, name.rpartition("/")[2], os.path.relpath(package.folder, root.folder))
        wanted = [each.removesuffix("...").removeprefix("./").rstrip("/") for each in selected]
        return not wanted or any(fnmatch.filter(names, pattern) for pattern in wanted)

    return list(filter(is_selected, members))[:_MAX_PACKAGES]
