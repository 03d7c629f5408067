"""Database clients: whether their SQL, Redis or MongoDB text wipes data. Strings and comments do not."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.path_kinds import TEMP_FOLDERS
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Word
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under, real_path

if TYPE_CHECKING:
    from hdr.effects.inline.model import InlineEffects


_ALWAYS_TRUE = (["1"], ["TRUE"], ["1", "=", "1"])
_OPENS_BLOCK = ("BEGIN", "THEN", "ELSE", "LOOP")
_STRING = "'"  # stands for any string among a statement's words


def _report(invocation: Invocation, detail: str, file: str | None = None) -> None:
    """`file` is the database, if it is one on this machine."""
    if detail and set(invocation.texts).isdisjoint(word_list("dry_run_options")):
        invocation.add_action("data.wipe", detail).path = file if file and os.path.isfile(file) else None


def input_texts(invocation: Invocation) -> list[str]:
    """Return standard input, and the text of the argument files that the same call has written."""
    return [invocation.command.stdin or "", *[word.content.text for word in invocation.words if word.content]]


def is_test_database(name: str) -> bool:
    """Test suites empty such a database on every run."""
    name = name.partition("?")[0].rpartition("/")[2].strip('"`')  # it may be a URL
    return name.endswith(("_test", "-test", "_tests", "_testing")) or name.startswith(("test_", "testdb"))


def plan_sql(invocation: Invocation) -> None:
    options = invocation.options()
    texts = [word.text for word in options.values(*invocation.program.options("sql"))] + input_texts(
        invocation
    )
    wipe = sql_wipe("\n;".join(texts), is_mysql="mysql-dialect" in invocation.program.traits)
    if wipe.upper().startswith("DROP DATABASE"):
        is_only_drop = "\n".join(texts).upper().count("DROP ") == 1
        is_harmless = is_only_drop and is_test_database(
            wipe.removesuffix(" ()").removesuffix(" WITH").split()[-1]
        )
    else:
        databases = options.values("-d", "--dbname", "-D", "--database") or options.operands[:1]
        is_harmless = options.has("--local") or any(is_test_database(word.text) for word in databases)
    if not is_harmless:
        _report(invocation, wipe)


def plan_operands(invocation: Invocation) -> None:
    """Plan a program whose arguments are SQL, as in `bq query SQL`."""
    _report(invocation, next(filter(None, map(sql_wipe, invocation.texts + input_texts(invocation))), ""))


def plan_sqlite(invocation: Invocation) -> None:
    """Its options have one dash or two, and SQL may start with `--`, so `Options` cannot parse them."""
    operands, texts = list[Word](), input_texts(invocation)
    words = iter(invocation.words)
    for word in words:
        option = word.text.lstrip("-") if word.text.startswith("-") and " " not in word.text else None
        if option in ("readonly", "safe"):
            return
        if option in ("c", "s", "e", "cmd", "init", "separator", "newline", "nullvalue"):
            texts.append(next(words, Word("")).text)
        elif option is None:
            operands.append(word)
    texts += [word.text for word in operands[1:]]
    opens_another = any(".open" in text or "ATTACH" in text.upper() for text in texts)
    if opens_another or (operands and not _is_temporary(invocation, operands[0])):
        is_one_file = not (opens_another or invocation.command.remote)
        file = _local_path(invocation, operands[0].text) if is_one_file else None
        _report(invocation, sql_wipe("\n;\n".join(texts)), file)


def plan_inline_queries(invocation: Invocation, inline: InlineEffects) -> None:
    """Code often creates a database for itself, so a file counts only if it exists already."""
    holds_data = any(
        file is None
        or (os.path.exists(_local_path(invocation, file.text)) and not _is_temporary(invocation, file))
        for file in inline.databases
    )
    if inline.empties_database:
        _report(invocation, "a call that empties a database")
    elif holds_data:
        only = inline.databases[0] if len(inline.databases) == 1 and not invocation.command.remote else None
        file = _local_path(invocation, only.text) if only else None
        _report(invocation, sql_wipe("\n;\n".join(inline.queries)), file)


def _local_path(invocation: Invocation, text: str) -> str:
    is_known = UNKNOWN not in text and (invocation.cwd or text.startswith("/"))
    return real_path(os.path.join(invocation.cwd or "/", text)) if is_known else ""


def _is_temporary(invocation: Invocation, database: Word) -> bool:
    text, workspace = database.text, invocation.state.workspace
    if not text or ":memory:" in text or "mode=memory" in text:
        return True
    path = _local_path(invocation, text.removeprefix("file:").replace(UNKNOWN, "x"))
    is_in_project_or_home = is_under(path, workspace.root) or is_under(path, workspace.home)
    if not path or text.startswith(UNKNOWN) or is_in_project_or_home:
        return False
    folders = (*TEMP_FOLDERS, workspace.environ.get("TMPDIR") or "/tmp")
    return any(is_under(path, real_path(folder)) for folder in folders)


def plan_redis(invocation: Invocation) -> None:
    operands = invocation.options().operands
    texts = [word.text for word in operands]
    sources = [source for word in operands for source in word.origin]
    if texts and texts[0].upper() in ("DEL", "UNLINK") and len(sources) == 1:
        is_redis = sources[0].entry.handler == invocation.program.handler
        if is_redis and sources[0].words[-1].text in ("*", "--scan"):
            _report(invocation, f"{texts[0]} of every key")
    lines = [texts] if texts else [line.split() for line in (invocation.command.stdin or "").splitlines()]
    _report(invocation, next(filter(None, map(_redis_wipe, lines)), ""))


def plan_mongo(invocation: Invocation) -> None:
    code = [word.text for word in invocation.options().values("--eval")]
    _report(invocation, mongo_wipe("\n".join([*code, *input_texts(invocation)])))


def plan_drop_database(invocation: Invocation) -> None:
    names = [word.text for word in invocation.options().operands]
    if invocation.name != "dropdb":
        names = names[names.index("drop") + 1 :] if "drop" in names else []
    if names and not (is_test_database(names[-1]) or _has_created(invocation)):
        _report(invocation, f"DROP DATABASE {names[-1].replace(UNKNOWN, '...')}")


def _has_created(invocation: Invocation) -> bool:
    """Whether it runs only after a `createdb` of that name has succeeded, so that the database is new."""
    name, command = invocation.options().operands[-1], invocation.command
    created = [each.words[-1] for each in command.after_success_of if each.program == "createdb"]
    return any(word.text == name.text and (word.known or word.source == name.source) for word in created)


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
    rest = [word for word in words[1:12] if word not in word_list("sql_words_before_name")]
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
        return bool(rest) and rest[0] in word_list("sql_objects_with_data")
    if verb == "ALTER":
        dropped = [rest[at + 1] for at, word in enumerate(rest[:-1]) if word == "DROP"]
        return rest[:1] == ["TABLE"] and bool(set(dropped) - set(word_list("sql_table_parts_without_data")))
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


def _redis_wipe(words: list[str]) -> str:
    verb, script, *_ = [word.upper().replace('"', "'") for word in words[:2]] + ["", ""]
    for command in ("FLUSHALL", "FLUSHDB"):
        if verb == command or (verb == "EVAL" and f"CALL('{command}'" in script):
            return command
    return ""


def mongo_wipe(text: str) -> str:
    from hdr.effects.inline.lexer import tokens_of

    wipes, filtered = word_list("mongo_wipes"), word_list("mongo_filtered_wipes")
    waiting = [tokens_of(text, "javascript")]
    while waiting:
        tokens = waiting.pop()
        waiting += [token.inside for token in tokens if token.inside]
        for token, following in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
            arguments = following.inside
            takes_all = not arguments or (arguments[0].kind == "{" and not arguments[0].inside)
            if following.kind == "(" and (token.text in wipes or (token.text in filtered and takes_all)):
                return token.text + "()"
            if token.text == "dropDatabase" and following.text == ":":
                return token.text
    return ""
