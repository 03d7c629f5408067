"""Turns a call of an MCP tool into effects, by the `[[tool]]` entries of the catalogue and the policy."""

from __future__ import annotations

import marshal
import os

from hdr.effects.mcp_arguments import Arguments
from hdr.effects.model import Effect
from hdr.effects.plan_state import PlanState, absolute
from hdr.effects.resource_names import deletes_resource, snake_case
from hdr.events import Call
from hdr.programs.catalogue import TOOL_PREFIX, Catalogue, word_list
from hdr.util.edits import FileEdit
from hdr.util.hints import TYPE_CHECKING, Sequence
from hdr.util.paths import real_path
from hdr.util.text import matches_word, shell_word, truncate

if TYPE_CHECKING:
    from hdr.programs.model import Tool


def plan_tool(state: PlanState, call: Call, cwd: str, catalogue: Catalogue, use: Effect) -> None:
    """Add the call's effects, and give `use` the text of the arguments for `content` rules."""
    planner = _ToolPlanner(state, call, cwd, catalogue)
    described = [
        marshal.loads(packed)
        for name, entries in catalogue.added_entries.items()
        if name.startswith(TOOL_PREFIX) and planner.has_name([name.removeprefix(TOOL_PREFIX)])
        for packed in entries
    ]
    # An accepted description that is not opaque says all that the tool does.
    state.opaque = not described or any(entry["opaque"] for entry in described)
    if state.opaque and not planner.arguments.has_value("dry_run", ["true"]):
        planner.plan_built_in()
    planner.plan_entries(described)
    if state.is_wanted("connect"):
        from hdr.effects.outward.hosts import plan_tool_hosts

        plan_tool_hosts(state, planner.arguments)
    strings = [text for text in planner.arguments.all_strings() if text not in planner.file_texts]
    use.edit = FileEdit("", added="\n".join(strings))
    use.creates = set(planner.tool.split("_")[:2]).isdisjoint(word_list("mcp_reading_verbs"))
    if use.creates and any(part in planner.tool for part in word_list("mcp_posting_words")):
        from hdr.effects.sent_secrets import effects_of_post

        state.effects += effects_of_post("\n".join(planner.arguments.all_strings()), state.workspace)


