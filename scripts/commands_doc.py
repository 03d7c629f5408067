"""Writes docs/commands.md from the command line's own help. A test fails when the page is out of date."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from hdr.checks.self_protection.commands import LOOSENING_COMMANDS
from hdr.cli.main import GROUPS, cli
from hdr.events import DEADLINE_SECONDS
from hdr.harnesses import NAMES, all_facts

PAGE = Path(__file__).parent.parent / "docs/commands.md"
SHARED_BY = 4  # an option that this many commands have is described once
TEMPLATE = """\
# Commands

<!-- Generated from hdr/cli/ by scripts/commands_doc.py. -->

`hdr COMMAND --help` prints the same text.

| For | Commands |
|---|---|
{index}

These are for a person or the harness, so the gate refuses them to an agent: {refused}.

## Common options

- `--root DIR`: Work as if started in this directory. It goes before the command.
- `--version`: Print hdr's version.
{shared}

`HARNESS` is one of {harnesses}.

{commands}

## Exit statuses

| Status | Meaning |
|---|---|
| 0 | Success. |
| 1 | hdr found a problem, or refused the request. A plan that was not confirmed counts too. |
| 2 | hdr could not do its job, or the command line is wrong. |

`hdr run`, `hdr sandbox run` and `hdr mcp` end with the status of the program that they start.
`hdr run` gives 127 if that is not found, and 126 if it cannot be run.

## Environment variables

| Variable | Effect |
|---|---|
| `XDG_STATE_HOME` | Where hdr's folder of snapshots and journals is. The default is `~/.local/state`. |
| `XDG_CONFIG_HOME` | Where hdr's folder with your own policy is. The default is `~/.config`. |
| `HDR_DEADLINE` | A hook answers within this many seconds. It can only shorten the default, {deadline:g}. |
| `NO_COLOR` | Print no colours. |
| `COLUMNS` | The width of reports. |
| `OTEL_EXPORTER_OTLP_HEADERS` and the like | Settings of `hdr export --otlp`. |
| {folders} | Where hdr looks for a harness's own settings. |

The first two must be the same in your shell and in the harness.

## Completion

| Shell | Line for its start-up file |
|---|---|
| bash | `eval "$(_HDR_COMPLETE=bash_source hdr)"` |
| zsh | `eval "$(_HDR_COMPLETE=zsh_source hdr)"` |
| fish | `_HDR_COMPLETE=fish_source hdr \\| source` |
"""


def commands_under(parent: click.Context, name: str) -> Iterator[click.Context]:
    """The command of that name, and then its subcommands in the order of their definition."""
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    if command and not command.hidden:
        yield (context := click.Context(command, parent, name))
        for below in getattr(command, "commands", ()):
            yield from commands_under(context, below)


def options_of(context: click.Context) -> list[click.Option]:
    return [each for each in context.command.params if isinstance(each, click.Option) and not each.hidden]


def metavar(parameter: click.Parameter, context: click.Context) -> str:
    return parameter.make_metavar(context).replace("|".join(NAMES), "HARNESS")


def spelled(option: click.Option, context: click.Context, names: list[str]) -> str:
    value = "" if option.is_flag else " " + metavar(option, context).strip("[]")
    return "|".join([", ".join(names), *option.secondary_opts]) + value


def bullet(option: click.Option, context: click.Context) -> str:
    names = spelled(option, context, sorted(option.opts, key=len))
    default = f" The default is {option.default}." if option.show_default else ""
    return f"- `{names}`: {prose(option.help or '')}{default}"


def synopsis(context: click.Context) -> str:
    words = [context.command_path]
    for option in options_of(context):
        text = spelled(option, context, [next(name for name in reversed(option.opts) if name[1] == "-")])
        words.append(text if option.required else f"[{text}]")
    arguments = [each for each in context.command.params if isinstance(each, click.Argument)]
    words += [metavar(each, context).replace("{HARNESS}", "HARNESS") for each in arguments]
    return " ".join(words)


def prose(text: str) -> str:
    """Join the lines, and set options as code."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"(?<!\S)(--[a-z-]+)", r"`\1`", part) for part in parts[::2]]
    return "`".join(parts)


def section(context: click.Context, shared: list[str]) -> str:
    paragraphs = inspect.cleandoc(context.command.help or "").split("\n\n")
    has_subcommands = any(not each.hidden for each in getattr(context.command, "commands", {}).values())
    parts = [f"### {context.command_path}"]
    if not has_subcommands:
        parts.append(f"`{synopsis(context)}`")
    parts.append(textwrap.fill(prose(" ".join(each for each in paragraphs if each[0] != "\b")), 120))
    if own := [text for option in options_of(context) if (text := bullet(option, context)) not in shared]:
        parts.append("\n".join(own))
    for preformatted in (each[2:] for each in paragraphs if each[0] == "\b"):
        body = textwrap.dedent(re.sub(r"\AExamples?:\n", "", preformatted))
        parts.append(f"```text\n{body}\n```")
    return "\n\n".join(parts)


def listed(words: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def page() -> str:
    root = click.Context(cli, info_name="hdr")
    groups = {
        title: [context for name in names for context in commands_under(root, name)]
        for title, names in GROUPS.items()
    }
    contexts = [context for group in groups.values() for context in group]
    uses = Counter(bullet(option, context) for context in contexts for option in options_of(context))
    shared = [text for text, count in uses.items() if count >= SHARED_BY]
    sections = [
        "\n\n".join([f"## {title}", *(section(context, shared) for context in group)])
        for title, group in groups.items()
    ]
    links = {title: ", ".join(f"[{name}](#hdr-{name})" for name in names) for title, names in GROUPS.items()}
    moved = [facts.moved_user_folder[1:].partition("/")[0] for facts in all_facts().values()]
    return TEMPLATE.format(
        index="\n".join(f"| {title} | {text} |" for title, text in links.items()),
        refused=listed(LOOSENING_COMMANDS),
        shared="\n".join(shared),
        harnesses=listed(NAMES),
        commands="\n\n".join(sections),
        deadline=DEADLINE_SECONDS,
        folders=listed([name for name in moved if name and not name.startswith("XDG_")]),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
