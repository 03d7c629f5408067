"""Where a push lands: its remote, and each ref that it changes there, by git's own rules."""

from __future__ import annotations

from hdr.effects.git.branches import BranchState
from hdr.effects.model import ANY_NAME, GitStep
from hdr.util.hints import fast_dataclass
from hdr.util.text import matches_word

_FALSE = ("", "false", "no", "off", "0")


@fast_dataclass
class PushedRef:
    source: str  # a revision; empty if the push deletes the ref
    ref: str  # its full name on the remote
    is_forced: bool = False  # whatever the remote holds is overwritten
    has_lease: bool = False  # it is overwritten if it is as it was last fetched

    @property
    def branch(self) -> str:
        """Empty for a tag or another kind of ref."""
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else ""


class Push:
    """One `git push`, in the state that it finds."""

    def __init__(self, step: GitStep, state: BranchState) -> None:
        self._step, self._state, self._arguments = step, state, step.arguments
        self.remote = self._remote()
        self.refs = self._refs()
        leases = [value for name, value in self._arguments.given if name == "--force-with-lease"]
        if not self._arguments.has("--force-with-lease"):
            leases = []
        for pushed in self.refs:
            pushed.is_forced |= self._arguments.has("-f", "--force")
            names = (pushed.ref, pushed.branch, ANY_NAME)
            pushed.has_lease = any(not w or state.name_of(w).partition(":")[0] in names for w in leases)

    def _setting(self, key: str) -> str:
        return self._state.setting(key, self._step)

    def _remote(self) -> str:
        if named := self._arguments.operands[:1] or self._arguments.values("--repo"):
            return self._state.name_of(named[-1])
        branch = f"branch.{self._state.head}"
        keys = (f"{branch}.pushRemote", "remote.pushDefault", f"{branch}.remote")
        return next(filter(None, map(self._setting, keys)), "origin")

    def _refs(self) -> list[PushedRef]:
        arguments, state = self._arguments, self._state
        texts = [state.name_of(word) for word in arguments.operands[1:]]
        while "tag" in texts[:-1]:  # `tag NAME` is short for `refs/tags/NAME`
            at = texts.index("tag")
            texts[at : at + 2] = [f"refs/tags/{texts[at + 1]}"]
        if arguments.has("-d", "--delete"):
            return [PushedRef("", self._full_name(text, text)) for text in texts]
        if arguments.has("--mirror") or self._setting(f"remote.{self.remote}.mirror") not in _FALSE:
            texts = ["+refs/heads/*", "+refs/tags/*"]
        elif arguments.has("--all", "--branches"):
            texts = ["refs/heads/*"]
        else:
            texts = [self._with_configured_destination(text) for text in texts]
        if arguments.has("--tags"):
            texts.append("refs/tags/*")
        texts = texts or self._configured_refspecs() or self._default_refspecs()
        refs = [pushed for text in texts if text[:1] != "^" for pushed in self._expand(text)]
        excluded = [text[1:] for text in texts if text[:1] == "^"]
        return [
            pushed
            for pushed in refs
            if not any(matches_word(text, name) for text in excluded for name in (pushed.ref, pushed.branch))
        ]

    def _configured_refspecs(self) -> list[str]:
        return self._state.settings(f"remote.{self.remote}.push", self._step)

    def _upstream_refspec(self, branch: str) -> str:
        """The refspec for a branch if `push.default` sends it to its upstream, else an empty string."""
        if self._setting("push.default") not in ("upstream", "tracking"):
            return ""
        upstream = self._setting(f"branch.{branch}.merge")
        return upstream and f"{branch}:{upstream}"

    def _default_refspecs(self) -> list[str]:
        mode, head = self._setting("push.default"), self._state.head
        if mode == "matching":
            return [":"]
        return [self._upstream_refspec(head) or "HEAD"] if head and mode != "nothing" else []

    def _with_configured_destination(self, text: str) -> str:
        """A branch that is named with no destination goes where the settings send it."""
        name = text.lstrip("+").removeprefix("refs/heads/")
        if ":" in text or ANY_NAME in text or name in ("HEAD", "@"):
            return text
        force = "+" if text.startswith("+") else ""
        for refspec in self._configured_refspecs():
            for pushed in self._expand(refspec) if refspec.lstrip("+").startswith("refs/") else ():
                if pushed.source == f"refs/heads/{name}":
                    return f"{'+' if pushed.is_forced else force}{pushed.source}:{pushed.ref}"
        upstream = self._upstream_refspec(name)
        return force + upstream if upstream else text

    def _expand(self, refspec: str) -> list[PushedRef]:
        state, is_forced = self._state, refspec.startswith("+")
        source, colon, destination = refspec.lstrip("+").partition(":")
        if colon and not source and not destination:  # the branches that both sides have
            remote = state.refs(f"refs/remotes/{self.remote}/")
            names = [name for name in state.local_branches if name in remote]
            return [PushedRef(name, f"refs/heads/{name}", is_forced) for name in names]
        if source.startswith("refs/") and "*" in source:
            start, _, end = source.partition("*")
            refs = [f"refs/heads/{name}" for name in state.local_branches]
            refs += [f"refs/{name}" for name in state.refs("refs/") if not name.startswith("heads/")]
            matches = {
                ref: ref[len(start) : len(ref) - len(end)] for ref in refs if matches_word(source, ref)
            }
            pattern = destination or source
            return [PushedRef(ref, pattern.replace("*", part, 1), is_forced) for ref, part in matches.items()]
        if not destination and source in ("HEAD", "@"):
            return [PushedRef(source, f"refs/heads/{state.head}", is_forced)]
        return [PushedRef(source, self._full_name(destination or source, source), is_forced)]

    def _full_name(self, name: str, source: str) -> str:
        if name.startswith(("refs/", "heads/", "tags/")):
            return "refs/" + name.removeprefix("refs/")
        state = self._state
        is_tag = state.has_ref(f"refs/tags/{source}") and not state.has_branch(source)
        is_remote_branch = state.has_ref(f"refs/remotes/{self.remote}/{name}")
        return f"refs/tags/{name}" if is_tag and not is_remote_branch else f"refs/heads/{name}"
