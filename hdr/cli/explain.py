"""`hdr explain`."""

import datetime
import shlex
import sys
from itertools import groupby
from typing import Any

import click

from hdr.apply_policy import project_paths
from hdr.checks.guarded.watch import catch_up
from hdr.cli.common import VERDICT_COLOURS, current_workspace, json_option, print_json, say
from hdr.effects.model import Effect
from hdr.engine.assess import Assessment, assess
from hdr.events import Call
from hdr.gate import message
from hdr.gate.compiled_policy import Rule
from hdr.gate.matchers import describe_matchers
from hdr.gate.verdict import Hit
from hdr.policy.active import active_policy
from hdr.policy.compile import describe_waiver
from hdr.state.home import is_off
from hdr.util.text import short_list, truncate
from hdr.workspace import Workspace

_MOST_SHOWN = 25


@click.command("explain", context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="['COMMAND']")
@json_option
def command(words: tuple[str, ...], as_json: bool) -> None:
    """Show the verdict on a command, or list the rules in force.

    Nothing is run, and the exit status is 0 whatever the verdict. With - the command is read from stdin.

    \b
    Example:
      hdr explain 'sudo env X=1 git reset --hard'
    """
    workspace = current_workspace()
    catch_up(workspace)
    for problem in active_policy(workspace).problems:
        say(f"hdr: the policy does not load: {problem}", colour="red", err=True)
    if is_off(workspace.tree_state):
        say(
            "hdr is off in this project, so none of this is enforced until `hdr on`.",
            colour="yellow",
            err=True,
        )
    if not words:
        _list_rules(workspace, as_json)
        return
    text = sys.stdin.read() if words == ("-",) else words[0] if len(words) == 1 else shlex.join(words)
    assessment = assess(Call("explain", "shell", "Bash", workspace.cwd, command=text), workspace)
    explanation = _explanation(workspace, assessment)
    if as_json:
        print_json(explanation)
    else:
        _show(explanation)


def _explanation(workspace: Workspace, assessment: Assessment) -> dict[str, Any]:
    verdict, place = assessment.verdict, project_paths(workspace)

    def described(hit: Hit) -> dict[str, Any]:
        paths = [place.name(path) for path in hit.paths]
        return {"id": hit.rule.id, "verdict": hit.verdict, "source": hit.rule.source, "paths": paths}

    def effect_of(effect: Effect) -> dict[str, Any]:
        loss = assessment.facts.answers.losses.get(id(effect))
        return {
            "kind": effect.kind,
            "name": effect.name,
            "path": effect.path and place.name(effect.path),
            "detail": effect.detail,
            "command": effect.by and list(effect.by.words),
            "wrapper": bool(effect.by and effect.by.is_wrapper),
            "opaque": bool(effect.by and effect.by.opaque),
            "loss": loss and {"kind": loss.kind, "paths": [place.name(path) for path in loss.paths]},
        }

    told = [message.refusal(verdict, place)] if verdict.stops else message.warnings(verdict, place)
    return {
        "verdict": verdict.name,
        "rules": verdict.rule_ids,
        "matches": [described(hit) for hit in verdict.hits],
        "waived": [
            described(h) | {"justification": h.waiver.justification} for h in verdict.waived if h.waiver
        ],
        "effects": [effect_of(effect) for effect in assessment.effects if effect.kind != "use"],
        "read_only": assessment.plan.read_only,
        "rewritten": verdict.command,
        "message": "\n".join(told + ([message.rewrite_note(verdict)] if verdict.command else [])),
    }


def _show(explanation: dict[str, Any]) -> None:
    verdict = explanation["verdict"]
    say(f"{verdict}  {', '.join(explanation['rules'])}".rstrip(), colour=VERDICT_COLOURS[verdict], bold=True)
    effects = explanation["effects"]
    shown = [
        e for n, e in enumerate(effects) if n < _MOST_SHOWN or (e["loss"] and e["loss"]["kind"] != "nothing")
    ]
    for effect in shown[: 2 * _MOST_SHOWN]:
        say(f"  {_effect_line(effect)}")
    if len(effects) > _MOST_SHOWN:
        say(f"  ({len(effects)} effects in all; --json lists them)")
    for waived in explanation["waived"]:
        say(
            f"Waived: {waived['id']} {short_list(waived['paths'])}".rstrip() + f" ({waived['justification']})"
        )
    if explanation["message"]:
        say(f"\n{explanation['message']}")


def _effect_line(effect: dict[str, Any]) -> str:
    if effect["kind"] == "run":
        note = (
            "  (a wrapper)"
            if effect["wrapper"]
            else "  (opaque: compared afterwards)"
            if effect["opaque"]
            else ""
        )
        return f"run {truncate(' '.join(shlex.join(effect['command']).split()), 160)}{note}"
    subject = effect["path"] or (
        effect["name"] if effect["kind"] in ("act", "connect") else "an unknown path"
    )
    how = [effect["name"] if effect["name"] != subject else "", truncate(effect["detail"], 120)]
    line = f"  {effect['kind']} {subject}" + (f" ({', '.join(filter(None, how))})" if any(how) else "")
    if loss := effect["loss"]:
        line += f", loss: {loss['kind']}" + (f" ({short_list(loss['paths'], 8)})" if loss["paths"] else "")
    return line


def _list_rules(workspace: Workspace, as_json: bool) -> None:
    policy = active_policy(workspace)
    today = datetime.date.today().isoformat()
    by_id = {(rule.origin, rule.id): rule for each in reversed(policy.policies) for rule in each.rules}
    rules = sorted(by_id.values(), key=lambda rule: (rule.origin != "pack", rule.source))
    waivers = [
        {
            "rule": waiver.rule,
            "covers": describe_waiver(waiver.fields),
            "justification": waiver.justification,
            "expires": waiver.expires or None,
            "state": "expired"
            if waiver.has_expired(today)
            else "waiting"
            if waiver.awaits_acceptance
            else "in force",
        }
        for waiver in policy.accepted.waivers
    ]
    checks = [{"id": c.id, "command": c.command, "when": c.when and c.when.texts} for c in policy.done]
    if as_json:
        print_json(
            {
                "mode": policy.accepted.mode,
                "rules": list(map(_rule_json, rules)),
                "waivers": waivers,
                "done": checks,
            }
        )
        return
    for (origin, source), group in groupby(rules, lambda rule: (rule.origin, rule.source)):
        say(f"The {source} pack" if origin == "pack" else source, bold=True)
        for rule in group:
            own = "" if origin == "pack" else f" [{truncate(describe_matchers(rule), 100)}]"
            softened = f" (it would {rule.verdict}, but {rule.softened})" if rule.softened else ""
            say(f"  {_rule_json(rule)['verdict']:7} {rule.id}{own}: {rule.reason}{softened}")
    for waiver in waivers:
        say(f"Waiver ({waiver['state']}): {waiver['covers']}: {waiver['justification']}")
    for check in checks:
        say(f"Check {check['id']}: `{check['command']}` must pass before the agent stops.")
    if policy.has_unaccepted_changes:
        say("The files differ from the accepted policy, so the stricter of the two applies.", colour="yellow")


def _rule_json(rule: Rule) -> dict[str, str]:
    about = {"id": rule.id, "verdict": "warn" if rule.softened else rule.verdict, "source": rule.source}
    return about | {"matches": describe_matchers(rule), "reason": rule.reason, "instead": rule.instead}
