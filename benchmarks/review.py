"""How soon `hdr review --all` opens on a long history, and how soon it answers keys on a 5 MB diff.

    python benchmarks/review.py [--quick]

It runs in tmux, and each time is taken until the screen shows the result. Processor time is read from
/proc, so it needs Linux. On a busy machine, that is the figure to look at.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.report import EVENTS_PER_SESSION, project_with
from tests.live.terminal import Terminal
from tests.project import HDR, Project

PAUSE = 0.01
DIFF_BYTES = 5_000_000


def processor_seconds(terminal):
    shell = terminal.tmux("display-message", "-p", "#{pane_pid}").strip()
    (child,) = Path(f"/proc/{shell}/task/{shell}/children").read_text().split()
    fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def opening(project):
    """The seconds and the processor seconds until each stage is on the screen."""
    stages, began = [], time.monotonic()
    with Terminal(project, HDR, "review", "--all") as terminal:
        for texts, without in (
            (["hdr review"], []),
            (["Needs you", "git push --force"], []),
            (["thing"], ["Reading"]),
        ):
            terminal.wait_for(*texts, without=without, pause=PAUSE, seconds=300)
            stages.append((time.monotonic() - began, processor_seconds(terminal)))
    return stages


def key_seconds(terminal, key, text=None):
    """Until the screen shows `text`, or else until it changes."""
    before, began = terminal.screen(), time.monotonic()
    terminal.press(key)
    terminal.wait_for(*filter(None, [text]), without=[before], pause=0)
    return time.monotonic() - began


def keys_on_a_diff(folder, size):
    """How long the diff takes to appear, and each key while it is read and afterwards."""
    project, count = Project.create(folder), size // 50
    lines = [f"value_{n:07} = compute({n * 7919 % 100003:6}, 'ab', scale, True)\n" for n in range(count)]
    project.agent().write("src/data.py", "".join(lines))
    with Terminal(project, HDR, "review") as terminal:
        terminal.wait_for("enter steps", without=["Reading"])
        began, meanwhile = time.monotonic(), []
        terminal.press("Enter")
        terminal.wait_for("enter files")
        while not meanwhile or "+value_0000000" not in terminal.screen():
            meanwhile += [key_seconds(terminal, "z"), key_seconds(terminal, "z", "> 1")]
        appears = time.monotonic() - began
        pages = [key_seconds(terminal, "PageDown") for _ in range(20)]
        terminal.press("Tab")
        end = key_seconds(terminal, "End", f"value_{count - 1:07}")
    return appears, max(meanwhile), statistics.median(pages), max(pages), end


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run, with a tenth of the data")
    share, rounds = (10, 1) if parser.parse_args().quick else (1, 3)
    many = 1000 // share
    with tempfile.TemporaryDirectory() as scratch:
        projects = [
            project_with(Path(scratch, str(count)), count * EVENTS_PER_SESSION, EVENTS_PER_SESSION)
            for count in (0, many - 1)
        ]
        runs = [[opening(project) for project in projects] for _ in range(rounds)]
        print(f"| `hdr review --all`: seconds (processor) | 1 session | {many:,} sessions | Ratio |")
        print("|---|---:|---:|---:|")
        for stage, name in enumerate(["The first screen", "The latest entries", "Every journal is read"]):
            short, long = (
                [statistics.median(run[which][stage][clock] for run in runs) for clock in (0, 1)]
                for which in (0, 1)
            )
            cells = " | ".join("{:.2f} ({:.2f})".format(*each) for each in (short, long))
            print(f"| {name} | {cells} | {long[1] / short[1]:.1f} |", flush=True)
        sizes = (50_000, DIFF_BYTES // share)
        results = [keys_on_a_diff(Path(scratch, f"diff-{size}"), size) for size in sizes]
        print("\n| A step's diff | {:g} MB | {:g} MB | Ratio |".format(*[size / 1e6 for size in sizes]))
        print("|---|---:|---:|---:|")
        names = ["It appears", "Slowest key until then", "Page Down, median", "Page Down, slowest", "End"]
        for name, small, large in zip(names, *results, strict=True):
            print(f"| {name} | {small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f} |")


if __name__ == "__main__":
    main()
