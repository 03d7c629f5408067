"""Has the gate judge changes that have already happened, as if hdr had predicted them."""

from __future__ import annotations

import os

from hdr.apply_policy import LiveFacts, judge_effects
from hdr.checks.decisions import evaluate as decisions
from hdr.checks.decisions.decision_paths import APPEND_ONLY
from hdr.checks.guarded.baseline import ABSENT, Baseline
from hdr.checks.guarded.file_change import GuardedChange
from hdr.checks.guarded.guarded_paths import guards_files
from hdr.effects.model import Effect, Loss, Run
from hdr.gate.matchers import matches_command
from hdr.gate.verdict import VERDICTS, Hit
from hdr.policy.sources import DECISIONS_FOLDER, PROJECT_FILE
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.util.edits import FileEdit, new_lines
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, read_bytes
from hdr.worktree.calls import Step
from hdr.worktree.files import Files

# The rules that match one change, by id: each with its hit, and whether a waiver covers it.
Matches = dict[str, tuple[Hit, bool]]
# By path: the name and the detail of each `act` effect that the change amounts to.
Actions = dict[str, list[tuple[str, str]]]

_MAX_SCRIPT_SIZE = 1 << 20


class _FactsWithoutLosses(LiveFacts):
    def loss(self, effect: Effect) -> Loss:
        return Loss("nothing")


class _EditAlreadyMade(FileEdit):
    def __init__(self, change: GuardedChange) -> None:
        super().__init__(change.absolute)
        self._change = change

    def added_text(self, current: str | None = None) -> str:
        old, new = self._change.old_content or b"", self._change.new_content or b""
        return new_lines(old.decode(errors="replace"), new.decode(errors="replace"))


class _FilesWithChange(Files):
    """The work tree, except that a change in a commit takes the place of its file on disk."""

    def __init__(self, root: str, change: GuardedChange) -> None:
        super().__init__(root)
        self._change, self._replaced = change, None if change.committed_content is None else change.path

    def read(self, path: str) -> bytes | None:
        return self._change.new_content if path == self._replaced else super().read(path)

    def exists(self, path: str) -> bool:
        return self._change.new_version != ABSENT if path == self._replaced else super().exists(path)


def judge_changes(baseline: Baseline, changes: Sequence[GuardedChange]) -> None:
    """Set each change's matching rules. It is judged once for each possible run, and once with no run."""
    actions = {change.path: _actions(baseline, change) for change in changes}
    # A call that may write a file does not exempt what an earlier call did to it.
    authors = {c.path: [] if c.path in baseline.findings else c.possible_authors for c in changes}
    by_runs: dict[tuple[Run, ...], list[GuardedChange]] = {}
    for change in changes:
        steps = authors[change.path]
        runs = [run for step in steps for run in step.runs if run.opaque or step.has_target(change.absolute)]
        by_runs.setdefault(tuple(runs), []).append(change)
    for group_runs, group in by_runs.items():
        matches = {run: _match_rules(baseline, group, actions, run) for run in (None, *group_runs)}
        for change in group:
            by_run = {run: by_path[change.path] for run, by_path in matches.items()}
            _set_rules(change, authors[change.path], by_run)


def _match_rules(
    baseline: Baseline, changes: list[GuardedChange], actions: Actions, run: Run | None
) -> dict[str, Matches]:
    """The matching rules by path, supposing that `run` made all the changes."""
    paths: dict[Effect, str] = {}
    for change in changes:
        paths[_file_effect(change, run)] = change.path
        for name, detail in actions[change.path]:
            paths[Effect("act", change.absolute, name=name, detail=detail, by=run)] = change.path
    effects = [Effect("use", name="shell"), *paths] if run else list(paths)
    facts, policies = _FactsWithoutLosses(baseline.workspace), baseline.guarded.policy.policies
    verdict = judge_effects(baseline.workspace, effects, policies=policies, facts=facts)
    found: dict[str, Matches] = {change.path: {} for change in changes}
    for hits, is_waived in ((verdict.hits, False), (verdict.waived, True)):
        for hit in hits:
            is_relevant = hit.effect.kind == "act" or guards_files(hit.rule) or hit.rule.content
            if is_relevant and hit.effect in paths:
                found[paths[hit.effect]].setdefault(hit.rule.id, (hit, is_waived))
    return found


