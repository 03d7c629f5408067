"""Database clients and task runners: whether what they are given would wipe data."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.path_kinds import TEMP_FOLDERS
from hdr.shell.model import UNKNOWN, Word
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.inline.actions import InlineEffects


_RESET_TASKS = (
    "db:drop db:reset db:purge db:migrate:reset db:schema:load db:structure:load db:truncate_all "
    "db:seed:replant db:wipe migrate:fresh migrate:reset migrate:refresh ecto.drop ecto.reset "
    "doctrine:database:drop doctrine:schema:drop db-reset db-drop reset-db drop-db"
).split()
_TASK_HELP = ("-T", "-D", "-h", "help", "--tasks", "--describe")
_DJANGO_CONSOLES = {"dbshell": "sql", "shell": "python", "shell_plus": "python"}
# The subcommands that open a console on the application's database, with the language of each.
_CONSOLES = {
    "manage.py": _DJANGO_CONSOLES,
    "django-admin": _DJANGO_CONSOLES,
    "rails": {"db": "sql", "dbconsole": "sql", "runner": "ruby", "r": "ruby", "console": "ruby", "c": "ruby"},
}
_ENVIRONMENT_SETTINGS = ("RAILS_ENV", "RACK_ENV", "MIX_ENV", "APP_ENV", "NODE_ENV", "--env", "-e")


def _report(call: Invocation, detail: str, action: str = "data.wipe") -> None:
    is_dry_run = any(word.text in ("--help", "--version", "--dry-run", "--pretend") for word in call.words)
    if detail and not is_dry_run:
        call.act(action, detail)


def _sql_wipe(text: str, *, is_mysql: bool = False) -> str:
    """`make`, `npm` and `aws` load this module, and mostly need no SQL parser."""
    if not text.strip(";\n"):
        return ""
    from hdr.effects.handlers.queries import sql_wipe

    return sql_wipe(text, is_mysql=is_mysql)


def _scripts(call: Invocation) -> list[str]:
    """Return standard input, and the text of the argument files that the same call has written."""
    return [call.command.stdin or "", *[word.content.text for word in call.words if word.content]]


def _first_wipe(texts: list[str]) -> str:
    return next(filter(None, map(_sql_wipe, texts)), "")


def _is_test_database(name: str) -> bool:
    """Test suites empty such a database on every run."""
    return name.partition("?")[0].strip('"`').endswith(("_test", "-test", "_tests", "_testing"))


def _plan_sql(call: Invocation) -> None:
    options = call.options()
    texts = [word.text for word in options.values(*call.program.options("sql"))] + _scripts(call)
    wipe = _sql_wipe("\n;".join(texts), is_mysql=call.name in ("mysql", "mariadb", "mycli"))
    if wipe.upper().startswith("DROP DATABASE"):
        is_only_drop = "\n".join(texts).upper().count("DROP ") == 1
        is_harmless = is_only_drop and _is_test_database(wipe.removesuffix(" ()").removesuffix(" WITH"))
    else:
        databases = options.values("-d", "--dbname", "-D", "--database") or options.operands[:1]
        is_harmless = options.has("--local") or any(_is_test_database(word.text) for word in databases)
    if not is_harmless:
        _report(call, wipe)


def _plan_sql_operands(call: Invocation) -> None:
    _report(call, _first_wipe([word.text for word in call.words] + _scripts(call)))


def _plan_sqlite(call: Invocation) -> None:
    """Its options have one dash or two, and SQL may start with `--`, so `Options` cannot parse them."""
    operands, texts = list[Word](), _scripts(call)
    words = iter(call.words)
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
    if opens_another or (operands and not _is_temporary(call, operands[0])):
        _report(call, _sql_wipe("\n;\n".join(texts)))


def plan_inline_queries(call: Invocation, inline: InlineEffects) -> None:
    """Code often creates a database for itself, so a file counts only if it exists already."""
    holds_data = any(
        file is None or (os.path.exists(_local_path(call, file.text)) and not _is_temporary(call, file))
        for file in inline.databases
    )
    if inline.empties_database:
        _report(call, "a call that empties a database")
    elif holds_data:
        _report(call, _sql_wipe("\n;\n".join(inline.queries)))


def _local_path(call: Invocation, text: str) -> str:
    is_known = UNKNOWN not in text and (call.cwd or text.startswith("/"))
    return os.path.realpath(os.path.join(call.cwd or "/", text)) if is_known else ""


def _is_temporary(call: Invocation, database: Word) -> bool:
    text, workspace = database.text, call.state.workspace
    if not text or ":memory:" in text or "mode=memory" in text:
        return True
    path = _local_path(call, text.removeprefix("file:").replace(UNKNOWN, "x"))
    if (
        not path
        or text.startswith(UNKNOWN)
        or is_under(path, workspace.root)
        or is_under(path, workspace.home)
    ):
        return False
    folders = (*TEMP_FOLDERS, workspace.environ.get("TMPDIR") or "/tmp")
    return any(is_under(path, os.path.realpath(folder)) for folder in folders)


def _plan_redis(call: Invocation) -> None:
    from hdr.effects.handlers.queries import redis_wipe

    operands = call.options().operands
    texts = [word.text for word in operands]
    sources = [source for word in operands for source in word.origin]
    if texts and texts[0].upper() in ("DEL", "UNLINK") and len(sources) == 1:
        (source,) = sources
        if source.entry.handler == "redis" and source.words[-1].text in ("*", "--scan"):
            _report(call, f"{texts[0]} of every key")
    lines = [texts] if texts else [line.split() for line in (call.command.stdin or "").splitlines()]
    _report(call, next(filter(None, map(redis_wipe, lines)), ""))


def _plan_mongo(call: Invocation) -> None:
    from hdr.effects.handlers.queries import mongo_wipe

    code = [word.text for word in call.options().values("--eval")]
    _report(call, mongo_wipe("\n".join([*code, *_scripts(call)])))


def _plan_drop_database(call: Invocation) -> None:
    names = [word.text for word in call.options().operands]
    if call.name != "dropdb":
        names = names[names.index("drop") + 1 :] if "drop" in names else []
    if names and not _is_test_database(names[-1]):
        _report(call, f"DROP DATABASE {names[-1].replace(UNKNOWN, '...')}")


def plan_tasks(call: Invocation) -> None:
    """Plan a task runner or a web framework's tool: a task that resets the database, or a console on it."""
    if _is_test_environment(call):
        return
    texts = [word.text for word in call.words]
    language = _console_language(call)
    if language == "sql":
        _report(call, _first_wipe(texts[1:] + _scripts(call)))
    elif language:
        from hdr.effects.handlers.queries import model_wipe

        _report(call, model_wipe("\n".join(texts[1:] + _scripts(call)), language))
    elif not any(text in _TASK_HELP for text in texts):
        # `db:drop:all` and `db:reset:primary` name their databases.
        tasks = [
            text
            for text in texts
            if text in _RESET_TASKS or text.rpartition(":")[0] in ("db:drop", "db:reset")
        ]
        _report(call, tasks[0] if tasks else "", "data.reset")


def _console_language(call: Invocation) -> str:
    names = [word.text.rpartition("/")[2] for word in call.command.words[:3]]
    for at, name in enumerate(names[:-1]):
        if names[at + 1] in _CONSOLES.get(name, ()):
            return _CONSOLES[name][names[at + 1]]
    return ""


def _is_test_environment(call: Invocation) -> bool:
    texts = [word.text for word in call.words]
    settings = [f"{name}={value}" for name, value in call.command.variables.items()] + texts
    settings += [f"{texts[at]}={value}" for at, value in enumerate(texts[1:])]
    return any(
        f"{name}={value}" in settings for name in _ENVIRONMENT_SETTINGS for value in ("test", "testing")
    )


HANDLERS = {
    "sql": _plan_sql,
    "sql-operands": _plan_sql_operands,
    "sqlite": _plan_sqlite,
    "redis": _plan_redis,
    "mongo": _plan_mongo,
    "drop-database": _plan_drop_database,
    "tasks": plan_tasks,
}
