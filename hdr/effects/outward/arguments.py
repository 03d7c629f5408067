"""Questions about a run's words that several kinds of action share."""

from __future__ import annotations

from hdr.effects.command_patterns import word_positions
from hdr.effects.model import Run
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.shell.model import Word
from hdr.shell.options import Options, options_of
from hdr.util.hints import Sequence

_OFF = ("false", "none", "no", "0", "")
_MAX_SUMMARY_WORDS = 8
_TEXT_OPTIONS = ("-b", "--body", "-m", "--message", "--notes", "-c", "--comment")


def matches_any(patterns: Sequence[Sequence[str]], run: Run) -> bool:
    return any(word_positions(pattern, run) is not None for pattern in patterns)


def parsed(run: Run) -> Options:
    """The run's options and operands, by its entry in the catalogue."""
    return options_of(built_in_catalogue().find(run.words[0]), [Word(word) for word in run.words[1:]])


def is_rehearsal(run: Run) -> bool:
    """Whether it only shows its help or what it would do. The option may follow `--`, as with `npm run`."""
    options = word_list("rehearsal_options")
    if run.name == "rsync" or run.words[-1] != "-h":
        options = tuple([option for option in options if option != "-h"])  # it can also name a host
    settings = [word.partition("=") for word in run.words[1:]]
    settings += [(name, "=", value) for name, value in run.variables.items()]
    for name, equals, value in settings:
        is_dry_run_variable = equals and name.lower().replace("_", "").replace("-", "").endswith("dryrun")
        if (name in options or is_dry_run_variable) and not (equals and value.lower() in _OFF):
            return True
    ends_with_help = run.name == "aws" and run.words[-1] == "help"
    return ends_with_help or list(run.words[1:2]) in (["--version"], ["help"])


def summary(run: Run) -> str:
    """The command's first words, without the text that it sends."""
    words: list[str] = []
    for word in run.words[:_MAX_SUMMARY_WORDS]:
        if word.partition("=")[0] in _TEXT_OPTIONS or len(word.split()) != 1:
            break
        words.append(word)
    else:
        if len(run.words) <= _MAX_SUMMARY_WORDS:
            return " ".join(words)
    while words and words[-1].startswith("-") and "=" not in words[-1]:
        words.pop()
    addresses = [word for word in run.words[len(words) :] if "@" in word and len(word.split()) == 1]
    return " ".join([*words, "...", *addresses[:2]])
