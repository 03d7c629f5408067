"""A call that needs a person: its approval code, what it is about, and the answers that already apply."""

from __future__ import annotations

import os

from hdr.apply_policy import LiveFacts
from hdr.effects.model import Effect, Run
from hdr.engine.assess import Assessment
from hdr.engine.call_record import CallDescriber
from hdr.engine.context import EventContext
from hdr.engine.proposals import changes_by_path, texts_of
from hdr.events import Call
from hdr.gate.verdict import Hit
from hdr.programs.catalogue import word_list
from hdr.repo import find_root
from hdr.state.answers import Answer, Answers, Subject, covers
from hdr.state.home import digest
from hdr.state.questions import ABSENT, COMMITTED, PUSHED, AskedCall, Questions, code_for
from hdr.util.hints import Sequence, fast_dataclass
from hdr.util.text import truncate
from hdr.workspace import Workspace

_PUSHES = ("git.push", "git.force-push")
_MAX_ASKED_PATHS = 200
_MAX_PATH_LENGTH = 4096


@fast_dataclass
class Outcome:
    code: str
    is_approved: bool = False
    is_declined: bool = False
    earlier_refusal: str = ""  # what a person said to this call, or to one like it


def ask(context: EventContext, call: Call, assessment: Assessment, paths: list[str], attempt: str) -> Outcome:
    """Look up whether a person has answered the call. If not, store it for one. `paths` are those at risk."""
    verdict, workspace = assessment.verdict, context.workspace
    # A retry must get the same code. A shell call's description and timeout may differ, so they are left out.
    content = call.command or [vars(edit) for edit in call.edits] or call.paths or call.urls or call.arguments
    identity = repr((call.tool, content, call.cwd, verdict.rule_ids, paths))
    script_keys = []
    if verdict.is_about_projects_scripts:
        from hdr.engine.scripts import approval_keys
        from hdr.state.accepted_scripts import AcceptedScripts

        script_keys = approval_keys(verdict, workspace)
        identity += repr(script_keys)
        if AcceptedScripts(workspace.state, workspace.root).cover(script_keys):
            return Outcome(code_for(identity), is_approved=True)
    code, answers = code_for(identity), Answers(workspace.tree_state)
    hits = [hit for hit in verdict.hits if hit.verdict == "ask"]
    subjects = [
        subject for hit in hits for subject in _subjects_of(workspace, assessment.facts, hit, repr(content))
    ]
    if approvals := answers.allowing(subjects):
        for approval in approvals:
            _list_in_report(context, approval)
        return Outcome(code, is_approved=True)

    describer, declined = CallDescriber(workspace), answers.declining(code, subjects)
    asked: AskedCall = {
        "root": workspace.root,
        "cwd": call.cwd,
        "session": context.session.key,
        "summary": describer.summary(call, assessment.plan),
        "rules": verdict.rule_ids,
        "paths": [
            describer.redacted(workspace.relative(path), _MAX_PATH_LENGTH)
            for path in paths[:_MAX_ASKED_PATHS]
        ],
        "subjects": subjects,
        "goals": _goals(workspace, assessment, hits),
    }
    if script_keys:
        asked["script_keys"] = script_keys
    # Another edit of a file is a new question. A command in another spelling is not.
    is_command = not any(hit.effect.kind == "write" for hit in hits)
    is_same = declined and (
        declined["code"] == code or (is_command and covers(declined["subjects"], subjects))
    )
    if is_same:
        asked["closed"] = "declined"
    is_approved = Questions(workspace.state).ask(code, identity, attempt, asked)
    return Outcome(code, is_approved, bool(is_same), _refusal_text(declined) if declined else "")


def _refusal_text(declined: Answer) -> str:
    why = f' They said: "{truncate(declined["why"], 400)}"' if declined.get("why") else ""
    return f"A person declined this before (`{truncate(declined['summary'], 80)}`).{why}"


