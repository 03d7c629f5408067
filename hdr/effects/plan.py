"""Turns a tool call of any harness into the effects that it would have."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, Plan, Search
from hdr.effects.plan_state import PlanState, absolute, host_of
from hdr.events import READING_TOOLS, Call
from hdr.path_kinds import is_dotenv, may_be_manifest
from hdr.secrets.masking import find_secrets
from hdr.util.hints import TYPE_CHECKING, Callable, Mapping, Sequence
from hdr.util.paths import real_path
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.programs.catalogue import Catalogue

_HARMLESS_TOOLS = (*READING_TOOLS, "web", "subagent")  # these change no file themselves


def plan_call(
    call: Call,
    workspace: Workspace,
    programs: Mapping[str, Sequence[bytes]] | None = None,
    *,
    reads_scripts: bool = True,
    is_wanted: Callable[[str], bool] = lambda effect: False,
) -> Plan:
    """Return what the call would do. This looks at the project's files and changes none.

    `programs` has the `[[program]]` and `[[tool]]` entries of the policy. Some effects are slow to find, and
    are listed in full only if `is_wanted` says so for their name: `connect`, and a script's `package.add`.
    """
    state = PlanState(workspace)
    state.reads_scripts, state.is_wanted = reads_scripts, is_wanted
    state.shows_content = call.tool in ("read", "search", "list")
    state.effects.append(Effect("use", name=call.tool, detail=call.native_tool))
    cwd = real_path(absolute(call.cwd, workspace.cwd))
    if call.tool == "shell":
        from hdr.effects.commands import ShellPlanner

        shell = os.path.basename(call.shell or workspace.environ.get("SHELL", ""))
        ShellPlanner(state, _catalogue(workspace, programs), shell).plan_text(call.command, cwd)
    elif call.tool in ("read", "search") or (call.tool == "subagent" and call.paths):
        _plan_reading(state, call, cwd)
    elif call.tool not in _HARMLESS_TOOLS and not call.edits:
        state.opaque = True
        for path in call.paths:
            state.effect_on("read", absolute(path, cwd))
        if call.work_tree in ("remove", "discard"):
            from hdr.effects.git.work_trees import plan_leaving_tool

            plan_leaving_tool(state, cwd, forced=call.work_tree == "discard")
        if call.tool.startswith("mcp:"):
            from hdr.effects.mcp_tools import plan_tool

            plan_tool(state, call, cwd, _catalogue(workspace, programs), use=state.effects[0])
    if call.tool not in ("read", "subagent") and any(
        e.kind == "read" and is_dotenv(e.path or "") for e in state.effects
    ):
        from hdr.effects.dotenv_search import mark_plain_reads

        mark_plain_reads(state, call, _search_of(call) if call.tool == "search" else None)
    state.add_edits(call.edits, cwd)
    if manifests := [e for e in state.effects if e.kind == "write" and may_be_manifest(e.path or "")]:
        from hdr.effects.outward.packages import packages_written

        state.effects += packages_written(manifests, workspace)
    for url in call.urls:
        if url.startswith("file:///"):
            state.effect_on("read", absolute(url.removeprefix("file://"), "/"))
        elif host := host_of(url):
            state.effects.append(Effect("connect", name=host))
            if find_secrets(url, workspace):
                from hdr.effects.sent_secrets import effects_of_fetch

                state.effects += effects_of_fetch(url, workspace)
    background = state.background or call.background
    return Plan(state.effects, state.opaque, background, state.shows_content, state.removes_ignored)


def _catalogue(workspace: Workspace, programs: Mapping[str, Sequence[bytes]] | None) -> Catalogue:
    from hdr.programs.catalogue import built_in_catalogue

    catalogue = built_in_catalogue(workspace.state.cache, store=workspace.in_hook)
    catalogue.added_entries = programs or {}
    return catalogue


def _plan_reading(state: PlanState, call: Call, cwd: str) -> None:
    for path in [absolute(path, cwd) for path in call.paths] or [cwd]:
        effect = state.effect_on("read", path)
        if call.tool == "search" and effect.recursive:
            effect.search = _search_of(call)
        if call.include and not os.path.isfile(path):
            from hdr.effects.wildcards import sample_names

            for name in sample_names(call.include.split()):
                state.effect_on("read", absolute(name, path))


def _search_of(search: Call) -> Search:
    """Some harnesses' searches ignore case by default. Those that have an `output_mode` need `-i`."""
    pattern, arguments = search.arguments.get("pattern"), search.arguments
    return Search(
        globs=search.include.split() + ([f"type:{arguments['type']}"] if arguments.get("type") else []),
        patterns=[pattern] if isinstance(pattern, str) and not arguments.get("multiline") else [],
        syntax="fixed" if arguments.get("literal") or arguments.get("fixed_strings") else "extended",
        ignore_case="output_mode" not in arguments or bool(arguments.get("-i")),
    )
