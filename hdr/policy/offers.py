"""The policy that `hdr init` writes: the starter, and the rules that fit the repository's files."""

import json
import os
import re
import textwrap
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from pathspec import GitIgnoreSpec

from hdr.policy.path_patterns import escape_wildcards
from hdr.policy.sources import DECISIONS_FOLDER, starter_policy
from hdr.repo import WorkTree
from hdr.util.paths import parent_folders, read_bytes
from hdr.util.text import decode_lossy, printable

_MAX_PATHS = 40  # in one rule
_MAX_FILES_READ = 20
_HEADER_LINES = 20
_EDIT_TOOLS = ["edit", "write"]


class _TestRunner(TypedDict):
    command: str
    files: list[list[str]]
    text: NotRequired[str]
    endings: str


class _Signs(TypedDict, total=False):
    paths: list[str]
    editors: list[str]
    header: str
    folder: str
    name: str
    rewritten: list[str]


class _OffersFile(TypedDict):
    skipped: list[str]
    test: list[_TestRunner]
    lockfiles: _Signs
    migrations: _Signs
    generated: _Signs
    workflows: _Signs


@dataclass(frozen=True)
class Offer:
    title: str  # a few words for the person
    tables: str = ""  # TOML for the policy
    append_only: str = ""  # a folder. Only a decision record can tell a new file from an edit to an old one


def policy_text(offers: Iterable[Offer], *, strict: bool) -> bytes:
    """With `strict` the offers are switched on, and otherwise they are comments."""
    parts = [starter_policy().decode()]
    for offer in [*offers, *([_OUTWARD] if strict else [])]:
        tables = offer.tables if strict else textwrap.indent(offer.tables, "# ", lambda line: line != "\n")
        if offer.append_only:
            tables = f"# a record in {DECISIONS_FOLDER}/ {'says so' if strict else 'would say so'}.\n"
        how = "" if strict else " (`hdr init --strict` switches this on)"
        parts.append(f"# {printable(offer.title)}{how}:\n{tables}")
    return "\n".join(parts).encode()


def is_written_by_init(tree: WorkTree, content: bytes | None) -> bool:
    """Whether it is the starter with only comments added, or the strict policy for this repository."""
    if not content or not content.startswith(starter_policy()):
        return False
    added = decode_lossy(content.removeprefix(starter_policy())).splitlines()
    return all(line[:1] in "#" for line in added) or content == policy_text(find_offers(tree), strict=True)


def decision_record(id: str, folder: str) -> str:
    entry = {
        "title": f"{folder} is append-only",
        "rationale": "A migration that has run elsewhere cannot be changed. Add a new one.",
        "check": {"kind": "append_only", "path": folder},
    }
    return json.dumps({"schema_version": 2, "id": id, "history": [entry]}, indent=2) + "\n"


def find_offers(tree: WorkTree) -> list[Offer]:
    finder = _Finder(tree)
    return [
        *finder.test(),
        *finder.lockfiles(),
        *finder.generated(),
        *finder.workflows(),
        *finder.migrations(),
    ]


def _table(header: str, **fields: str | list[str]) -> str:
    # JSON's strings and lists of strings are also TOML's.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()]
    return "".join([f"{header}\n", *lines])


_OUTWARD = Offer("Ask before work that other people will see", _table("[packs]", outward="ask"))


