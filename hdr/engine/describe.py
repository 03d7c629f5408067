"""A call and its verdict in the journal's words: no secrets and no file contents."""

from __future__ import annotations

import os

from hdr.gate.matchers import program_names
from hdr.gate.record import to_record
from hdr.policy.active import active_policy
from hdr.secrets.masking import redact
from hdr.util.text import matches_word, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.effects.model import Plan, Run
    from hdr.engine.assess import Assessment
    from hdr.events import Call
    from hdr.gate.verdict import Hit
    from hdr.workspace import Workspace

_MOST_READ = 20_000
_MOST_PATHS = 20
_MOST_WORDS = 40
# Their arguments are as often as not the content of a file.
_TEXT_PRINTERS = ("echo", "printf")
_WITH_SUBCOMMANDS = (
    *("git", "gh", "npm", "pnpm", "yarn", "bun", "uv", "pip", "poetry", "cargo", "go", "docker", "kubectl"),
    *("helm", "terraform", "aws", "gcloud", "az", "hdr", "dotnet", "apt", "apt-get", "brew", "bundle"),
)


class Describer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.families_only = active_policy(workspace).settings["journal"]["commands"] == "family"

    def clean(self, text: str, most: int) -> str:
        # Redacting comes first: a secret that is cut in half is no longer recognised.
        return truncate(redact(text[:_MOST_READ], self._workspace), most)

    def family(self, call: Call, plan: Plan) -> str:
        runs = [run for run in plan.runs if run.words and not run.is_wrapper and run.words[0] != "cd"]
        return self.clean(" ".join(_family(runs[0])), 60) if runs else call.tool

    def summary(self, call: Call, plan: Plan, command: str | None = None) -> str:
        if call.tool == "shell":
            if self.families_only:
                return self.family(call, plan)
            return self.clean(_without_content(command or call.command, plan), 500)
        paths = [os.path.join(call.cwd, path) for path in (*call.paths, *[edit.path for edit in call.edits])]
        urls = [] if self.families_only else list(call.urls)
        return self.clean(" ".join([call.native_tool, *map(self._workspace.relative, paths), *urls]), 300)

    def words(self, run: Run) -> list[str]:
        """A secret is known by the words around it, as in `--password VALUE`."""
        # A wrapper's script is judged by its own runs, and a long word is content.
        given = run.words[:_MOST_WORDS]
        words = ["..." if len(word) > 300 or (run.is_wrapper and " " in word) else word for word in given]
        cleaned = redact(" ".join(words), self._workspace)
        return [word if word in cleaned else "[redacted]" for word in words]

    def _journal_words(self, run: Run) -> list[str]:
        """Of the words that are left out, those that the policy names stay, so that a replay agrees."""
        kept = self.words(run)
        if self.families_only or (kept and kept[0] in _TEXT_PRINTERS):
            kept = kept[: len(_family(run))]
        if len(kept) < len(run.words):
            policies = active_policy(self._workspace).policies
            known = [word for policy in policies for word in policy.vocabulary(program_names(run))]
            for word in run.words[len(kept) : _MOST_WORDS * 10]:
                stand_in = "-_" if word.startswith("-") else "_"
                name = word.partition("=")[0]
                named = next(
                    (each for each in known if matches_word(each, word)),
                    f"{name}=_" if name in known else stand_in,
                )
                kept += [] if kept[-2:] == [named, named] else [named]
        return kept

    def call_record(self, call: Call, assessment: Assessment) -> dict[str, Any]:
        plan, verdict = assessment.plan, assessment.verdict
        judged = to_record(assessment.effects, assessment.facts.answers, verdict, self._journal_words)
        judged["facts"]["partial"] |= self.families_only
        waivers = {(hit.rule.id, hit.waiver.justification): hit for hit in verdict.waived if hit.waiver}
        return {
            "call": call.id,
            "tool": call.tool,
            "native": call.native_tool,
            "cwd": call.cwd,
            "summary": self.summary(call, plan),
            "family": self.family(call, plan),
            "read_only": plan.read_only,
            "verdict": verdict.name,
            "rules": [self._rule(id, verdict.hits) for id in verdict.rule_ids],
            "waivers": [self._waiver(hit, verdict.waived) for hit in waivers.values()],
            "rewritten": self.summary(call, plan, verdict.command) if verdict.command else None,
            "policy": active_policy(self._workspace).accepted.digest,
            **judged,
        }

    def _rule(self, id: str, hits: Sequence[Hit]) -> dict[str, Any]:
        own = [hit for hit in hits if hit.rule.id == id]
        return {"id": id, "verdict": own[0].verdict, "paths": self._paths(own)}

    def _waiver(self, hit: Hit, waived: Sequence[Hit]) -> dict[str, Any]:
        assert hit.waiver is not None
        return {
            "rule": hit.rule.id,
            "justification": hit.waiver.justification,
            "expires": hit.waiver.expires or None,
            "paths": self._paths([other for other in waived if other.rule.id == hit.rule.id]),
        }

    def _paths(self, hits: Sequence[Hit]) -> list[str]:
        paths = list({path: None for hit in hits for path in hit.paths})[:_MOST_PATHS]
        return [self._workspace.relative(path) for path in paths]


def _family(run: Run) -> list[str]:
    words = list(run.words[:2])
    has_subcommand = len(words) == 2 and words[0] in _WITH_SUBCOMMANDS and words[1].replace("-", "").isalpha()
    return words if has_subcommand else words[:1]


def _without_content(command: str, plan: Plan) -> str:
    """The command without its heredocs, and without the text that it writes to files."""
    before, mark, after = command.partition("<<")
    if mark and "\n" in after:
        command = before + mark + after.partition("\n")[0] + " ..."
    for effect in plan.effects:
        text = (effect.edit.content or "").strip() if effect.edit else ""
        for form in (text, text.replace("\n", "\\n")) if len(text) > 3 else ():
            command = command.replace(form, "...", 1)
    return command
