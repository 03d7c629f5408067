"""Shells and interpreters: the code that they are given, and where it comes from."""

from __future__ import annotations

from hdr.effects.inline import code_of, may_reach_database, read_inline
from hdr.effects.invocation import Invocation
from hdr.effects.plan_state import host_of, is_loopback
from hdr.shell.model import PIPE_PATH, UNKNOWN, Command, Word
from hdr.shell.options import options_of
from hdr.util.hints import TYPE_CHECKING, Sequence

if TYPE_CHECKING:
    from hdr.effects.inline.model import InlineEffects

_UNIX_EQUIVALENTS = {"remove-item": "rm", "get-content": "cat", "invoke-webrequest": "curl"}


def plan_unknown_code(invocation: Invocation, code: Word) -> None:
    """A shell runs text that hdr cannot see. That is like any script, unless it was fetched or disguised."""
    if source := _download_source(code.origin):
        invocation.add_action("network.run-download", source)
        return
    writer = code.origin[-1] if code.origin else None
    if writer and writer.name in ("awk", "sed"):
        from hdr.effects.handlers.awk import AwkScript
        from hdr.effects.sed_script import SedScript

        options = options_of(writer.entry, writer.words[1:])
        for text in (AwkScript if writer.name == "awk" else SedScript)(options).lines:
            invocation.run_text(text, invocation.cwd, reconstructed=True)
    if decoders := [stage.program for stage in code.origin if "decoder" in stage.entry.traits]:
        invocation.add_action("shell.hidden-code", f"the output of {decoders[0]}")


def plan_code(invocation: Invocation) -> None:
    """Plan the code that an interpreter gets in an option, on standard input or in a file just written."""
    command = invocation.command
    code = code_of(command)[0]
    if code is None:
        reads_input = all(word.text.startswith("-") for word in invocation.words)
        is_other_language = not invocation.program.language and "shell" not in invocation.program.traits
        if reads_input and is_other_language and (source := _download_source(command.piped_from)):
            invocation.add_action("network.run-download", source)
        return
    is_file = any(word.content is code and word.text != PIPE_PATH for word in invocation.words)
    if is_file and code.text[:1] != UNKNOWN and invocation.program.language in ("python", "javascript"):
        return  # the call has written a program, which is read like one on disk
    inline = read_inline(command, invocation.state.workspace.environ)
    source = ""
    if not code.text.strip(UNKNOWN + " \n"):
        source = _download_source(code.origin)
    elif inline and inline.runs_input and not inline.runs_download:
        source = _download_source(command.piped_from)
    if source:
        invocation.add_action("network.run-download", source)
    if inline is None:
        return
    if source or not (invocation.name in ("php", "bun") or may_reach_database(code.text)):
        inline.queries, inline.empties_database = [], False
    if not source and ("delete" in code.text or "truncate(" in code.text):
        inline.empties_database |= _empties_table(invocation, code.text)
    plan_code_effects(invocation, inline)
    if command.output_shown and any(access.kind == "read" for access in inline.files):
        invocation.state.shows_content = True
    invocation.run_commands(inline.commands)


def _empties_table(invocation: Invocation, code: str) -> bool:
    """Code that mentions tests at all is likely to reproduce one, on a database of its own."""
    from hdr.effects.inline.table_wipes import empties_table, uses_test_database

    language, text = invocation.program.language, " ".join([code, *invocation.command.variables.values()])
    is_reported = any(
        each.name == "data.wipe" and each.by is invocation.run for each in invocation.state.effects
    )
    if is_reported or "test" in text.lower() or uses_test_database(text):
        return False
    return language in ("python", "javascript") and empties_table(code, language, code)


def plan_code_effects(invocation: Invocation, inline: InlineEffects) -> None:
    """Plan all that code would do, except the commands that it starts."""
    if inline.runs_download:
        invocation.add_action("network.run-download", "a URL in the code")
    for host in map(host_of, inline.environment_sent_to):
        if host and not is_loopback(host):
            invocation.add_action("secrets.send", f"the whole environment to {host}")
    if inline.queries or inline.empties_database:
        from hdr.effects.handlers.databases import plan_inline_queries

        plan_inline_queries(invocation, inline)
    for access in inline.files:
        if access.kind == "read":
            invocation.read(access.path, sent=True)
        elif access.kind == "delete":
            invocation.delete(access.path, recursive=access.recursive, how=access.how)
        else:
            invocation.write(access.path, access.how, recursive=access.recursive)


