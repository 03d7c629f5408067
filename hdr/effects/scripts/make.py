"""The recipes that make would run for the goals on its command line."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.make_variables import Variable, Variables, stem_of
from hdr.effects.scripts.makefile import ASSIGNMENT, Makefile, RecipeLine, Rule
from hdr.effects.scripts.model import ShellText
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import options_of, quoted

_MAX_TARGETS = 400
_RUNS_NO_RECIPE = "-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version".split()


def make_texts(command: Command, cwd: str, files: ScriptFiles, environ: Mapping[str, str]) -> list[ShellText]:
    options = options_of(command.entry, command.words[1:])
    cwd = os.path.normpath(os.path.join(cwd, *[word.text for word in options.values(*command.entry.chdir)]))
    if options.has(*_RUNS_NO_RECIPE) or UNKNOWN in cwd:
        return []
    variables = Variables(cwd, files, environ)
    variables.values |= {name: Variable(value) for name, value in command.variables.items()}
    goals, settings = [], []
    for word in options.operands:
        if assignment := ASSIGNMENT.fullmatch(word.text):
            variables.assign(*assignment.groups()[1:])
            variables.overridden.add(assignment[2])
            settings.append(quoted(Word(word.text)).text)
        elif not word.text.isdecimal():  # as in `-j 8`
            goals.append(word.text)
    variables.values["MAKE"] = Variable(" ".join(["make", *settings]))
    variables.values["MAKECMDGOALS"] = Variable(" ".join(goals))
    makefile = Makefile(cwd, files, variables)
    makefile.exported |= variables.overridden
    named = [word.text for word in options.values(*command.entry.options("file"))]
    if not (
        all(map(makefile.read, named)) if named else any(map(makefile.read, word_list("makefile_names")))
    ):
        return []
    build = _Build(makefile, cwd, files, texts=makefile.while_reading)
    default = (
        variables.value(".DEFAULT_GOAL") if ".DEFAULT_GOAL" in variables.values else makefile.first_target
    )
    for goal in goals or [default.strip()]:
        build.make(goal, is_certain=True, is_goal=True)
    return build.texts


@dataclass
class _Build:
    makefile: Makefile
    cwd: str
    files: ScriptFiles
    texts: list[ShellText]
    made: set[tuple[str, bool]] = field(default_factory=set)  # each with whether it is certain to be made

    def make(self, target: str, *, is_certain: bool, is_goal: bool = False) -> None:
        is_made = (target, True) in self.made or (target, is_certain) in self.made
        if is_made or UNKNOWN in target or len(self.made) >= _MAX_TARGETS:
            return
        self.made.add((target, is_certain))
        rules, variables = self._rules_for(target, is_goal), self.makefile.variables
        outer = variables.values
        if assignments := self.makefile.target_variables.get(target):
            variables.values = dict(outer)  # they also hold for its prerequisites
            for assignment in assignments:
                variables.assign(*assignment)
        for rule, stem in rules:
            for needed in rule.prerequisites:
                self.make(needed.replace("%", stem), is_certain=is_certain and rule.is_certain)
        with_recipe = [(rule, stem) for rule, stem in rules if rule.recipe]
        if with_recipe and with_recipe[-1][0].is_certain and not with_recipe[-1][0].is_double_colon:
            del with_recipe[:-1]  # a later recipe replaces an earlier one
        for rule, stem in with_recipe:
            self._run_recipe(target, rule, stem, is_certain)
        variables.values = outer

    def _rules_for(self, target: str, is_goal: bool) -> list[tuple[Rule, str]]:
        """Each with the text that `%` stands for. The rules that compile each source file are left out."""
        rules = self.makefile.rules
        found = [(rule, stem_of(rule.pattern, target) or "") for rule in rules.get(target, ())]
        is_task = is_goal or "." not in os.path.basename(target)
        if is_task and not any(rule.recipe for rule, _ in found):
            patterns = [each for each in rules if "%" in each and (is_goal or each != "%")]
            matches = [(rule, stem) for p in patterns if (stem := stem_of(p, target)) for rule in rules[p]]
            found += sorted([each for each in matches if each[0].recipe], key=lambda each: len(each[1]))[:1]
        return found

    def _is_phony(self, target: str) -> bool:
        return any(target in rule.prerequisites for rule in self.makefile.rules.get(".PHONY", ()))

    def _run_recipe(self, target: str, rule: Rule, stem: str, is_certain: bool) -> None:
        needed = [each.replace("%", stem) for each in rule.prerequisites]
        if not self._is_phony(target) and self.files.exists(os.path.join(self.cwd, target)):
            if not needed:
                return
            is_certain &= any(map(self._is_phony, needed))  # otherwise it may be up to date
        automatic = {"@": target, "<": "".join(needed[:1]), "^": " ".join(needed), "*": stem or UNKNOWN}
        automatic |= {"@D": os.path.dirname(target) or ".", "@F": os.path.basename(target)}
        automatic |= dict.fromkeys(["?", "+", "<D", "<F", "*D", "*F"], UNKNOWN)
        variables, lines = self.makefile.variables, rule.recipe
        exported = {name: variables.value(name) for name in sorted(self.makefile.exported)}
        is_one_shell = ".ONESHELL" in self.makefile.rules
        if is_one_shell:
            text = "\n".join(line.text.lstrip("@-+ \t") for line in lines)
            lines = [RecipeLine(text, lines[0].start, all(line.is_certain for line in lines))]
        for line in lines:
            variables.shell_texts.clear()
            expanded = variables.expand_with(automatic, line.text)
            pieces = [expanded] if is_one_shell else re.split(r"(?<!\\)\n", expanded)
            for piece in [*variables.shell_texts, *pieces]:
                command = piece.lstrip("@-+ \t")
                # `$(Q)rm x`, where the variable is `@` or nothing.
                found = ShellText(re.sub(r"^\0(?=[a-z])", "", command), line.start, self.cwd, exported)
                found.may_not_run = not (is_certain and line.is_certain)
                found.may_fail = "-" in piece[: len(piece) - len(command)]
                self.texts.append(found)
