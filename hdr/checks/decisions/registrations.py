"""The `hdr_hooks` check. It reads the project's shared files, so that every clone gives the same result."""

from __future__ import annotations

from hdr.harnesses.registration import EVERY_EVENT, project_files, registered_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.worktree.files import Files

# One decision names the events of several harnesses, in Claude Code's words.
_OTHER_NAMES = {
    "pretooluse": ("beforetool",),
    "posttooluse": ("aftertool",),
    "stop": ("afteragent", "agentstop"),
    "userpromptsubmit": ("beforeagent", "beforesubmitprompt", "userpromptsubmitted"),
}


def registration_files(check: dict[str, Any]) -> list[str]:
    return [path for harness in check["harnesses"] for path in _shared_files(harness)]


def _shared_files(harness: str) -> list[str]:
    return [path for path in project_files(harness) if ".local." not in path]


def missing_registration(check: dict[str, Any], files: Files) -> str | None:
    for harness in check["harnesses"]:
        texts = [(files.read(path) or b"").decode(errors="replace") for path in _shared_files(harness)]
        found = {event.lower() for text in texts for event in registered_events(harness, text)}
        missing = [
            event
            for event in check["events"]
            if found.isdisjoint((EVERY_EVENT, event.lower(), *_OTHER_NAMES.get(event.lower(), ())))
        ]
        if missing:
            cure = f"`hdr install {harness} --project` registers it"
            return f"{project_files(harness)[0]} does not register hdr for {', '.join(missing)}; {cure}"
    return None
