"""How a report's time and memory grow with history.

    python benchmarks/report.py [--quick]

The journals repeat the lines of one short session that is played through the real hook. Times are
processor time. A full run needs 2 GB in the temporary folder.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from hdr.state.home import digest
from hdr.state.journal import HASH_FIELD, timestamp
from hdr.state.session import Session
from tests.project import FROZEN_SPEC, HDR, Project

EVENTS_PER_SESSION = 200
SECONDS_PER_EVENT = 5
ENVELOPE = ("v", "seq", "time", "session", "step", "prev", "hash")


def play_latest_session(project):
    agent = project.agent("latest")
    for command in ("ls", "grep -rn total src", "git status", "echo x > src/NAME.py", "rm spec/api.md"):
        agent.shell(command)
    agent.judge("git push --force")
    agent.write("src/NAME.py", "y\n")


def write_history(project, sample, events, per_session):
    """Every written file has a name of its own, which is the worst case for memory."""
    workspace, moment = project.workspace(), time.time() - events * SECONDS_PER_EVENT
    bodies = [
        json.dumps({k: v for k, v in r.items() if k not in ENVELOPE}, separators=(",", ":"))[1:-1]
        for r in sample
    ]
    for number in range(events // per_session):
        with Session.of(workspace.state, "claude", f"past-{number}") as session:
            link, step = "", 0
            with open(session.journal_path, "wb") as file:
                for seq, body in zip(range(1, per_session + 1), itertools.cycle(bodies), strict=False):
                    moment, step = moment + SECONDS_PER_EVENT, step + ('"type":"call"' in body)
                    about = f'"v":1,"seq":{seq},"time":"{timestamp(moment)}","session":"past-{number}"'
                    named = body.replace("NAME", f"file-{number}-{step}")
                    line = f'{{{about},"step":{step},{named},"prev":"{link}"'.encode()
                    link = digest(line)
                    file.write(line + HASH_FIELD + link.encode() + b'"}\n')
            session.data.update(
                harness="claude", id=f"past-{number}", head={"seq": per_session, "hash": link}
            )
            session.set_as_latest(workspace.tree_state, workspace.root)
    Session.of(workspace.state, "claude", "latest").set_as_latest(workspace.tree_state, workspace.root)


def measure(project, *arguments):
    """Seconds of processor time, and peak memory in MB."""
    child = subprocess.Popen(
        [HDR, "report", *arguments], cwd=project.root, env=project.env, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"hdr report {' '.join(arguments)} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def project_with(folder, events, per_session):
    project = Project.create(folder)
    project.policy(FROZEN_SPEC)
    play_latest_session(project)
    write_history(project, project.journal()[1:], events, per_session)
    return project


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run, with a fiftieth of the events")
    small, large = (2_000, 20_000) if parser.parse_args().quick else (100_000, 1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (0, small, large)
        many = {size: project_with(Path(scratch, f"many-{size}"), size, EVENTS_PER_SESSION) for size in sizes}
        single = {size: project_with(Path(scratch, f"single-{size}"), size, size) for size in sizes[1:]}
        cases = {
            f"`--all`, sessions of {EVENTS_PER_SESSION} events": (many, ["--all"]),
            "`--all --verify`, the same": (many, ["--all", "--verify"]),
            "`--html`, all events in one session": (
                single,
                ["--session", "past-0", "--html", f"{scratch}/page.html"],
            ),
        }
        print(f"| `hdr report` | {small:,} events | {large:,} events | Ratio | Peak memory |")
        print("|---|---:|---:|---:|---:|")
        for name, (projects, arguments) in cases.items():
            (short, _), (long, memory) = (measure(projects[size], *arguments) for size in sizes[1:])
            print(
                f"| {name} | {short:.1f} s | {long:.1f} s | {long / short:.1f} | {memory:.0f} MB |",
                flush=True,
            )
        rounds = [[measure(many[size])[0] for size in sizes] for _ in range(9)]
        medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        print("\n| Events in other sessions | The latest session's report | Ratio |\n|---:|---:|---:|")
        for size, median in zip(sizes, medians, strict=True):
            print(f"| {size:,} | {median * 1000:.0f} ms | {median / medians[0]:.2f} |")


if __name__ == "__main__":
    main()
