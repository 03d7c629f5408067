"""What hdr stores of a call: its step and its journal line. Neither holds a secret or a file's content."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, Plan, Run, program_names
from hdr.events import Call
from hdr.gate.record import flags_among, to_record
from hdr.gate.verdict import Hit
from hdr.policy.active import active_policy
from hdr.repo import GitError
from hdr.secrets.masking import is_distinctive, passwords_in, redact
from hdr.secrets.scanning import MARKER_START
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Sequence
from hdr.util.text import matches_word, shell_word, truncate
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.file_stat import file_time_ns

if TYPE_CHECKING:
    from hdr.engine.assess import Assessment
    from hdr.state.records import CallRecord, MatchedRule, UsedWaiver


_MAX_TEXT_LENGTH = 20_000  # the rest of a text is dropped before it is redacted
_MAX_RUNS = 50
# In characters. A longer word of a command is taken for the content of a file.
_MAX_LABEL, _MAX_COMMAND, _MAX_TOOL_SUMMARY, _MAX_FAMILY, _MAX_WORD = 100, 500, 300, 60, 300
_MAX_WORDS_FOR_REPLAY = 400
_MIN_CONTENT_LENGTH = 4  # a shorter text may be part of the command by chance
_MAX_PATHS = 20  # for each rule or waiver
_MAX_WORDS = 40  # of each run


class CallDescriber:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # A policy can limit the journal to each command's family: `git commit`, without its arguments.
        self.omits_arguments = active_policy(workspace).settings["journal"]["commands"] == "family"
        self._passwords: set[str] = set()  # of the call that is being described

    def step(self, session: Session, call: Call, plan: Plan, rewritten: str | None = None) -> Step:
        """A step that has no number yet."""
        label = self.redacted(" ".join(self.summary(call, plan, rewritten).split()), _MAX_LABEL)
        return Step(
            session.key,
            call.id,
            0,
            label,
            file_time_ns() / 1e9,
            read_only=plan.read_only,
            opaque=plan.opaque,
            background=plan.background or call.background,
            shows_content=plan.shows_content,
            targets=plan.targets,
            runs=[self._redacted_run(run) for run in plan.typed_runs[:_MAX_RUNS]],
        )

    def journal_record(self, call: Call, assessment: Assessment, step: Step) -> CallRecord:
        plan, verdict = assessment.plan, assessment.verdict
        # With these, `hdr replay` can judge the call again under another policy.
        branch = self._look_up_branches(assessment)
        answers = assessment.facts.answers
        effects, facts = to_record(assessment.effects, answers, verdict, self._words_for_replay, self._detail)
        facts["partial"] |= self.omits_arguments
        facts["unattended"] = self._workspace.is_unattended
        if branch is not None:
            facts["branch"] = branch
        return {
            "type": "call",
            "step": step.number,
            "call": call.id,
            "tool": call.tool,
            "native": call.native_tool,
            "cwd": call.cwd,
            "summary": self.summary(call, plan),
            "family": self._family(call, plan),
            "read_only": plan.read_only,
            "verdict": verdict.name,
            "rules": [self._matched_rule(id, verdict.hits) for id in verdict.rule_ids],
            "waivers": self._used_waivers(verdict.waived),
            "rewritten": self.summary(call, plan, verdict.command) if verdict.command else None,
            "policy": active_policy(self._workspace).accepted.digest,
            "effects": effects,
            "facts": facts,
        }

    def _detail(self, effect: Effect) -> str:
        return "" if self.omits_arguments else self.redacted(effect.detail, _MAX_LABEL)

    def _look_up_branches(self, assessment: Assessment) -> str | None:
        """Ask where each commit and push lands, for a later policy. Returns the checked-out branch."""
        tree = self._workspace.tree
        try:
            for effect in assessment.effects:
                if effect.kind == "act" and effect.name.startswith("git."):
                    assessment.facts.branches(effect)
            return tree.branch() if tree else ""
        except (GitError, OSError):
            return None

    def summary(self, call: Call, plan: Plan, rewritten: str | None = None) -> str:
        """The call in one line: its command, or its tool with the paths and URLs."""
        if call.tool == "shell":
            self._note_passwords(call, plan)
            if self.omits_arguments:
                return self._family(call, plan)
            return self.redacted(_without_content(rewritten or call.command, plan), _MAX_COMMAND)
        paths = [os.path.join(call.cwd, path) for path in (*call.paths, *[edit.path for edit in call.edits])]
        if call.tool.startswith("mcp:"):
            paths += plan.targets
        urls = [] if self.omits_arguments else list(call.urls)
        return self.redacted(
            " ".join([call.native_tool, *map(self._workspace.relative, paths), *urls]), _MAX_TOOL_SUMMARY
        )

    def redacted(self, text: str, max_length: int) -> str:
        # Redacting comes first: a secret that is cut in half is no longer recognised.
        return truncate(self._redact(text[:_MAX_TEXT_LENGTH]), max_length)

    def _note_passwords(self, call: Call, plan: Plan) -> None:
        """One run can show that another's word is a secret: `P=x; echo $P | tool --password-stdin`."""
        runs = plan.typed_runs[:_MAX_RUNS]
        if len(runs) > 1 or "$" in call.command:
            lines = [" ".join(map(shell_word, run.words[:_MAX_WORDS])) for run in runs]
            self._passwords = passwords_in(" | ".join(lines)[:_MAX_TEXT_LENGTH])

    def _redact(self, text: str) -> str:
        text = redact(text, self._workspace)
        for password in sorted(filter(is_distinctive, self._passwords), key=len, reverse=True):
            text = text.replace(password, f"{MARKER_START}secret]")
        return text

    def _family(self, call: Call, plan: Plan) -> str:
        """The call's first program, with its subcommand. A `cd` says nothing of what a call does."""
        runs = [run for run in plan.runs if run.words and not run.is_wrapper and run.words[0] != "cd"]
        return self.redacted(" ".join(_program_and_subcommand(runs[0])), _MAX_FAMILY) if runs else call.tool

    def _redacted_run(self, run: Run) -> Run:
        words = self._redacted_words(run)
        return Run(**{**vars(run), "words": words, "flags": flags_among(words, run.flags)})

    def _redacted_words(self, run: Run) -> list[str]:
        # A long word is a file's content, and the script that a wrapper runs has runs of its own.
        given = run.words[:_MAX_WORDS]
        words = [
            "..." if len(word) > _MAX_WORD or (run.is_wrapper and " " in word) else word for word in given
        ]
        # They are redacted together, since a secret is known by its neighbours, as in `--password VALUE`.
        line = self._redact(" ".join(words))
        printed = self._passwords if "prints-arguments" in run.traits else ()
        return [word if word in line and word not in printed else "[redacted]" for word in words]

    def _words_for_replay(self, run: Run) -> list[str]:
        """A word that is not stored becomes `_`, unless a rule names it: replay must match the same rules."""
        # What `echo` prints is often the content of a file, and so are the arguments in a script.
        kept = self._redacted_words(run) if run.is_typed else _leading_names(run)
        if self.omits_arguments or "prints-arguments" in run.traits:
            kept = kept[: len(_program_and_subcommand(run))]
        if len(kept) < len(run.words):
            policies = active_policy(self._workspace).policies
            in_rules = [word for policy in policies for word in policy.vocabulary(program_names(run))]
            for word in run.words[len(kept) : _MAX_WORDS_FOR_REPLAY]:
                placeholder = _placeholder(word, in_rules)
                if kept[-2:] != [placeholder, placeholder]:  # at most two equal ones in a row
                    kept.append(placeholder)
        return kept

    def _matched_rule(self, id: str, hits: Sequence[Hit]) -> MatchedRule:
        own = [hit for hit in hits if hit.rule.id == id]
        return {"id": id, "verdict": own[0].verdict, "paths": self._paths(own)}

    def _used_waivers(self, waived: Sequence[Hit]) -> list[UsedWaiver]:
        waivers = {(hit.rule.id, hit.waiver.justification): hit.waiver for hit in waived if hit.waiver}
        return [
            {
                "rule": rule,
                "justification": justification,
                "expires": waiver.expires or None,
                "paths": self._paths([hit for hit in waived if hit.rule.id == rule]),
            }
            for (rule, justification), waiver in waivers.items()
        ]

    def _paths(self, hits: Sequence[Hit]) -> list[str]:
        paths = list({path: None for hit in hits for path in hit.paths})[:_MAX_PATHS]
        return [self._workspace.relative(path) for path in paths]


