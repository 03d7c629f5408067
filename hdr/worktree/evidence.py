"""Tells which of the files that changed during a call were evidently written by that call.

No system call says who wrote a file, and a person can save one while a question waits or a program runs.
So a change is the call's only if something shows it. `is_evidently_the_calls` lists what does.
"""

from __future__ import annotations

import os

from hdr.path_kinds import SQLITE_ENDINGS, is_cache, is_output, is_written_by_hand
from hdr.policy.active import active_policy
from hdr.programs.catalogue import word_list
from hdr.repo import GitError, WorkTree
from hdr.util.hints import (
    TYPE_CHECKING,
    Callable,
    Container,
    Mapping,
    Sequence,
    cached_property,
    fast_dataclass,
)
from hdr.util.paths import is_under, parent_folders
from hdr.util.text import matches_word
from hdr.workspace import Workspace
from hdr.worktree.call_text import CallText
from hdr.worktree.calls import Step
from hdr.worktree.file_stat import file_time_ns, is_before
from hdr.worktree.movement import git_subcommand

if TYPE_CHECKING:
    from hdr.state.records import ChangeKind

_SHORT_CALL_SECONDS = 30
# A person does not save this many files of one type within this time.
_MANY_FILES, _TOGETHER_SECONDS = 4, 2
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
_NOT_CODE = (":!*.md", ":!*.txt", ":!*.rst", ":!*.gitignore")
_TEMPORARY_WORDS = (["tmp"], ["temp"], ["scratch"])
_WORDS_FOR_OUTPUT = frozenset(
    "out output result results report tmp temp scratch debug dump log trace profile generated".split()
)
_NAME_SEPARATORS = str.maketrans(dict.fromkeys("._-0123456789", " "))
_WORDS_FOR_DATA_OUTPUT = frozenset(
    """test tests coverage junit bench benchmark stats metrics summary manifest cache plot chart figure graph
    diagram bundle snapshot""".split()
)
_WORDS_FOR_FORMATTING = ("fmt", "format", "fix", "lint", "pretti", "tidy", "gen", "codegen", "pre-commit")
_MIN_RANDOM_LENGTH = 12  # of a hash or a timestamp in a name


