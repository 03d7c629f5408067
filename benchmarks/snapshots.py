"""What a whole snapshot costs beside `git status`, and how the store grows.

A snapshot is timed inside one process, with its modules loaded; their import is the fixed start-up.
Each repository has 20 uncommitted files, and one of them changes before every round.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from hdr.policy.active import active_policy
from hdr.snapshots import capture
from hdr.snapshots.git_store import SnapshotStore
from hdr.workspace import Workspace
from hdr.worktree.calls import Step

QUICK = "--quick" in sys.argv
SIZES = (1000,) if QUICK else (1000, 10_000, 100_000)
ROUNDS = 3 if QUICK else 11
LONG_SESSION = 50 if QUICK else 10_000


class Repository:
    def __init__(self, home: Path, files: int) -> None:
        self.root = home / f"files-{files}"
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self.root.mkdir()
        self.git("init", "-q", "-b", "main")
        stream = ["commit refs/heads/main\ncommitter dev <dev@example.com> 0 +0000\ndata 0\n"]
        for number in range(files):
            text = f"value = {number}\n" * 20
            path = f"src/{number // 2000}/{number // 50}/file{number}.py"
            stream.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}")
        self.git("fast-import", "--quiet", stdin="".join(stream))
        self.git("reset", "-q", "--hard")
        for number in range(20):
            (self.root / f"notes{number}.txt").write_text(f"note {number}\n")
        time.sleep(1.1)  # until then, git reads the files that are as new as its index
        self.git("status")
        self.settings = active_policy(self.workspace()).settings["snapshots"]
        self.steps = 0

    def git(self, *arguments: str, stdin: str = "") -> None:
        command = ["git", *arguments]
        subprocess.run(
            command, cwd=self.root, env=self.env, input=stdin.encode(), capture_output=True, check=True
        )

    def workspace(self) -> Workspace:
        return Workspace(str(self.root), self.env, timeout=120)

    def step(self, change: Callable[[], object], target: str = "") -> tuple[float, float]:
        """The milliseconds before and after a call."""
        self.steps += 1
        targets = [str(self.root / target)] if target else []
        step = Step("benchmark", "", self.steps, "make", time.time(), opaque=not target, targets=targets)
        about = (step, self.settings, [])
        before = timed(lambda: capture.before(self.workspace(), *about, removes_ignored=False))
        change()
        return before, timed(lambda: capture.after(self.workspace(), *about))

    def edit(self) -> None:
        (self.root / "notes0.txt").write_text(f"step {self.steps}\n")

    def store_kilobytes(self) -> float:
        files = Path(SnapshotStore(self.workspace()).folder.path).rglob("*")
        return sum(path.stat().st_size for path in files if path.is_file()) / 1024


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def start_up() -> float:
    modules = ", ".join(f"hdr.snapshots.{name}" for name in ("capture", "comparison", "file_history"))
    code = (
        "import time, hdr.workspace, hdr.worktree.calls, hdr.state.session; start = time.perf_counter();"
        f" import {modules}; print(time.perf_counter() - start)"
    )
    return 1000 * min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(ROUNDS))


def cost_row(repository: Repository, files: int) -> str:
    first = repository.step(lambda: None)[0]
    rounds = [
        (
            timed(lambda: repository.git("--no-optional-locks", "status", "--porcelain", "-uall")),
            *repository.step(repository.edit),
            sum(repository.step(repository.edit, "notes0.txt")),
        )
        for _ in range(ROUNDS)
    ]
    status, before, after, edit = map(statistics.median, zip(*rounds, strict=True))
    cells = [f"{cost:.1f} ({cost / status:.2f}x)" for cost in (first, before, after)]
    beyond = max(0, max(before, after) - 1.5 * status)
    return f"| {files:,} | {status:.1f} | {' | '.join(cells)} | {beyond:.1f} | {edit:.1f} |"


def growth_rows(repository: Repository) -> list[str]:
    data, megabyte = repository.root / "data.bin", random.Random(0).randbytes
    changes: dict[str, Callable[[], object]] = {
        "writes 1,024 KB of random bytes": lambda: data.write_bytes(megabyte(1 << 20)),
        "changes nothing, beside that file": lambda: None,
        "touches that file": data.touch,
        "changes one line": repository.edit,
    }
    rows = []
    for name, change in changes.items():
        start = repository.store_kilobytes()
        for _ in range(ROUNDS):
            repository.step(change)
        rows.append(f"| {name} | {(repository.store_kilobytes() - start) / ROUNDS:,.1f} |")
    return rows


def long_session(repository: Repository) -> str:
    costs = [sum(repository.step(repository.edit, "notes0.txt")) for _ in range(LONG_SESSION)]
    early, late = (
        statistics.median(part) for part in (costs[: LONG_SESSION // 20], costs[-LONG_SESSION // 20 :])
    )
    return f"An edit costs {early:.1f} ms early in a session, and {late:.1f} ms after {LONG_SESSION:,} steps."


def main() -> None:
    print("| Files | `git status`, ms | First | Before a call | After it | Beyond 1.5x, ms | An edit, both |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as home:
        repositories = []
        for files in SIZES:
            repositories.append(Repository(Path(home).resolve(), files))
            print(cost_row(repositories[-1], files), flush=True)
        print(f"\nStart-up, the import of the snapshot modules: {start_up():.1f} ms.\n")
        print(f"| With {SIZES[-1]:,} files, a step that | The store grows by, KB |\n|---|--:|")
        print(*growth_rows(repositories[-1]), "", long_session(repositories[0]), sep="\n")


if __name__ == "__main__":
    main()
