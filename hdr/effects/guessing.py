"""Commands that give themselves away behind a program, or in a shell, that hdr does not know."""

from __future__ import annotations

from hdr.effects.commands import plan_commands
from hdr.effects.inline import INTERPRETERS
from hdr.effects.programs import PLAIN_WRAPPERS
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import SHELLS, family, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.invocation import Invocation

_GIT_DESTROYERS = ("reset", "checkout", "restore", "clean", "stash", "push", "branch")
# After `--`, one of these is a program sooner than a file.
_RUNNABLE = """rm git sh bash zsh sudo env find rsync dd shred cat psql mysql dropdb redis-cli terraform
    kubectl helm aws gcloud docker npx prisma rails"""
# Their arguments are text, or go to a program that is being developed.
_PASSING_ON = """cargo go npm pnpm yarn dotnet bazel java gh tldr cheat cowsay figlet say logger notify-send
    claude codex gemini opencode llm"""
_WINDOWS_SHELLS = ("pwsh", "powershell", "cmd")
_WINDOWS_COMMANDS = {
    **dict.fromkeys(("remove-item", "ri", "rd", "del", "erase"), "rm"),
    **dict.fromkeys(("get-content", "gc"), "cat"),
    **dict.fromkeys(("invoke-webrequest", "iwr", "invoke-restmethod", "irm"), "curl"),
}
_WINDOWS_VALUED = ("-erroraction", "-ea", "-exclude", "-encoding", "-tail", "-totalcount")


def plan_guess(call: Invocation) -> None:
    first, name = call.command.words[0], family(call.name.lower())
    if (not first.known or first.glob or name in ("rm", "git")) and (program := _program_taking(call.words)):
        plan_as(call, [Word(program), *call.words])  # `$RM -rf src`, `$(which git) reset --hard`
    elif name in _WINDOWS_SHELLS:
        _plan_windows_shell(call)
    elif name in _WINDOWS_COMMANDS:
        _plan_windows_command(call, _WINDOWS_COMMANDS[name])
    elif name in ("iex", "invoke-expression"):
        if any(_WINDOWS_COMMANDS.get(stage.program.lower()) == "curl" for stage in call.command.piped_from):
            call.act("network.run-download", "a web request")
    elif not any(name in known for known in (INTERPRETERS, SHELLS, PLAIN_WRAPPERS, _PASSING_ON.split())):
        _plan_wrapped(call)


def plan_as(call: Invocation, words: list[Word]) -> None:
    command = call.command
    plan_commands(
        call.scene,
        [Command(words, call.cwd, remote=command.remote, output_shown=command.output_shown)],
        command,
    )


def _program_taking(words: Sequence[Word]) -> str:
    first = words[0].text if words else ""
    if first.startswith("-") and sorted(first[1:].lower().replace("v", "")) == ["f", "r"]:
        return "rm"
    return "git" if first in _GIT_DESTROYERS else ""


def _plan_wrapped(call: Invocation) -> None:
    """`./with-env.sh git reset --hard`, `opam exec -- rm -r src`."""
    words = call.words
    for at, word in enumerate(words[:50]):
        follows_dashes = at and words[at - 1].text == "--" and word.text in _RUNNABLE.split()
        if follows_dashes or (word.text and word.text == _program_taking(words[at + 1 : at + 2])):
            call.run_text(" ".join([quoted(each).text for each in words[at:]]), call.cwd, pieced=True)
            return


def _plan_windows_shell(call: Invocation) -> None:
    """Simple commands read alike in bash, and text that does not is left opaque."""
    texts = [word.text for word in call.words]
    for at, text in enumerate(texts):
        if text.lower() in ("-c", "-command", "/c", "//c"):
            code = " ".join(texts[at + 1 :]).replace("\\", "/").replace("rmdir /", "rd /")
            call.run_text(code.replace("type ", "gc "), call.cwd, pieced=True)
            return
        if text.lower() in ("-encodedcommand", "-enc", "-ec"):
            call.act("shell.hidden-code", "an encoded command")


def _plan_windows_command(call: Invocation, program: str) -> None:
    words = list(call.words)
    for lister in call.command.piped_from if len(call.command.piped_from) == 1 else ():
        words += lister.words[1:] or [Word("*")]  # `Get-ChildItem src | Remove-Item`
    texts = [word.text.lower() for word in words]
    if any(text in ("-whatif", "-filter", "-include") for text in texts):
        return
    paths = [
        _windows_path(word, piece)
        for before, word in zip(["", *texts], words, strict=False)
        for piece in word.text.split(",")
        if piece and before not in _WINDOWS_VALUED and piece[0] != "-" and (piece[0], len(piece)) != ("/", 2)
    ]
    options = ["-r"] if program == "rm" and any(text.startswith(("-r", "/s")) for text in texts) else []
    plan_as(call, [Word(program), *map(Word, options), *paths])


def _windows_path(word: Word, text: str) -> Word:
    if text[1:3] == ":/" or text[0] == "%":  # a drive or a variable
        return Word(f"{UNKNOWN}/{text.rpartition('/')[2]}" if "/" in text else UNKNOWN, source=text)
    return Word(text, source=word.source, glob=text if "*" in text else None, origin=word.origin)
