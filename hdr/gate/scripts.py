"""Decides which hits count for runs inside scripts.

A script that an agent wrote is judged as if it were typed. The project's own scripts are stopped only for
what is certain, since people run them every day.
"""

from __future__ import annotations

from hdr.effects.model import CHANGING_KINDS, InScript, Loss, Run
from hdr.gate.judge import Facts
from hdr.gate.verdict import Hit, Verdict

# The built-in rules about these actions keep an agent from bad habits. They name no loss.
_HABITS = (
    "network.run-download",
    "shell.hidden-code",
    "git.skip-hooks",
    "task.outside",
    "secrets.print",
    "secrets.send",
)


def without_uncertain_hits(verdict: Verdict, facts: Facts) -> Verdict:
    """`InScript.is_agents` must have been set for the runs of the hits, and for their callers."""
    kept = []
    for hit in verdict.hits:
        run = hit.effect.by
        if run and run.script:
            loss = facts.loss(hit.effect) if hit.rule.loss and not hit.lookup_error else None
            if not _counts(hit, run, run.script, loss):
                continue
            # A file cannot be rewritten, and its author can change it without asking anyone.
            hit.only_warns = hit.rule.verdict == "rewrite" and not run.is_typed
        kept.append(hit)
    return Verdict(kept, verdict.waived)


def _counts(hit: Hit, run: Run, script: InScript, loss: Loss | None) -> bool:
    rule, effect = hit.rule, hit.effect
    scripts = [each.script for each in run.with_callers if each.script]
    is_unresolved = bool(hit.lookup_error or (loss and loss.kind == "unknown"))
    has_own_path = effect.path and effect.kind != "discard"
    if not script.is_projects:
        is_about_paths = effect.kind in CHANGING_KINDS or loss is not None
        is_unresolved |= is_about_paths and script.has_unknown_words and not has_own_path
        return not (is_unresolved and any(each.line.is_program for each in scripts))
    # A package that the project's own script names is not new to the project.
    if is_unresolved or rule.verdict == "rewrite" or effect.name in ("package.add", "package.run"):
        return False
    if any(each.is_projects and each.may_not_run for each in scripts):
        return False
    if rule.origin != "pack":
        return not _recommends_caller(hit, run)
    is_upload = effect.name == "secrets.publish" and run.name != "git"
    if effect.kind == "read" or is_upload or effect.name in _HABITS:
        return False
    names_its_target = has_own_path or (effect.name == "data.wipe" and "..." not in effect.detail)
    is_sent_anyway = effect.name.startswith(("deploy.", "forge.", "message.", "remote."))
    return bool(names_its_target or is_sent_anyway or not script.has_unknown_words)


def _recommends_caller(hit: Hit, run: Run) -> bool:
    """Whether the rule says to use this script, as a rule against `pytest` may say "Run make test"."""
    advice = " ".join([hit.rule.instead, hit.rule.reason]).replace(" run ", " ")
    for caller in run.with_callers[1:]:
        words = [word for word in caller.words if word != "run" and not word.startswith("-")]
        is_script = "interpreter" in caller.traits or not caller.name
        name = words[bool(caller.name) :][:1] if is_script else words[:2]
        if name and " ".join(name).rpartition("/")[2] in advice:
            return True
    return False
