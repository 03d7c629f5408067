"""`hdr explain`."""

import datetime
import shlex
import sys
from itertools import groupby
from typing import NotRequired, TypedDict

import click

from hdr.apply_policy import project_paths
from hdr.checks.guarded.compare_files import notice_policy_from_git
from hdr.cli.common import VERDICT_COLOURS, current_workspace, json_option, print_json, say
from hdr.effects.model import Effect
from hdr.engine.assess import Assessment, assess
from hdr.engine.scripts import approval_keys
from hdr.events import Call
from hdr.gate import message
from hdr.gate.compiled_policy import Rule, Waiver
from hdr.gate.matchers import describe_matchers
from hdr.gate.verdict import Hit
from hdr.policy.active import active_policy
from hdr.policy.changes import pending_changes
from hdr.policy.loosening import describe_waiver
from hdr.state.accepted_scripts import AcceptedScripts
from hdr.state.home import is_off
from hdr.util.text import short_list, truncate
from hdr.workspace import Workspace

_MAX_EFFECTS = 25


class ExplainedHit(TypedDict):
    id: str
    verdict: str
    source: str
    paths: list[str]
    justification: NotRequired[str]  # of the waiver, if there is one


class ExplainedLoss(TypedDict):
    kind: str
    paths: list[str]


class ExplainedScript(TypedDict):
    file: str
    line: int
    certain: bool  # false if it depends on a condition that hdr cannot decide


class ExplainedEffect(TypedDict):
    kind: str
    name: str
    path: str | None
    detail: str
    command: list[str] | None
    wrapper: bool
    opaque: bool
    script: NotRequired[ExplainedScript]
    loss: ExplainedLoss | None


class Explanation(TypedDict):
    verdict: str
    rules: list[str]
    matches: list[ExplainedHit]
    waived: list[ExplainedHit]
    effects: list[ExplainedEffect]
    read_only: bool
    rewritten: str | None
    message: str


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="['COMMAND']")
@click.option(
    "--attended/--unattended",
    default=False,
    help="Whether a person is there to be asked, for rules that depend on it. The default is unattended.",
)
@json_option
def explain(words: tuple[str, ...], attended: bool, as_json: bool) -> None:
    """Show the verdict on a command, or list the rules in force.

    It shows the command's effects, what would be lost, and the rule that decides. Nothing is run, and the
    exit status is 0 whatever the verdict. `hdr explain -` reads the command from stdin.

    \b
    Example:
      hdr explain 'sudo env X=1 git reset --hard'
    """
    workspace = current_workspace()
    workspace.is_unattended = not attended
    notice_policy_from_git(workspace)
    for problem in active_policy(workspace).problems:
        say(f"hdr: the policy does not load: {problem}", colour="red", err=True)
    for change in pending_changes(workspace) if active_policy(workspace).waits_for_person else ():
        say(
            f"This waits for `hdr accept --policy`, and does not count yet: {change}.",
            colour="yellow",
            err=True,
        )
    if is_off(workspace.tree_state):
        warning = "hdr is off in this project, so none of this is enforced until `hdr on`."
        say(warning, colour="yellow", err=True)
    if not words:
        _list_rules(workspace, as_json)
        return
    text = words[0] if len(words) == 1 else shlex.join(words)
    if text == "-":
        text = sys.stdin.read()
    assessment = assess(Call("explain", "shell", "Bash", workspace.cwd, command=text), workspace)
    explanation = _explain(workspace, assessment)
    if as_json:
        print_json(explanation)
    else:
        _show(explanation)


def _explain(workspace: Workspace, assessment: Assessment) -> Explanation:
    verdict, project = assessment.verdict, project_paths(workspace)

    def explain_hit(hit: Hit) -> ExplainedHit:
        paths = [project.name(path) for path in hit.paths]
        return {"id": hit.rule.id, "verdict": hit.verdict, "source": hit.rule.source, "paths": paths}

    def explain_effect(effect: Effect) -> ExplainedEffect:
        loss, run = assessment.facts.answers.losses.get(id(effect)), effect.by
        explained: ExplainedEffect = {
            "kind": effect.kind,
            "name": effect.name,
            "path": effect.path and project.name(effect.path),
            "detail": effect.detail,
            "command": list(run.words) if run else None,
            "wrapper": bool(run and run.is_wrapper),
            "opaque": bool(run and run.opaque),
            "loss": {"kind": loss.kind, "paths": list(map(project.name, loss.paths))} if loss else None,
        }
        if run and run.script:
            line = run.script.line
            is_certain = not any(each.script and each.script.may_not_run for each in run.with_callers)
            explained["script"] = {
                "file": project.name(line.path),
                "line": line.number,
                "certain": is_certain,
            }
        return explained

    messages = [message.refusal(verdict, project)] if verdict.refuses else message.warnings(verdict, project)
    accepted = AcceptedScripts(workspace.state, workspace.root)
    if verdict.is_about_projects_scripts and accepted.cover(approval_keys(verdict, workspace)):
        messages = ["A person has allowed this until the script changes, so the hook does not ask."]
    if verdict.command:
        messages.append(message.rewrite_note(verdict))
    return {
        "verdict": verdict.name,
        "rules": verdict.rule_ids,
        "matches": [explain_hit(hit) for hit in verdict.hits],
        "waived": [
            {**explain_hit(h), "justification": h.waiver.justification} for h in verdict.waived if h.waiver
        ],
        "effects": [explain_effect(effect) for effect in assessment.effects if effect.kind != "use"],
        "read_only": assessment.plan.read_only,
        "rewritten": verdict.command,
        "message": "\n".join(messages),
    }


