"""A server that records the bytes it gets. A request's `answer` is the line that it sends back."""

import json
import os
import signal
import sys
import time
from pathlib import Path

log = Path(sys.argv[1])
log.with_suffix(".pid").write_text(str(os.getpid()))
if "--stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("the server's own log", file=sys.stderr, flush=True)
for line in sys.stdin.buffer:
    with log.open("ab") as file:
        file.write(line)
    try:
        document = json.loads(line)
    except (ValueError, RecursionError):
        continue
    for message in document if isinstance(document, list) else [document]:
        if isinstance(message, dict) and "exit" in message:
            sys.exit(message["exit"])
        if isinstance(message, dict) and "close" in message:
            os.close(1)
        if isinstance(message, dict) and "write" in message:
            Path(message["write"]).write_text("by the server\n")
        if isinstance(message, dict) and "answer" in message:
            sys.stdout.buffer.write(message["answer"].encode(errors="surrogateescape") + b"\n")
            sys.stdout.buffer.flush()
if "--stubborn" in sys.argv:
    time.sleep(60)
