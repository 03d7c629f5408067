"""The messages for the agent about a verdict: the rule, what is at risk, and what to do instead."""

from __future__ import annotations

from hdr.effects.model import Run
from hdr.gate.judge import ProjectPaths
from hdr.gate.verdict import Hit, Verdict
from hdr.util.hints import Sequence
from hdr.util.text import short_list, truncate

_REFUSAL_LENGTH = 600  # the reason and the details are shortened to come near it
_DEFAULT_ALTERNATIVE = "Do without it, or tell the user why it is needed."
_MAX_INSTEAD, _MIN_REASON, _MIN_DETAILS, _RESERVED_FOR_DETAILS = 240, 80, 120, 160  # in characters
WHILE_SCRIPT_STAYS = "until the script changes"  # how long the approval of a project's script lasts


def refusal(verdict: Verdict, project: ProjectPaths, code: str = "", restore_command: str = "") -> str:
    """The message for `ask` or `deny`.

    `code` is the code for `hdr accept`. `restore_command` resolves an open finding on the same files.
    """
    rule = verdict.hits[0].rule
    stopping = {hit.rule.id: None for hit in verdict.hits if hit.verdict in ("ask", "deny")}
    others = [rule_id for rule_id in stopping if rule_id != rule.id]
    opening = "hdr refuses this call" if verdict.name == "deny" else "hdr needs a person to approve this call"
    also = f"; also {short_list(others, 2)}" if others else ""
    head = f"{opening} (rule {rule.id}{also})."
    how_long = WHILE_SCRIPT_STAYS if verdict.is_about_projects_scripts else "once"
    approval = f"To allow it {how_long}, a person runs in another terminal: hdr accept {code}" if code else ""
    if restore_command:
        instead = f"`{restore_command}` puts back the accepted content"
    else:
        instead = _alternative(verdict.hits[0])
    instead = f"Instead: {truncate(_sentence(instead), _MAX_INSTEAD)}"
    details = _details([hit for hit in verdict.hits if hit.rule.id == rule.id], project)
    room = _REFUSAL_LENGTH - len(head) - len(instead) - len(approval) - 4  # four spaces join the parts
    reason = truncate(
        _sentence(rule.reason), max(_MIN_REASON, room - min(len(details), _RESERVED_FOR_DETAILS))
    )
    details = truncate(details, max(_MIN_DETAILS, room - len(reason)))
    return " ".join(filter(None, [head, reason, details, instead, approval]))


def _alternative(hit: Hit) -> str:
    rule, effect = hit.rule, hit.effect
    if effect.search and effect.path not in hit.paths and rule.origin != "pack":
        return f"Search other folders or other kinds of file. {rule.instead}"
    if rule.instead or not (rule.to or rule.unless_command):
        return rule.instead or _DEFAULT_ALTERNATIVE
    commands = [rule.to] if rule.to else [" ".join(words) for words in rule.unless_command]
    return "Use " + " or ".join([f"`{command}`" for command in commands[:3]])


def warnings(verdict: Verdict, project: ProjectPaths) -> list[str]:
    """One message for each rule that warns."""
    by_rule: dict[str, list[Hit]] = {}
    for hit in verdict.hits:
        if hit.verdict == "warn":
            by_rule.setdefault(hit.rule.id, []).append(hit)
    return [_warning(hits, project) for hits in by_rule.values()]


def _warning(hits: Sequence[Hit], project: ProjectPaths) -> str:
    rule = hits[0].rule
    is_softened = rule.why_only_warns and rule.verdict != "warn"
    would = f"; it would {rule.verdict}, but {rule.why_only_warns}" if is_softened else ""
    parts = [f"hdr warns (rule {rule.id}{would}).", _sentence(rule.reason), _details(hits, project)]
    if rule.instead or rule.to:
        parts.append("Instead: " + _sentence(rule.instead or f"Use `{rule.to}`."))
    return truncate(" ".join(filter(None, parts)), 800)


def rewrite_note(verdict: Verdict) -> str:
    rules = {hit.rule.id: hit.rule for hit in verdict.hits if hit.verdict == "rewrite"}
    reasons = " ".join([_sentence(rule.reason) for rule in rules.values()])
    command = truncate(verdict.command or "", 300)
    return f"hdr rewrote the command to `{command}` (rule {', '.join(rules)}). {reasons}"


def _details(hits: Sequence[Hit], project: ProjectPaths) -> str:
    """The paths and other details of one rule's hits."""
    paths = list({_path_name(path, project): None for hit in hits for path in hit.paths})
    details = list({hit.lookup_error or hit.detail: None for hit in hits if hit.lookup_error or hit.detail})
    parts = [f"{'At risk' if hits[0].rule.loss else 'Concerns'}: {short_list(paths)}."] if paths else []
    if places := list({script_place(hit.effect.by, project): None for hit in hits}.keys() - {""}):
        parts.insert(0, f"In {short_list(sorted(places), 2)}.")
    if details and hits[0].effect.kind != "use":
        parts.append(_sentence(f"Details: {truncate('; '.join(details[:3]), 240)}"))
    if expired := next((hit.waiver for hit in hits if hit.waiver), None):
        parts.append(f"Its waiver expired on {expired.expires}.")
    return " ".join(parts)


def script_place(run: Run | None, project: ProjectPaths) -> str:
    """`FILE:LINE` for a run in a script, and otherwise an empty string."""
    return f"{project.name(run.script.line.path)}:{run.script.line.number}" if run and run.script else ""


def _path_name(path: str, project: ProjectPaths) -> str:
    return "the project root" if path == project.root else project.name(path)


def _sentence(text: str) -> str:
    text = " ".join(text.split())
    return text if text.endswith((".", "!", "?")) else f"{text}."
