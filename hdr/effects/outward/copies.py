"""Copies onto servers: by a program that copies, over ssh, and into a database."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.model import Run
from hdr.effects.outward.arguments import parsed
from hdr.effects.plan_state import host_of, is_loopback
from hdr.programs.catalogue import word_list
from hdr.shell.model import Command
from hdr.util.paths import is_under

_UPLOAD_VERBS = ("put", "mput", "reput")


def copy_destination(run: Run) -> str:
    """Where a program like `scp` writes, if that is a lasting place on a server. Else an empty string."""
    operands = [word.text for word in parsed(run).operands]
    if run.name not in ("scp", "rsync"):
        # The catalogue lacks some options of these, whose values then pass for operands.
        values = [word for before, word in zip(run.words, run.words[1:], strict=False) if before[:1] == "-"]
        while len(operands) > 2 and operands[-1] in values and not _is_remote(operands[-1]):
            operands.pop()
    return operands[-1] if len(operands) > 1 and _is_lasting_place(operands[-1]) else ""


def _is_remote(address: str) -> bool:
    scheme, separator, _ = address.partition("://")
    if separator:
        return scheme in word_list("storage_schemes")
    machine, colon, _ = address.partition(":")
    return bool(colon and machine) and machine[0] not in "./~" and machine.count("/") <= 1


def _is_lasting_place(address: str) -> bool:
    if not _is_remote(address) or is_loopback(host_of(address)):
        return False
    return "://" in address or not _is_temporary(address.partition(":")[2])


def _is_temporary(path: str) -> bool:
    return ".." not in path and any(is_under(path, folder) for folder in word_list("remote_temp_folders"))


def loaded_database(invocation: Invocation) -> str:
    """The server, if a dump is loaded into a database on another machine. Else an empty string."""
    command = invocation.command
    sources = [each.program for each in command.piped_from] + [command.input_file or ""]
    sources += [word.text for word in invocation.options().values(*invocation.program.options("file"))]
    is_dump = any(word in source.rpartition("/")[2] for source in sources for word in ("dump", "backup"))
    if not is_dump and "sql" in invocation.program.handler:
        return ""
    from hdr.effects.outward.hosts import hosts_of

    return next((host for host in hosts_of(invocation) if not is_loopback(host)), "")


def plan_sent_input(invocation: Invocation) -> None:
    """Plan `sftp` with a `put`, and `ssh` with a command that stores its input: `ssh HOST 'cat > f' < f`."""
    command, operands = invocation.command, [word.text for word in parsed(invocation.run).operands]
    if not operands or is_loopback(host_of(operands[0])):
        return
    if invocation.name == "ssh":
        places = _places_that_store_input(command, invocation.state.commands)
    else:
        lines = [line.split() for line in (command.stdin or "").splitlines()]
        folder = (
            "".join([words[-1] for words in lines if words[:1] == ["cd"]][-1:])
            or operands[0].partition(":")[2]
        )
        places = [
            words[-1] if len(words) > 2 else folder for words in lines if words and words[0] in _UPLOAD_VERBS
        ]
    for place in places:
        if not _is_temporary(place):
            invocation.add_action("remote.copy", f"{operands[0].partition(':')[0]}:{place}")
            return


def _places_that_store_input(ssh: Command, commands: list[Command]) -> list[str]:
    places = []
    for command in commands[commands.index(ssh) + 1 :]:
        if not command.remote:
            break
        words = [word.text for word in command.words[1:]]
        operands = [word for word in words if not word.startswith("-")]
        if command.name == "cat" and not operands:
            places += [each.target.text for each in command.redirects if each.operator in (">", ">>")]
        elif command.name == "tee":
            places += operands
        elif command.name == "dd":
            places += [word.removeprefix("of=") for word in words if word.startswith("of=")]
        elif command.name == "tar" and words and "x" in words[0]:
            places.append(words[words.index("-C") + 1] if "-C" in words[:-1] else "")
    return [place for place in places if not place.startswith("/dev/")]
