"""A small repository in a temporary home, so that nothing done in it reaches the user's own settings."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hdr.util.errors import HdrError
from hdr.util.text import shell_word

_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM)
_INHERITED = ("LD_LIBRARY_PATH", "TERM", "TERMINFO", "COLORTERM", "NO_COLOR", "TZ")


class Scratch:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.root, self.bin = self.home / "shop", self.home / "bin"
        self.environ = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{os.environ.get('PATH', os.defpath)}",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file",  # no push reaches the network
            # The scratch home would hide a package that is installed in the user's own.
            "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path)),
        }

    def create(self) -> None:
        if not shutil.which("git"):
            raise HdrError("the scratch repository needs git", hint="Put git on PATH.")
        self.add_program("hdr", f"{shell_word(sys.executable)} -P -m hdr")
        (self.bin / "python").symlink_to(os.path.realpath(sys.executable))
        self.write(tomllib.loads(Path(__file__).with_name("project.toml").read_text(encoding="utf-8")))
        for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Start"]):
            self.output_of("git", *arguments)

    def add_program(self, name: str, command: str) -> None:
        self.write({str(self.bin / name): f'#!/bin/sh\nexec {command} "$@"\n'})

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            path = Path(os.path.normpath(self.root / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            if text.startswith("#!"):
                path.chmod(0o755)

    def output_of(self, *command: str, stdin: str = "") -> str:
        """Run a command that must succeed."""
        done = subprocess.run(
            command, cwd=self.root, env=self.environ, input=stdin, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            cause = (done.stderr or done.stdout).strip()
            raise HdrError(f"`{' '.join(command)}` failed in the scratch repository: {cause}")
        return done.stdout


@contextmanager
def new_scratch(prefix: str, *, keep: bool = False) -> Iterator[Scratch]:
    scratch = Scratch(Path(tempfile.mkdtemp(prefix=prefix)))
    for ending in _ENDING_SIGNALS:
        signal.signal(ending, _exit)
    try:
        scratch.create()
        yield scratch
    finally:
        if not keep:
            shutil.rmtree(scratch.home, ignore_errors=True)


def _exit(number: int, _frame: object) -> None:
    """End in a way that still deletes the folder. A terminal that closes may send a second signal."""
    for ending in _ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)
