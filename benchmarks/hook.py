"""What a hook costs: whole processes from an installed wheel, beside a bare interpreter and cc-safety-net.

python benchmarks/hook.py [--quick] [--tools DIR] [--against COMMIT] [--scripts]
"""

import argparse
import itertools
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
PEER = "cc-safety-net@2.4.5"
OUTPUT = "d0/f1.txt:1:value 1\n" * 20
KINDS = ("Read", "grep", "Edit", "make")
RULES = [
    'write = "area{n}/**"',
    'read = "*.private{n}"',
    'command = "tool{n} deploy"',
    'host = "h{n}.example"',
]
# A child inherits its parent's peak memory, so a small process starts it.
PEAK = """
import os, sys
print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss, file=sys.stderr)
"""
AGE = """
import json, os, sys
from hdr.engine.dispatch import handle
from hdr.harnesses import decode
for line in sys.stdin:
    handle(decode("claude", json.loads(line), os.environ), os.environ, lambda reply: None)
"""
# A build script and a Makefile of ordinary size, and files that hdr must give up on.
STEP = """
step{n}() {{
  echo "Building part {n}"
  if [ -n "${{VERBOSE:-}}" ]; then set -x; fi
  cc -O2 -c "$ROOT/src/part{n}.c" -o "$OUT/part{n}.o"
}}
"""
SCRIPTS = {
    "build.sh": '#!/bin/bash\nset -euo pipefail\nROOT=$(cd "$(dirname "$0")" && pwd)\nOUT="$ROOT/build"\n'
    + "".join(STEP.format(n=n) for n in range(8))
    + 'rm -rf "$OUT"\nmkdir -p "$OUT"\n'
    + "".join(f"step{n}\n" for n in range(8)),
    "Makefile": "OUT ?= build\nFLAGS := -O2 -Wall\nready: part0 part1 part2\n\tcc -o $(OUT)/app $(OUT)/*.o\n"
    + "".join(f"part{n}:\n\t@echo $@\n\tcc $(FLAGS) -c src/$@.c -o $(OUT)/$@.o\n" for n in range(30)),
    "package.json": json.dumps({"scripts": {"pretest": "eslint .", "test": "tsc && vitest run"}}),
    "huge.sh": "cc -c main.c\n" * 500_000,
    "recursive.sh": 'sh recursive.sh "a$1"\nsh recursive.sh "b$1"\n',
    "binary": "\0ELF" * 500_000,
}
Sample = Callable[[], dict[str, float]]


def install(tools: Path, source: str | Path = CHECKOUT) -> None:
    python = tools / "venv/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tools / "venv"], check=True)
    subprocess.run([sys.executable, "-m", "pip", "-q", "--python", python, "install", source], check=True)