class _Finder:
    def __init__(self, tree: WorkTree) -> None:
        self._tree = tree
        self._known = cast(
            _OffersFile, tomllib.loads(Path(__file__).with_name("offers.toml").read_text("utf-8"))
        )
        skipped = GitIgnoreSpec.from_lines(self._known["skipped"])
        listed = sorted(set(tree.files(untracked=True)))
        self._files = [file for file in listed if file.isprintable() and not skipped.match_file(file)]

    def test(self) -> Iterator[Offer]:
        for runner in filter(self._fits, self._known["test"]):
            present = {file.rpartition(".")[2] for file in self._files}
            if when := [f"*.{ending}" for ending in runner["endings"].split() if ending in present]:
                table = _table("[[done]]", id="tests", when=when, command=runner["command"])
                yield Offer(f"`{runner['command']}` passes before the agent stops", table)
                return

    def lockfiles(self) -> Iterator[Offer]:
        """The rules name the ways of editing by hand, since any script may run the package manager."""
        signs = self._known["lockfiles"]
        if paths := self._used(signs["paths"]):
            advice = {"reason": "A package manager writes this file.", "instead": "Run the package manager."}
            tables = [
                _rule("lockfile-edit", "deny", paths, tool=_EDIT_TOOLS, **advice),
                _rule("lockfile-shell-edit", "deny", paths, command=signs["editors"], **advice),
            ]
            yield Offer("Lockfiles are not edited by hand", "\n".join(tables))

    def generated(self) -> Iterator[Offer]:
        """Only the edit tools are refused, since a generator may use any program, even `sed`."""
        signs = self._known["generated"]
        paths = self._used(signs["paths"])
        marked = {*self._tree.files([":(attr:linguist-generated)", ":(attr:linguist-generated=true)"])}
        marked |= self._with_header(signs["header"])
        marked = marked.intersection(self._files) - {
            *self._matching(paths + self._known["lockfiles"]["paths"])
        }
        if paths := [*paths, *self._as_patterns(marked)][:_MAX_PATHS]:
            reason, instead = "This file is generated.", "Change its source, and run the generator."
            table = _rule("generated-code", "deny", paths, tool=_EDIT_TOOLS, reason=reason, instead=instead)
            yield Offer("Generated code is not edited by hand", table)

    def workflows(self) -> Iterator[Offer]:
        if paths := self._used(self._known["workflows"]["paths"]):
            reason, instead = "CI runs this with the project's secrets.", "Tell the user what should change."
            table = _rule("ci-workflows", "ask", paths, reason=reason, instead=instead)
            yield Offer("A person approves changes to CI", table)

    def migrations(self) -> Iterator[Offer]:
        signs, found = self._known["migrations"], set[str]()
        for file in self._files:
            for path in (file, *parent_folders(file)):
                folder, name = os.path.split(path)
                if re.fullmatch(signs["folder"], folder) and re.fullmatch(signs["name"], name):
                    found.add(folder)
        rewritten = self._matching([f"**/{pattern}" for pattern in signs["rewritten"]])
        for folder in sorted(found)[:_MAX_PATHS]:
            if not any(file.startswith(f"{folder}/") for file in rewritten):
                yield Offer(f"Merged migrations in {folder} stay as they are", append_only=folder)

    def _fits(self, runner: _TestRunner) -> bool:
        groups = [self._matching(patterns) for patterns in runner["files"]]
        texts = (read_bytes(f"{self._tree.root}/{file}") for file in groups[0][:_MAX_FILES_READ])
        return all(groups) and any(re.search(runner.get("text", ""), decode_lossy(text)) for text in texts)

    def _matching(self, patterns: list[str]) -> list[str]:
        return list(filter(GitIgnoreSpec.from_lines(patterns).match_file, self._files))

    def _used(self, patterns: list[str]) -> list[str]:
        files = self._matching(patterns)
        return [each for each in patterns if any(map(GitIgnoreSpec.from_lines([each]).match_file, files))]

    def _with_header(self, pattern: str) -> set[str]:
        options = ("-z", "-n", "-I", "-E", "--no-color", "--no-column", "--no-textconv")
        output = os.fsdecode(self._tree.try_git("grep", *options, "-e", pattern) or b"")
        found = re.findall(r"(?m)^([^\0\n]+)\0(\d+)\0", output)
        return {file for file, line in found if int(line) <= _HEADER_LINES}

    def _as_patterns(self, files: set[str]) -> list[str]:
        """A folder that holds only such files stands for them."""
        mixed = {folder for file in self._files if file not in files for folder in parent_folders(file)}
        patterns = set()
        for file in files:
            folders = [folder for folder in parent_folders(file) if folder not in mixed]
            escaped = escape_wildcards(folders[-1] if folders else file)
            patterns.add(f"./{escaped}/**" if folders else f"./{escaped}")
        return sorted(patterns)


def _rule(id: str, verdict: str, paths: list[str], **fields: str | list[str]) -> str:
    return _table("[[rule]]", id=id, verdict=verdict, write=paths, **fields)
