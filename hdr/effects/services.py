"""Actions on databases, services and the network that a rule cannot tell from a command's words alone."""

from __future__ import annotations

from hdr.effects.inline import INTERPRETERS, code_of, read_inline
from hdr.effects.model import Effect
from hdr.shell.model import Word
from hdr.shell.options import DOWNLOADERS, family

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run
    from hdr.shell.model import Command
    from hdr.workspace import Workspace

_STORE_PROGRAMS = """psql pgcli usql mysql mariadb mycli clickhouse clickhouse-client snowsql snow cockroach
    cqlsh trino presto beeline hive spark-sql sqlcmd influx wrangler sqlite3 sqlite duckdb litecli bq turso
    cypher-shell sqlplus sqlite-utils redis-cli valkey-cli keydb-cli mongo mongosh dropdb mysqladmin
    mariadb-admin rails rake mix php artisan sail console symfony npm pnpm yarn bun make just aws gcloud
    heroku prisma pscale"""
_EMPTYING_CALLS = (".flushall", ".flushdb", ".drop_all", ".drop_database", ".dropdatabase")
_SCRATCH_SIGNS = ("fakeredis", "mongomock", "sqlite:", "_test", "testing")
_CONTAINER_PROGRAMS = ("docker", "podman", "nerdctl")
_OTHER_INTERPRETERS = ("pwsh", "powershell", "nu", "lua", "luajit", "tclsh", "osascript", "julia")
_SOCKET_PROGRAMS = ("nc", "ncat", "netcat", "socat", "telnet")


def service_effects(command: Command, run: Run, workspace: Workspace) -> list[Effect]:
    name = command.program
    action = None
    if source := _downloaded_code(command, workspace):
        action = "network.run-download", source
    elif name in _STORE_PROGRAMS.split() or _connects(command):
        from hdr.effects.stores import store_action

        action = store_action(command, workspace)
    elif name in (
        "gh",
        "glab",
        "curl",
        "http",
        "https",
        "xh",
        "kubectl",
        "oc",
        *_CONTAINER_PROGRAMS,
        *_SOCKET_PROGRAMS,
    ):
        from hdr.effects.services_remote import remote_action

        action = remote_action(command)
    return [Effect("act", name=action[0], detail=action[1], by=run)] if action else []


def _connects(command: Command) -> bool:
    """Whether it is code, or a Django command, that may reach a database."""
    if any(word.text.endswith(("manage.py", "django-admin")) for word in command.words[:2]):
        return True
    code = (code_of(command)[0] or Word("")).text
    if any(call in code.lower() for call in _EMPTYING_CALLS):
        return not any(sign in code for sign in _SCRATCH_SIGNS)
    return (".execute" in code or ".query(" in code or ".$execute" in code) and "onnect" in code


def _downloaded_code(command: Command, workspace: Workspace) -> str:
    """Where the code that a shell or an interpreter would run is downloaded from, if it is."""
    if command.runs_unknown_code:
        return _source(command.runs_unknown_code.origin)
    if command.program in _OTHER_INTERPRETERS:
        reads_input = all(word.text.startswith("-") for word in command.words[1:])
        return _source(command.piped_from) if reads_input else ""
    if family(command.program) not in INTERPRETERS:
        return ""
    if command.program == "deno" and any(word.text in ("-A", "--allow-all") for word in command.words):
        scripts = [word.text for word in command.words[2:] if not word.text.startswith("-")]
        if scripts and scripts[0].startswith(("http://", "https://")):
            return scripts[0]
    code = code_of(command)[0]
    if code is None:
        return ""
    if not code.text.strip("\0 \n"):
        return _source(code.origin)
    if ("exec" in code.text or "eval" in code.text) and (inline := read_inline(command, workspace.environ)):
        if inline.runs_download:
            return "a URL in the code"
        return _source(command.piped_from) if inline.runs_input else ""
    return ""


def _source(commands: Sequence[Command]) -> str:
    echoed = [source for command in commands for word in command.words for source in word.origin]
    for command in [*commands, *echoed]:
        operands = [word for word in command.words[1:] if not word.text.startswith("-")]
        is_raw_file = command.program == "gh" and any("/contents/" in word.text for word in operands)
        if command.program in DOWNLOADERS or command.program in _SOCKET_PROGRAMS or is_raw_file:
            urls = [word for word in operands if "://" in word.text] or operands or command.words
            return urls[0].text if urls[0].known else urls[0].source
    return ""