def _list_in_report(context: EventContext, approval: Answer) -> None:
    from hdr.checks.notify import notify
    from hdr.state.notices import approval_notice

    notify(context.workspace, context.session, context.notes, approval_notice(approval))


def _subjects_of(workspace: Workspace, facts: LiveFacts, hit: Hit, content: str) -> list[Subject]:
    """`content` is the whole call, for an effect that says too little to be told from another."""
    rule, effect, run = hit.rule.id, hit.effect, hit.effect.by
    if hit.paths:
        return [{"rule": rule, "path": workspace.relative(path)} for path in hit.paths]
    action: list[object] = [effect.kind, effect.name]
    flags: list[str] = []
    if effect.kind in ("use", "connect") or effect.name.startswith("session."):
        pass  # the tool, the host or the limit is the subject
    elif run is None:
        action.append(content)
    elif effect.name in _PUSHES:  # a push is the same whether or not it names its branch
        action += [find_root(run.folder or "/"), sorted(facts.branches(effect).names), _remote_of(run)]
        flags = [digest(flag)[:8] for flag in run.flags if flag in ("--delete", "-d", "--mirror", "--prune")]
    else:
        operands, flags = _operands_and_flags(run)
        action += [
            effect.detail,
            run.name or run.words[0],
            run.folder,
            operands,
            sorted(run.variables.items()),
        ]
    return [{"rule": rule, "action": digest(repr(action))[:24], "flags": flags}]


def _remote_of(run: Run) -> str:
    """The remote that a push names, unless it is the usual one."""
    operands, _ = _operands_and_flags(run)
    return next((word for word in operands[1:2] if operands[0] == "push" and word != "origin"), "")


def _operands_and_flags(run: Run) -> tuple[list[str], list[str]]:
    """An option's value counts as an operand, so that `--env=a` and `--env a` are alike."""
    values = [word.partition("=")[2] if word.startswith("-") else word for word in run.words[1:]]
    flags = {flag.partition("=")[0] for flag in run.flags}.difference(word_list("options_that_do_no_more"))
    return [value for value in values if value], sorted([digest(flag)[:8] for flag in flags])


def _goals(workspace: Workspace, assessment: Assessment, hits: Sequence[Hit]) -> dict[str, str]:
    """What the call wanted of each file that is asked about. Empty unless that is known for all of them."""
    changes = changes_by_path(assessment.plan)
    goals: dict[str, str] = {}
    for hit in hits:
        if hit.effect.name in _PUSHES:
            wanted = _goals_of_push(workspace, assessment.facts, hit.effect)
        else:
            wanted = _goals_of(hit.effect, hit.paths, changes)
        if not wanted or len(wanted) > _MAX_ASKED_PATHS:
            return {}
        goals |= {workspace.relative(path): goal for path, goal in wanted.items()}
    return goals


def _goals_of_push(workspace: Workspace, facts: LiveFacts, push: Effect) -> dict[str, str]:
    """Empty for a push of what the call has yet to commit, since its branch may be up to date now."""
    if not (workspace.tree and push.by and find_root(push.by.folder or "/") == workspace.root):
        return {}
    names = [f"{_remote_of(push.by) or 'origin'}/{branch}" for branch in facts.branches(push).names]
    return {} if any(map(workspace.tree.is_pushed, names)) else dict.fromkeys(names, PUSHED)


def _goals_of(effect: Effect, paths: Sequence[str], changes: dict[str, list[Effect]]) -> dict[str, str]:
    if effect.kind == "discard":
        return dict.fromkeys(paths, COMMITTED)
    if effect.kind == "delete":
        return dict.fromkeys(filter(os.path.lexists, paths), ABSENT)
    if effect.kind != "write" or effect.path not in changes:
        return {}
    try:
        old, new = texts_of(effect.path, changes[effect.path])
    except (ValueError, OSError):
        return {}
    return {effect.path: digest(new)} if new is not None and new != old else {}
