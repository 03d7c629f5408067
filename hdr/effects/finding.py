"""find and fd: what they delete or write themselves."""

from __future__ import annotations

from hdr.effects.model import Effect
from hdr.shell.model import HOLE, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_WRITING = ("-fprint", "-fprint0", "-fprintf", "-fls")
_FD_RUNNING = ("-x", "-X", "--exec", "--exec-batch")


def plan_find(call: Invocation) -> None:
    texts = [word.text for word in call.words]
    call.run.flags = [text for text in texts if text.startswith("-")]
    for option, word in zip(texts, call.words[1:], strict=False):
        if option in _WRITING:
            call.write(word, "replace")
    if "-delete" in texts:
        from hdr.effects.holes import change_found

        found = Word(HOLE, source="what find selects")
        change_found(call, Effect("delete", name="remove", by=call.run), found, call.command, "-delete")


def plan_fd(call: Invocation) -> None:
    texts = [word.text for word in call.words]
    starts = [at for at, text in enumerate(texts) if text in _FD_RUNNING]
    if starts and not call.command.is_wrapper:
        from hdr.text import shell_word

        inner = [
            text for text in texts[starts[0] + 1 :] if text != ";" and "{" not in text and HOLE not in text
        ]
        call.run_text(" ".join([*map(shell_word, inner), '"$found"']), call.cwd)
