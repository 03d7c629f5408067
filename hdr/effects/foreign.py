"""Programs that no table describes. They are opaque, but their code or their words may still tell."""

from __future__ import annotations

from hdr.effects.commands import plan_commands
from hdr.effects.inline import read_inline
from hdr.effects.model import Effect
from hdr.effects.options import parse
from hdr.effects.services import service_effects
from hdr.shell.model import Command, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

# Commands that send the files which they name, and whether their last operand is the destination.
_UPLOADS = {
    "gh gist create": False,
    "gh release upload": False,
    "gh release create": False,
    "aws s3 cp": True,
    "aws s3 mv": True,
    "aws s3 sync": True,
    "gsutil cp": True,
    "gcloud storage cp": True,
    "rclone copy": True,
    "rclone copyto": True,
}
_DECODERS = ("base64", "base32", "basenc", "xxd", "rev", "openssl", "gunzip", "zcat", "uudecode")
_GIT_DESTROYERS = ("reset", "checkout", "restore", "clean", "stash", "push", "branch")
_SSH_VALUED = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
# Programs whose first operand is a host, with their options that take a value.
_CONNECTING = {
    **dict.fromkeys(("ssh", "mosh"), _SSH_VALUED),
    **dict.fromkeys(("sftp", "ftp"), "-b -F -i -J -o -P"),
    **dict.fromkeys(("nc", "ncat", "netcat", "telnet"), "-c -e -i -p -q -s -w -x"),
}
_HDR_READING = ("explain", "validate", "log", "diff", "expand", "replay", "check")


def plan_foreign(call: Invocation) -> None:
    command = call.command
    call.run.opaque = True
    actions = service_effects(command, call.run, call.scene.ws)
    call.scene.effects += actions
    if command.runs_unknown_code and not any(action.name.startswith("network.") for action in actions):
        _plan_unknown_code(call, command.runs_unknown_code)
    if call.name in _CONNECTING:
        for word in parse(call.words, _CONNECTING[call.name], in_order=True).operands[:1]:
            call.connect(word.text)
    if command.is_wrapper:
        return
    if not command.words[0].known:
        _plan_unknown_program(call)
    _plan_inline_code(call)
    _plan_upload(call)
    if call.name == "openssl":
        _plan_openssl(call)
    if call.name in ("perl", "ruby"):
        _plan_line_loop(call)


def _plan_unknown_code(call: Invocation, code: Word) -> None:
    """Text that is unknown is like any script. Text that was disguised on its way to a shell is not."""
    names = [stage.program for stage in code.origin]
    if decoders := [name for name in names if name in _DECODERS]:
        call.act("shell.hidden-code", f"the output of {decoders[0]}")


def _plan_unknown_program(call: Invocation) -> None:
    """`$RM -rf src` and `$(which git) reset --hard` give themselves away by their arguments."""
    first = call.words[0].text if call.words else ""
    if first in _GIT_DESTROYERS:
        guess = "git"
    elif first.startswith("-") and sorted(first[1:].lower().replace("v", "")) == ["f", "r"]:
        guess = "rm"
    else:
        return
    guessed = Command([Word(guess), *call.words], call.cwd, remote=call.command.remote)
    plan_commands(call.scene, [guessed], call.command)


def _plan_inline_code(call: Invocation) -> None:
    inline = read_inline(call.command, call.scene.ws.environ)
    if inline is None:
        return
    for touch in inline.touches:
        if touch.kind == "read":
            call.read(touch.word, sent=True)
        elif touch.kind == "delete":
            call.delete(touch.word, recursive=touch.recursive, how=touch.name)
        else:
            call.write(touch.word, touch.name, recursive=touch.recursive)
    plan_commands(call.scene, inline.commands, call.command)


def _plan_upload(call: Invocation) -> None:
    operands = parse(call.words, "-d --desc --profile --region -R --repo -n --notes -t --title").operands
    texts = [call.name, *[word.text for word in operands[:3]]]
    for verb, ends_in_destination in _UPLOADS.items():
        length = verb.count(" ")
        if texts[: length + 1] == verb.split():
            for word in operands[length : -1 if ends_in_destination else None]:
                if ":" not in word.text:
                    call.read(word, sent=True)


def _plan_openssl(call: Invocation) -> None:
    """It prints the key that it reads, unless it is asked for the public half or writes to a file."""
    arguments = call.parse("-in -out -keyout")
    texts = [word.text for word in call.words]
    is_public = (
        texts[:1] in (["x509"], ["req"], ["crl"], ["verify"]) or "-pubout" in texts or "-pubin" in texts
    )
    if not (is_public or "-out" in texts or ("-noout" in texts and "-text" not in texts)):
        for word in arguments.values("-in"):
            call.read(word)
    for word in arguments.values("-out", "-keyout"):
        call.write(word, "replace")


def _plan_line_loop(call: Invocation) -> None:
    """`perl -pi -e` and `ruby -ne` treat their operands as sed does."""
    arguments = call.parse("-e -E -I -r", attached="-i -M -m -F -C -x", in_order=True)
    files = arguments.operands[0 if arguments.has("-e", "-E") else 1 :]
    for word in files:
        if arguments.has("-i"):
            call.write(word, "edit")
        elif arguments.has("-n", "-p"):
            call.read(word)


def plan_hdr(call: Invocation) -> None:
    arguments = parse(call.words, "--root")
    verb = arguments.operands[0].text if arguments.operands else ""
    call.run.opaque |= verb not in _HDR_READING or arguments.has("--sarif", "--output", "-o")
    call.scene.shows_content |= verb in ("expand", "diff", "log", "explain", "report")
    if verb == "undo" and not arguments.has("--help"):
        for kind in ("tracked", "untracked"):
            undone = Effect("discard", call.scene.ws.root, name=kind, by=call.run, recursive=True)
            call.scene.effects.append(undone)