def install_peer(tools: Path) -> None:
    if not (tools / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", tools, PEER], check=True)


class Repository:
    """A committed tree with a person's edit in it, and one session."""

    def __init__(
        self,
        folder: Path,
        tools: Path,
        files: int,
        rules: int = 5,
        guarded: int = 0,
        others: dict[str, str] | None = None,
    ) -> None:
        self.root = Path(tempfile.mkdtemp(dir=folder)) / "project"
        self.env = {"HOME": str(self.root.parent), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.python = str(tools / "venv/bin/python")
        self.hdr = [str(tools / "venv/bin/hdr"), "hook", "--harness", "claude"]
        self.peer = [str(tools / "node_modules/.bin/cc-safety-net"), "hook", "--coding-cli"]
        self._ids = itertools.count()
        for n in range(files):
            self.write(f"{'area0/' * (n >= files - guarded)}d{n // 100}/f{n}.txt", f"value {n}\n")
        for name, text in (others or {}).items():
            self.write(name, text)
        rule = '[[rule]]\nid = "r{n}"\nverdict = "deny"\nreason = "Agreed."\n'
        policy = "".join(f"{rule}{RULES[n % len(RULES)]}\n".format(n=n) for n in range(rules))
        self.write(".hdr/policy.toml", f"version = 1\n{policy}")
        time.sleep(1.1)  # git reads every file again that is as new as its index
        author = ["-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"]
        for arguments in (["init"], ["add", "-A"], [*author, "commit", "-m", "Start"]):
            self.time(["git", *arguments])
        self.write("d0/f0.txt", "a person's edit\n")
        self.time(self.hdr, self.payload("SessionStart", source="startup"))

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def payload(self, event: str, **fields: object) -> str:
        return json.dumps({"session_id": "bench", "cwd": str(self.root), "hook_event_name": event, **fields})

    def time(self, command: list[str], stdin: str = "") -> float:
        started = time.perf_counter()
        done = subprocess.run(command, input=stdin.encode(), cwd=self.root, env=self.env, capture_output=True)
        elapsed = time.perf_counter() - started
        if done.returncode or (command == self.hdr and b"could not" in done.stdout):
            sys.exit(f"{command[0]} failed: {done.stdout!r} {done.stderr!r}")
        return elapsed * 1000

    def events(self, kind: str, command: str = "make build") -> tuple[str, str]:
        shell = {"stdout": OUTPUT, "stderr": "", "interrupted": False, "isImage": False}
        path = str(self.root / "d0/f1.txt")
        tool, given, response = {
            "Read": ("Read", {"file_path": path}, {"file": {"content": OUTPUT}}),
            "grep": ("Bash", {"command": "grep -rn 'value 1' d0 | head -20"}, shell),
            "Edit": ("Edit", {"file_path": path, "old_string": "value", "new_string": "value 2"}, {}),
            "make": ("Bash", {"command": command}, shell),
        }[kind]
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"call-{next(self._ids)}"}
        return self.payload("PreToolUse", **call), self.payload("PostToolUse", **call, tool_response=response)

    def call(self, kind: str) -> dict[str, float]:
        before, after = self.events(kind)
        first = self.time(self.hdr, before)
        if kind in ("Edit", "make"):
            self.write("d0/f1.txt", f"value {next(self._ids)}\n")
        return {"before": first, "after": self.time(self.hdr, after)}

    def age(self, calls: int) -> None:
        """Make the session's earlier calls in one process: one in twenty is an edit."""
        events = [event for n in range(calls) for event in self.events("grep" if n % 20 else "Edit")]
        self.time([self.python, "-P", "-c", AGE], "\n".join(events))

    def peak_megabytes(self, command: list[str], stdin: str) -> float:
        probe = [self.python, "-I", "-S", "-c", PEAK, *command]
        done = subprocess.run(probe, input=stdin, cwd=self.root, env=self.env, capture_output=True, text=True)
        return int(done.stderr.split()[-1]) / (1024 * 1024 if sys.platform == "darwin" else 1024)


def medians(samples: dict[str, Sample], rounds: int) -> dict[str, dict[str, float]]:
    """Every round runs each sample once, so that a change of load hits them all alike."""
    taken = [{name: sample() for name, sample in samples.items()} for _ in range(rounds + 2)][2:]
    return {
        name: {part: statistics.median(run[name][part] for run in taken) for part in taken[0][name]}
        for name in samples
    }


def measure(folder: Path, tools: Path, scale: int, rounds: int) -> None:
    files, many, calls = 10_000 // scale, 100_000 // scale, 10_000 // scale
    usual, old = Repository(folder, tools, files), Repository(folder, tools, files)
    old.age(calls)
    others = {
        f"after {calls:,} calls": old,
        "500 rules": Repository(folder, tools, files, rules=500),
        f"{files // 2:,} guarded files": Repository(folder, tools, files, guarded=files // 2),
        f"{many:,} files": Repository(folder, tools, many),
    }
    status = ["git", "--no-optional-locks", "status", "--porcelain"]
    samples: dict[str, Sample] = {
        "bare": lambda: {"once": usual.time([usual.python, "-I", "-S", "-c", "pass"])},
        "peer": lambda: {"once": usual.time(usual.peer, usual.events("grep")[0])},
        "git": lambda: {"once": usual.time(status)},
    }
    cases = [(kind, usual, kind) for kind in KINDS]
    cases += [
        (f"{kind}, {name}", each, kind) for name, each in others.items() for kind in ("grep", "Edit", "make")
    ]
    samples |= {name: (lambda each=each, kind=kind: each.call(kind)) for name, each, kind in cases}
    found = medians(samples, rounds)
    bare, peer, git = (found.pop(name)["once"] for name in ("bare", "peer", "git"))
    print(f"{files:,} files, 5 rules, median of {rounds} rounds. Bare start {bare:.1f} ms, ", end="")
    print(f"cc-safety-net's one hook {peer:.1f} ms, git status {git:.1f} ms.\n")
    print("| Call | Before, ms | After, ms | Slower hook ÷ bare start | Slower hook ÷ peer | Both ÷ peer |")
    print("|---|---|---|---|---|---|")
    for name, times in found.items():
        before, after, slower = times["before"], times["after"], max(times.values())
        ratios = f"{slower / bare:.1f} | {slower / peer:.2f} | {(before + after) / peer:.2f}"
        print(f"| {name} | {before:.1f} | {after:.1f} | {ratios} |")
    peaks = {
        name: max(each.peak_megabytes(each.hdr, e) for e in each.events(kind)) for name, each, kind in cases
    }
    theirs = usual.peak_megabytes(usual.peer, usual.events("grep")[0])
    print(
        "\nPeak memory, with git's where it runs: " + "; ".join(f"{n} {mb:.0f} MB" for n, mb in peaks.items())
    )
    print(f"cc-safety-net {theirs:.0f} MB")


def compare(folder: Path, tools: Path, commit: str, files: int, rounds: int) -> None:
    """The same calls through this checkout's hook and an earlier commit's."""
    install(tools / commit, f"git+{CHECKOUT.resolve().as_uri()}@{commit}")
    sides = {"then": Repository(folder, tools / commit, files), "now": Repository(folder, tools, files)}
    samples: dict[str, Sample] = {
        f"{kind} {side}": (lambda each=each, kind=kind: each.call(kind))
        for kind in KINDS
        for side, each in sides.items()
    }
    found = medians(samples, rounds)
    print(f"{files:,} files, median of {rounds} rounds.\n")
    print(f"| Call | Both hooks at {commit}, ms | Now, ms | Before-hook ÷ | After-hook ÷ | Both ÷ |")
    print("|---|---|---|---|---|---|")
    for kind in KINDS:
        then, now = found[f"{kind} then"], found[f"{kind} now"]
        totals = sum(then.values()), sum(now.values())
        ratios = [now["before"] / then["before"], now["after"] / then["after"], totals[1] / totals[0]]
        print(
            f"| {kind} | {totals[0]:.1f} | {totals[1]:.1f} | {' | '.join(f'{each:.2f}' for each in ratios)} |"
        )


def measure_scripts(folder: Path, tools: Path, files: int, rounds: int) -> None:
    """The before-hook's processor time, with git's, for calls that run a script and calls that do not."""
    repository = Repository(folder, tools, files, others=SCRIPTS)

    def before(command: str) -> dict[str, float]:
        events = repository.events("make", command)
        start = resource.getrusage(resource.RUSAGE_CHILDREN)
        repository.time(repository.hdr, events[0])
        end = resource.getrusage(resource.RUSAGE_CHILDREN)
        repository.time(repository.hdr, events[1])
        return {"cpu": (end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime) * 1000}

    commands = ["cargo build", "bash -c 'cargo build'", "bash build.sh", "make ready", "npm test"]
    commands += ["bash huge.sh", "sh recursive.sh", "./binary"]
    found = medians({each: (lambda each=each: before(each)) for each in commands}, rounds)
    print(f"\n{files:,} files, median of {rounds} rounds.\n")
    print(f"| Call | Before-hook, ms of CPU | ÷ `{commands[0]}`, which runs no script |\n|---|---|---|")
    for command, times in found.items():
        print(f"| `{command}` | {times['cpu']:.1f} | {times['cpu'] / found[commands[0]]['cpu']:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes, and fewer rounds")
    parser.add_argument("--tools", type=Path, help="keep the installed programs here between runs")
    parser.add_argument("--against", metavar="COMMIT", help="compare with the hook of that commit instead")
    parser.add_argument("--scripts", action="store_true", help="measure only the reading of scripts")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="hdr-benchmark-")).resolve()
    try:
        tools = (options.tools or folder / "tools").resolve()
        install(tools)
        if options.against:
            compare(folder, tools, options.against, *((1000, 21) if options.quick else (10_000, 101)))
            return
        if not options.scripts:
            install_peer(tools)
            measure(folder, tools, *((10, 9) if options.quick else (1, 31)))
        measure_scripts(folder, tools, *((1000, 9) if options.quick else (10_000, 31)))
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
