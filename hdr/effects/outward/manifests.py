"""Reads the names of the packages that a manifest or a lockfile declares."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hdr.util.paths import is_under, read_bytes
from hdr.util.text import decode_lossy, matches_word

Reader = Callable[[str], Iterable[str]]

_NPM_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_LOCAL_VERSIONS = ("workspace:", "file:", "link:", "portal:", ".", "/")


def requirement_name(text: str) -> str:
    """The package in a Python requirement, or its URL. It is empty for a path or an option."""
    text = text.strip().removeprefix("-e ").strip()
    if re.match(r"(?!file:)[\w+]+://", text):
        return text.partition("#egg=")[2] or text.split()[0]
    name = re.match(r"[A-Za-z0-9][\w.-]*(?=\s*(?:$|[\[(<>=!~;@#,\\]|--))", text)
    is_file = name and name[0].endswith((".whl", ".tar.gz", ".zip", ".txt"))
    return name[0] if name and not is_file and not re.search(r"@\s*file:", text) else ""


def normal_name(ecosystem: str, name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower()) if ecosystem in ("python", "rust") else name.lower()


def _pattern(regex: str) -> Reader:
    return lambda text: re.findall(regex, text, re.MULTILINE)


def _tables(data: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every value within nested tables, with the keys that lead to it."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield (*path, key), value
            yield from _tables(value, (*path, key))


def _toml(text: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    return _tables(tomllib.loads(text))


def _is_local(version: object) -> bool:
    return isinstance(version, dict) and bool("path" in version or version.get("workspace"))


def read_requirements(text: str) -> Iterable[str]:
    return map(requirement_name, text.splitlines())


def _python_project(text: str) -> Iterator[str]:
    for keys, value in _toml(text):
        names_packages = keys[-1].endswith(("dependencies", "packages")) and keys[:2] != ("tool", "deptry")
        is_group = keys[-2:-1] in (("optional-dependencies",), ("dependency-groups",), ("dev-dependencies",))
        if isinstance(value, list):
            if is_group or keys[-1].endswith("dependencies") or keys == ("build-system", "requires"):
                yield from [requirement_name(each) for each in value if isinstance(each, str)]
        elif isinstance(value, dict) and names_packages and (len(keys) == 1 or keys[1] in ("poetry", "pixi")):
            yield from [name for name, version in value.items() if not _is_local(version)]


def _setup_script(text: str) -> Iterable[str]:
    lists = re.findall(r"(?:_requires?|requirements)\s*=\s*[\[{]((?:[^\[\]{}]|\[[^\[\]]*\])*)", text, re.I)
    strings = [each for found in lists for each in re.findall(r"""["']([^"'\n]+)["'](\s*:)?""", found)]
    return [requirement_name(string) for string, colon in strings if not colon]


def _setup_settings(text: str) -> Iterable[str]:
    blocks = re.findall(r"^(?:\w+_requires?|deps)\s*=(.*(?:\n[ \t]+.*)*)", text, re.MULTILINE)
    for section in re.findall(r"^\[options\.extras_require\]\n((?:[^\[\n].*\n?|\n)*)", text, re.MULTILINE):
        blocks.append(re.sub(r"(?m)^[\w-]+\s*=", "", section))
    return read_requirements("\n".join(blocks))


def _yaml_entries(sections: str, entry: str) -> Reader:
    """The entries that are indented below some top-level keys."""
    block = rf"^(?:{sections}):.*\n((?:[ \t-].*\n?|\n)*)"
    return lambda text: re.findall(entry, "".join(re.findall(block, text, re.MULTILINE)), re.MULTILINE)


def _package_json(text: str) -> Iterator[str]:
    for keys, version in _tables(json.loads(text)):
        if keys == ("packageManager",):
            yield str(version).partition("@")[0]
        elif len(keys) == 2 and keys[0] in _NPM_SECTIONS and not str(version).startswith(_LOCAL_VERSIONS):
            alias = re.match(r"npm:(@?[^@]+)", str(version))
            yield alias[1] if alias else keys[1]


def _cargo(text: str) -> Iterator[str]:
    for keys, version in _toml(text):
        if len(keys) > 1 and keys[-2].endswith("dependencies") and not _is_local(version):
            yield str(version.get("package", keys[-1])) if isinstance(version, dict) else keys[-1]


def _composer(text: str) -> Iterable[str]:
    keys = [keys for keys, _ in _tables(json.loads(text)) if len(keys) == 2]
    return [name for section, name in keys if section in ("require", "require-dev") and "/" in name]


def _maven(text: str) -> Iterable[str]:
    blocks = re.findall(r"<(?:dependency|plugin)>(.*?)</(?:dependency|plugin)>", text, re.DOTALL)
    return [":".join(re.findall(r"<(?:groupId|artifactId)>\s*([^<\s]+)", block)[:2]) for block in blocks]


_GRADLE = _pattern(r"""["']([a-zA-Z][\w.-]*:[a-zA-Z][\w.-]*)(?::[^"'\s]*)?["']""")
_LOCKED_NAMES = _pattern(r'^name = "([^"]+)"')

# By ecosystem and file name. `*` stands for any text, and a name with a slash includes the folder.
MANIFESTS: dict[str, dict[str, Reader]] = {
    "python": {
        "*requirements*.txt": read_requirements,
        "*requirements*.in": read_requirements,
        "requirements/*.txt": read_requirements,
        "requirements/*.in": read_requirements,
        "pyproject.toml": _python_project,
        "Pipfile": _python_project,
        "pixi.toml": _python_project,
        "setup.py": _setup_script,
        "setup.cfg": _setup_settings,
        "tox.ini": _setup_settings,
        "environment.y*ml": _yaml_entries("dependencies", r"^\s*- (?:[\w-]+::)?(\w[\w.-]*)"),
    },
    "javascript": {
        "package.json": _package_json,
        "deno.json*": _pattern(r'"(?:npm|jsr):(@?[^@"]+)'),
    },
    "rust": {"Cargo.toml": _cargo},
    "go": {"go.mod": _pattern(r"^\s*(?:require\s+)?([\w-]+\.[\w./~-]+)\s+v\d")},
    "ruby": {
        "Gemfile": _pattern(r"""^\s*gem[ (]+["']([^"']+)["'](?!.*\bpath:)"""),
        "*.gemspec": _pattern(r"""^[^#\n]*add_\w*dependency[ (]+["']([^"']+)"""),
    },
    "php": {"composer.json": _composer},
    "java": {
        "pom.xml": _maven,
        "build.gradle": _GRADLE,
        "build.gradle.kts": _GRADLE,
        "libs.versions.toml": _GRADLE,
    },
    "dotnet": dict.fromkeys(
        ["*.csproj", "*.fsproj", "*.vbproj", "Directory.Packages.props"],
        _pattern(r'<Package(?:Reference|Version)\s[^>]*Include="([^"]+)"'),
    ),
    "dart": {"pubspec.yaml": _yaml_entries("(?:dev_)?dependencies", r"^  (\w+):(?!\s+(?:sdk|path):)")},
    "elixir": {"mix.exs": _pattern(r'\{:(\w+),\s*(?:"[~>=<\d]|git:|github:)')},
    "swift": {
        "Package.swift": _pattern(r'\.package\([^)]*url:\s*"([^"]+)"'),
        "Podfile": _pattern(r"""^\s*pod ["']([^"'/]+)"""),
    },
    "system": {
        "Brewfile": _pattern(r"""^\s*(?:brew|cask) ["']([^"']+)"""),
        "Aptfile": _pattern(r"^\w[\w.+-]*"),
    },
}
# These also declare packages, but an edit of one adds no dependency.
_OTHER_FILES: dict[str, dict[str, Reader]] = {
    "python": {
        **dict.fromkeys(
            ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "pyproject.toml"], _LOCKED_NAMES
        ),
        "Pipfile.lock": _pattern(r'^ {8}"([^"]+)": \{'),
        ".pre-commit-config.yaml": _pattern(r"^\s*- id: ([\w-]+)"),
    },
    "javascript": {
        "package.json": _pattern(r'^\s{0,4}"name":\s*"([^"]+)"'),
        "package-lock.json": _pattern(r'node_modules/((?:@[^/"]+/)?[^/"]+)":'),
        "yarn.lock": _pattern(r'^"?(@?[^@\s"#]+)@'),
        "pnpm-lock.yaml": _pattern(r"^  ['/]?(@?[^@\s']+)@"),
        "bun.lock": _pattern(r'\["(@?[^@"]+)@'),
    },
    "rust": {"Cargo.lock": _LOCKED_NAMES, "Cargo.toml": _LOCKED_NAMES},
    "go": {"go.sum": _pattern(r"^(\S+) v"), "go.mod": _pattern(r"^module (\S+)")},
    "ruby": {"Gemfile.lock": _pattern(r"^    ([\w.-]+) \(")},
    "php": {"composer.lock": _pattern(r'"name": "([^"]+/[^"]+)"')},
    "dart": {"pubspec.lock": _pattern(r"^  (\w+):$")},
    "elixir": {"mix.lock": _pattern(r'^  "(\w+)":')},
}


