"""Fuzz the bash parser and walker, and the readers of inline code. No input is ever run.

    pip install atheris
    python scripts/fuzz_shell.py -max_total_time=600 -timeout=10 [CORPUS_FOLDER]

Any exception but `Unreadable` is a fault, and so is an input that reaches the timeout.
"""

import importlib
import sys
import tempfile
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["hdr"]):
    for path in [*ROOT.glob("hdr/shell/*.py"), *ROOT.glob("hdr/effects/inline/[a-z]*.py")]:
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    from hdr.effects.handlers.databases import sql_wipe
    from hdr.effects.inline import read_inline
    from hdr.shell.model import Unreadable
    from hdr.shell.walker import commands_of

ENVIRON = {"HOME": "/home/dev"}


def read(data: bytes) -> None:
    text = data.decode(errors="replace")
    sql_wipe(text)
    try:
        for command in commands_of(text, str(ROOT), ENVIRON):
            read_inline(command, ENVIRON)
    except Unreadable:
        pass


def main() -> None:
    with tempfile.TemporaryDirectory() as seeds:
        lines = [
            line for path in ROOT.glob("tests/packs/commands/*.txt") for line in path.read_text().splitlines()
        ]
        for number, line in enumerate(lines):
            Path(seeds, str(number)).write_text(line.partition(" ")[2].replace("⏎", "\n"))
        atheris.Setup([*sys.argv, seeds], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
