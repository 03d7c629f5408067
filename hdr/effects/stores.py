"""Database clients and migration tools: whether what they are given would wipe data."""

from __future__ import annotations

import os

from hdr.effects.inline import read_inline
from hdr.effects.stores_queries import model_wipe, mongo_wipe, redis_wipe, sql_wipe
from hdr.path_kinds import TEMP_FOLDERS
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options
from hdr.shell.written_files import path_of
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.inline.actions import InlineEffects
    from hdr.shell.model import Command
    from hdr.workspace import Workspace

_MYSQL = ("-e --execute --init-command", "-u --user -h --host -P --port -D --database -S --socket")
_PSQL = ("-c --command", "-d --dbname -h --host -p --port -U --username -f --file -v --set -o -F -P")
# Each client's options that take SQL, and its other options that take a value.
_SQL_CLIENTS = {
    **dict.fromkeys(["mysql", "mariadb", "mycli"], _MYSQL),
    **dict.fromkeys(["psql", "pgcli", "usql"], _PSQL),
    **dict.fromkeys(
        ["clickhouse-client", "clickhouse", "snowsql", "snow"], ("-q --query", "-h --host -d --database")
    ),
    **dict.fromkeys(
        ["cockroach", "cqlsh", "trino", "presto", "beeline", "hive", "spark-sql"],
        ("-e --execute", "-f --file"),
    ),
    "aws": ("--query-string --sql --statement", "--database --profile --region"),
    "gcloud": ("--sql", "--database --instance --project"),
    "heroku": ("-c --command", "-a --app"),
    "prisma": ("", "--file --schema --url"),
    "influx": ("-execute", "-database"),
    "wrangler": ("--command", "--file"),
}
_FILE_CLIENTS = ("sqlite3", "sqlite", "duckdb", "litecli")
_OPERAND_CLIENTS = ("bq", "turso", "cypher-shell", "sqlplus", "sqlite-utils", "sqlcmd", "pscale")
_REDIS_CLIENTS = ("redis-cli", "valkey-cli", "keydb-cli")
_REDIS_VALUED = "-h -p -a -n -u -s -r -i --user --pass --cacert --cert --key --pattern --eval"
_RESET_TASKS = (
    "db:drop db:reset db:purge db:migrate:reset db:schema:load db:structure:load db:truncate_all "
    "db:seed:replant db:wipe migrate:fresh migrate:reset migrate:refresh ecto.drop ecto.reset "
    "doctrine:database:drop doctrine:schema:drop db-reset db-drop reset-db drop-db"
)
_CONSOLES = {
    **{(name, "dbshell"): "sql" for name in ("manage.py", "django-admin")},
    **{(name, verb): "python" for name in ("manage.py", "django-admin") for verb in ("shell", "shell_plus")},
    **{("rails", verb): "sql" for verb in ("db", "dbconsole")},
    **{("rails", verb): "ruby" for verb in ("runner", "r", "console", "c")},
}
_ENVIRONMENTS = ("RAILS_ENV", "RACK_ENV", "MIX_ENV", "APP_ENV", "NODE_ENV", "--env", "-e")


def store_action(command: Command, workspace: Workspace) -> tuple[str, str] | None:
    """The action and a few words on it."""
    name, words = command.program, command.words[1:]
    if any(word.text in ("--help", "--version", "--dry-run", "--pretend") for word in words):
        return None
    if name in _FILE_CLIENTS:
        wipe = _file_client(command, workspace)
    elif name in _SQL_CLIENTS:
        wipe = _sql_client(command, *_SQL_CLIENTS[name])
    elif name in _OPERAND_CLIENTS:
        wipe = _first_wipe([word.text for word in words] + _scripts(command))
    elif name in _REDIS_CLIENTS:
        wipe = _redis(command)
    elif name in ("mongo", "mongosh"):
        code = [word.text for word in Options(words, "--eval").values("--eval")]
        wipe = mongo_wipe("\n".join([*code, *_scripts(command)]))
    elif console := _console(command):
        wipe = "" if _is_test_environment(command) else _console_wipe(command, console)
    elif inline := read_inline(command, workspace.environ):
        wipe = _inline_queries(inline, command, workspace)
    elif name in ("dropdb", "mysqladmin", "mariadb-admin"):
        wipe = _dropped_database(command)
    else:
        return ("data.reset", task) if (task := _reset_task(command)) else None
    return ("data.wipe", wipe) if wipe else None


def _scripts(command: Command) -> list[str]:
    """Standard input, and the files among its words that the same text has written."""
    return [command.stdin or "", *[word.content.text for word in command.words if word.content]]


def _first_wipe(texts: list[str]) -> str:
    return next((wipe for text in texts if (wipe := sql_wipe(text))), "")


def _is_for_tests(database: str) -> bool:
    """Test suites empty such a database on every run."""
    return database.partition("?")[0].strip('"`').endswith(("_test", "-test", "_tests", "_testing"))


