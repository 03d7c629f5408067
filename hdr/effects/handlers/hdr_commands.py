"""hdr's own commands, where an agent runs them."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.model import Effect
from hdr.programs.catalogue import word_list
from hdr.shell.model import Word
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path


def plan_hdr(invocation: Invocation) -> None:
    options = invocation.options()
    command = options.operands[0].text if options.operands else ""
    invocation.run.opaque |= command not in word_list("read_only_hdr_commands")
    invocation.state.shows_content |= command in word_list("showing_hdr_commands")
    if command == "undo" and not options.has("--help"):
        paths = _paths_of_undo(invocation, options.operands[1:])
        for path in [] if _is_advised_undo(invocation, options.operands[1:], paths) else paths:
            for kind in ("tracked", "untracked"):
                invocation.state.effects.append(
                    Effect("discard", path, name=kind, by=invocation.run, recursive=True)
                )


def _is_advised_undo(invocation: Invocation, operands: Sequence[Word], paths: Sequence[str]) -> bool:
    """Whether it is the undo that an open notice tells the agent to run, which the gate must not stop."""
    from hdr.state.notices import OpenNotices

    workspace = invocation.state.workspace
    if not (operands and workspace.tree) or {*invocation.texts} - {
        "undo",
        "--yes",
        "-y",
        *[w.text for w in operands],
    }:
        return False
    return any(
        {real_path(f"{workspace.root}/{path}") for path in command.get("paths") or [""]}.issuperset(paths)
        for notice in OpenNotices(workspace.tree_state).all()
        if str(notice.step) == operands[0].text
        for command in notice.commands
        if [*command["words"][:2]] == ["hdr", "undo"]
    )


def _paths_of_undo(invocation: Invocation, operands: Sequence[Word]) -> list[str]:
    """The paths that `hdr undo [STEP] [PATH]...` is limited to, or else the root."""
    root = invocation.state.workspace.root
    has_values = any(text.startswith(("--session", "--root")) for text in invocation.texts)
    words = operands[1:] if operands and operands[0].text.isdigit() else operands
    found = [invocation.paths(word) if word.known and word.glob is None else None for word in words]
    paths = [real_path(path) for each in found for path in each or ()]
    is_limited = paths and all(found) and not has_values and all(is_under(path, root) for path in paths)
    return paths if is_limited else [root]