@fast_dataclass
class CallEvidence:
    """What the engine knows of an ended call, besides its step. It is never stored."""

    command: str = ""
    output: str = ""
    was_asked: bool = False  # so the time before it ran was a person's
    not_as_predicted: Sequence[str] = ()  # the absolute paths that differ from what its edits would give
    ran_from: int = 0  # by the files' clock, a moment at which it had not begun; 0 if that is unknown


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
    is_only_formatted: Callable[[str], bool]  # whether a modified file has gained no word

    def is_evidently_the_calls(self, path: str) -> bool:
        """The cheapest tests come first."""
        if f"{self.tree.root}/{path}" in self.evidence.not_as_predicted:
            return False
        if self.kinds[path] == "deleted":
            return True
        is_new = self.kinds[path] == "added"
        # A project may keep sources in a folder named like output, such as `src/cache`.
        is_generated = is_cache(path) or is_output(path if is_new else os.path.basename(path))
        if is_generated or path.endswith(_GENERATED_ENDINGS):
            return True
        if self._changed_before_call(path):
            return self._is_committed(path)
        if self._is_target(path) or self._is_committed(path):
            return True
        if path in self._written_together or self._is_named(path, is_new) or self._is_allowed_writer(path):
            return True
        if not is_new and self._is_formatters_change(path):
            return True
        if is_new and self._is_output_of_a_run(path):
            return True
        return self._is_short and self._is_likely_the_calls(path, is_new)

    @cached_property
    def _text(self) -> CallText:
        return CallText(self.tree.root, self.step, self.evidence.command, self.evidence.output)

    def _changed_before_call(self, path: str) -> bool:
        """The harness may have asked a question of its own. A file in a moved folder keeps its time."""
        if self.evidence.ran_from <= self.step.started * 1e9:
            return False
        try:
            return (
                self.step.started * 1e9
                < os.lstat(f"{self.tree.root}/{path}").st_ctime_ns
                < self.evidence.ran_from
            )
        except OSError:
            return False

    def _is_formatters_change(self, path: str) -> bool:
        is_own = self._is_short and path in self.agents_own
        if is_own and any(word.lstrip("-").startswith(_WORDS_FOR_FORMATTING) for word in self._text.operands):
            return True
        return (is_own or self.step.has_target(f"{self.tree.root}/{path}")) and self.is_only_formatted(path)

    def _is_allowed_writer(self, path: str) -> bool:
        """Whether the call runs a program that a rule names as the file's only writer."""
        from hdr.gate.matchers import matches_command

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
        if any(matches_word(pattern, name) for pattern in self._text.patterns_in_code):
            return True
        if not (is_new or path in self.agents_own):
            return False
        words = name.lower().translate(_NAME_SEPARATORS).split()
        is_data, is_text = name.endswith(_DATA_ENDINGS), name.endswith(_TEXT_ENDINGS) or "." not in name
        if (is_data or is_text or words[:1] in _TEMPORARY_WORDS) and not _WORDS_FOR_OUTPUT.isdisjoint(words):
            return True
        if (is_data or (self._is_ignored(path) and not is_written_by_hand(path))) and self._is_calls_data(
            path, words
        ):
            return True
        if is_new and self._has_copied_time(path):
            return True
        return (is_new or is_data or is_text) and name in self._names_in_project

    def _is_calls_data(self, path: str, words: Sequence[str]) -> bool:
        """A person may copy data into the project too, so its kind alone is not enough."""
        text, (stem, ending) = self._text, os.path.splitext(name := os.path.basename(path))
        if name.endswith(SQLITE_ENDINGS) or not _WORDS_FOR_DATA_OUTPUT.isdisjoint(words):
            return True
        parts = stem.replace("_", "-").split("-")
        if any(len(part) >= _MIN_RANDOM_LENGTH and not part.strip("0123456789abcdef") for part in parts):
            return True
        if not text.in_command_or_code.isdisjoint((stem, ending, *os.path.dirname(path).split("/"))):
            return True
        # An operand such as `slides.md` gives `slides.pdf`.
        if any(os.path.splitext(operand)[0] == stem for operand in text.operands):
            return True
        lists_files = any(run.words[0] in word_list("listing_programs") for run in self.step.runs)
        return name in text.in_output and not lists_files

    def _has_copied_time(self, path: str) -> bool:
        """`tar` and `cp -p` give a new file an old time. So does a person who moves one into the project."""
        if self._text.in_command_or_code.isdisjoint(word_list("words_for_copying")):
            return False
        try:
            return is_before(os.lstat(f"{self.tree.root}/{path}").st_mtime_ns, int(self.step.started * 1e9))
        except OSError:
            return False

    @cached_property
    def _names_in_project(self) -> set[str]:
        """The names of new or own files that the project's code spells out, as a Makefile or a module may."""
        paths = [path for path, kind in self.kinds.items() if kind == "added" or path in self.agents_own]
        names = set(map(os.path.basename, paths))
        patterns = [f"-e{name}" for name in sorted(names) if "." in name and name.isprintable()]
        index = f"{self.tree.git_dir}/index"
        if not patterns or not os.path.isfile(index) or os.path.getsize(index) > _MAX_SEARCHED_INDEX_BYTES:
            return set()
        listed = self._status_codes or {}
        untracked = [path for path in listed if listed[path] == "??" and path not in self.kinds]
        new_code = [f":(literal){path}" for path in untracked if not path.endswith(_DATA_ENDINGS)][
            :_MAX_NAMES
        ]
        search = ("grep", "-IFwoh", "--no-color", "--no-line-number", "--no-column", *patterns[:_MAX_NAMES])
        try:
            found = self.tree.try_git(*search, "--", *_NOT_CODE) or b""  # `grep` fails when it finds nothing
            if new_code:
                found += self.tree.try_git(*search, "--untracked", "--", *new_code, *_NOT_CODE) or b""
        except GitError:
            return set()
        return set(os.fsdecode(found).splitlines())

    @property
    def _is_short(self) -> bool:
        seconds = file_time_ns() / 1e9 - self.step.started
        return not self.evidence.was_asked and seconds < _SHORT_CALL_SECONDS

    def _is_ignored(self, path: str) -> bool:
        return any((self._status_codes or {}).get(each) == "!!" for each in (path, *parent_folders(path)))

    def _is_output_of_a_run(self, path: str) -> bool:
        """A new ignored file is, if it is a database, in a new folder, or of a kind that programs make."""
        if not self._is_ignored(path):
            return False
        if path.endswith(SQLITE_ENDINGS):
            return not self.evidence.was_asked
        is_ignored_by_name = path in (self._status_codes or {})
        is_by_program = is_ignored_by_name and not (is_written_by_hand(path) or path.endswith(_DATA_ENDINGS))
        return self._is_short and (is_by_program or os.path.dirname(path) in self.new_folders)

    def _is_target(self, path: str) -> bool:
        """A person may save a file in a folder while a question waits, and anywhere during a program."""
        root, step = self.tree.root, self.step
        has_root = not (step.opaque or any(map(git_subcommand, step.runs)))
        return any(
            target == f"{root}/{path}"
            or target[len(root) + 1 :] in self.new_folders
            or (not self.evidence.was_asked and (has_root or not is_under(root, target)))
            for target in step.targets
            if is_under(f"{root}/{path}", target)
        )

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
            return name in self._text.in_code or name in self._text.said_to_be_written
        stem = name.partition(".")[0]
        # A program computes names such as `part-1.txt`.
        names = {name, stem.rstrip("0123456789")} if stem[-1:].isdigit() else {name}
        names |= {os.path.basename(folder) for folder in parent_folders(path) if folder in self.new_folders}
        return not names.isdisjoint(self._text.in_command_or_code | self._text.said_to_be_written)
