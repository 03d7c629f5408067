"""The branches of a repository at some point of a call, after the call's earlier git commands."""

from __future__ import annotations

import os

from hdr.effects.model import ANY_NAME, GitStep
from hdr.repo import WorkTree
from hdr.shell.model import UNKNOWN, Word
from hdr.util.hints import Sequence, fast_dataclass
from hdr.util.paths import is_under

USUAL_DEFAULTS = ("main", "master")
_USUAL_REMOTES = ("origin", "upstream")
_UPSTREAM_NAMES = ("@{u}", "@{upstream}", "HEAD@{u}", "HEAD@{upstream}", "FETCH_HEAD")
_CREATING_OPTIONS = ("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
_RESUMING_OPTIONS = ("--continue", "--skip", "--abort", "--quit")
# The arguments with which git prints the name of the branch that is checked out.
_PRINTS_BRANCH = (
    {"branch", "--show-current"},
    {"rev-parse", "--abbrev-ref", "HEAD"},
    {"symbolic-ref", "HEAD"},
)


@fast_dataclass
class Tip:
    """What a branch holds. Its revisions are those of the repository before the call."""

    revisions: Sequence[str] = ()  # with all their ancestors. The first is the branch's own line
    picked: Sequence[str] = ()  # commits or ranges that `git cherry-pick` copies
    made: Sequence[GitStep] = ()  # the `git commit` commands of the call

    def joined(self, other: Tip) -> Tip:
        made = [*self.made, *[step for step in other.made if step not in self.made]]
        return Tip([*self.revisions, *other.revisions], [*self.picked, *other.picked], made)


def steps_before(step: GitStep) -> list[GitStep]:
    """The call's earlier git commands, the first one first."""
    steps = []
    while step.previous:
        step = step.previous
        steps.append(step)
    return steps[::-1]


def branches_before(step: GitStep, *, use_repository: bool = True) -> BranchState:
    """The state that a git command finds. Without `use_repository`, only the call's text is used."""
    return branches_at(step.tree if use_repository else None, step.place, steps_before(step))


def branches_at(tree: WorkTree | None, place: str | None, steps: Sequence[GitStep]) -> BranchState:
    """The state after `steps`, in the work tree at `place`. `tree` is None if that does not exist yet."""
    for number, step in enumerate(steps):
        if not tree and place and step.new_tree and is_under(place, step.new_tree):
            state = _new_tree_state(step)
            steps = [later for later in steps[number + 1 :] if is_under(later.place or "", step.new_tree)]
            break
    else:
        state = BranchState(tree, tree.branch() if tree else ANY_NAME)
        steps = [step for step in steps if step.place == place]
    for step in steps:
        state.apply(step)
    return state


def _new_tree_state(step: GitStep) -> BranchState:
    arguments = step.arguments
    if step.subcommand != "worktree":
        named = arguments.last("-b", "--branch") if step.subcommand == "clone" else None
        state = BranchState(None, ANY_NAME if step.subcommand == "clone" else "")
        state.head = state.name_of(named) if named else state.head
        return state
    state = branches_before(step)
    created, start = arguments.last("-b", "-B"), arguments.operands[2:3]
    if created:
        state.switch(state.create(created, start, step))
    elif arguments.has("-d", "--detach"):
        state.detach(start)
    elif start:
        state.switch(state.name_of(start[0]))
    else:
        state.switch(state.create(Word(os.path.basename(step.new_tree)), (), step))
    return state


class BranchState:
    """Follows git commands without running them. It asks git only where the text leaves a question open."""

    def __init__(self, tree: WorkTree | None, head: str) -> None:
        self.tree = tree
        self.head = head  # the branch that is checked out; empty if there is none
        self._previous_head: str | None = None
        self._tips = {head: Tip(["HEAD"])}  # of the branches that the call has touched
        self._settings: dict[str, str] = {}  # the upstreams that the call has set

    # Questions

    def refs(self, prefix: str) -> list[str]:
        """The names of the refs that began with `prefix` before the call, without it."""
        refs = self.tree.refs() if self.tree else {}
        return [ref.removeprefix(prefix) for ref in refs if ref.startswith(prefix)]

    def has_ref(self, ref: str) -> bool:
        return self.tree is not None and ref in self.tree.refs()

    def has_branch(self, name: str) -> bool:
        return name in self._tips or self.has_ref(f"refs/heads/{name}")

    @property
    def local_branches(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.refs("refs/heads/"), *self._tips]) if name]

    def settings(self, key: str, step: GitStep) -> list[str]:
        """All values of a setting, the one that counts last."""
        key = key.lower()
        stored = self.tree.settings().get(key, []) if self.tree else []
        return [*stored, *[given[key] for given in (self._settings, step.settings) if key in given]]

    def setting(self, key: str, step: GitStep) -> str:
        return "".join(self.settings(key, step)[-1:])

    def default_branches(self, remote: str = "origin") -> list[str]:
        """The branch that the remote's `HEAD` names. Where git has not recorded that, the usual names."""
        refs = self.tree.refs() if self.tree else {}
        for name in (remote, *_USUAL_REMOTES):
            if target := refs.get(f"refs/remotes/{name}/HEAD"):
                return [target.removeprefix(f"refs/remotes/{name}/")]
        if any(self.has_ref(f"refs/heads/{name}") for name in USUAL_DEFAULTS) or not self.tree:
            return list(USUAL_DEFAULTS)
        return [*USUAL_DEFAULTS, "trunk", *self.tree.settings().get("init.defaultbranch", [])[-1:]]

    def name_of(self, word: Word) -> str:
        """The text of a word that names branches, with `ANY_NAME` for what is known only at run time."""
        if word.known:
            return word.text
        texts = {part.text for stage in word.origin for part in stage.words} - {"git", "--short", "-q"}
        return word.text.replace(UNKNOWN, (self.head or "HEAD") if texts in _PRINTS_BRANCH else ANY_NAME)

    def tip_of(self, revision: str) -> Tip:
        end = min([at for mark in "~^" if (at := revision.find(mark)) >= 0], default=len(revision))
        name, suffix = revision[:end].removeprefix("refs/heads/"), revision[end:]
        tip = self._tips.get(self.head if name in ("HEAD", "@") else name)
        if tip is None:
            return Tip([revision])
        if not suffix:
            return tip
        count = int(suffix[1:]) if suffix[0] == "~" and suffix[1:].isdecimal() else len(suffix)
        if count <= len(tip.made):
            return Tip(tip.revisions, tip.picked, tip.made[: len(tip.made) - count])
        return Tip([f"{first}~{count - len(tip.made)}" for first in tip.revisions[:1]])

    def only_updates(self, step: GitStep) -> bool:
        """Whether a pull, merge or rebase only brings a branch up to date with its own remote branch."""
        operands, branch = step.arguments.operands, self.head
        if step.arguments.has("-i", "--interactive", "--onto", "--root", *_RESUMING_OPTIONS):
            return False
        if step.subcommand == "pull":
            return all(self.name_of(word).removeprefix("refs/heads/") == branch for word in operands[1:])
        if step.subcommand == "rebase" and operands[1:]:
            operands, branch = operands[:1], self.name_of(operands[1])
        names = [name for name in map(self.name_of, operands) if name not in _UPSTREAM_NAMES]
        return all(name.endswith(f"/{branch}") and self._remote_branch(name)[1] == branch for name in names)

    def reset_target(self, step: GitStep) -> Word | None:
        """The commit to which `git reset` moves the branch, if it does."""
        if step.pathspecs or not step.arguments.operands:
            return None
        word = step.arguments.operands[0]
        is_commit = word.text.startswith(("HEAD", "@")) or word.text in self._tips or not self.tree
        return word if word.known and (is_commit or (self.tree and self.tree.commit_of(word.text))) else None

    def _remote_branch(self, revision: str) -> tuple[str, str]:
        """The remote and the branch in a name such as `origin/main`. Both are empty for any other."""
        name = revision.removeprefix("refs/").removeprefix("remotes/")
        remote, _, branch = name.partition("/")
        is_remote = branch and (remote in _USUAL_REMOTES or self.has_ref(f"refs/remotes/{name}"))
        return (remote, branch) if is_remote else ("", "")

    # Changes

    def apply(self, step: GitStep) -> None:
        arguments, subcommand = step.arguments, step.subcommand
        operands, tip = arguments.operands, self.tip_of("HEAD")
        if subcommand in ("switch", "checkout"):
            self._apply_switch(step)
        elif subcommand == "branch":
            self._apply_branch(step)
        elif subcommand == "commit" and not arguments.has("--dry-run"):
            tip = self.tip_of("HEAD~1") if arguments.has("--amend") else tip
            self._tips[self.head] = tip.joined(Tip(made=[step]))
        elif subcommand == "reset" and (target := self.reset_target(step)):
            self._tips[self.head] = self.tip_of(self.name_of(target))
        elif subcommand == "cherry-pick":
            self._tips[self.head] = tip.joined(Tip(picked=[self.name_of(word) for word in operands]))
        elif subcommand in ("merge", "rebase"):
            if subcommand == "rebase" and operands[1:]:
                self.switch(self.name_of(operands[1]))
            for word in operands:
                self._tips[self.head] = self.tip_of("HEAD").joined(self.tip_of(self.name_of(word)))
        elif subcommand == "stash" and len(operands) > 1 and operands[0].text == "branch":
            self.switch(self.create(operands[1], (), step))
        elif subcommand == "symbolic-ref" and len(operands) == 2 and operands[0].text == "HEAD":
            self.switch(self.name_of(operands[1]).removeprefix("refs/heads/"))

    def switch(self, name: str) -> None:
        self._tips.setdefault(name, Tip([name]))
        self._previous_head, self.head = self.head, name

    def detach(self, start: Sequence[Word]) -> None:
        self._tips[""] = self.tip_of(self.name_of(start[0]) if start else "HEAD")
        self.switch("")

    def create(self, word: Word, start: Sequence[Word], step: GitStep) -> str:
        """Returns the new branch's name."""
        name, revision = self.name_of(word), self.name_of(start[0]) if start else "HEAD"
        if name == ANY_NAME and not step.arguments.has("-B", "-C", "--force-create"):
            name = ""  # whatever its name, it is none of the branches that exist
        self._tips[name] = Tip() if step.arguments.has("--orphan") else self.tip_of(revision)
        if start and not step.arguments.has("--no-track"):
            self._set_upstream(name, revision)
        return name

    def _set_upstream(self, name: str, upstream: str) -> None:
        remote, branch = self._remote_branch(upstream)
        if remote:
            self._settings[f"branch.{name.lower()}.remote"] = remote
            self._settings[f"branch.{name.lower()}.merge"] = f"refs/heads/{branch}"

    def _apply_switch(self, step: GitStep) -> None:
        arguments = step.arguments
        operands = arguments.operands
        if created := arguments.last(*_CREATING_OPTIONS):
            fails = not step.must_succeed and arguments.has("-b", "-c", "--create")
            if not (fails and self.has_branch(self.name_of(created))):
                self.switch(self.create(created, operands[:1], step))
        elif arguments.has("-d", "--detach"):
            self.detach(operands[:1])
        elif len(operands) == 1 and arguments.before_dashes != 0 and not step.pathspecs:
            self._switch_to_existing(operands[0], step)

    def _switch_to_existing(self, word: Word, step: GitStep) -> None:
        name = self.name_of(word)
        if name in ("-", "@{-1}"):
            self.switch(self._last_head())
        elif step.arguments.has("-t", "--track"):
            self.switch(self.create(Word(name.removeprefix("remotes/").partition("/")[2]), [word], step))
        elif name in ("HEAD", "@"):
            return
        elif not self.tree or ANY_NAME in name or self.has_branch(name) or self._is_on_a_remote(name):
            self.switch(name)
        elif self.tree.commit_of(name):
            self.detach([word])
        elif step.must_succeed or any(earlier.subcommand == "fetch" for earlier in steps_before(step)):
            self.switch(name)

    def _is_on_a_remote(self, name: str) -> bool:
        return any(ref.partition("/")[2] == name for ref in self.refs("refs/remotes/"))

    def _last_head(self) -> str:
        if self._previous_head is not None:
            return self._previous_head
        if self.tree is None:
            return ANY_NAME
        return os.fsdecode(self.tree.try_git("rev-parse", "--abbrev-ref", "@{-1}") or b"").strip()

    def _apply_branch(self, step: GitStep) -> None:
        arguments = step.arguments
        operands = arguments.operands
        if upstream := arguments.last("-u", "--set-upstream-to"):
            self._set_upstream(self.name_of(operands[0]) if operands else self.head, self.name_of(upstream))
        elif operands and arguments.has("-m", "-M", "--move", "-c", "-C", "--copy"):
            old, new = self.name_of(operands[0]) if operands[1:] else self.head, self.name_of(operands[-1])
            self._tips[new] = self.tip_of(old or "HEAD")
            if old == self.head and arguments.has("-m", "-M", "--move"):
                self.head = new
        elif operands and not arguments.has("-d", "-D", "--delete"):
            self.create(operands[0], operands[1:], step)
