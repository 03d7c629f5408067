"""Finds the command that a wrapper runs. `launchers.py` describes the wrappers."""

from __future__ import annotations

from hdr.shell.launchers import LAUNCHERS, PACKAGE_TOOLS
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options, quoted, tail
from hdr.shell.walk_state import Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.walk_state import CommandContext, NextScopes


def unwrap(context: CommandContext, name: str) -> NextScopes:
    first = len(context.walker.commands)
    with context.walker.budget.nested():
        outcome = _module(context) if name == "python" else _Launch(context).follow(name, context.arguments)
    if len(context.walker.commands) > first:
        context.command.is_wrapper = True
    else:
        context.frame.write(UNKNOWN)
    return outcome or context.unchanged


class _Launch:
    def __init__(self, context: CommandContext) -> None:
        self.context = context
        self.scope = context.scope
        self.frame = context.frame
        self.variables = dict(context.variables)

    def follow(self, key: str, words: Sequence[Word]) -> NextScopes | None:
        key = LAUNCHERS[key].get("same", key)
        fields = LAUNCHERS[key]
        traits, skips = fields.get("traits", "").split(), int(fields.get("skips", "0"))
        valued = " ".join([fields.get(field, "") for field in ("valued", "chdir", "script")])
        leading = None if "mixed" in traits or "dashes" in traits else skips
        final = fields["script"] if "splits" in traits else ""
        if paired := fields.get("paired", ""):
            words = [
                word for at, word in enumerate(words) if at < 2 or words[at - 2].text not in paired.split()
            ]
            valued += " " + paired
        options = Options(words, valued, leading=leading, final=final, abbreviated="gnu" in traits)
        if options.has(fields.get("inert", "") + " --help --version"):
            return None
        self._enter(options.value(fields.get("chdir", "")), traits)
        if "remote" in traits:
            self._assign(options.values("-e --env"), options)
        rest = options.operands[skips:]
        if "dashes" in traits:
            rest = [] if options.before_dashes is None else options.operands[options.before_dashes :]
        if script := options.value(fields.get("script", "")):
            if key == "env" and script.text.startswith("-"):
                script = Word(f"env {script.text}", origin=script.origin)
            return self._run_text([script, *map(quoted, rest)] if "splits" in traits else [script])
        if rest and f"{key} {rest[0].text}" in LAUNCHERS:
            return self.follow(f"{key} {rest[0].text}", rest[1:])
        if "group" in traits and not ("tools" in traits and rest and rest[0].text in PACKAGE_TOOLS.split()):
            return None
        if "tools" in traits:
            rest = [word for word in rest if word.text != "--"]
        if "env" in traits:
            rest = self._assign(rest, options)
        if not rest:
            return self._run_input() if "login" in traits or options.has(fields.get("shell", "")) else None
        if "joins" in traits and (len(rest) == 1 or "remote" in traits or not all(map(_is_plain, rest))):
            return self._run_text(rest)
        if "each" in traits:
            return self._run_each(rest)
        if "python" in traits and (rest[0].text == "-" or rest[0].text.endswith(".py")):
            rest = [Word("python"), *rest]
        if "package" in traits:
            rest = [_without_version(rest[0]), *rest[1:]]
        outcome = self.context.walker.add_command(rest, self.scope, self.frame, self.variables)
        return outcome if "builtin" in traits else None

    def _enter(self, folder: Word | None, traits: list[str]) -> None:
        if "remote" in traits:
            self.scope, self.variables = Scope(None), {}
            self.frame = self.frame.replace(remote=True, redirects=())
        elif folder:
            from hdr.shell.folders import resolve_folder

            self.scope = self.scope.replace(cwd=resolve_folder(folder, self.scope.cwd))
        if "background" in traits:
            self.frame = self.frame.optional().replace(background=True)

    def _assign(self, words: list[Word], options: Options) -> list[Word]:
        for unset in options.values("--unset") + (
            options.values("-u") if self.context.command.program == "env" else []
        ):
            self.variables.pop(unset.text, None)
        for number, word in enumerate(words):
            name, equals, _ = word.text.partition("=")
            if equals and name and "/" not in name:
                self.variables[name] = tail(word, len(name) + 1)
            elif word.text != "-":
                return words[number:]
        return []

    def _shell_scope(self) -> Scope:
        from hdr.shell.shells import child_scope

        return child_scope(self.context, (), self.variables).replace(cwd=self.scope.cwd)

    def _run_text(self, words: Sequence[Word]) -> NextScopes:
        from hdr.shell.shells import as_one, run_text

        run_text(self.context, as_one(words), self._shell_scope(), self.frame)
        return self.context.unchanged

    def _run_each(self, words: Sequence[Word]) -> NextScopes:
        from hdr.shell.shells import run_text

        for word in words:
            run_text(self.context, word, self._shell_scope(), self.frame.optional(), forgiving=True)
        return self.context.unchanged

    def _run_input(self) -> NextScopes:
        from hdr.shell.shells import run_input

        run_input(self.context, self._shell_scope(), self.frame)
        return self.context.unchanged


def _is_plain(word: Word) -> bool:
    """Whether a second reading by a shell would leave the word as it is."""
    return all(character.isalnum() or character in "-_./:,+@%" for character in word.text)


def _without_version(word: Word) -> Word:
    name = word.text[:1] + word.text[1:].partition("@")[0].partition("==")[0]
    return word if name == word.text else Word(name, source=word.source, span=word.span, origin=word.origin)


def _module(context: CommandContext) -> NextScopes | None:
    """`python -m pip` runs `pip`. The span of that word covers all three, so that a rewrite is sound."""
    words = context.command.words
    at = 1
    while at < len(words) and (text := words[at].text).startswith("-") and text not in ("-", "--"):
        letter = "" if text.startswith("--") else next((c for c in text if c in "cmWX"), "")
        attached = text.partition(letter)[2] if letter else ""
        at += 1 if attached or not letter else 2
        if letter == "c" or at > len(words):
            return None
        if letter == "m":
            start, end = words[0].span, words[at - 1].span
            source = " ".join([word.source for word in words[:at]])
            is_unbroken = start and end and end[1] - start[0] == len(source)
            span = (start[0], end[1]) if start and end and is_unbroken else None
            module = Word(
                (attached or words[at - 1].text).removesuffix(".__main__"), source=source, span=span
            )
            context.walker.add_command([module, *words[at:]], context.scope, context.frame, context.variables)
            break
    return None
