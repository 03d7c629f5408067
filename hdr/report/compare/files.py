"""The difference between the files that two sessions left, from their snapshots."""

import os
from dataclasses import dataclass, field

from hdr.path_kinds import is_git_data
from hdr.policy.active import active_policy
from hdr.report.file_diffs import NotShown, SavedSteps, as_text
from hdr.report.redaction import Redactor
from hdr.report.sessions import GIT_SECONDS
from hdr.snapshots.committed_files import list_commit, version_in_git
from hdr.snapshots.file_history import content_of
from hdr.snapshots.model import GIT_PREFIX, Version, change_kind, git_mode
from hdr.snapshots.recovery.clone import snapshot_after
from hdr.snapshots.recovery.patch import PatchSide, file_patch
from hdr.snapshots.recovery.session_steps import SessionSteps
from hdr.state.records import ChangedFile
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.workspace import Workspace
from hdr.worktree.files import ignored_or_cached

_MAX_FILE_BYTES = 1 << 20
_MAX_PATCH_BYTES = 5 << 20


@dataclass
class FileDifference:
    """From the files of the first session to those of the second."""

    changes: list[ChangedFile] = field(default_factory=list)
    patch: str = ""  # with secrets masked
    left_out: dict[str, str] = field(default_factory=dict)  # by path, why the patch lacks it
    why_unknown: str | None = None


class FinalFiles:
    """A work tree's files after a session's last step. Raises `HdrError` if no snapshot has them."""

    def __init__(self, reader: Workspace, session: Session, root: str) -> None:
        if not os.path.isdir(root):
            raise HdrError(f"its work tree {root} is gone")
        self.workspace = workspace = Workspace(root, reader.environ, GIT_SECONDS)
        self.saved, self.redactor = SavedSteps(workspace), Redactor(workspace)
        steps = SessionSteps(workspace, session, active_policy(workspace).settings["snapshots"])
        if not steps.records:
            raise HdrError("it has no snapshot: it ran nothing that writes, or its snapshots have expired")
        snapshot = snapshot_after(steps, steps.last_step)
        files: dict[str, Version | None] = {
            os.path.join(folder, path): version_in_git(repository, file, snapshot.umask)
            for folder, repository in snapshot.repositories.items()
            for path, file in list_commit(workspace, repository).items()
        }
        own = [path for path in snapshot.files if not path.startswith("/") and not is_git_data(path)]
        ignored = ignored_or_cached(workspace, [path for path in own if path not in files])
        self.files = files | {path: snapshot.files[path] for path in own if path not in ignored}

    def identity(self, path: str) -> tuple[str, str] | None:
        """Equal for equal files, except that git may name the same content by another id."""
        version = self.files.get(path)
        return version and (git_mode(version.mode), version.content_id.removeprefix(GIT_PREFIX).split(":")[0])

    def side(self, path: str) -> PatchSide | None:
        version = self.files.get(path)
        return version and PatchSide(git_mode(version.mode), content_of(self.saved.store, path, version))

    def require_public(self, path: str) -> None:
        version = self.files.get(path)
        self.saved.require_public(path, {version.content_id} if version else set())


def difference(first: FinalFiles, second: FinalFiles) -> FileDifference:
    found, parts, size = FileDifference(), [], 0

    def masked(text: str) -> str:
        return first.redactor.text(second.redactor.text(text))

    for path in sorted(first.files.keys() | second.files.keys()):
        if first.identity(path) == second.identity(path):
            continue
        name = masked(path)
        try:
            if size > _MAX_PATCH_BYTES:
                raise NotShown("the patch is too long already")
            sides = [first.side(path), second.side(path)]
            if sides[0] == sides[1]:
                continue
            first.require_public(path)
            second.require_public(path)
            old, new = [side and PatchSide(side.mode, masked(_text_of(side)).encode()) for side in sides]
            if old == new:
                raise NotShown("only masked values differ")
            parts.append(file_patch(name, old, new, "sha1").decode(errors="replace"))
            size += len(parts[-1])
        except HdrError as error:
            found.left_out[name] = masked(error.message)
        kind = change_kind((first.files.get(path), second.files.get(path)))
        found.changes.append({"path": name, "change": kind})
    found.patch = "".join(parts)
    return found


def _text_of(side: PatchSide) -> str:
    return as_text(side.content, _MAX_FILE_BYTES, "compare it by hand")
