"""What a call would do, as the effects that rules match."""

from __future__ import annotations

from hdr.util.hints import (
    TYPE_CHECKING,
    Callable,
    Literal,
    Mapping,
    Sequence,
    cached_property,
    fast_dataclass,
)

if TYPE_CHECKING:
    from hdr.repo import WorkTree
    from hdr.shell.model import Command, ScriptLine
    from hdr.shell.options import Options
    from hdr.util.edits import FileEdit


EffectKind = Literal["use", "run", "read", "write", "delete", "discard", "connect", "act"]

CHANGING_KINDS = ("write", "delete", "discard")
LOOP_ACTION = "session.loop"  # the call would go on with a loop
PLAIN_LINES = "plain-lines"  # the name of a read that shows only lines of a dotenv file that hold no secret
ANY_NAME = "*"  # in a branch's name, a part that is known only at run time. No real name can contain it
DEFAULT_BRANCH = "<default>"  # in a rule's `branch`, the repository's default branch

# The actions that a report lists, by how their names start. The journal keeps their `detail`.
OUTWARD_ACTIONS = ("git.push", "forge.", "message.", "remote.", "deploy.", "workflow.", "image.", "package.")

Pathspec = tuple[Sequence[str], str]  # git's magic words, and an absolute path or pattern


@fast_dataclass
class InScript:
    """Where a run is written, if that is in a script or a task runner's file, and how sure hdr is of it."""

    line: ScriptLine
    caller: Run | None = None  # the run that starts the script
    may_not_run: bool = False  # it depends on a condition that hdr cannot decide
    has_unknown_words: bool = False
    # An agent wrote or changed the script. Unless this call does so, it is looked up when a rule has matched.
    is_agents: bool = False

    @property
    def is_projects(self) -> bool:
        return not self.is_agents


@fast_dataclass
class Run:
    """One program that would start. A wrapper and the command that it wraps are each a run."""

    words: Sequence[str]  # the program's base name first; git's aliases and global options resolved
    flags: Sequence[str] = ()  # clusters split and values dropped: `-r`, `-f`, `--force`
    spans: Sequence[tuple[int, int] | None] = ()  # each word's place in the call's text, if it is replaceable
    name: str = ""  # its usual name, if the catalogue has it: `make` for `gmake`
    traits: Sequence[str] = ()  # from the catalogue: `shell`, `interpreter`, ...
    cwd: str | None = None
    folder: str | None = None  # where it works, after options such as `make -C`
    is_wrapper: bool = False
    remote: bool = False  # on another machine or in a container
    opaque: bool = False  # it may write anywhere
    status_visible: bool = False  # the call cannot succeed unless this run does
    variables: Mapping[str, str] = {}  # set for it by the text; may hold secrets, so never stored
    git: GitStep | None = None  # the last git command that changes something, up to this run; never stored
    script: InScript | None = None

    def __post_init__(self) -> None:
        self.folder = self.folder or self.cwd

    @property
    def is_typed(self) -> bool:
        """Whether it is in the call's own text, and not in a file that hdr has read."""
        return not (self.script and self.script.line.digest)

    @property
    def with_callers(self) -> list[Run]:
        """This run, the one that starts its script, and so on."""
        caller = self.script and self.script.caller
        return [self, *(caller.with_callers if caller else ())]


def program_names(run: Run) -> list[str]:
    """The names by which a rule can refer to the program. `pip3.12` is also `pip3` and `pip`."""
    program = run.words[0] if run.words else ""
    family = program.rstrip("0123456789.")
    return [program, program.partition(".")[0], family] if family in ("pip", "python") else [program]


@fast_dataclass
class GitStep:
    """A git command that changes something. `effects/git/outgoing.py` follows a call's steps on demand."""

    subcommand: str
    arguments: Options
    run: Run
    tree: WorkTree | None  # None if the work tree does not exist yet, or is in an unknown place
    place: str | None  # the work tree's root, or else the command's folder
    settings: Mapping[str, str]  # from the command line and from earlier `git config` commands
    must_succeed: bool  # the call's later commands run only if it does
    previous: GitStep | None
    earlier_effects: Sequence[Effect]
    pathspecs: Sequence[Pathspec] = ()
    new_tree: str = ""  # the folder that `git worktree add`, `git clone` or `git init` makes


@fast_dataclass
class Branches:
    """The branches on which an effect lands."""

    names: Sequence[str]
    find_defaults: Callable[[], Sequence[str]] = list

    @cached_property
    def defaults(self) -> Sequence[str]:
        """The names that the repository's default branch may have."""
        return self.find_defaults()


