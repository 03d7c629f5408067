"""What ignored data adds to an opaque call, beside `git status` of as many tracked files.

Both hooks run as real processes. Projects with and without data take turns, so that load affects them alike.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from hdr.snapshots.local_data.index import DataIndex
from hdr.snapshots.local_data.saving import TRY_AGAIN
from hdr.workspace import Workspace

QUICK = "--quick" in sys.argv
FILE_BYTES = 2000 if QUICK else 215_000  # 5,000 of these are 1 GB
# Each size is a number of files and the bytes in one. The last has more than the limits let hdr save.
SIZES = [(500, FILE_BYTES), (5000, FILE_BYTES)] + ([] if QUICK else [(50_000, FILE_BYTES)])
ROUNDS = 9 if QUICK else 41
HDR = Path(sys.executable).with_name("hdr")


class Project:
    def __init__(
        self, home: Path, name: str, files: int, file_bytes: int, *, is_ignored: bool = True
    ) -> None:
        self.root, self.calls = home / name, 0
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self.root.mkdir()
        (self.root / ".gitignore").write_text("data/\n" if is_ignored else "")
        for number in range(files):
            path = self.root / f"data/{number // 50}/file{number}.bin"
            path.parent.mkdir(parents=True, exist_ok=True)
            # Beyond 5,000 files the rest of each is a hole, which spares the disk and not hdr.
            path.write_bytes(os.urandom(file_bytes if files <= 5000 else 16))
            os.truncate(path, file_bytes)
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-qm", "Start")
        time.sleep(1.1)  # until then, git reads the files that are as new as its index
        self.git("status")

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.root, env=self.env, capture_output=True, check=True)

    def status(self) -> float:
        return timed(lambda: self.git("--no-optional-locks", "status", "--porcelain", "-uall"))

    def hook(self, event: str, **fields: object) -> float:
        call = {"tool_name": "Bash", "tool_input": {"command": "job"}, "tool_use_id": str(self.calls)}
        payload = {"session_id": self.root.name, "cwd": str(self.root), "hook_event_name": event}
        start = time.perf_counter()
        done = subprocess.run(
            [HDR, "hook", "--harness", "claude"],
            input=json.dumps(payload | call | fields).encode(),
            env=self.env,
            capture_output=True,
            check=True,
        )
        if b"permissionDecision" in done.stdout:
            sys.exit(f"The call did not pass: {done.stdout.decode()}")
        return (time.perf_counter() - start) * 1000

    def call(self) -> tuple[float, float]:
        """The milliseconds of the two hooks."""
        self.calls += 1
        return self.hook("PreToolUse"), self.hook("PostToolUse", tool_response={"stdout": "", "stderr": ""})

    def first_sight(self) -> tuple[list[float], int]:
        """The time of each hook until nothing waits to be saved, and the number of saved files."""
        hooks: list[float] = []
        while True:
            hooks += self.call()
            entries = [entry for _, entry in DataIndex(Workspace(str(self.root), self.env)).all_entries()]
            if not any(entry[3] in TRY_AGAIN for entry in entries):
                return hooks, sum(not entry[3] for entry in entries)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def row(files: int, file_bytes: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        plain, tracked = Project(home, "plain", 0, 0), Project(home, "tracked", files, 16, is_ignored=False)
        with_data = Project(home, "with-data", files, file_bytes)
        plain.call()
        hooks, saved = with_data.first_sight()
        os.sync()
        rounds = [(tracked.status(), sum(plain.call()), sum(with_data.call())) for _ in range(ROUNDS)]
    status = statistics.median(each[0] for each in rounds)
    added = statistics.median(each[2] - each[1] for each in rounds)
    sight = f"{saved:,} | {len(hooks) // 2} | {max(hooks):,.0f}"
    cost = f"{status:.1f} | {added:.1f} ({added / status:.2f}x)"
    return f"| {files:,} | {files * file_bytes >> 20:,} | {sight} | {cost} |"


def main() -> None:
    print("| Files | MB | Saved | Calls to save them | Slowest hook, ms | `git status`, ms | Added, ms |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for files, file_bytes in SIZES:
        print(row(files, file_bytes), flush=True)


if __name__ == "__main__":
    main()
