"""Tools other than git that change a Git repository."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.model import Effect
from hdr.shell.model import Word


def plan_bfg(invocation: Invocation) -> None:
    """The BFG Repo-Cleaner is started as `bfg` or as `java -jar bfg-VERSION.jar`."""
    names = [word.text.rpartition("/")[2] for word in invocation.command.words[:3]]
    if any(name == "bfg" or (name.startswith("bfg") and name.endswith(".jar")) for name in names):
        invocation.add_action("git.rewrite-history")


def plan_jujutsu(invocation: Invocation) -> None:
    """Beside a Git repository, the change that jj calls `@` is Git's uncommitted work."""
    options = invocation.options()
    verb, *operands = options.operands or [Word("")]
    revisions = options.values("-r", "--into", "--to", "-t", "-c", "--changes-in")
    if verb.text == "abandon":
        revisions, operands = revisions + operands, []
    is_current = not revisions or any(_includes_current(word.text) for word in revisions)
    if verb.text in ("restore", "abandon") and is_current and not options.has("-i", "--interactive"):
        root = invocation.state.workspace.root
        for path in [path for word in operands for path in invocation.paths(word) or [root]] or [root]:
            for kind in ("tracked", "untracked"):  # jj takes in new files by itself
                invocation.add_effect(Effect("discard", name=kind, recursive=True), path, follow=False)


def _includes_current(revisions: str) -> bool:
    """Whether a set of revisions, such as `main..@`, is certain to include the current one."""
    if any(operator in revisions for operator in "&~"):
        return False
    parts = [part.strip() for part in revisions.split("|")]
    return any(
        part in ("@", "@::", "@-::", "all()", "mutable()") or part.endswith(("..@", "::@")) for part in parts
    )
