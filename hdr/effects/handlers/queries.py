"""Finds the statements that wipe data in SQL, Redis and MongoDB text. Strings and comments are not code."""

from __future__ import annotations

from hdr.effects.inline.lexer import tokens_of
from hdr.shell.model import UNKNOWN

_HOLDS_DATA = ("TABLE", "DATABASE", "SCHEMA", "KEYSPACE", "TABLESPACE", "OWNED", "COLLECTION", "MEASUREMENT")
_HOLDS_NO_DATA = ("CONSTRAINT", "INDEX", "KEY", "DEFAULT", "NOT", "FOREIGN", "PRIMARY", "CHECK", "IDENTITY")
_BEFORE_NAME = "IF NOT EXISTS TABLE ONLY FROM TEMP TEMPORARY UNLOGGED DATABASE SCHEMA".split()
_ALWAYS_TRUE = (["1"], ["TRUE"], ["1", "=", "1"])
_OPENS_BLOCK = ("BEGIN", "THEN", "ELSE", "LOOP")
_STRING = "'"
_MODEL_WIPES = (
    ["objects", "all", "delete"],
    ["delete_all"],
    ["destroy_all"],
    ["all", "delete_all"],
    ["all", "destroy_all"],
)
_MONGO_WIPES = ("dropDatabase", "drop", "dropAllUsers")
_MONGO_FILTERED = ("deleteMany", "remove")


def sql_wipe(text: str, *, is_mysql: bool = False) -> str:
    """Return the start of the first statement that destroys data permanently, or an empty string."""
    created: set[str] = set()
    pending = ""  # inside a transaction, until it ends
    in_transaction = False
    for words in _statements(text, is_mysql):
        upper = [word.upper() for word in words]
        if upper[0] in ("BEGIN", "START") and not _wipes(upper[1:]):
            in_transaction = not is_mysql  # in MySQL, DROP and TRUNCATE commit at once
        elif upper[0] in ("ROLLBACK", "ABORT") and "TO" not in upper:
            pending, in_transaction = "", False
        elif upper[0] == "CREATE" and "EXISTS" not in upper[:6]:
            created.add(_object_name(upper))
        elif _wipes(upper) and ("," in upper or _object_name(upper) not in created):
            pending = pending or " ".join(words[:5]).replace(" . ", ".").replace(UNKNOWN, "...")
        if pending and (not in_transaction or upper[0] in ("COMMIT", "END")):
            break
    return pending


def _object_name(words: list[str]) -> str:
    rest = [word for word in words[1:12] if word not in _BEFORE_NAME]
    return "".join(rest[:3] if rest[1:2] == ["."] else rest[:1])


def _wipes(words: list[str]) -> bool:
    while words[:1] == ["EXPLAIN"] and "ANALYZE" in words[:3]:
        words = words[words.index("ANALYZE") + 1 :]
    if words[:1] in (["WITH"], ["MATCH"]):
        start = next((at for at, word in enumerate(words) if word in ("DELETE", "UPDATE", "SELECT")), 0)
        if words[0] == "MATCH":  # Cypher
            return words[1:4] == ["()", "DETACH", "DELETE"]
        words = words[start:]
    verb, rest = "".join(words[:1]), words[1:]
    if verb == "DROP":
        return bool(rest) and rest[0] in _HOLDS_DATA
    if verb == "ALTER":
        dropped = [rest[at + 1] for at, word in enumerate(rest[:-1]) if word == "DROP"]
        return rest[:1] == ["TABLE"] and any(word not in _HOLDS_NO_DATA for word in dropped)
    if verb == "DELETE" or (verb == "UPDATE" and "SET" in rest):
        if "WHERE" in rest:
            return rest[rest.index("WHERE") + 1 :] in _ALWAYS_TRUE
        return bool(rest) and not any(word in rest for word in ("LIMIT", "JOIN", UNKNOWN))
    return verb == "TRUNCATE" and bool(rest) and rest[0] != "()"


def _statements(text: str, is_mysql: bool) -> list[list[str]]:
    """Return each statement's words. A string is `'`, and what stands in parentheses is `()`."""
    statements: list[list[str]] = [[]]
    at = depth = 0
    while at < len(text):
        word, at = _next_word(text, at, is_mysql)
        if word == ";" or (word.upper() == "GO" and text[at - 3 : at - 2] == "\n"):
            statements.append([])
            depth = 0
        elif word in ("(", ")"):
            if word == "(" and not depth:
                statements[-1].append("()")
            depth = max(0, depth + (1 if word == "(" else -1))
        elif word and not depth:
            statements[-1].append(word)
            if word.upper() in _OPENS_BLOCK and statements[-1][0].upper() in ("DO", "IF", "BEGIN"):
                statements.append([])
    return [words for words in statements if words]


def _next_word(text: str, at: int, is_mysql: bool) -> tuple[str, int]:
    character = text[at]
    is_client_command = character == "\\" or (character == "." and text[at - 1 : at] in ("", "\n"))
    if text.startswith("--", at) or (character == "#" and is_mysql) or is_client_command:
        return ";" if is_client_command else "", _end_of(text, "\n", at)
    if text.startswith("/*", at):
        return "", _end_of(text, "*/", at + 2)
    tag, closed, _ = text[at + 1 : at + 30].partition("$") if character == "$" else ("", "", "")
    if closed and (not tag or tag.isidentifier()):
        end = at + len(tag) + 2
        is_block = text[max(0, at - 8) : at].upper().split()[-1:] == ["DO"]
        return (";", end) if is_block else (_STRING, _end_of(text, f"${tag}$", end))
    if character in "'\"`":
        end, has_escapes = at + 1, is_mysql or text[at - 2 : at].upper().lstrip(" (=,") == "E"
        while end < len(text) and text[end] != character:
            end += 2 if text[end] == "\\" and has_escapes else 1
        return _STRING if character == "'" else character + text[at + 1 : end][:60] + character, end + 1
    end = at
    while end < len(text) and (text[end].isalnum() or text[end] == "_"):
        end += 1
    return (text[at:end], end) if end > at else (character.strip(), at + 1)


def _end_of(text: str, closer: str, at: int) -> int:
    found = text.find(closer, at)
    return len(text) if found < 0 else found + len(closer)


def redis_wipe(words: list[str]) -> str:
    verb, script, *_ = [word.upper().replace('"', "'") for word in words[:2]] + ["", ""]
    return next(
        (w for w in ("FLUSHALL", "FLUSHDB") if verb == w or (verb == "EVAL" and f"CALL('{w}'" in script)), ""
    )


def model_wipe(code: str, language: str) -> str:
    """Find `User.delete_all` in Rails, or `User.objects.all().delete()` in Django."""
    words = [token.text for token in tokens_of(code, language) if token.text != "." and token.kind != "("]
    for at, word in enumerate(words):
        wipe = next((calls for calls in _MODEL_WIPES if words[at + 1 : at + 1 + len(calls)] == calls), None)
        if wipe and word[:1].isupper():
            return ".".join([word, *wipe])
    return ""


def mongo_wipe(text: str) -> str:
    waiting = [tokens_of(text, "javascript")]
    while waiting:
        tokens = waiting.pop()
        waiting += [token.inside for token in tokens if token.inside]
        for token, following in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
            arguments = following.inside
            takes_all = not arguments or (arguments[0].kind == "{" and not arguments[0].inside)
            if following.kind == "(" and (
                token.text in _MONGO_WIPES or (token.text in _MONGO_FILTERED and takes_all)
            ):
                return token.text + "()"
            if token.text == "dropDatabase" and following.text == ":":
                return token.text
    return ""
