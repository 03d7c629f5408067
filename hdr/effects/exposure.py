"""Decides whether a file's content or a credential would be shown or sent."""

from __future__ import annotations

from hdr.effects.plan_state import PathContext, PlanState
from hdr.path_kinds import is_dotenv, is_dotenv_template, sets_variables
from hdr.programs.catalogue import Program, word_list
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import options_of, parse_options
from hdr.util.text import matches_word

_JQ_SUMMARIES = ("keys", "keys[]", "length")
_MAX_STAGES = 50


def is_exposed(command: Command, state: PlanState, *, dotenv: bool, only_shown: bool = False) -> bool:
    """Whether what the command reads is shown or sent in the end. Of a `dotenv` file only the values count.

    With `only_shown`, the secret is the command's own output, which may go to a program or to a file.
    """
    if "prints-arguments" in command.entry.traits and not only_shown:
        return False  # in a loop, `echo` shares an input that it does not read
    pending, seen = [command], {command}
    while pending:
        stage = pending.pop()
        name, is_source = stage.name or "cat", only_shown and stage is command  # `$(< file)` has no name
        if not is_source and hides_input(stage, dotenv=dotenv):
            continue
        passes_input_on = name == "cat" or not {"shows-content", "converter"}.isdisjoint(stage.entry.traits)
        outputs = [each for each in stage.redirects if each.operator != "<" and each.descriptor == 1]
        if name in word_list("line_readers"):
            consumers = _echoes_in_loop(stage, state)
        elif not (is_source or passes_input_on):
            if (only_shown and name != "tee") or (dotenv and _takes_one_value(stage, seen)):
                continue
            return True
        elif stage.output_shown:
            return True
        elif outputs:
            file = outputs[-1].target.text
            if only_shown or file == "/dev/null" or (dotenv and is_dotenv(file)):
                continue
            return True
        else:
            consumers = state.consumers.get(stage, [])
        pending += [consumer for consumer in consumers if consumer not in seen]
        seen.update(consumers)
        if len(seen) > _MAX_STAGES:
            return True
    return False


def hides_input(command: Command, *, dotenv: bool) -> bool:
    """Whether nothing that goes into the command comes out."""
    name, entry, texts = command.name, command.entry, [word.text for word in command.words[1:]]
    if name in ("grep", "rg") and options_of(entry, command.words[1:]).has(*word_list("quiet_grep_options")):
        return True
    shows_environment = name == "env" and command.output_shown
    if "converter" in entry.traits or name in word_list("line_readers") or shows_environment:
        return False
    if name == "jq" and any(text.endswith(_JQ_SUMMARIES) and "," not in text for text in texts):
        return True
    reads_no_content = not (entry.opaque or entry.operand_roles) and entry.handler in ("", "variables")
    if (
        (reads_no_content and "uploads" not in entry.traits)
        or stores_secret(command)
        or name in word_list("variable_loaders")
    ):
        return True
    if not dotenv:
        return False
    from hdr.effects.dotenv_filters import hides_values

    return hides_values(command)


def stores_secret(command: Command) -> bool:
    texts = [word.text for word in command.words[1:]]
    return "--password-stdin" in texts or " ".join(texts[:2]) in command.entry.stores_secret


def prints_environment(command: Command) -> bool:
    if (
        command.entry.handler != "variables"
        or command.is_wrapper
        or "prints-arguments" in command.entry.traits
    ):
        return False
    if command.name == "printenv":
        return not parse_options(command.words[1:]).operands
    return command.name == "env" or [word.text for word in command.words[1:]] in ([], ["-p"], ["-x"], ["-px"])


def _takes_one_value(consumer: Command, stages: set[Command]) -> bool:
    """Whether a program gets one selected value as an argument, as in `psql "$(grep URL .env | cut ...)"`."""
    filters = [stage for stage in stages if stage.name in ("grep", "rg", "sed", "awk")]
    selectors = {stage for stage in filters if not parse_options(stage.words[1:]).has("-v")}
    places = [at for at, word in enumerate(consumer.words) if not selectors.isdisjoint(word.origin)]
    is_login = all(consumer.words[at - 1].text in word_list("login_options") for at in places)
    # A lookup of `$(...).example.net` tells the value to whoever owns that domain.
    is_in_host = "uploads" in consumer.entry.traits and any(
        f"{UNKNOWN}." in consumer.words[at].text for at in places
    )
    return bool(places) and (is_login or not (is_in_host or "sends-arguments" in consumer.entry.traits))


