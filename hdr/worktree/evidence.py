"""Tells which of the files that changed during a call were evidently written by that call.

No system call says who wrote a file, and a person can save one while a question waits or a program runs.
So a change is the call's only if something shows it. docs/origins.md lists what does.
"""

from __future__ import annotations

import os

from hdr.gate.matchers import matches_command
from hdr.path_kinds import SQLITE_ENDINGS, is_cache, is_output, is_written_by_hand
from hdr.policy.active import active_policy
from hdr.repo import GitError, WorkTree
from hdr.util.hints import TYPE_CHECKING, Container, Mapping, Sequence, cached_property, fast_dataclass
from hdr.util.paths import is_under, parent_folders, read_bytes
from hdr.util.text import matches_word
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.file_stat import file_time_ns, is_before
from hdr.worktree.movement import git_subcommand

if TYPE_CHECKING:
    from hdr.state.records import ChangeKind

_SHORT_CALL_SECONDS = 30
# A person does not save this many files of one type within this time.
_MANY_FILES, _TOGETHER_SECONDS = 4, 2
_MAX_SCRIPTS, _MAX_TEXT_LENGTH = 8, 256 << 10
_MAX_NAMES, _MAX_SEARCHED_INDEX_BYTES = 50, 1 << 20  # about 10,000 tracked files
_LOCK_ENDINGS = (".lock", ".lockb", "-lock.json", "-lock.yaml", ".sum")
_MANIFEST_ENDINGS = (".json", ".toml", ".mod", "Gemfile", "Pipfile")  # these change with their lock files
_GENERATED_ENDINGS = (*_LOCK_ENDINGS, ".bak", ".snap", ".pb.go", "_pb2.py", "-wal", "-shm", "-journal")
# Programs make these, but a person may also copy one into the project.
_DATA_ENDINGS = tuple(
    """.json .jsonl .csv .tsv .xml .html .png .jpg .svg .gif .pdf .zip .gz .tgz .tar .bin .dat .db .sqlite
    .sqlite3 .pkl .npy .parquet""".split()
)
_TEXT_ENDINGS = (".txt", ".md", ".diff", ".patch", ".yaml", ".yml")
_TEMPORARY_WORDS = (["tmp"], ["temp"], ["scratch"])
_WORDS_FOR_OUTPUT = frozenset(
    "out output result results report tmp temp scratch debug dump log trace profile generated".split()
)
_NAME_SEPARATORS = str.maketrans(dict.fromkeys("._-0123456789", " "))
_WORDS_FOR_WRITING = ("writ", "wrote", "creat", "generat", "sav", "format", "fix", "updat", "output")
_SEPARATORS = str.maketrans(dict.fromkeys("/\\\"'`()[]{}<>|&;:,=$*?!#%", " "))


@fast_dataclass
class CallEvidence:
    """What the engine knows of an ended call, besides its step. It is never stored."""

    command: str = ""
    output: str = ""
    was_asked: bool = False  # so the time before it ran was a person's
    not_as_predicted: Sequence[str] = ()  # the absolute paths that differ from what its edits would give


