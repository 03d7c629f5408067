"""Runs hdr's real entry point in a fork of this process, which is quick and lets a test inject faults."""

import errno
import fcntl
import importlib
import os
import pkgutil
import resource
import sys
import time
import traceback
import warnings
from contextlib import contextmanager
from dataclasses import dataclass

import hdr
from hdr.state import home

KILLED = 137
_WRITES = ("os.rename", "os.remove", "os.link", "os.mkdir")


@dataclass(frozen=True)
class Fault:
    """`amount` counts writes for `kill` and `no space`, bytes for `file size` and seconds for `clock`."""

    kind: str
    amount: int = 0


def load_all_modules():
    """So that no fork has to."""
    for module in pkgutil.walk_packages(hdr.__path__, "hdr."):
        if not module.name.startswith("hdr.cli.review"):  # its library is slow to load
            importlib.import_module(module.name)


def run_hdr(project, *arguments, stdin="", fault=None):
    """The exit status, and standard output followed by standard error."""
    given, feed = os.pipe()
    shown, output = os.pipe()
    with _lock_held(project, fault), warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", DeprecationWarning
        )  # pytest's other threads do not matter to the fork
        if (pid := os.fork()) == 0:
            os.close(feed)
            _be_hdr(project, arguments, given, output, fault)
        os.close(given)
        os.close(output)
        with open(feed, "w") as pipe:
            pipe.write(stdin)
        with open(shown, errors="replace") as pipe:
            text = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert "Traceback" not in text, text
    return status, text


@contextmanager
def _lock_held(project, fault):
    folders = list(project.state.glob("trees/*")) if fault and fault.kind == "lock" else []
    held = [os.open(folder, os.O_RDONLY) for folder in folders]
    for descriptor in held:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        for descriptor in held:
            os.close(descriptor)


def _be_hdr(project, arguments, given, output, fault):
    status = 0
    try:
        for source, target in ((given, 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w", 1), os.fdopen(2, "w", 1)
        os.chdir(project.root)
        os.environ.clear()
        os.environ.update(project.env)
        sys.argv, sys.dont_write_bytecode = ["hdr", *map(str, arguments)], True
        home._LOCK_TIMEOUT_SECONDS = 0
        if fault:
            _inject(fault)
        importlib.import_module("hdr.__main__").main()
    except SystemExit as exit:
        status = exit.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def _inject(fault):
    writes = 0

    def count_write(event, arguments):
        nonlocal writes
        is_open = event == "open" and arguments[2] & os.O_CREAT and not isinstance(arguments[0], int)
        if (is_open or event in _WRITES) and (writes := writes + 1) > fault.amount:
            if fault.kind == "kill":
                os._exit(KILLED)
            # A full disk still has room for the empty files by which hdr marks a call.
            if event != "os.remove" and not any(
                name in str(arguments[0]) for name in ("/unrecorded", ".ran")
            ):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if fault.kind in ("kill", "no space"):
        sys.addaudithook(count_write)
    elif fault.kind == "file size":
        resource.setrlimit(resource.RLIMIT_FSIZE, (fault.amount, fault.amount))
    elif fault.kind == "clock":
        seconds, nanoseconds = time.time, time.time_ns
        time.time = lambda: seconds() + fault.amount
        time.time_ns = lambda: nanoseconds() + fault.amount * 10**9
