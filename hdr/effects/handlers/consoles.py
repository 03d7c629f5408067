"""The consoles of web frameworks, such as `rails runner`, whose code reaches the application's database."""

from __future__ import annotations

from hdr.effects.handlers.databases import input_texts, plan_operands, sql_wipe
from hdr.effects.handlers.interpreters import plan_code
from hdr.effects.inline.lexer import InlineToken, tokens_of
from hdr.effects.inline.table_wipes import wipe_by_model
from hdr.effects.invocation import Invocation
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence

_CODE_OPTIONS = ("-c", "--command", "--execute", "-e", "--eval")


def plan_console(invocation: Invocation, language: str, words: Sequence[Word]) -> None:
    """`words` follow the console's name."""
    if language == "sql":
        plan_operands(invocation)
        return
    options = Options(words, _CODE_OPTIONS)
    if options.has("--sandbox"):  # Rails rolls everything back
        return
    pieces = [word.text for word in options.values(*_CODE_OPTIONS) + options.operands]
    code = "\n".join(pieces + input_texts(invocation))
    if wipe := _wipe_in(tokens_of(code, language)):
        invocation.add_action("data.wipe", wipe)
    # The code can also delete files and start commands, like any in its language.
    interpreter = invocation.with_program(built_in_catalogue().find(language))
    interpreter.words = [Word(interpreter.program.options("code")[0]), Word(code)]
    interpreter.command = invocation.command.replace(
        words=[Word(language), *interpreter.words], entry=interpreter.program
    )
    plan_code(interpreter)


def _wipe_in(tokens: list[InlineToken]) -> str:
    """Return the first call that destroys data, or an empty string. Strings and comments are no calls."""
    for at, token in enumerate(tokens):
        if token.kind == "name":
            found = _wipe_by_text(token.text, tokens[at + 1 : at + 2]) or wipe_by_model(tokens[at : at + 30])
        else:
            found = _wipe_in(token.inside)
        if found:
            return found
    return ""


def _wipe_by_text(function: str, following: list[InlineToken]) -> str:
    """Find `execute("DROP TABLE a")` or `Artisan::call('migrate:fresh')`."""
    arguments = following[0].inside if following and following[0].kind in "([" else following
    if not arguments or arguments[0].kind != "string":
        return ""
    text = "".join([piece.text or "x" for piece in arguments[0].inside if piece.text or piece.inside])
    if function in word_list("sql_running_functions"):
        return sql_wipe(text)
    is_reset = text.partition(" ")[0] in (*word_list("reset_tasks"), "flush", "reset_db")
    return text if is_reset and function in word_list("task_running_functions") else ""