def _file_effect(change: GuardedChange, run: Run | None) -> Effect:
    if change.kind == "deleted":
        return Effect("delete", change.absolute, name="remove", by=run)
    name, creates = "mode" if change.changes_only_mode else "edit", change.kind == "added"
    return Effect("write", change.absolute, name=name, by=run, creates=creates, edit=_EditAlreadyMade(change))


def _set_rules(change: GuardedChange, authors: list[Step], by_run: dict[Run | None, Matches]) -> None:
    """A rule does not apply if it allows any of the runs. The key None stands for an unknown program."""
    hits = {id: hit for matches in reversed(by_run.values()) for id, (hit, _) in matches.items()}
    waived = {id for matches in by_run.values() for id, (_, is_waived) in matches.items() if is_waived}
    wrappers = _uninvolved_wrappers(change.path, authors)
    change.forbidding, change.warnings, change.exemptions = [], [], {}
    for id, hit in sorted(hits.items(), key=lambda item: -VERDICTS.index(item[1].verdict)):
        # `unless_command = ["uv"]` does not cover what `uv run` starts, unless the rule names that too.
        ruled_out = [run for run in wrappers if matches_command(hit.rule.unless_command, wrappers[run])]
        if id in waived:
            change.exemptions[id] = "waiver"
        elif id in by_run[None] and any(id not in by_run[run] for run in by_run if run not in ruled_out):
            change.exemptions[id] = "command"
        elif hit.verdict == "ask" and _is_approved(change.absolute, authors):
            change.exemptions[id] = "approval"
        elif hit.rule.command and _is_by_other_program(id, by_run):
            continue
        elif hit.verdict in ("ask", "deny"):
            change.forbidding.append(hit)
        else:
            change.warnings.append(hit)


def _is_by_other_program(rule_id: str, by_run: dict[Run | None, Matches]) -> bool:
    """Whether a rule names only programs whose writes the gate saw, in a call that ran an opaque one too.

    So `echo` is not blamed for the lockfile in `rm package-lock.json && npm install && echo done`.
    """
    opaque = [run for run in by_run if run and run.opaque]
    return bool(opaque) and not any(rule_id in by_run[run] for run in opaque)


def _is_approved(path: str, steps: Sequence[Step]) -> bool:
    """Whether a person approved of a change that one of these calls made.

    The harness's prompt sends no event when a person says yes. So a change to a path that hdr asked about
    counts as approved, if no other foreground call could have made it.
    """
    if any(step.is_approved(path) for step in steps):
        return True
    waiting = [step for step in steps if any(is_under(path, asked) for asked in step.asked_paths)]
    return bool(waiting) and all(step in waiting or step.background for step in steps)


def _uninvolved_wrappers(path: str, authors: list[Step]) -> dict[Run, Run]:
    """The wrappers that evidently did not change a file themselves, each with its run minus what it wraps.

    `uv run` may refresh the lockfile before it starts a program, so it normally counts as a possible writer.
    """
    name, found = os.path.basename(path), {}
    keeps_lockfile = set(word_list("lockfile_keeping_options"))
    # A wrapper does its own work when it starts, which for a background call is over by the next call.
    has_foreground = not all(step.background for step in authors)
    for step in authors:
        for index, wrapper in enumerate(step.runs):
            inner = next((run for run in step.runs[index:] if not run.is_wrapper), None)
            if not wrapper.is_wrapper or inner is None:
                continue
            own_words, script = _split_wrapper(wrapper, inner)
            cannot_write = (step.background and has_foreground) or keeps_lockfile.intersection(own_words)
            is_in_command = any(name in word for word in inner.words)
            if cannot_write or is_in_command or _script_mentions(script, inner, name):
                found[wrapper] = Run(own_words, flags=wrapper.flags)
    return found