def _echoes_in_loop(reader: Command, state: PlanState) -> list[Command]:
    """Return the commands in a `while read` loop that print what was read. They share the loop's input."""
    inputs = [redirect for redirect in reader.redirects if redirect.operator == "<"]
    variables = [word.text for word in parse_options(reader.words[1:]).operands]
    values = variables[1:] if reader.variables.get("IFS") == "=" else []  # the first is only the name

    def is_printed(word: Word) -> bool:
        has_value = any(f"${name}" in word.source or f"${{{name}}}" in word.source for name in values)
        return not word.known and (has_value or not values)

    def shares_input(command: Command) -> bool:
        is_same_pipe = bool(reader.piped_from) and command.piped_from == reader.piped_from
        return is_same_pipe or any(redirect in command.redirects for redirect in inputs)

    printers = [command for command in state.commands if "prints-arguments" in command.entry.traits]
    return [command for command in printers if shares_input(command) and any(map(is_printed, command.words))]


def report_secret(call: PathContext, description: str) -> None:
    """The command prints a credential. Add the action, if the output would be shown."""
    call.state.credentials_printed[call.command] = description
    if is_exposed(call.command, call.state, dotenv=True, only_shown=True):
        call.add_action("secrets.print", description)


def plan_stored_secret(call: PathContext, program: Program) -> None:
    """Apply the `prints_secret` forms of an entry, such as `gh auth token`."""
    options = options_of(program, call.words)
    operands = [word.text for word in options.operands]
    if options.has(*word_list("secret_not_printed_options")) or "help" in operands:
        return
    for form in program.prints_secret:
        subcommand = [word for word in form.split() if not word.startswith("-")]
        needed = form.split()[len(subcommand) :]
        is_meant = len(operands) >= len(subcommand) and all(map(matches_word, subcommand, operands))
        if is_meant and all(map(options.has, needed)):
            report_secret(call, " ".join([call.command.program, *operands[: len(subcommand)], *needed]))
            return


def plan_printed_variables(call: PathContext) -> None:
    """Plan `echo $KEY`, `printenv` and the like. A variable counts only if it is likely to be set."""
    command = call.command
    if "prints-arguments" in command.entry.traits:
        expanded = [word for word in call.words if not (word.known or word.origin)]
        names = [name for word in expanded for name in (*variables_in(word.source), *word.unknowns)]
    elif command.name == "printenv" and (operands := parse_options(call.words).operands):
        names = [word.text for word in operands]
    else:
        if prints_environment(command) and _has_loaded_secrets(call):
            report_secret(call, "the environment, with the secrets just loaded")
        return
    for name in names:
        is_secret = name.endswith(word_list("secret_variable_endings")) and "PUBLIC" not in name
        if is_secret and (call.state.workspace.environ.get(name) or _has_loaded_secrets(call)):
            report_secret(call, f"${name}")
            return


def variables_in(source: str) -> list[str]:
    """Return the variables whose whole value a word holds. `${KEY:+set}` and `${KEY:0:4}` hold none."""
    names = []
    for piece in source.split("$")[1:]:
        text = piece.removeprefix("{")
        rest = text.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
        if text == piece or rest.startswith(("}", ":-", "-")):
            names.append(text[: len(text) - len(rest)])
    return names


def _has_loaded_secrets(call: PathContext) -> bool:
    commands = call.state.commands
    for command in commands[: commands.index(call.command)]:
        if command.program in word_list("variable_loaders"):
            stages = [command, *[stage for word in command.words for stage in word.origin]]
            names = [word.text for stage in stages for word in stage.words[1:] if "=" not in word.text]
            if any(sets_variables(name) and not is_dotenv_template(name) for name in names):
                return True
        elif command.is_wrapper and "loads-secrets" in command.entry.traits:
            return True
    return False