@fast_dataclass
class Search:
    """Which files a search of a folder opens, and which of their lines it shows."""

    globs: Sequence[str] = ()  # `!GLOB` excludes files and folders; `type:NAME` is a file type of ripgrep's
    includes_ignored: bool = False  # it also opens files that git ignores
    patterns: Sequence[str] = ()  # with none, any line may be shown
    syntax: Literal["fixed", "basic", "extended"] = "extended"
    ignore_case: bool = False


@fast_dataclass
class ChangeDetails:
    """What the loss from a write, delete or discard depends on, besides its path."""

    loses_nothing: bool = False  # nothing can be lost: `rmdir`, or a file that the call itself made
    emptied_folder: str = ""  # DIR in `rm -r DIR/*`
    creates_folder: bool = False
    unsafe_mode: bool = False  # a recursive `chmod` that opens files to everyone or locks the owner out
    removes_linked_tree: bool = False  # as `git worktree remove` does
    uncommitted: Sequence[str] | None = None  # all that a snapshot must save of a removed work tree
    only_ignored: bool = False  # git refuses to do it if there is other uncommitted work
    saved_by_git: dict[str, set[str]] = {}  # by path: the kinds of work that the call stored earlier
    backed_up: Sequence[str] = ()  # the paths that the call copied elsewhere earlier


@fast_dataclass
class UnknownPath:
    """What is known about the target of a change whose path is computed at run time."""

    within: Sequence[str] | None = None  # files and folders that contain every possible target
    is_exact: bool = False  # all of `within` is changed: there were too many paths to list as effects
    ending: str = ""  # the known end of the path, such as `/node_modules`


@fast_dataclass
class GitSelection:
    """Which files and changes a git command takes, of those under an effect's path."""

    pathspecs: Sequence[str] = ()  # with wildcards or magic, which git itself must apply
    whole_tree: bool = False  # the command does not single out any file
    skips_folders: bool = False  # `git clean` without `-d`
    skips_repositories: bool = False  # `git clean` without a second `-f`
    excluded: Sequence[str] = ()  # the `-e` patterns of `git clean`
    newly_added: Sequence[str] = ()  # for `git rm`: the paths that the call has just added to the index
    staged: bool = False  # changes in the index are dropped too
    keeps_unstaged: bool = False  # only changes in the index are dropped
    aborts: bool = False  # it aborts or skips a merge, a rebase or the like
    picks_side: bool = False  # it resolves conflicts with `--ours`, `--theirs` or `--merge`
    overwrites_untracked: bool = False  # it checks out files of another commit


@fast_dataclass
class DroppedRefs:
    """Branches or tags that are deleted or moved."""

    root: str | None  # the work tree: None if it is unknown, empty if there is none
    patterns: Sequence[str]  # full ref names, with `*` for a part that is unknown
    kept: Sequence[str]  # revisions whose commits will still have a name
    dropped_earlier: Sequence[str]  # by earlier commands of the call


@fast_dataclass
class DroppedStash:
    """The entry that `git stash drop` removes, or all of them."""

    root: str | None  # the work tree: None if it is unknown, empty if there is none
    name: str  # empty for every entry, or for one that is unknown
    after_push: bool  # the call runs `git stash push` first
    is_pushed_entry: bool  # that push is certain to create the entry that is dropped


@fast_dataclass
class ProcessEnding:
    """A command that signals processes. Which ones is looked up only when a rule asks for the loss."""

    command: Command
    as_root: bool  # the call uses `sudo` or the like, so it reaches other users' processes


