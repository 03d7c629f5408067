"""What the agent is told of a verdict: what is at stake, which rule spoke, and a way forward."""

from __future__ import annotations

from hdr.util.text import short_list, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.gate.match import Place
    from hdr.gate.verdict import Hit, Verdict

MOST_CHARACTERS = 600
_NO_OTHER_WAY = "Do without it, or tell the user why it is needed."


def refusal(verdict: Verdict, place: Place, code: str = "", way_back: str = "") -> str:
    """`way_back` is the command that settles a finding which is open on the same files."""
    rule = verdict.hits[0].rule
    others = [
        id for id in {h.rule.id: None for h in verdict.hits if h.verdict in ("ask", "deny")} if id != rule.id
    ]
    opening = "hdr refuses this call" if verdict.name == "deny" else "hdr needs a person to approve this call"
    head = f"{opening} (rule {rule.id}{f'; also {short_list(others, 2)}' if others else ''})."
    ending = approval(code) if code else ""
    instead = f"`{way_back}` puts back the accepted content" if way_back else _way_forward(verdict.hits[0])
    instead = f"Instead: {truncate(_sentence(instead), 240)}"
    hits = [hit for hit in verdict.hits if hit.rule.id == rule.id]
    stakes = _stakes(hits, place)
    room = MOST_CHARACTERS - len(head) - len(instead) - len(ending) - 4
    reason = truncate(_sentence(rule.reason), max(80, room - min(len(stakes), 160)))
    return " ".join(
        filter(None, [head, reason, truncate(stakes, max(120, room - len(reason))), instead, ending])
    )


def _way_forward(hit: Hit) -> str:
    rule, effect = hit.rule, hit.effect
    if effect.search and effect.path not in hit.paths and rule.origin != "pack":
        return f"Search other folders or other kinds of file. {rule.instead}"
    if rule.instead or not (rule.to or rule.unless_command):
        return rule.instead or _NO_OTHER_WAY
    commands = [rule.to] if rule.to else [" ".join(words) for words in rule.unless_command]
    return "Use " + " or ".join([f"`{command}`" for command in commands[:3]])


def approval(code: str) -> str:
    return f"To allow it once, a person runs in another terminal: hdr accept {code}"


def warnings(verdict: Verdict, place: Place) -> list[str]:
    by_rule: dict[str, list[Hit]] = {}
    for hit in verdict.hits:
        if hit.verdict == "warn":
            by_rule.setdefault(hit.rule.id, []).append(hit)
    return [_warning(hits, place) for hits in by_rule.values()]


def _warning(hits: Sequence[Hit], place: Place) -> str:
    rule = hits[0].rule
    would = (
        f"; it would {rule.verdict}, but {rule.softened}" if rule.softened and rule.verdict != "warn" else ""
    )
    instead = rule.instead or (rule.to and f"Use `{rule.to}`.")
    parts = [f"hdr warns (rule {rule.id}{would}).", _sentence(rule.reason), _stakes(hits, place)]
    return truncate(" ".join(filter(None, [*parts, instead and f"Instead: {_sentence(instead)}"])), 800)


def rewrite_note(verdict: Verdict) -> str:
    rules = {hit.rule.id: hit.rule for hit in verdict.hits if hit.verdict == "rewrite"}
    reasons = " ".join([_sentence(rule.reason) for rule in rules.values()])
    command = truncate(verdict.command or "", 300)
    return f"hdr rewrote the command to `{command}` (rule {', '.join(rules)}). {reasons}"


def _stakes(hits: Sequence[Hit], place: Place) -> str:
    paths = list({_named(path, place): None for hit in hits for path in hit.paths})
    details = list({hit.doubt or hit.detail: None for hit in hits if hit.doubt or hit.detail})
    parts = [f"{'At risk' if hits[0].rule.loss else 'Concerns'}: {short_list(paths)}."] if paths else []
    if details and hits[0].effect.kind != "use":
        parts.append(_sentence(f"Details: {truncate('; '.join(details[:3]), 240)}"))
    parts += [f"Its waiver expired on {hit.waiver.expires}." for hit in hits if hit.waiver][:1]
    return " ".join(parts)


def _named(path: str, place: Place) -> str:
    return "the project root" if path == place.root else place.name(path)


def _sentence(text: str) -> str:
    text = " ".join(text.split())
    return text if text.endswith((".", "!", "?")) else f"{text}."
