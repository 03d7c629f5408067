"""The `branch` matcher."""

from __future__ import annotations

from hdr.effects.model import ANY_NAME, DEFAULT_BRANCH, Branches
from hdr.gate.verdict import Hit
from hdr.util.hints import Sequence
from hdr.util.text import matches_word, short_list


def narrow_by_branch(hit: Hit, branches: Branches) -> Hit | None:
    """The hit, if its effect lands on one of the rule's branches. If hdr cannot tell, it asks a person."""
    patterns = [pattern.replace("refs/heads/", "", 1) for pattern in hit.rule.branch]
    if named := [name for name in branches.names if _is_selected(name, patterns, branches)]:
        hit.detail = f"it happens on the branch {short_list(named)}".replace(ANY_NAME, "...")
        return hit
    # A name that a command computes is hardly ever that of the default branch.
    possible = [pattern for pattern in patterns if pattern != DEFAULT_BRANCH]
    for name in [name for name in branches.names if ANY_NAME in name]:
        if any(_may_match(pattern, name) for pattern in possible):
            hit.lookup_error = "the branch is known only at run time; write out its name"
            return hit
    return None


def _is_selected(name: str, patterns: Sequence[str], branches: Branches) -> bool:
    """The last pattern that matches decides, and `!` negates it."""
    for pattern in reversed(patterns):
        text = pattern.removeprefix("!")
        if name in branches.defaults if text == DEFAULT_BRANCH else matches_word(text, name):
            return not pattern.startswith("!")
    return False


def _may_match(pattern: str, name: str) -> bool:
    """Whether some branch could match both a pattern and a name that is only partly known."""
    if pattern.startswith("!") or "*" not in pattern:
        return matches_word(name, pattern) and not pattern.startswith("!")
    ours, theirs = pattern.split("*"), name.split(ANY_NAME)
    same_start = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return same_start and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