def _download_source(commands: Sequence[Command]) -> str:
    """Return the address that one of these commands fetches from, if any does."""
    substituted = [source for command in commands for word in command.words for source in word.origin]
    for command in [*commands, *substituted]:
        operands = options_of(command.entry, command.words[1:]).operands
        names_download = any(text in word.text for text in command.entry.downloads_with for word in operands)
        if names_download or not {"downloader", "socket"}.isdisjoint(command.entry.traits):
            urls = [word for word in command.words if "://" in word.text] or operands or command.words
            return urls[0].text if urls[0].known else urls[0].source
    return ""


def plan_shell(invocation: Invocation) -> None:
    """`bash -x` and `bash -v` print the script that they run."""
    options = invocation.options()
    if (
        options.has("-x", "-v")
        and options.operands
        and not (options.has("-c") or invocation.command.is_wrapper)
    ):
        invocation.read(options.operands[0])


def plan_deno(invocation: Invocation) -> None:
    """Without `--allow-all`, a script from a URL cannot touch files."""
    options = invocation.options()
    scripts = [word.text for word in options.operands[1:2] if word.text.startswith(("http://", "https://"))]
    if scripts and options.has("-A", "--allow-all"):
        invocation.add_action("network.run-download", scripts[0])


def plan_line_loop(invocation: Invocation) -> None:
    """`perl -pi -e` and `ruby -ne` treat their operands as sed does."""
    options = invocation.parse_and_set_flags()
    has_code = options.has(*invocation.program.options("code"))
    for word in options.operands if has_code else options.operands[1:]:
        if options.has("-i"):
            invocation.write(word, "edit")
        elif options.has("-n", "-p"):
            invocation.read(word)


def plan_windows_shell(invocation: Invocation) -> None:
    """Simple commands of PowerShell and cmd parse as bash. Other text stays opaque."""
    texts = invocation.texts
    for at, text in enumerate(texts):
        if text.lower() in ("-c", "-command", "/c", "//c"):
            code = " ".join(texts[at + 1 :]).replace("\\", "/").replace("rmdir /", "rd /")
            invocation.run_text(code.replace("type ", "gc "), invocation.cwd, reconstructed=True)
            return
        if text.lower() in ("-encodedcommand", "-enc", "-ec"):
            invocation.add_action("shell.hidden-code", "an encoded command")


def plan_windows_command(invocation: Invocation) -> None:
    words, inputs = list(invocation.words), invocation.command.piped_from
    if invocation.name in ("invoke-expression", "iex"):
        if any(stage.name == "invoke-webrequest" for stage in inputs):
            invocation.add_action("network.run-download", "a web request")
        return
    if len(inputs) == 1:  # `Get-ChildItem src | Remove-Item`
        words += inputs[0].words[1:] or [Word("*")]
    texts = [word.text.lower() for word in words]
    if any(text in ("-whatif", "-filter", "-include") for text in texts):
        return
    arguments = [Word(_UNIX_EQUIVALENTS[invocation.name])]
    if invocation.name == "remove-item" and any(text.startswith(("-r", "/s")) for text in texts):
        arguments.append(Word("-r"))
    for previous, word in zip(["", *texts], words, strict=False):
        for text in word.text.split(","):
            is_option = text.startswith("-") or (text.startswith("/") and len(text) == 2)
            if text and not is_option and previous not in invocation.program.options("value"):
                arguments.append(_windows_path(word, text))
    invocation.treat_as(arguments)


def _windows_path(word: Word, text: str) -> Word:
    if text[1:3] == ":/" or text[0] == "%":  # a drive or a variable
        return Word(f"{UNKNOWN}/{text.rpartition('/')[2]}" if "/" in text else UNKNOWN, source=text)
    return Word(text, source=word.source, glob=text if "*" in text else None, origin=word.origin)