def _show(explanation: Explanation) -> None:
    verdict, effects = explanation["verdict"], explanation["effects"]
    say(f"{verdict}  {', '.join(explanation['rules'])}".rstrip(), colour=VERDICT_COLOURS[verdict], bold=True)
    # Past the limit, only the effects that lose something are shown.
    losing = [each for each in effects[_MAX_EFFECTS:] if each["loss"] and each["loss"]["kind"] != "nothing"]
    for effect in effects[:_MAX_EFFECTS] + losing[:_MAX_EFFECTS]:
        script = effect.get("script")
        place = (
            f"  [{script['file']}:{script['line']}{'' if script['certain'] else ', perhaps'}]"
            if script
            else ""
        )
        say(f"  {_run_line(effect) if effect['kind'] == 'run' else _effect_line(effect)}{place}")
    if len(effects) > _MAX_EFFECTS:
        say(f"  ({len(effects)} effects in all; --json lists them)")
    for waived in explanation["waived"]:
        subject = f"{waived['id']} {short_list(waived['paths'])}".rstrip()
        say(f"Waived: {subject} ({waived['justification']})")
    if explanation["message"]:
        say(f"\n{explanation['message']}")


def _run_line(effect: ExplainedEffect) -> str:
    line = f"run {truncate(' '.join(shlex.join(effect['command'] or ()).split()), 160)}"
    if effect["wrapper"]:
        return f"{line}  (a wrapper)"
    return f"{line}  (opaque: compared afterwards)" if effect["opaque"] else line


def _effect_line(effect: ExplainedEffect) -> str:
    has_no_path = effect["kind"] in ("act", "connect")
    subject = effect["path"] or (effect["name"] if has_no_path else "an unknown path")
    how = [effect["name"] if effect["name"] != subject else "", truncate(effect["detail"], 120)]
    line = f"  {effect['kind']} {subject}" + (f" ({', '.join(filter(None, how))})" if any(how) else "")
    if loss := effect["loss"]:
        line += f", loss: {loss['kind']}" + (f" ({short_list(loss['paths'], 8)})" if loss["paths"] else "")
    return line


def _list_rules(workspace: Workspace, as_json: bool) -> None:
    policy = active_policy(workspace)
    by_id = {(rule.origin, rule.id): rule for each in reversed(policy.policies) for rule in each.rules}
    rules = sorted(by_id.values(), key=lambda rule: (rule.origin != "pack", rule.source))
    waivers = [
        {
            "rule": waiver.rule,
            "covers": describe_waiver(waiver.fields),
            "justification": waiver.justification,
            "expires": waiver.expires or None,
            "state": _state_of(waiver),
        }
        for waiver in policy.accepted.waivers
    ]
    checks = [{"id": c.id, "command": c.command, "when": c.when and c.when.texts} for c in policy.done]
    if as_json:
        rows = [_rule_json(rule) for rule in rules]
        print_json({"mode": policy.accepted.mode, "rules": rows, "waivers": waivers, "done": checks})
        return
    for (origin, source), group in groupby(rules, lambda rule: (rule.origin, rule.source)):
        say(f"The {source} pack" if origin == "pack" else source, bold=True)
        for rule in group:
            matchers = "" if origin == "pack" else f" [{truncate(describe_matchers(rule), 100)}]"
            softened = f" (it would {rule.verdict}, but {rule.why_only_warns})" if rule.why_only_warns else ""
            say(f"  {_rule_json(rule)['verdict']:7} {rule.id}{matchers}: {rule.reason}{softened}")
    for waiver in waivers:
        say(f"Waiver ({waiver['state']}): {waiver['covers']}: {waiver['justification']}")
    for check in checks:
        say(f"Check {check['id']}: `{check['command']}` must pass before the agent stops.")
    if policy.is_carried:
        say("An agent came here from a stricter policy, which applies too.", colour="yellow")
    if policy.has_unaccepted_changes:
        say("The files differ from the accepted policy, so the stricter of the two applies.", colour="yellow")


def _state_of(waiver: Waiver) -> str:
    if waiver.has_expired(datetime.date.today().isoformat()):
        return "expired"
    return "waiting" if waiver.awaits_acceptance else "in force"


def _rule_json(rule: Rule) -> dict[str, str]:
    about = {"id": rule.id, "verdict": "warn" if rule.why_only_warns else rule.verdict, "source": rule.source}
    return about | {"matches": describe_matchers(rule), "reason": rule.reason, "instead": rule.instead}
