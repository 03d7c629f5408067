"""What `find` deletes or writes itself. The commands that it runs are listed on their own."""

from __future__ import annotations

from hdr.effects.model import Effect
from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_WRITING = ("-fprint", "-fprint0", "-fprintf", "-fls")


def _own_words(texts: list[str]) -> list[str]:
    """Those that are neither part of a command that find runs nor a pattern."""
    own, rest = [], iter(texts)
    for text in rest:
        if text in ("-exec", "-execdir", "-ok", "-okdir"):
            while next(rest, ";") not in (";", "+"):
                pass
        elif text.endswith(("name", "path", "regex", "printf")) and text.startswith("-"):
            next(rest, "")
        else:
            own.append(text)
    return own


def plan_find(call: Invocation) -> None:
    texts = [word.text for word in call.words]
    call.run.flags = [text for text in texts if text.startswith("-")]
    for option, word in zip(texts, call.words[1:], strict=False):
        if option in _WRITING:
            call.write(word, "replace")
    if "-delete" in _own_words(texts):
        from hdr.effects.holes import change_found

        found = Word(UNKNOWN, source="what find selects")
        change_found(call, Effect("delete", name="remove", by=call.run), found, call.command, "-delete")
