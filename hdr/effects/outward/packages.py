"""Finds the packages that a call would install, run or add to a manifest, and that the project lacks."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from hdr.effects.command_patterns import word_positions
from hdr.effects.model import Effect, Run
from hdr.effects.outward import manifests
from hdr.effects.outward.arguments import is_rehearsal, matches_any
from hdr.path_kinds import TOOL_FOLDERS
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.programs.model import Ecosystem

_MAX_PACKAGES = 40  # of one command or edit
_LOCAL_STARTS = (".", "/", "~", "file:", "link:", "workspace:")
_LOCAL_ENDS = (".whl", ".tgz", ".tar.gz", ".zip", ".gem", ".deb", ".rpm", ".go")
# As `npm pkg set` and jq write a dependency of package.json.
_ASSIGNED_DEPENDENCY = r"""[dD]ependencies(?:\.|\[|\s*\+=\s*\{\s*)["']?(@?[\w./-]+)["']?\]?\s*[=:](?!=)"""


def packages_of(run: Run, workspace: Workspace) -> list[Effect]:
    """What is installed on another machine or in a container is not the project's dependency."""
    if run.remote or is_rehearsal(run):
        return []
    folder = run.folder or workspace.root
    for entry in built_in_catalogue().ecosystems():
        if matches_any(entry.get("unless", ()), run):
            continue
        for kind, patterns in entry["commands"].items():
            for start in filter(None, [_arguments_start(pattern, run) for pattern in patterns]):
                specs = _specs(entry, kind, run, start, workspace.root)
                names = [_package_name(entry["name"], spec, folder) for spec in specs]
                if kind == "run":
                    names = [name for name in names if not _is_installed(entry, name, folder, workspace.root)]
                action = "package.add" if kind.startswith("add") else "package.run"
                return _effects(action, _undeclared(entry["name"], names, folder, workspace), run)
    return []


def _arguments_start(pattern: Sequence[str], run: Run) -> int:
    """The position after the subcommand, or 0 if the run does not match. A final `*` is part of a package."""
    positions = word_positions(pattern, run)
    if positions is None:
        return 0
    pairs = zip(pattern, positions, strict=True)
    last = max([at or 0 for word, at in pairs if not word.startswith("-")])
    return last if pattern[-1].endswith("*") else last + 1


def _specs(entry: Ecosystem, kind: str, run: Run, start: int, root: str) -> list[str]:
    """The words that name packages."""
    named, extra = entry.get("package_options", []), entry.get("extra_package_options", [])
    valued = [*named, *extra, *entry.get("list_options", []), *entry.get("value_options", [])]
    valued += entry.get("value_options_of", {}).get(run.name, [])
    words = [Word(word) for word in run.words[start:]]
    options = Options(words, valued, end_after=None if kind == "add" else 0)
    operands = [word.text for word in options.operands]
    specs = [word.text for word in options.values(*named)]
    if kind == "create" and operands:
        scope, _, name = operands[0].rpartition("/")
        specs = [f"{name}/create" if name[:1] == "@" else f"{scope}/create-{name}".lstrip("/")]
    elif kind == "add":
        specs = operands or specs
    elif kind == "run":
        specs = specs or operands[:1]
    specs += [
        each for word in options.values(*extra) for each in re.split(r",(?=[A-Za-z][^\]]*$)", word.text)
    ]
    for word in options.values(*entry.get("list_options", [])):
        path = os.path.normpath(os.path.join(run.cwd or root, word.text))
        if "://" in word.text:
            specs.append(word.text)
        elif not is_under(path, root):  # a list in the project is one of its manifests
            specs += manifests.read_requirements(manifests.text_of(path))
    return specs


def _package_name(ecosystem: str, spec: str, folder: str) -> str:
    """The name without its version, or a URL. It is empty for a package on this machine."""
    if "://" in spec and ecosystem != "python" and not spec.startswith("file:"):
        return spec
    if spec.startswith(_LOCAL_STARTS) or ("://" not in spec and spec.endswith(_LOCAL_ENDS)):
        return ""
    if spec.lstrip('"').startswith(("$", "`")):
        return "" if "/" in spec or "requirements" in spec else spec  # computed at run time
    if "/" in spec and os.path.lexists(os.path.join(folder, spec)):
        return ""
    if ecosystem == "python":
        return manifests.requirement_name(spec.rpartition("::")[2])
    if "@workspace:" in spec or "@file:" in spec:
        return ""
    spec = re.sub(r"^(?:.+@)?(?:npm|jsr|dev):", "", spec)
    if spec.startswith(("github:", "gitlab:", "git@")):
        return spec
    name = re.match(r"@?[A-Za-z\d][^@:=\s]*", spec)
    if not name or re.fullmatch(r"v?[\d.*]+", name[0]):
        return ""
    is_go_path = ecosystem == "go" and ("." not in name[0].partition("/")[0] or spec.endswith("@none"))
    return "" if is_go_path else name[0].removesuffix("/...")


def _is_installed(entry: Ecosystem, program: str, folder: str, root: str) -> bool:
    """Whether `npx` finds the program in the project, or a declared package provides it."""
    if entry["name"] != "javascript":
        return False
    place = folder
    while not os.path.lexists(f"{place}/node_modules/.bin/{program}"):
        if place == root or not is_under(place, root):
            packages = {f"{program}-cli", *entry.get("programs", {}).get(program, [])}
            return not packages.isdisjoint(manifests.declared_names("javascript", folder, root))
        place = os.path.dirname(place)
    return True


def _undeclared(ecosystem: str, names: Sequence[str], folder: str, workspace: Workspace) -> list[str]:
    entries = [entry for entry in built_in_catalogue().ecosystems() if entry["name"] == ecosystem]
    built_in = [name for entry in entries for name in entry.get("built_in", [])]
    new = {manifests.normal_name(ecosystem, name): name for name in names if name and name not in built_in}
    for declared in manifests.declared_names(ecosystem, folder, workspace.root) if new else ():
        new.pop(declared, None)
        if ecosystem == "go":  # a module holds the packages below it
            new = {key: name for key, name in new.items() if not key.startswith(f"{declared}/")}
        if not new:
            break
    return list(new.values())


def _effects(action: str, names: Sequence[str], run: Run | None) -> list[Effect]:
    return [Effect("act", name=action, detail=name, by=run) for name in names[:_MAX_PACKAGES]]


def packages_written(writes: Sequence[Effect], workspace: Workspace) -> list[Effect]:
    """The packages that edits add to the project's manifests."""
    effects, texts = [], dict[str, str]()
    for write in writes:
        path = write.path or ""
        manifest, folders = manifests.manifest_at(path), workspace.relative(path).split("/")[:-1]
        is_sample = not set(folders).isdisjoint([*TOOL_FOLDERS, *word_list("sample_folders")])
        if not manifest or is_sample or not is_under(path, workspace.root):
            continue
        ecosystem, read = manifest
        old = texts.get(path) or manifests.text_of(path)
        if new := write.edit and write.edit.result(old):
            texts[path], known = new, set(manifests.names_in(old, read))
            names = [name for name in manifests.names_in(new, read) if name not in known]
        else:
            names = [name for name in _names_in_fragment(write, read) if name not in old]
        names = _undeclared(ecosystem, names, os.path.dirname(path), workspace)
        effects += _effects("package.add", names, write.by)
    return effects


def _names_in_fragment(write: Effect, read: manifests.Reader) -> list[str]:
    """For an edit whose result hdr cannot predict: the names in the text that it or its `sed` script adds."""
    text = write.edit.added_text() if write.edit else ""
    if write.by and write.by.name == "sed":
        for script in write.by.words[1:]:
            added = re.match(r"(?:\$|\d+|/.*?/)\s*[ai]\\?\s*(.+)|s(\W).*?\2(.*)\2g?$", script, re.DOTALL)
            text += "\n" + (added[1] or added[3]).replace("\\n", "\n").replace("&", "") if added else ""
    if (write.path or "").endswith(".json"):
        pairs = re.findall(r'"(@?[\w./-]+)"\s*:\s*"(?:[\^~]?\d|\*"|latest")', text)
        return [name for name in pairs if name not in ("version", "node")]
    if (write.path or "").endswith("pyproject.toml"):
        return re.findall(r'"([A-Za-z][\w.-]*)(?:\[[\w,-]+\])?\s*[<>=~]=', text)
    if (write.path or "").endswith("Cargo.toml"):
        pairs = re.findall(r'^([\w-]+)\s*=\s*(?:"[\^~=]?\d|\{.*version)', text, re.MULTILINE)
        return [name for name in pairs if name not in ("version", "edition", "rust-version", "resolver")]
    return manifests.names_in(text, read)


def packages_assigned(run: Run, workspace: Workspace) -> list[Effect]:
    """The packages that `npm pkg set` or a jq program adds to package.json."""
    names = re.findall(_ASSIGNED_DEPENDENCY, " ".join(run.words))
    return _effects(
        "package.add", _undeclared("javascript", names, run.folder or workspace.root, workspace), run
    )