def _readers(path: str, files: dict[str, Reader]) -> list[Reader]:
    parts = path.split("/")
    return [
        read for name, read in files.items() if matches_word(name, "/".join(parts[-1 - name.count("/") :]))
    ]


def manifest_at(path: str) -> tuple[str, Reader] | None:
    """The ecosystem and the reader of a manifest."""
    found = [(ecosystem, read) for ecosystem, files in MANIFESTS.items() for read in _readers(path, files)]
    return found[0] if found else None


def names_in(text: str, read: Reader) -> list[str]:
    """A file that does not parse declares nothing, since no package manager would read it either."""
    try:
        return [name for name in read(text) if name]
    except (ValueError, RecursionError):
        return []


def text_of(path: str) -> str:
    try:
        return decode_lossy(read_bytes(path)) if os.path.isfile(path) else ""
    except OSError:
        return ""


def declared_names(ecosystem: str, folder: str, root: str) -> Iterator[str]:
    """Those from `folder` up to the project's root, with the lockfiles last, since they are large."""
    folders = [folder]
    while is_under(folders[-1], root) and folders[-1] != root:
        folders.append(os.path.dirname(folders[-1]))
    folders += [f"{each}/requirements" for each in folders] + [root]
    paths = [f"{each}/{name}" for each in dict.fromkeys(folders) for name in _listing(each)]
    for files in (MANIFESTS.get(ecosystem, {}), _OTHER_FILES.get(ecosystem, {})):
        for path in paths:
            for read in _readers(path, files):
                yield from [normal_name(ecosystem, name) for name in names_in(text_of(path), read)]


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
