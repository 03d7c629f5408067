"""The `hdr_hooks` check. It reads the project's shared files, so that every clone gives the same result."""

from __future__ import annotations

from hdr.harnesses.registry import all_facts, profile_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.worktree.files import Files


def registration_files(harnesses: Sequence[str]) -> list[str]:
    """The project's files that can register hdr, without the personal ones."""
    return [path for name in harnesses for path in all_facts()[name].project_files if ".local." not in path]


def missing_registration(harnesses: Sequence[str], events: Sequence[str], files: Files) -> str | None:
    """A message for the first harness in which hdr is not registered for all of the events."""
    from hdr.harnesses.profile import EVERY_EVENT

    for harness in harnesses:
        paths, profile = registration_files([harness]), profile_of(harness)
        texts = [(files.read(path) or b"").decode(errors="replace") for path in paths]
        found = {event.lower() for text in texts for event in profile.registered_events(text)}
        missing = [event for event in events if found.isdisjoint((EVERY_EVENT, event.lower()))]
        if missing:
            fix = f"`hdr install {harness} --project` registers it"
            return f"{paths[0]} does not register hdr for {', '.join(missing)}; {fix}"
    return None