@fast_dataclass
class Effect:
    """One thing that a call would do.

    | kind    | `path`               | `name`                                                        |
    |---------|----------------------|---------------------------------------------------------------|
    | use     |                      | the neutral tool name; `detail` is the harness's own          |
    | run     |                      | the program; `by` is the run                                  |
    | read    | content is shown or sent |                                                           |
    | write   | created or changed   | `edit`, `append`, `replace` (whole text), `clobber` or `mode` |
    | delete  | removed              | `remove`, or `move` for the source of a move                  |
    | discard | git drops changes    | `tracked`, `untracked` or `ignored`                           |
    | connect |                      | the host                                                      |
    | act     | optional             | a dotted action, such as `git.force-push`                     |
    """

    kind: EffectKind
    path: str | None = None  # absolute, with symlinks resolved; None where it is unknown
    name: str = ""
    detail: str = ""  # a few words for a message: a branch, a table, the unresolved text
    by: Run | None = None  # the run that causes it; None for a tool other than the shell
    named_path: str | None = None  # the path as written, if a symlink led elsewhere; rules see both
    creates: bool = False  # nothing is at `path` yet; for `use`, the tool may store or send its arguments
    recursive: bool = False  # it also affects everything under `path`
    for_tests: bool = False  # of a run: it works only on containers and volumes that are for tests
    edit: FileEdit | None = (
        None  # the text that would be written, if known; for `use`, an MCP tool's arguments
    )
    search: Search | None = None  # for a read of a folder by a search
    unknown_path: UnknownPath | None = None  # for a write or delete with no `path`
    git: GitSelection | None = None  # for a change whose files git selects: a discard, or `git rm`
    dropped: DroppedRefs | DroppedStash | None = None  # for `git.drop-ref` and `git.drop-stash`
    ends: ProcessEnding | None = None  # for `process.end`
    remote_path: str | None = None  # for `files.remote-delete`, with `*` for unknown parts

    def __post_init__(self) -> None:
        self.change = ChangeDetails()  # for a write, delete or discard

    def copy_from(self, template: Effect) -> None:
        """Take what all effects of one operand have in common."""
        self.name, self.edit, self.git = template.name, template.edit, template.git
        self.change.loses_nothing = template.change.loses_nothing
        self.change.emptied_folder = template.change.emptied_folder

    @property
    def removes_files(self) -> bool:
        return self.kind == "delete" or (self.kind == "discard" and self.name != "tracked")

    @property
    def selects_files(self) -> bool:
        """Whether more than its path decides which files it affects, so that the gate must ask for them."""
        change = self.change
        is_qualified = change.loses_nothing or change.emptied_folder or change.removes_linked_tree
        return bool(self.search or self.git or is_qualified or change.saved_by_git or change.backed_up)


@fast_dataclass
class Plan:
    """Everything that a call would do."""

    effects: list[Effect]
    opaque: bool = False  # it may change files that no effect names
    background: bool = False  # something may go on after the call returns
    shows_content: bool = False  # its output is what the agent asked to see
    removes_ignored: bool = False  # git takes away files that it ignores, as `git clean -x` does

    @property
    def runs(self) -> list[Run]:
        return [effect.by for effect in self.effects if effect.kind == "run" and effect.by]

    @property
    def typed_runs(self) -> list[Run]:
        """Without the runs inside scripts, whose exit status and output hdr cannot tell apart."""
        return [run for run in self.runs if run.is_typed]

    @property
    def targets(self) -> list[str]:
        """The files and folders that the call is known to change."""
        paths: list[str] = []
        for effect in self.effects:
            if effect.path and effect.kind in CHANGING_KINDS:
                paths += [effect.path] if effect.change.uncommitted is None else effect.change.uncommitted
        return list(dict.fromkeys(paths))

    def without_removed_trees(self) -> Plan:
        """Removing a linked work tree changes no file of the project, so the checks leave it out."""
        effects = [effect for effect in self.effects if not effect.change.removes_linked_tree]
        return self if len(effects) == len(self.effects) else Plan(**{**vars(self), "effects": effects})

    @property
    def read_only(self) -> bool:
        return not self.opaque and not any(effect.kind in CHANGING_KINDS for effect in self.effects)


@fast_dataclass
class Loss:
    """What an effect would destroy. Rules match `kind`. `paths` and `detail` are for the message.

    | `kind`       | What is lost                                                               |
    |--------------|----------------------------------------------------------------------------|
    | `nothing`    | build output, temporary files, files that Git holds unchanged              |
    | `agent`      | named files whose only uncommitted changes are an agent's                  |
    | `person`     | a person's uncommitted work or process, or anyone's work across the tree   |
    | `local-data` | ignored files that no tool recreates                                       |
    | `outside`    | data outside the project                                                   |
    | `history`    | stashes, commits that no other ref holds, a repository's own files         |
    | `vital`      | the home directory, the project root, `.git`, the system                   |
    | `unknown`    | hdr cannot tell: the target is computed at run time, or git gave no answer |
    """

    KINDS = ("nothing", "agent", "person", "local-data", "outside", "history", "vital", "unknown")

    kind: str
    paths: Sequence[str] = ()
    detail: str = ""


NO_LOSS = Loss("nothing")