class _ToolPlanner:
    def __init__(self, state: PlanState, call: Call, cwd: str, catalogue: Catalogue) -> None:
        self._state, self._cwd, self._catalogue = state, cwd, catalogue
        self._server, _, tool = call.tool.removeprefix(TOOL_PREFIX).partition("/")
        self.tool = snake_case(tool)
        self.arguments = Arguments(call.arguments)
        self.file_texts: set[str] = set()  # the old and new text of files, which their own effects carry

    def has_name(self, patterns: Sequence[str]) -> bool:
        for pattern in patterns:
            server, _, tool = pattern.rpartition("/")
            is_server = matches_word(snake_case(server) or "*", snake_case(self._server))
            if is_server and matches_word(snake_case(tool), self.tool):
                return True
        return False

    def plan_built_in(self) -> None:
        if known := [entry for entry in self._catalogue.tools("tool") if self.has_name(entry["names"])]:
            self.plan_entries(known)
            return
        guesses = self._catalogue.tools("guessed_tool")
        self.plan_entries([entry for entry in guesses if self.has_name(entry["names"])])
        # Some servers have one tool for each kind of thing, and take the verb as an argument.
        verbs = self.arguments.texts("action", "operation", "method")
        if any(map(deletes_resource, [self.tool, *[f"{self.tool}_{verb}" for verb in verbs]])):
            self._add_action("infra.delete-resource")

    def plan_entries(self, entries: Sequence[Tool]) -> None:
        has_value = self.arguments.has_value
        for entry in entries:
            if (
                not self.has_name(entry.get("except_names", ()))
                and all(has_value(*condition) for condition in entry.get("when", {}).items())
                and not any(has_value(*condition) for condition in entry.get("unless", {}).items())
            ):
                self._plan_entry(entry)

    def _plan_entry(self, entry: Tool) -> None:
        folders = self.arguments.texts(*entry.get("folder", ()))
        cwd = real_path(self._path(folders[0], self._cwd)) if folders else self._cwd
        self._plan_files(entry, cwd)
        if action := entry.get("action"):
            self._add_action(action)
        if statements := self.arguments.texts(*entry.get("sql", ())):
            self._plan_sql(statements)
        commands = [_shell_text(value) for value in self.arguments.values(*entry.get("shell", ()))]
        words = [shell_word(word) for word in self.arguments.texts(*entry.get("shell_arguments", ()))]
        commands = [" ".join([command, *words]) for command in commands]
        if template := entry.get("same_as"):
            commands.append(self._filled(template))
        for command in commands:
            self._plan_shell(command, cwd, is_remote=entry.get("remote", False))

    def _plan_files(self, entry: Tool, cwd: str) -> None:
        def paths(names: Sequence[str]) -> list[str]:
            return [self._path(text, cwd) for text in self.arguments.texts(*names) if text]

        old = self.arguments.texts(*entry.get("old_text", ()))
        new = self.arguments.texts(*entry.get("new_text", ()))
        edits = [FileEdit(path, content="".join(new[:1])) for path in paths(entry.get("write", ()))]
        for path in paths(entry.get("edit", ())):
            if old and len(old) == len(new):
                edits.append(FileEdit(path, replacements=list(zip(old, new, strict=True))))
            else:
                edits.append(FileEdit(path, added="\n".join(new)))
        self._state.add_edits(edits, cwd)
        self.file_texts.update(old + new if edits else ())
        for path in paths(entry.get("read", ())):
            self._state.effect_on("read", path)
        for path in paths(entry.get("delete", ())):
            effect = self._state.effect_on("delete", path, follow=False)
            effect.name, effect.recursive = "remove", not os.path.isfile(path)

    def _plan_sql(self, statements: list[str]) -> None:
        from hdr.effects.handlers.databases import is_test_database, sql_wipe

        if not any(map(is_test_database, self.arguments.texts("database", "database_name", "db"))):
            is_mysql = self.has_name(["*mysql*/*", "*maria*/*", "*mysql*"])
            if wipe := sql_wipe("\n;".join(statements), is_mysql=is_mysql):
                self._add_action("data.wipe", wipe)

    def _plan_shell(self, text: str, cwd: str, *, is_remote: bool) -> None:
        """The server's shell may not be bash, so text that does not parse only stays opaque."""
        from hdr.effects.commands import ShellPlanner
        from hdr.shell.model import Command

        outer = Command([], None if is_remote else cwd, remote=is_remote)
        ShellPlanner(self._state, self._catalogue).plan_text(text, outer.cwd, outer, reconstructed=True)

    def _add_action(self, name: str, detail: str = "") -> None:
        short_texts = [text for text in self.arguments.all_strings() if 0 < len(text) <= 60]
        detail = detail or truncate(" ".join([self.tool, *short_texts[:3]]), 160)
        if name in ("deploy.run", "workflow.run"):
            from hdr.effects.outward.deploys import deploy_action, workflow_action

            flags = [
                f"--{flag}" for flag in ("prod", "production") if self.arguments.has_value(flag, ["true"])
            ]
            words = [text for text in short_texts if text not in self.arguments.texts("ref", "owner", "repo")]
            name = (
                deploy_action([self.tool, *words, *flags], {})
                if name == "deploy.run"
                else workflow_action(words)
            )
        elif name in ("message.send", "forge.post"):  # the journal keeps the detail, so it omits the text
            detail = truncate(
                " ".join([self.tool, *self.arguments.texts(*word_list("recipient_arguments"))]), 160
            )
        self._state.effects.append(Effect("act", name=name, detail=detail))

    def _filled(self, template: str) -> str:
        """Replace each `{name}` or `{name|other}` by the argument's values, quoted for a shell."""
        text, *rest = template.split("{")
        for piece in rest:
            names, _, after = piece.partition("}")
            values = next(filter(None, map(self.arguments.texts, names.split("|"))), [])
            text += " ".join([shell_word(self._with_home(value)) for value in values]) + after
        return text

    def _path(self, text: str, cwd: str) -> str:
        return absolute(self._with_home(text.removeprefix("file://")), cwd)

    def _with_home(self, text: str) -> str:
        return self._state.workspace.home + text[1:] if text == "~" or text.startswith("~/") else text


def _shell_text(value: object) -> str:
    """A list holds either whole commands, or the words of one."""
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    texts = [str(item) for item in value if not isinstance(item, dict)]
    return "\n".join(texts) if texts and " " in texts[0] else " ".join(map(shell_word, texts))
