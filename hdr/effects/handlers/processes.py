"""Programs that send a signal to processes."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.model import ProcessEnding
from hdr.programs.catalogue import word_list
from hdr.shell.model import Command, Word
from hdr.shell.options import Options, options_of


def plan_signal(invocation: Invocation) -> None:
    command = invocation.command
    signal, options = signal_and_options(command)
    only_lists = (command.name == "fuser" and not options.has("-k", "--kill")) or signal in ("L", "-LIST")
    if not (command.remote or only_lists or signal in word_list("harmless_signals")):
        as_root = any(other.name in word_list("root_wrappers") for other in invocation.state.commands)
        invocation.add_action("process.end").ends = ProcessEnding(command, as_root)


def signal_and_options(command: Command) -> tuple[str, Options]:
    """Return the signal without `SIG`, or an empty string, and the other arguments."""
    words, signal = list(command.words[1:]), ""
    for word in words[:1] if command.name == "kill" else words:
        name = word.text[1:]
        is_signal = name.isdecimal() or (len(name) > 2 and name.isalnum() and name.isupper())
        if word.text[:1] == "-" and (
            is_signal or (command.name == "kill" and name not in ("s", "n", "-", "-signal"))
        ):
            signal = name
            words.remove(word)
            break
    if command.name == "kill" and signal:  # after the signal, `-123` is a process group
        words = [Word("--"), *[word for word in words if word.text != "--"]]
    options = options_of(command.entry, words)
    signal = signal or options.value("--signal", *(() if command.name == "pkill" else ("-s", "-n")))
    return signal.upper().removeprefix("SIG"), options