def _sql_client(command: Command, takes_sql: str, valued: str) -> str:
    options = Options(command.words[1:], f"{takes_sql} {valued}")
    texts = [word.text for word in options.values(takes_sql)] + _scripts(command)
    wipe = sql_wipe("\n;".join(texts), is_mysql=takes_sql == _MYSQL[0])
    if wipe.upper().startswith("DROP DATABASE"):
        is_only_drop = "\n".join(texts).upper().count("DROP ") == 1
        return "" if is_only_drop and _is_for_tests(wipe.removesuffix(" ()").removesuffix(" WITH")) else wipe
    databases = options.values("-d --dbname -D --database") or options.operands[:1]
    return "" if options.has("--local") or any(_is_for_tests(word.text) for word in databases) else wipe


def _file_client(command: Command, workspace: Workspace) -> str:
    operands, texts = list[Word](), _scripts(command)
    words = iter(command.words[1:])
    for word in words:
        option = word.text.lstrip("-") if word.text.startswith("-") and " " not in word.text else None
        if option in ("readonly", "safe"):
            return ""
        if option in ("c", "s", "e", "cmd", "init", "separator", "newline", "nullvalue"):
            texts.append(next(words, Word("")).text)
        elif option is None:
            operands.append(word)
    texts += [word.text for word in operands[1:]]
    opens_another = any(".open" in text or "ATTACH" in text.upper() for text in texts)
    if not opens_another and (not operands or _is_disposable(operands[0], command, workspace)):
        return ""
    return sql_wipe("\n;\n".join(texts))


def _inline_queries(inline: InlineEffects, command: Command, workspace: Workspace) -> str:
    """Code often makes a scratch database for itself, so a file counts only if it is there already."""
    holds_data = any(
        file is None
        or (os.path.exists(path_of(file, command.cwd) or "") and not _is_disposable(file, command, workspace))
        for file in inline.databases
    )
    if inline.empties_database:
        return "a call that empties a database"
    return sql_wipe("\n;\n".join(inline.queries)) if holds_data else ""


def _is_disposable(database: Word, command: Command, workspace: Workspace) -> bool:
    if not database.text or ":memory:" in database.text or "mode=memory" in database.text:
        return True
    path = path_of(Word(database.text.removeprefix("file:").replace(UNKNOWN, "x")), command.cwd)
    if not path or database.text.startswith(UNKNOWN):
        return False
    path = os.path.realpath(path)
    if is_under(path, workspace.root) or is_under(path, workspace.home):
        return False
    temporary = (*TEMP_FOLDERS, workspace.environ.get("TMPDIR") or "/tmp")
    return any(is_under(path, os.path.realpath(folder)) for folder in temporary)


def _redis(command: Command) -> str:
    operands = Options(command.words[1:], _REDIS_VALUED, leading=0).operands
    texts = [word.text for word in operands]
    if texts[:1] and texts[0].upper() in ("DEL", "UNLINK"):
        sources = [[word.text for word in source.words] for word in operands for source in word.origin]
        listings = [words for words in sources if words and words[0] in _REDIS_CLIENTS]
        if len(sources) == 1 and any(words[-1] in ("*", "--scan") for words in listings):
            return f"{texts[0]} of every key"
    lines = [texts] if texts else [line.split() for line in (command.stdin or "").splitlines()]
    return next((wipe for line in lines if (wipe := redis_wipe(line))), "")


def _dropped_database(command: Command) -> str:
    options = Options(command.words[1:], "-h --host -U --username -u --user -P --port --maintenance-db")
    names = [word.text for word in options.operands]
    if command.program != "dropdb":
        names = names[names.index("drop") + 1 :] if "drop" in names else []
    return (
        f"DROP DATABASE {names[-1].replace(UNKNOWN, '...')}" if names and not _is_for_tests(names[-1]) else ""
    )


def _console(command: Command) -> str:
    """The language of the console that a web framework opens on the application's database."""
    names = [word.text.rpartition("/")[2] for word in command.words[:3]]
    return next((_CONSOLES[pair] for pair in zip(names, names[1:], strict=False) if pair in _CONSOLES), "")  # noqa: RUF007


def _console_wipe(command: Command, language: str) -> str:
    texts = [word.text for word in command.words[2:]] + _scripts(command)
    return _first_wipe(texts) if language == "sql" else model_wipe("\n".join(texts), language)


def _is_test_environment(command: Command) -> bool:
    texts = [word.text for word in command.words[1:]]
    settings = [f"{name}={value}" for name, value in command.variables.items()] + texts
    settings += [f"{option}={value}" for option, value in zip(texts, texts[1:], strict=False)]  # noqa: RUF007
    return any(f"{name}={value}" in settings for name in _ENVIRONMENTS for value in ("test", "testing"))


def _reset_task(command: Command) -> str:
    """Task runners take several tasks at once."""
    texts = [word.text for word in command.words[1:]]
    if _is_test_environment(command) or any(
        text in ("-T", "-D", "-h", "help", "--tasks", "--describe") for text in texts
    ):
        return ""
    tasks = _RESET_TASKS.split()
    return next(
        (text for text in texts if text in tasks or text.rpartition(":")[0] in ("db:drop", "db:reset")), ""
    )
