"""Programs that no table describes. They are opaque, but their code or their words may still tell."""

from __future__ import annotations

from hdr.effects.commands import plan_commands
from hdr.effects.credentials import plan_credentials
from hdr.effects.guessing import plan_as, plan_guess
from hdr.effects.inline import read_inline
from hdr.effects.model import Effect
from hdr.effects.options import parse
from hdr.effects.programs import HATCHES, SPELLINGS
from hdr.effects.services import service_effects
from hdr.shell.model import Word
from hdr.shell.options import SHELLS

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
_SSH_VALUED = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
# Programs whose first operand is a host, with their options that take a value.
_CONNECTING = {
    **dict.fromkeys(("ssh", "mosh"), _SSH_VALUED),
    **dict.fromkeys(("sftp", "ftp"), "-b -F -i -J -o -P"),
    **dict.fromkeys(("nc", "ncat", "netcat", "telnet"), "-c -e -i -p -q -s -w -x"),
}
# These work on the forge, and leave this machine's files alone.
_GH_REMOTE = "api, pr comment, pr edit, pr review, pr ready, issue comment, issue create, issue edit"
# They show or copy the files that they name.
_VIEWERS = """vimdiff delta difft icdiff wdiff meld lolcat ccat mdcat hexyl gron fx jless csvlook lnav
    xclip"""
_GH_TEXT_FILES = "-F --body-file --notes-file --input"
_HDR_READING = ("explain", "validate", "log", "diff", "expand", "replay", "check")


def plan_foreign(call: Invocation) -> None:
    command = call.command
    call.run.opaque |= call.name != "gh" or not _begins_with(call, _GH_REMOTE)
    actions = service_effects(command, call.run, call.scene.workspace)
    call.scene.effects += actions
    if command.runs_unknown_code and not any(action.name.startswith("network.") for action in actions):
        _plan_unknown_code(call, command.runs_unknown_code)
    if call.name in _CONNECTING:
        for word in parse(call.words, _CONNECTING[call.name], in_order=True).operands[:1]:
            call.connect(word.text)
    plan_credentials(call)
    if command.is_wrapper:
        return
    plan_guess(call)
    if call.name == "gh" and _begins_with(call, "pr checkout, co") and {"-f", "--force"} & {*call.run.flags}:
        plan_as(call, [Word("git"), Word("checkout"), Word("--force")])
    if call.name in ("bfg", "java") and any(_is_bfg(word.text) for word in command.words[:3]):
        call.act("git.rewrite-history")
    if call.name in SHELLS:
        _plan_tracing(call)
    _plan_inline_code(call)
    _plan_upload(call)
    for word in call.parse().operands if call.name in _VIEWERS.split() else ():
        call.read(word)
    if call.name == "openssl":
        _plan_openssl(call)
    if call.name in ("perl", "ruby"):
        _plan_line_loop(call)


def _begins_with(call: Invocation, forms: str) -> bool:
    texts = [word.text for word in call.words[:2]]
    return any(texts[: form.count(" ") + 1] == form.split() for form in forms.split(", "))


def _is_bfg(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name == "bfg" or (name.startswith("bfg") and name.endswith(".jar"))


def _plan_tracing(call: Invocation) -> None:
    """`bash -x` and `bash -v` print the script that they run."""
    arguments = parse(call.words, "-o", in_order=True)
    if arguments.has("-x", "-v") and not arguments.has("-c"):
        for word in arguments.operands[:1]:
            call.read(word)


def plan_hatches(call: Invocation) -> None:
    for text in [*[word.text for word in call.words], call.command.stdin or ""]:
        for mark in HATCHES[call.name]:
            end = mark[-1] if mark[-1] in "'\"" else "\n"
            for rest in text.split(mark)[1:]:
                call.run_text(rest.partition(end)[0], call.cwd, pieced=True)


def _plan_unknown_code(call: Invocation, code: Word) -> None:
    """Text that is unknown is like any script. Text that was disguised on its way to a shell is not."""
    names = [stage.program for stage in code.origin]
    if names and (writer := SPELLINGS.get(names[-1], names[-1])) in ("awk", "sed"):
        from hdr.effects import awk, sed

        for text in (awk if writer == "awk" else sed).lines_printed(code.origin[-1].words[1:]):
            call.run_text(text, call.cwd, pieced=True)
    if decoders := [name for name in names if name in _DECODERS]:
        call.act("shell.hidden-code", f"the output of {decoders[0]}")


def _plan_inline_code(call: Invocation) -> None:
    inline = read_inline(call.command, call.scene.workspace.environ)
    if inline is None:
        return
    for touch in inline.files:
        if touch.kind == "read":
            call.read(touch.path, sent=True)
        elif touch.kind == "delete":
            call.delete(touch.path, recursive=touch.recursive, how=touch.how)
        else:
            call.write(touch.path, touch.how, recursive=touch.recursive)
    plan_commands(call.scene, inline.commands, call.command)


def _plan_upload(call: Invocation) -> None:
    operands = parse(call.words, "-d --desc --profile --region -R --repo -n --notes -t --title").operands
    if call.name == "gh":
        for word in parse(call.words, _GH_TEXT_FILES).values(*_GH_TEXT_FILES.split()):
            call.read(Word(word.text.rpartition("=@")[2]), sent=True)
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
            undone = Effect("discard", call.scene.workspace.root, name=kind, by=call.run, recursive=True)
            call.scene.effects.append(undone)
