"""Recognises the calls by which database libraries empty a whole table."""

import re
from collections.abc import Sequence

from hdr.effects.inline.lexer import InlineToken, tokens_of
from hdr.programs.catalogue import word_list

_WIPE = re.compile("|".join(word_list("program_wipe_patterns")))
# Drizzle's `await db.delete(users)`, which has no `.where`. One that is not run at once may get it later.
_DRIZZLE_DELETE = re.compile(
    r"(?P<awaited>await )?\b(?:\w+\.)*(?:db|tx|trx|database|\w+Db)\.delete\((?P<table>[\w.]+)\)"
    r"(?P<run>\.(?:run|execute|returning|then)\()?(?!\.(?:where|\$dynamic))"
)
_SCHEMA_IMPORT = re.compile(r"""\{([^{}]*)\}\s*(?:from\s*|=[\w\s]*\()["'][^"']*schema""")
_OWN_DATABASE = (":memory:", "settings.configure(")  # the code sets up a database for itself
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def uses_test_database(text: str) -> bool:
    return any(sign in text for sign in (*word_list("test_database_signs"), *_OWN_DATABASE))


def may_empty_table(text: str) -> bool:
    """A quick test, which also counts strings and comments."""
    return ".delete(" in text or bool(_WIPE.search(text))


def empties_table(code: str, language: str, program: str) -> bool:
    """`program` is the whole text of which `code` is a part."""
    if not may_empty_table(code):
        return False
    calls = _without_strings(tokens_of(code, language)).replace(";.", ".")  # a chain can span lines
    deletes = _DRIZZLE_DELETE.finditer(calls) if language == "javascript" else ()
    return bool(_WIPE.search(calls)) or any(
        _is_table(each["table"], program) for each in deletes if each["awaited"] or each["run"]
    )


def _is_table(name: str, program: str) -> bool:
    """Key-value stores have `db.delete(key)` too, so the argument must come from a schema."""
    imported = re.findall(r"\w+", " ".join(_SCHEMA_IMPORT.findall(program)))
    is_defined = re.search(rf"\b{re.escape(name)}\s*=\s*(pg|mysql|sqlite)Table\(", program)
    return name.startswith("schema.") or name in imported or bool(is_defined)


def _without_strings(tokens: Sequence[InlineToken]) -> str:
    """Return the code without comments, the text of strings, and spaces other than those between names."""
    text = ""
    for token in tokens:
        if token.kind in _CLOSERS:
            text += token.kind + _without_strings(token.inside) + _CLOSERS[token.kind]
        elif token.kind == "name" and text[-1:].isalnum():
            text += " " + token.text
        else:
            text += token.text or "''"
    return text


def has_model_wipe(tokens: list[InlineToken]) -> bool:
    return any(
        wipe_by_model(tokens[at : at + 30]) if token.kind == "name" else has_model_wipe(token.inside)
        for at, token in enumerate(tokens)
    )


def wipe_by_model(tokens: list[InlineToken]) -> str:
    """Find `User.delete_all`, `User.objects.all().delete()` or `DB::table('users')->truncate()`."""
    if not tokens[0].text[:1].isupper():
        return ""
    names, rest = [tokens[0].text], tokens[1:]
    while len(rest) > 1 and rest[0].text == ".":
        method, rest = rest[1].text, rest[2:]
        arguments = rest[:1] if rest and rest[0].kind in ("name", "string") else []  # Ruby needs no brackets
        if rest and rest[0].kind == "(":
            arguments, rest = rest[0].inside, rest[1:]
        texts = [argument.text for argument in arguments]
        if texts[:2] == ["&", ":"]:  # `each(&:destroy)`
            method, texts = texts[-1], []
        names.append(method)
        if method not in word_list("whole_table_methods"):
            is_narrowed = "where" in texts or "".join(texts).isdecimal()
            is_on_table = len(names) > 2 or not texts or names[0] == "Schema"
            wipes = method in word_list("model_wipes") or (is_on_table and method in word_list("table_wipes"))
            return ".".join(names) if wipes and not is_narrowed else ""
    return ""