def _split_wrapper(wrapper: Run, inner: Run) -> tuple[Sequence[str], str]:
    """The wrapper's words before the script or program that it starts, and the word that names that."""
    operands = [word for word in inner.words[1:] if not word.startswith("-")]
    program = built_in_catalogue().find(inner.words[0].rstrip("0123456789."))  # `node` for `node20`
    script = os.path.basename(operands[0] if "interpreter" in program.traits and operands else inner.words[0])
    # The inner run has only its program's base name. The wrapper's words still have the whole path.
    for index, word in enumerate(wrapper.words[1:], 1):
        if os.path.basename(word) == script:
            return wrapper.words[:index], word
    return wrapper.words, script


def _script_mentions(script: str, run: Run, text: str) -> bool:
    """`script` is a path from the run's folder, or the name of a Python module."""
    files = [os.path.join(run.cwd or "/", path) for path in (script, script.replace(".", "/") + ".py")]
    small = [file for file in files if os.path.isfile(file) and os.path.getsize(file) <= _MAX_SCRIPT_SIZE]
    return any(os.fsencode(text) in (read_bytes(file) or b"") for file in small if os.access(file, os.R_OK))


def _actions(baseline: Baseline, change: GuardedChange) -> list[tuple[str, str]]:
    """The name and detail of each `act` effect that a change amounts to."""
    if change.changes_only_mode:
        return []
    actions = _broken_decisions(baseline, change)
    if baseline.guarded.is_policy(change.path):
        if change.path.startswith(DECISIONS_FOLDER):
            from hdr.policy.decision_records import history_change

            if history_change(change.old_content, change.new_content) not in ("same", "new"):
                actions.append(("hdr.history", ""))
        elif not _is_first_policy(baseline, change):
            actions.append(("hdr.policy", ""))
    elif harness := baseline.guarded.harness_settings.get(change.path):
        from hdr.checks.self_protection.commands import hdr_command
        from hdr.checks.self_protection.hook_settings import hook_loss
        from hdr.state.installed import is_change_by_installer

        commands = [hdr_command(run) for step in change.possible_authors for run in step.runs]
        by_hdr = any(command and command.name in ("init", "install", "doctor") for command in commands)
        old, new = change.old_content, change.new_content
        by_hdr = by_hdr or is_change_by_installer(baseline.workspace.state, change.absolute, old, new)
        if loss := hook_loss(baseline.workspace, harness, change.absolute, old, new, by_installer=by_hdr):
            actions.append(("hdr.hooks", loss.message))
    return actions


def _is_first_policy(baseline: Baseline, change: GuardedChange) -> bool:
    if (change.kind, change.path) != ("added", PROJECT_FILE):
        return False
    from hdr.policy.offers import is_written_by_init

    return is_written_by_init(baseline.workspace.require_tree(), change.new_content)


def _broken_decisions(baseline: Baseline, change: GuardedChange) -> list[tuple[str, str]]:
    """An action for each decision on the changed path that held before and does not hold now."""
    workspace, path, actions = baseline.workspace, change.path, []
    files = _FilesWithChange(workspace.root, change)
    for decision in baseline.guarded.decisions_on(path):
        held = baseline.decision_holds.get(decisions.decision_key(decision))
        name = f"decision.{decision['id']}"
        if decision["check"]["kind"] == "append_only":
            head, old = baseline.git_position.get("head", ""), change.old_content
            if change.kind == "added" or decisions.still_editable(
                workspace, [path], baseline.added_by_agents, head
            ):
                continue
            if old is None or decisions.breaks_append_only(path, old, change.new_content):
                actions.append((name, APPEND_ONLY))
        elif held and (problem := decisions.evaluate(decision, files).problem):
            actions.append((name, problem))
    return actions
