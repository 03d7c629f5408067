"""Finds the code that a command gives to an interpreter, as in `python -c`, and what that code would do."""

from __future__ import annotations

from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import options_of
from hdr.util.hints import TYPE_CHECKING, Mapping, Sequence

if TYPE_CHECKING:
    from hdr.effects.inline.model import InlineEffects


# Code that contains none of these calls no function in `functions.txt` that has an effect, so it is skipped.
_RELEVANT_WORDS = (
    "open Open rm remove unlink delete system exec eval spawn subprocess File file _text _bytes rename "
    "os.replace shutil truncate copy ` qx %x IO. passthru emptyDir flush drop query dotenv_values Bun. Deno."
    " requests.p httpx.post fetch( axios.p"
)


def has_relevant_words(code: str) -> bool:
    return any(word in code for word in _RELEVANT_WORDS.split())


def may_reach_database(code: str) -> bool:
    if any(method in code.lower() for method in word_list("database_emptying_methods")):
        return not any(sign in code for sign in word_list("test_database_signs"))
    has_query = any(method in code for method in (".execute", ".query(", ".$execute"))
    return has_query and any(
        word in code.lower() for word in ("connect", "create_engine", "pool(", "client(")
    )


def read_inline(command: Command, environ: Mapping[str, str]) -> InlineEffects | None:
    """Return what the command's inline code would do, or None if it has no such code worth reading.

    Raises `Unreadable` if the code runs shell text that is past a limit.
    """
    code, arguments = code_of(command)
    if code is None or not has_relevant_words(code.text):
        return None
    from hdr.effects.inline.evaluator import InlineEvaluator

    evaluator = InlineEvaluator(command, environ, arguments)
    evaluator.read(code.text)
    return evaluator.effects


def code_of(command: Command) -> tuple[Word | None, Sequence[Word]]:
    """Return the code that an interpreter would run, if the command shows it, and the code's arguments."""
    name, program = command.name, command.entry
    if not program.language or command.is_wrapper:
        return None, ()
    words = list(command.words[1:])
    if name in ("deno", "bun") and words and words[0].text in ("eval", "run"):
        words[:1] = [Word("-e")] if words[0].text == "eval" else []
    options = options_of(program, words, end_after=0, final=("-c",) if name == "python" else ())
    runs_module = program.language == "python" and options.has("-m")
    if runs_module or options.has("--version", "--help", "--check"):
        return None, ()
    words = options.operands
    if pieces := options.values(*program.options("code")):
        origin = [source for piece in pieces for source in piece.origin]
        return Word("\n".join([piece.text for piece in pieces]), origin=origin), words
    if words and words[0].text not in ("-", "/dev/stdin"):
        return words[0].content, words[1:]
    return Word(UNKNOWN if command.stdin is None else command.stdin, origin=command.piped_from), words[1:]
