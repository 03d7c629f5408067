"""An installed plugin's last line holds a digest of the rest. That tells an old copy from an edited one."""

from hdr.state.home import digest

_MARK = "// Written by `hdr install`, format 1. Digest of the lines above: "


def stamped(source: str) -> str:
    return f"{source}{_MARK}{digest(source)[:16]}\n"


def is_unedited(text: str) -> bool:
    """Whether some version of hdr wrote exactly this. Git may have changed the line endings."""
    text = text.replace("\r\n", "\n")
    return text == stamped(text.rpartition(_MARK)[0])
