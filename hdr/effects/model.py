"""What a call would do, in the terms that rules speak of."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Literal

    from hdr.util.edits import FileEdit

    EffectKind = Literal["use", "run", "read", "write", "delete", "discard", "connect", "act"]

CHANGING_KINDS = ("write", "delete", "discard")


class Run:
    """One program that would start. A wrapper and the command that it wraps are each a run."""

    def __init__(
        self,
        words: Sequence[str],
        *,
        flags: Sequence[str] = (),
        spans: Sequence[tuple[int, int] | None] = (),
        cwd: str | None = None,
        is_wrapper: bool = False,
        remote: bool = False,
        opaque: bool = False,
        status_visible: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.words = words  # the program's base name first; git's aliases and global options resolved
        self.flags = flags  # clusters split and values dropped: `-r`, `-f`, `--force`
        self.spans = spans  # where each word stands in the call's text, if it can be replaced there
        self.cwd = cwd
        self.is_wrapper = is_wrapper
        self.remote = remote  # on another machine or in a container
        self.opaque = opaque  # it may write anywhere
        self.status_visible = status_visible  # the call cannot succeed unless this run does
        self.variables = variables or {}  # set for it by the text; may hold secrets, so never stored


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

    def __init__(
        self,
        kind: EffectKind,
        path: str | None = None,
        *,
        name: str = "",
        detail: str = "",
        by: Run | None = None,
        link: str | None = None,
        creates: bool = False,
        recursive: bool = False,
        edit: FileEdit | None = None,
        extra: dict[str, Any] | None = None,
    ) -> None:
        self.kind = kind
        self.path = path  # absolute, with symlinks resolved; None where it is unknown
        self.name = name
        self.detail = detail  # a few words for a message: a branch, a table, the unresolved text
        self.by = by
        self.link = link  # the path as named, where a symlink led elsewhere; rules see both
        self.creates = creates  # nothing is at `path` yet
        self.recursive = recursive  # it reaches what lies under `path`
        self.edit = edit  # the text that would be written, where that is known
        self.extra = extra or {}  # JSON values that only the finder of losses reads


class Plan:
    """Everything that a call would do."""

    def __init__(
        self,
        effects: list[Effect],
        *,
        opaque: bool = False,
        background: bool = False,
        shows_content: bool = False,
    ) -> None:
        self.effects = effects
        self.opaque = opaque  # it may change files that no effect names
        self.background = background  # something may go on after the call returns
        self.shows_content = shows_content  # its output is what the agent asked to see

    @property
    def runs(self) -> list[Run]:
        return [effect.by for effect in self.effects if effect.kind == "run" and effect.by]

    @property
    def targets(self) -> list[str]:
        """The files and folders that the call is known to change."""
        return list({e.path: None for e in self.effects if e.path and e.kind in CHANGING_KINDS})

    @property
    def read_only(self) -> bool:
        return not self.opaque and not any(effect.kind in CHANGING_KINDS for effect in self.effects)


class Loss:
    """What an effect would cost. Rules match `kind`; `paths` are the files at risk, for the message."""

    KINDS = ("nothing", "agent", "person", "local-data", "outside", "history", "vital", "unknown")

    def __init__(self, kind: str, paths: Sequence[str] = (), detail: str = "") -> None:
        self.kind = kind
        self.paths = paths
        self.detail = detail