@fast_dataclass
class WrittenFiles:
    """The files that changed during one call, by their paths from the root."""

    tree: WorkTree
    step: Step
    evidence: CallEvidence
    kinds: Mapping[str, ChangeKind]
    agents_own: Container[str]  # those that held only an agent's work before
    new_folders: Container[str]
    workspace: Workspace

    def is_evidently_the_calls(self, path: str) -> bool:
        """The cheapest tests come first."""
        if f"{self.tree.root}/{path}" in self.evidence.not_as_predicted:
            return False
        if self.kinds[path] == "deleted" or self._is_target(path):
            return True
        is_new = self.kinds[path] == "added"
        # A project may keep sources in a folder named like output, such as `src/cache`.
        is_generated = is_cache(path) or is_output(path if is_new else os.path.basename(path))
        if is_generated or path.endswith(_GENERATED_ENDINGS) or self._is_committed(path):
            return True
        if path in self._written_together or self._is_named(path, is_new) or self._is_allowed_writer(path):
            return True
        if is_new and self._is_output_of_a_run(path):
            return True
        return self._is_short and self._is_likely_the_calls(path, is_new)

    def _is_allowed_writer(self, path: str) -> bool:
        """Whether the call runs a program that a rule names as the file's only writer."""
        file, runs = f"{self.tree.root}/{path}".casefold(), self.step.runs
        policies = active_policy(self.workspace).policies
        return any(
            paths.matches(path)
            for rule in [rule for policy in policies for rule in policy.path_rules("change", file)]
            if any(matches_command(rule.unless_command, run) for run in runs if not run.is_wrapper)
            for paths in rule.paths.values()
        )

    def _is_likely_the_calls(self, path: str, is_new: bool) -> bool:
        """Weaker signs, which are enough if a person had little time."""
        name = os.path.basename(path)
        if any(matches_word(pattern, name) for pattern in self._patterns_in_code):
            return True
        if not is_new:
            return path in self.agents_own
        words = name.lower().translate(_NAME_SEPARATORS).split()
        is_output_text = name.endswith(_TEXT_ENDINGS) or "." not in name or words[:1] in _TEMPORARY_WORDS
        if name.endswith(_DATA_ENDINGS) or (is_output_text and not _WORDS_FOR_OUTPUT.isdisjoint(words)):
            return True
        return self._has_copied_time(path) or name in self._names_in_project

    def _has_copied_time(self, path: str) -> bool:
        """`tar` and `cp -p` give a new file an old time. An editor does not."""
        try:
            return is_before(os.lstat(f"{self.tree.root}/{path}").st_mtime_ns, int(self.step.started * 1e9))
        except OSError:
            return False

    @cached_property
    def _names_in_project(self) -> set[str]:
        """The names of new files that the project's code spells out, as a Makefile or a module may."""
        names = {os.path.basename(path) for path, kind in self.kinds.items() if kind == "added"}
        patterns = [f"-e{name}" for name in sorted(names) if "." in name and name.isprintable()]
        index = f"{self.tree.git_dir}/index"
        if not patterns or not os.path.isfile(index) or os.path.getsize(index) > _MAX_SEARCHED_INDEX_BYTES:
            return set()
        search = ("grep", "-IFwoh", "--no-color", "--no-line-number", "--no-column", *patterns[:_MAX_NAMES])
        try:
            return set(os.fsdecode(self.tree.git(*search, "--", ":!*.md", ":!*.txt", ":!*.rst")).splitlines())
        except GitError:  # `grep` also fails when it finds nothing
            return set()

    @property
    def _is_short(self) -> bool:
        seconds = file_time_ns() / 1e9 - self.step.started
        return not self.evidence.was_asked and seconds < _SHORT_CALL_SECONDS

    def _is_output_of_a_run(self, path: str) -> bool:
        """A new ignored file is, unless people write its kind by hand or had time to add it."""
        listed = self._status_codes or {}
        if all(listed.get(each) != "!!" for each in (path, *parent_folders(path))):
            return False
        if path.endswith(SQLITE_ENDINGS):
            return not self.evidence.was_asked
        is_in_new_folder = os.path.dirname(path) in self.new_folders
        return self._is_short and (is_in_new_folder or not is_written_by_hand(path))

    def _is_target(self, path: str) -> bool:
        """The root counts as a formatter's target. As that of `git reset --hard`, it names no file."""
        root, step = self.tree.root, self.step
        has_root = not self.evidence.was_asked and not any(map(git_subcommand, step.runs))
        targets = [target for target in step.targets if has_root or not is_under(root, target)]
        return any(is_under(f"{root}/{path}", target) for target in targets)

    def _is_committed(self, path: str) -> bool:
        """A file that is as Git has it holds nobody's unsaved work."""
        listed = self._status_codes
        if listed is None or any(folder in listed for folder in parent_folders(path)):
            return False
        is_staged_by_call = (
            path in listed and listed[path][1] == "." and any(map(git_subcommand, self.step.runs))
        )
        return path not in listed or is_staged_by_call

    @cached_property
    def _status_codes(self) -> dict[str, str] | None:
        try:
            return {entry.path.rstrip("/"): entry.code for entry in self.tree.status(ignored=True).entries}
        except GitError:
            return None

    @cached_property
    def _written_together(self) -> set[str]:
        """The files that changed at once with many of their type, or with their lock file."""
        groups: dict[tuple[str, str], list[tuple[float, str]]] = {}
        times: dict[str, float] = {}
        for path, kind in self.kinds.items():
            try:
                times[path] = os.lstat(f"{self.tree.root}/{path}").st_ctime
            except OSError:
                continue
            new_folder = [folder for folder in parent_folders(path) if folder in self.new_folders][-1:]
            key = new_folder[0] if new_folder else os.path.splitext(path)[1]
            groups.setdefault((kind, key), []).append((times[path], path))
        found = set()
        for group in map(sorted, groups.values()):
            for start in range(len(group) - _MANY_FILES + 1):
                files = group[start : start + _MANY_FILES]
                if files[-1][0] - files[0][0] < _TOGETHER_SECONDS:
                    found |= {path for _, path in files}
        locks = {os.path.dirname(path): times[path] for path in times if path.endswith(_LOCK_ENDINGS)}
        for path in [path for path in times if path.endswith(_MANIFEST_ENDINGS)]:
            if abs(times[path] - locks.get(os.path.dirname(path), 0)) < _TOGETHER_SECONDS:
                found.add(path)
        return found

    def _is_named(self, path: str, is_new: bool) -> bool:
        """An operand counts only for a new file: a person often edits the very test that is running."""
        name = os.path.basename(path)
        if not is_new:
            return name in self._names_in_code or name in self._names_in_output
        stem = name.partition(".")[0]
        # A program computes names such as `part-1.txt`.
        names = {name, stem.rstrip("0123456789")} if stem[-1:].isdigit() else {name}
        names |= {os.path.basename(folder) for folder in parent_folders(path) if folder in self.new_folders}
        return not names.isdisjoint(self._operands | self._names_in_code | self._names_in_output)

    @cached_property
    def _operands(self) -> set[str]:
        return _names_in(" ".join([word for run in self.step.runs for word in run.words if " " not in word]))

    @cached_property
    def _scripts(self) -> dict[str, str]:
        """By name, the text of the small files that the command names."""
        folders = {run.cwd for run in self.step.runs if run.cwd} or {self.tree.root}
        words = dict.fromkeys([word.strip("\"';()") for word in self.evidence.command.split()[:200]])
        files = [os.path.join(folder, word) for word in words for folder in folders if "\0" not in word]
        scripts = {}
        for file in [file for file in files if os.path.isfile(file)][:_MAX_SCRIPTS]:
            try:
                content = read_bytes(file) if os.path.getsize(file) < _MAX_TEXT_LENGTH else None
            except OSError:
                continue
            if content and b"\0" not in content:
                scripts[os.path.basename(file)] = os.fsdecode(content)
        return scripts

    @cached_property
    def _names_in_code(self) -> set[str]:
        """The names in the call's inline code and in its scripts."""
        names = _names_in(self.evidence.command) - self._operands
        return names.union(*[_names_in(text) - {name} for name, text in self._scripts.items()])

    @cached_property
    def _patterns_in_code(self) -> set[str]:
        """The names in its scripts that have a variable part, with `*` in its place: `page_*.txt`."""
        if not self._scripts:
            return set()
        import re

        text = re.sub(r"\$?\{[^{}\s]{0,80}\}|\$\w+|%\d*[sd]", "*", "\n".join(self._scripts.values()))
        names = {name for name in re.findall(r"[\w.*-]+", text) if "*" in name and "." in name}
        return {name for name in names if sum(map(str.isalnum, name)) >= 2}

    @cached_property
    def _names_in_output(self) -> set[str]:
        """Only lines such as `Wrote FILE` count, since `ls` and `git status` name a person's files too."""
        names: set[str] = set()
        for line in self.evidence.output[-_MAX_TEXT_LENGTH:].splitlines():
            words = [word for word in line.lower().split() if word.strip(":").isalpha()]
            if any(word.removeprefix("re").startswith(_WORDS_FOR_WRITING) for word in words):
                names |= _names_in(line)
        return names


def _names_in(text: str) -> set[str]:
    """The words of a text, and the parts of its paths."""
    return {word.rstrip(".") for word in text[:_MAX_TEXT_LENGTH].translate(_SEPARATORS).split()} - {""}
