"""Works out which processes a command would end now, without running any part of it."""

import os
import pwd
import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from hdr.effects.handlers.processes import signal_and_options
from hdr.processes.line_filters import Row, UnknownSelection, filter_rows, regex_test
from hdr.processes.open_files import open_sockets, users_of
from hdr.processes.table import Process, Table
from hdr.programs.catalogue import built_in_catalogue
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import Options, options_of, parse_options

_LINUX_NAME_LENGTH = 15
_MAX_PID_FILE_BYTES = 4096
_SOCKET_PORTS = re.compile(r"(?:=|:)\s*:?(\d+)")


class Selector:
    """Where it does not know an option or a filter, it keeps every process that those could select."""

    def __init__(self, table: Table, harness: Process | None) -> None:
        self._table, self._harness = table, harness
        self._listers: dict[str, Callable[[Command], list[Row]]] = {
            "pgrep": self._pgrep,
            "pkill": self._pgrep,
            "pidof": self._by_name,
            "killall": self._by_name,
            "ps": self._ps,
            "lsof": self._lsof,
            "fuser": self._fuser,
            "ss": self._sockets,
            "netstat": self._sockets,
            "kill": self._kill,
            "cat": self._pid_files,
            **dict.fromkeys(["taskkill", "stop-process"], _on_windows),
            **dict.fromkeys(["kill-port", "killport", "fkill", "fkill-cli"], self._by_port_or_name),
        }

    def ended_by(self, command: Command) -> list[Process]:
        """Raises `UnknownSelection`, or `HdrError` if the system gives no answer."""
        pids = {row.pid for row in self._listers[command.name](command)}
        return [self._table[pid] for pid in sorted(pids) if pid in self._table]

    # Words and pipelines

    def _numbers(self, words: Iterable[Word]) -> set[int]:
        """The process ids that the words are or will be. `$!` and `%1` are the shell's own, and give none."""
        found: set[int] = set()
        for word in words:
            found |= {
                int(text) for text in re.split(r"[,\s]+", word.text) if re.fullmatch(r"-?\d{1,9}", text)
            }
            if self._harness and word.source.strip('"') in ("$PPID", "${PPID}"):
                found.add(self._harness.pid)
            found |= {row.pid for row in self._printed_by(word.origin)}
        return found

    def _printed_by(self, commands: Sequence[Command]) -> list[Row]:
        substituted = [inner for command in commands for word in command.words for inner in word.origin]
        done: list[Row] = []
        rows: list[Row] = []
        for command in commands:
            if command.is_wrapper or command.remote or command in substituted:
                continue
            if command.name in self._listers and not (command.name == "cat" and command.piped_from):
                done, rows = done + rows, self._listers[command.name](command)
            elif not command.words:  # `$(<FILE)`
                done, rows = done + rows, self._pid_files(command)
            else:
                rows = filter_rows(command, rows)
        return done + rows

    def _rows(self, pids: Iterable[int]) -> list[Row]:
        return [Row(pid, str(pid)) for pid in sorted(pids)]

    # Programs

    def _kill(self, command: Command) -> list[Row]:
        numbers = self._numbers(signal_and_options(command)[1].operands)
        groups = {-number for number in numbers if number < 0}
        members = {each.pid for each in self._table.values() if each.group in groups or 1 in groups}
        return self._rows(numbers | members)

    def _pgrep(self, command: Command) -> list[Row]:
        if command.name == "pkill":
            options = signal_and_options(command)[1]
        else:
            options = options_of(built_in_catalogue().find("pkill"), command.words[1:])
        found = self._narrowed(options, command)
        if options.operands:
            tests = [
                regex_test(
                    word, ignore_case=options.has("-i", "--ignore-case"), whole=options.has("-x", "--exact")
                )
                for word in options.operands
            ]
            is_full, is_inverse = options.has("-f", "--full"), options.has("-v", "--inverse")
            texts = {each: each.command_line if is_full else each.name for each in found}
            found = [each for each in found if any(test(texts[each]) for test in tests) != is_inverse]
        elif not any(value for _, value in options.given):
            return []  # it needs a pattern or a condition
        found.sort(key=lambda each: (each.started, each.pid))
        found = found[-1:] if options.has("-n", "--newest") else found
        found = found[:1] if options.has("-o", "--oldest") else found
        return [Row(each.pid, f"{each.pid} {each.command_line}") for each in found]

    def _narrowed(self, options: Options, command: Command) -> list[Process]:
        """The processes that pgrep's conditions leave."""
        found = self._of_users(options.values("-u", "--euid", "-U", "--uid"))
        if words := options.values("-P", "--parent"):
            parents = self._numbers(words)
            found = [each for each in found if each.parent in parents]
        # A session's leader also leads a group, which holds at least its main process.
        if words := options.values("-g", "--pgroup", "-s", "--session"):
            groups = self._numbers(words)
            found = [each for each in found if each.group in groups]
        if words := options.values("-F", "--pidfile"):
            pids = {pid for word in words for pid in _pids_in_file(word, command)}
            found = [each for each in found if each.pid in pids]
        if (age := options.value("-O", "--older")).isdecimal():
            found = [each for each in found if time.time() - each.started >= int(age)]
        return found

    def _of_users(self, words: Sequence[Word]) -> list[Process]:
        names = {name for word in words for name in word.text.split(",")}
        if not names or any(UNKNOWN in name for name in names):
            return list(self._table.values())
        return [each for each in self._table.values() if {str(each.user), _user_name(each.user)} & names]

    def _by_name(self, command: Command) -> list[Row]:
        options = signal_and_options(command)[1]
        users = options.values("-u", "--user")
        found = self._of_users(users)
        if options.operands or not users:
            is_regex, ignore_case = options.has("-r", "--regexp", "-m"), options.has("-I", "--ignore-case")
            tests = [
                regex_test(w, ignore_case=ignore_case, fixed=not is_regex, whole=not is_regex)
                for w in options.operands
            ]
            found = [each for each in found if any(test(name) for test in tests for name in _names(each))]
        return self._rows(each.pid for each in found)

    def _ps(self, command: Command) -> list[Row]:
        options = parse_options(command.words[1:], "-C -p --pid --ppid -o -O -u -U --user --sort --format")
        users = [word for word in options.values("-u", "-U", "--user") if word.text not in ("x", "xww", "")]
        found = self._of_users(users)
        if names := [name for word in options.values("-C") for name in word.text.split(",")]:
            found = [each for each in found if set(names) & set(_names(each))]
        if words := options.values("-p", "--pid") + [w for w in options.operands if not w.text[:1].isalpha()]:
            pids = self._numbers(words)
            found = [each for each in found if each.pid in pids]
        if words := options.values("--ppid"):
            parents = self._numbers(words)
            found = [each for each in found if each.parent in parents]
        columns = ",".join(word.text for word in options.values("-o", "--format")).rstrip("=")
        if columns in ("ppid", "pgid"):
            return self._rows({each.parent if columns == "ppid" else each.group for each in found})
        return [Row(each.pid, f"{_user_name(each.user)} {each.pid} {each.command_line}") for each in found]

    def _lsof(self, command: Command) -> list[Row]:
        texts = [word.text for word in command.words[1:]]
        line = " ".join(texts)
        if any(re.fullmatch(r"-[a-zA-Z]*i.*", text) for text in texts):
            if UNKNOWN in line:
                return []  # a port from the environment is most likely the project's own
            ports = _ports(" ".join(re.findall(r":([\d,-]+)", line)))
            sockets = [each for each in open_sockets() if not ports or {each.port, each.peer_port} & ports]
            sockets = [each for each in sockets if each.is_listening or "LISTEN" not in line.upper()]
            return [
                Row(
                    each.pid,
                    f"{self._name(each.pid)} {each.pid} {each.protocol.upper()} *:{each.port}"
                    + (" (LISTEN)" if each.is_listening else f"->*:{each.peer_port} (ESTABLISHED)"),
                )
                for each in sockets
            ]
        options = parse_options(command.words[1:], "-c -p -u -d")
        prefixes = tuple(word.text for word in options.values("-c"))
        pids = {each.pid for each in self._table.values() if each.name.startswith(prefixes)}
        for path in filter(None, [_path(word, command) for word in options.operands]):
            pids |= users_of(path, recursive="+D" in texts)
        return [Row(pid, f"{self._name(pid)} {pid}") for pid in sorted(pids)]

    def _fuser(self, command: Command) -> list[Row]:
        options, pids = signal_and_options(command)[1], set[int]()
        for word in options.operands:
            port, _, protocol = word.text.partition("/")
            protocol = protocol or options.value("-n", "--namespace")
            if port.isdecimal() and protocol in ("tcp", "udp"):
                pids |= {
                    each.pid for each in open_sockets() if (each.protocol, each.port) == (protocol, int(port))
                }
            elif path := _path(word, command):
                pids |= users_of(path, recursive=options.has("-m", "--mount"))
        return self._rows(pids)

    def _sockets(self, command: Command) -> list[Row]:
        options = parse_options(command.words[1:])
        ports = _ports(" ".join(_SOCKET_PORTS.findall(" ".join(word.text for word in options.operands))))
        return [
            Row(each.pid, f"{each.protocol} {state} *:{each.port} *:{each.peer_port or '*'} {owner}")
            for each in open_sockets()
            if (not ports or each.port in ports) and (each.is_listening or not options.has("-l"))
            for state in ["LISTEN" if each.is_listening else "ESTABLISHED"]
            for owner in [
                f'{each.pid}/{self._name(each.pid)} users:(("{self._name(each.pid)}",pid={each.pid}))'
            ]
        ]

    def _by_port_or_name(self, command: Command) -> list[Row]:
        """fkill takes `:PORT`, an id or a name. The others take ports."""
        texts = [word.text for word in parse_options(command.words[1:]).operands]
        is_fkill = command.name.startswith("fkill")
        ports = _ports(" ".join(text.lstrip(":") for text in texts if text[:1] == ":" or not is_fkill))
        pids = {each.pid for each in open_sockets() if each.port in ports} if ports else set()
        if is_fkill:
            pids |= {each.pid for each in self._table.values() if {str(each.pid), each.name} & set(texts)}
        return self._rows(pids)

    def _pid_files(self, command: Command) -> list[Row]:
        files = [*command.words[1:], *[each.target for each in command.redirects if each.operator == "<"]]
        # If the call itself writes the file, what it holds now is out of date.
        return self._rows({pid for word in files if not word.content for pid in _pids_in_file(word, command)})

    def _name(self, pid: int) -> str:
        return self._table[pid].name if pid in self._table else ""


