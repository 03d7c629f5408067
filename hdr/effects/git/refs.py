"""The git commands that can make commits unreachable or erase the reflog, and `remote` and `config`."""

from __future__ import annotations

from hdr.effects.git.command import GitCommand
from hdr.effects.model import DroppedRefs
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence


def _drop_refs(git: GitCommand, prefix: str, names: Sequence[Word], kept: Sequence[Word] = ()) -> None:
    """Add the action of deleting or moving these refs. The revisions in `kept` stay reachable."""
    # `git branch --merged | xargs git branch -D` names only what is merged.
    names = [
        name
        for name in names
        if name.known or not any(word.text.startswith("--merged") for c in name.origin for word in c.words)
    ]
    if names:
        action = git.invocation.add_action("git.drop-ref", ", ".join([name.source for name in names]))
        refs = [prefix + name.text.replace(UNKNOWN, "*") for name in names]
        kept_names = [word.text for word in kept if word.known] + git.state.kept_refs
        action.dropped = DroppedRefs(git.root, refs, kept_names, list(git.state.dropped_refs))
        git.state.dropped_refs += refs


def plan_moved_branch(git: GitCommand, branch: Word, start: Sequence[Word]) -> None:
    if branch.known:
        _drop_refs(git, "refs/heads/", [branch], start or [Word("HEAD")])


def plan_branch(git: GitCommand, arguments: Options) -> None:
    names, forced = arguments.operands, arguments.has("-f", "--force")
    if arguments.has("-r", "--remotes") or not names:
        return
    if arguments.has("-D") or (forced and arguments.has("-d", "--delete")):
        _drop_refs(git, "refs/heads/", names)
    elif arguments.has("-M", "-C") or (forced and arguments.has("-m", "-c", "--move", "--copy")):
        plan_moved_branch(git, names[-1], names[:-1])
    elif forced:
        plan_moved_branch(git, names[0], names[1:])
    elif not arguments.given:
        git.note_kept(names[1:] or [Word("HEAD")])


def plan_tag(git: GitCommand, arguments: Options) -> None:
    if arguments.has("-d", "--delete"):
        _drop_refs(git, "refs/tags/", arguments.operands)
    else:
        git.note_kept(arguments.operands[1:])


def plan_update_ref(git: GitCommand, arguments: Options) -> None:
    if arguments.has("--stdin"):
        if "delete" in (git.invocation.command.stdin or "delete"):
            _drop_refs(git, "refs/", [Word(UNKNOWN, source="the refs on standard input")])
    elif not arguments.has("-d") and arguments.operands[1:] and arguments.operands[0].text != "HEAD":
        _drop_refs(git, "", arguments.operands[:1], arguments.operands[1:2])
    elif arguments.has("-d") and arguments.operands:
        name = arguments.operands[0]
        if name.text == "HEAD":
            name = Word(git.query("symbolic-ref", "-q", "HEAD") or "HEAD")
        _drop_refs(git, "", [name])


def plan_reflog(git: GitCommand, arguments: Options) -> None:
    times = [word.text for word in arguments.values("--expire", "--expire-unreachable")]
    is_early = any(time not in ("never", "false") and not _is_long_ago(time) for time in times)
    is_expiry = git.invocation.run.words[2:3] == ["expire"]
    if not arguments.has("-n", "--dry-run") and (is_early or not is_expiry):
        git.act_on_repository("git.erase-recovery", "the reflog")


def _is_long_ago(time: str) -> bool:
    """Whether an expiry time such as `3.weeks.ago` is at least git's default of two weeks."""
    number, _, unit = time.replace(" ", ".").partition(".")
    days = {"day": 1, "wee": 7, "mon": 30, "yea": 365}.get(unit[:3], 0)
    return number.isdecimal() and len(number) < 9 and int(number) * days >= 14


def plan_gc(git: GitCommand, arguments: Options) -> None:
    times = [word.text for word in arguments.values("--prune")]
    times += [value for key, value in git.settings.items() if key.startswith("gc.") and "expire" in key]
    if any(time != "never" and not _is_long_ago(time) for time in times):
        git.act_on_repository("git.erase-recovery", "unreachable commits")


def plan_prune(git: GitCommand, arguments: Options) -> None:
    if not arguments.has("-n", "--dry-run") and not _is_long_ago(arguments.value("--expire")):
        git.act_on_repository("git.erase-recovery", "unreachable commits")


def plan_filter_branch(git: GitCommand, arguments: Options) -> None:
    if not arguments.has("--dry-run", "--analyze", "--version"):
        git.act_on_repository("git.rewrite-history")


def plan_remote(git: GitCommand, arguments: Options) -> None:
    operands = arguments.operands
    if len(operands) > 2 and operands[0].text in ("add", "set-url") and ":" in operands[-1].text:
        git.invocation.connect(operands[-1].text)


def plan_config(git: GitCommand, arguments: Options) -> None:
    texts = [word.text for word in arguments.operands]
    texts = texts[1:] if texts[:1] == ["set"] else texts
    if len(texts) >= 2:
        key, value = texts[0].lower(), texts[1]
        git.state.git_settings[key] = value
        if key == "core.hookspath" and value in ("", "/dev/null", "NUL", "nul"):
            git.act_on_repository("git.skip-hooks", "core.hooksPath turns the hooks off")


PLANNERS = {
    "branch": plan_branch,
    "tag": plan_tag,
    "update-ref": plan_update_ref,
    "reflog": plan_reflog,
    "gc": plan_gc,
    "prune": plan_prune,
    "filter-branch": plan_filter_branch,
    "filter-repo": plan_filter_branch,
    "remote": plan_remote,
    "config": plan_config,
}
