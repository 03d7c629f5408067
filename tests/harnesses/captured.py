"""Payloads that the real harnesses sent, and some written from Cursor's and Copilot's documentation."""

import json
from functools import cache
from pathlib import Path

from hdr.harnesses import decode

ROOT = "/home/dev/project"
ENVIRON = {"HOME": "/home/dev"}


@cache
def _samples(harness):
    lines = (Path(__file__).parent / "payloads" / f"{harness}.jsonl").read_text().splitlines()
    return {sample["name"]: json.dumps(sample["payload"]) for sample in map(json.loads, lines)}


def names(harness):
    return list(_samples(harness))


def payload(harness, name, root=ROOT, **changes):
    return json.loads(_samples(harness)[name].replace(ROOT, str(root))) | changes


def event(harness, name, **changes):
    return decode(harness, payload(harness, name, **changes), ENVIRON)
