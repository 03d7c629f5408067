"""One guarded file that differs from its accepted version."""

from __future__ import annotations

from hdr.checks.guarded.contents import ABSENT, Sight, digest_of, mode_of
from hdr.checks.guarded.guards import full_path
from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.checks.guarded.contents import Copies
    from hdr.workspace import Workspace
    from hdr.worktree.calls import Step


class Alteration:
    """On disk, or with `content`, in a commit. Bytes are read on demand: a checkout can change thousands."""

    def __init__(
        self,
        workspace: Workspace,
        copies: Copies,
        path: str,
        before: str,
        after: str,
        authors: list[Step],
        *,
        signature: str = "",
        content: bytes | None = None,
    ) -> None:
        self.path = path
        self.full = full_path(workspace, path)
        self.before, self.after = before, after  # versions
        self.authors = authors  # the running calls that could have made it
        self.signature = signature
        self.is_on_disk = content is None
        self._copies, self._content = copies, content

    @property
    def old(self) -> bytes | None:
        """None where there was no file, or hdr has no copy of it."""
        return self._copies.get(self.before) if self.before != ABSENT else None

    @property
    def new(self) -> bytes | None:
        """None where there is no file, or it is too large or has changed yet again."""
        if self.after == ABSENT or self._content is not None:
            return None if self.after == ABSENT else self._content
        content = Sight(self.full, follow=mode_of(self.after) == "via", previous=self.after).content
        return content if content is not None and digest(content) == digest_of(self.after) else None

    @property
    def kind(self) -> str:
        if self.before == ABSENT:
            return "added"
        return "deleted" if self.after == ABSENT else "modified"

    @property
    def suspects(self) -> list[list[Any]]:
        """The authors, as a finding keeps them."""
        return [[author.session, author.number, author.label] for author in self.authors]

    @property
    def keeps_content(self) -> bool:
        return digest_of(self.before) == digest_of(self.after)
