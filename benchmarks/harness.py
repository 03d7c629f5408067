"""The time that hdr adds to each call in the real Claude Code, beside no hook and cc-safety-net.

    python benchmarks/harness.py [--quick] [--files N] [--tools DIR]

It needs `scripts/live.sh --install`. A scripted model makes the same calls under each subject, and a call's
time runs from the model's request for it until the model has its result.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.hook import PEER, install, install_peer
from tests.live.rig import play
from tests.live.script import person, read, shell, write
from tests.project import Project

KINDS = ("Read", "grep", "Write", "make")
NO_HOOK, HDR = "no hook", "hdr"
MAKEFILE = "build/app: $(wildcard src/part0/*.py)\n\t@mkdir -p build\n\tcat $^ > $@\n"
FUNCTION = 'def total_{n}(numbers):\n    """Add them up."""\n    return sum(numbers) + {n}\n\n\n'


def source(first: int) -> str:
    return "".join(FUNCTION.format(n=n) for n in range(first, first + 12))


def create_project(folder: Path, tools: Path, subject: str, files: int) -> Project:
    """A committed tree with a person's edit in it, set up as the subject's user would."""
    sources = {f"src/part{n // 50}/module{n}.py": source(n) for n in range(files)}
    project = Project.create(folder, {".gitignore": "build/\n", "Makefile": MAKEFILE, **sources})
    project.env["PATH"] = f"{tools}/venv/bin:{project.env['PATH']}"
    if subject == HDR:
        project.run("hdr", "init", "--harness", "claude", check=True)
    elif subject == PEER:
        hook = {"type": "command", "command": f"{tools}/node_modules/.bin/cc-safety-net hook --coding-cli"}
        project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    project.commit("Set up")
    project.write("src/part1/module50.py", source(50) + "# A person's edit.\n")
    time.sleep(1.1)  # git reads every file again that is as new as its index
    project.git("status")
    return project


def session(project: Project, cycles: int) -> list[float]:
    """The milliseconds of each call, in a session that goes through `KINDS` that many times."""
    calls, moments = [], []
    for n in range(cycles):
        path = f"src/part0/module{n}.py"
        grep = shell(f"grep -rn 'def total_{n}(' src/part0 | head -20")
        calls += [read(path), grep, write(path, source(n) + f"VERSION = {time.time()}\n"), shell("make")]
    clock = person(lambda: moments.append(time.perf_counter() * 1000))
    play(project, "claude", [clock, *[step for call in calls for step in (call, clock)]])
    if not all("cat src" in call.heard for call in calls[3::4]):
        sys.exit(f"The calls did not all run: {[call.heard for call in calls[-4:]]}")
    return [end - start for start, end in itertools.pairwise(moments)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two sessions of each subject instead of seven")
    parser.add_argument("--files", type=int, default=1000, help="the number of tracked files")
    parser.add_argument("--tools", type=Path, help="keep the installed programs here between runs")
    options = parser.parse_args()
    rounds, cycles = 2 if options.quick else 7, 15
    with tempfile.TemporaryDirectory(prefix="hdr-benchmark-") as name:
        folder = Path(name).resolve()
        tools = (options.tools or folder / "tools").resolve()
        install(tools)
        install_peer(tools)
        projects = {
            subject: create_project(folder / str(n), tools, subject, options.files)
            for n, subject in enumerate((NO_HOOK, PEER, HDR))
        }
        # The subjects take turns, so that a change of load hits them alike.
        taken = [{name: session(each, cycles) for name, each in projects.items()} for _ in range(rounds)]
        results = projects[HDR].journal("result")
        if len(results) != rounds * cycles * len(KINDS) or projects[HDR].journal("fault"):
            sys.exit("hdr did not record every call.")

    # Each call of the script counts with its median, so a slow first call stays in the mean.
    times = {
        name: [statistics.median(call) for call in zip(*(each[name] for each in taken), strict=True)]
        for name in projects
    }
    print(f"{options.files:,} files, {cycles * len(KINDS)} calls, median of {rounds} sessions.\n")
    print(f"| Call | No hook, ms | {PEER} adds, ms | hdr adds, ms | hdr ÷ peer |\n|---|--:|--:|--:|--:|")
    rows = {kind: slice(n, None, len(KINDS)) for n, kind in enumerate(KINDS)} | {"All": slice(None)}
    for kind, calls in rows.items():
        bare, peer, ours = (statistics.mean(times[name][calls]) for name in (NO_HOOK, PEER, HDR))
        peer, ours = peer - bare, ours - bare
        print(f"| {kind} | {bare:.0f} | {peer:.0f} | {ours:.0f} | {ours / peer:.2f} |")


if __name__ == "__main__":
    main()