def _placeholder(word: str, in_rules: list[str]) -> str:
    for pattern in in_rules:
        if matches_word(pattern, word):
            return pattern
    if (option := word.partition("=")[0]) in in_rules:
        return f"{option}=_"
    return "-_" if word.startswith("-") else "_"


def _leading_names(run: Run) -> list[str]:
    """The program and what looks like its subcommand: `terraform apply`."""
    first = "".join(run.words[1:2])
    return list(run.words[: 2 if first.isalpha() and first.islower() and len(first) <= 12 else 1])


def _program_and_subcommand(run: Run) -> list[str]:
    words = list(run.words[:2])
    has_subcommand = len(words) == 2 and "subcommands" in run.traits and words[1].replace("-", "").isalpha()
    return words if has_subcommand else words[:1]


def _without_content(command: str, plan: Plan) -> str:
    """The command without its heredocs, and without the text that it writes to files."""
    before, mark, after = command.partition("<<")
    if mark and "\n" in after:
        command = before + mark + after.partition("\n")[0] + " ..."
    for effect in plan.effects:
        text = (effect.edit.content or "").strip() if effect.edit else ""
        if len(text) >= _MIN_CONTENT_LENGTH:
            command = command.replace(text, "...", 1).replace(text.replace("\n", "\\n"), "...", 1)
    return command