def _on_windows(command: Command) -> list[Row]:
    """From WSL, hdr cannot see the processes of Windows. A name may select any of them."""
    texts = [word.text.lower().lstrip("/-") for word in command.words]
    if not {"im", "fi", "name"}.isdisjoint(texts) and "whatif" not in texts:
        raise UnknownSelection(" ".join(word.source for word in command.words))
    return []


def _names(process: Process) -> list[str]:
    """Its name, and the whole name and path of its program if the name is theirs or was cut from them."""
    program = process.command_line.partition(" ")[0]
    is_same = os.path.basename(program)[:_LINUX_NAME_LENGTH] == process.name
    return [process.name, os.path.basename(program), program] if is_same else [process.name]


def _user_name(user: int) -> str:
    with suppress(KeyError):
        return pwd.getpwuid(user).pw_name
    return str(user)


def _ports(text: str) -> set[int]:
    """The ports in `3000,8080` or `3000-3010`."""
    ranges = re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", text)
    return {port for first, last in ranges for port in range(int(first), int(last or first) + 1)}


def _path(word: Word, command: Command) -> str:
    is_known = word.known and (command.cwd or word.text.startswith("/"))
    return os.path.realpath(os.path.join(command.cwd or "/", word.text)) if is_known else ""


def _pids_in_file(word: Word, command: Command) -> list[int]:
    if os.path.isfile(path := _path(word, command)):
        with suppress(OSError), open(path, "rb") as file:
            return [int(text) for text in file.read(_MAX_PID_FILE_BYTES).split() if text.isdigit()]
    return []
