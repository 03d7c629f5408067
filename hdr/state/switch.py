"""`hdr off` and `hdr on`, for one work tree."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.state.folder import Folder


def is_off(tree: Folder) -> bool:
    return tree.has("off.json")


def set_switch(tree: Folder, *, on: bool) -> None:
    if on:
        tree.remove("off.json")
    else:
        tree.write("off.json", {"since": time.time()})
