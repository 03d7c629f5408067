"""A tool call, of any harness, as the effects that it would have."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, Plan, Search
from hdr.effects.scene import Scene

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run
    from hdr.events import Call
    from hdr.util.edits import FileEdit
    from hdr.workspace import Workspace

_HARMLESS_TOOLS = ("read", "search", "list", "web", "subagent", "inert")


def plan_call(call: Call, workspace: Workspace) -> Plan:
    """What the call would do. This looks at the file system and changes nothing."""
    scene = Scene(workspace)
    scene.effects.append(Effect("use", name=call.tool, detail=call.native_tool))
    cwd = os.path.realpath(_absolute(call.cwd, workspace.cwd))
    if call.tool == "shell":
        from hdr.effects.commands import plan_text

        plan_text(scene, call.command, cwd)
    elif call.tool in ("read", "search", "list"):
        scene.shows_content = True
        _plan_reading(scene, call, cwd)
    elif call.tool not in _HARMLESS_TOOLS and not call.edits:
        scene.opaque = True
        for path in call.paths:
            scene.effect_on("read", _absolute(path, cwd))
    plan_edits(scene, call.edits, cwd)
    for url in call.urls:
        _plan_url(scene, url)
    background = scene.background or call.background
    return Plan(scene.effects, opaque=scene.opaque, background=background, shows_content=scene.shows_content)


def _absolute(path: str, cwd: str) -> str:
    """A path as the system would take it: up to a NUL, and without text that no file name can hold."""
    path = path.partition("\0")[0]
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        path = path.encode(errors="replace").decode()
    return os.path.join(cwd, path)


def _plan_reading(scene: Scene, call: Call, cwd: str) -> None:
    if call.tool == "list":
        return
    for path in [_absolute(path, cwd) for path in call.paths] or [cwd]:
        effect = scene.effect_on("read", path)
        if call.tool == "search" and effect.recursive:
            effect.search = _reach(call)
        if call.include and not os.path.isfile(path):
            from hdr.effects.wildcards import samples

            for name in [name for pattern in call.include.split() for name in samples(pattern)]:
                scene.effect_on("read", _absolute(name, path))


def _reach(search: Call) -> Search:
    """Some harnesses' searches ignore case unasked."""
    pattern, arguments = search.arguments.get("pattern"), search.arguments
    return Search(
        globs=search.include.split() + ([f"type:{arguments['type']}"] if arguments.get("type") else []),
        patterns=[pattern] if isinstance(pattern, str) and not arguments.get("multiline") else [],
        syntax="fixed" if arguments.get("literal") or arguments.get("fixed_strings") else "extended",
        ignore_case=True,
    )


def _plan_url(scene: Scene, url: str) -> None:
    from hdr.effects.invocation import host_of

    if url.startswith("file:///"):
        scene.effect_on("read", _absolute(url[7:], "/"))
    elif host := host_of(url):
        scene.effects.append(Effect("connect", name=host))


def plan_edits(scene: Scene, edits: Sequence[FileEdit], cwd: str, by: Run | None = None) -> None:
    """The edits of a file tool or of a patch."""
    for edit in edits:
        path = _absolute(edit.path, cwd)
        if edit.delete or edit.move_to:
            removal = scene.effect_on("delete", path, follow=False)
            removal.name, removal.by = "remove" if edit.delete else "move", by
        if edit.delete:
            continue
        write = scene.effect_on("write", _absolute(edit.move_to, cwd) if edit.move_to else path)
        write.edit, write.by = edit, by
        if edit.move_to:
            write.name = "edit" if write.path == removal.path else "clobber"
        else:
            write.name = "edit" if edit.content is None else "append" if edit.append else "replace"
