"""Names the ways in which one policy allows what another stops."""

from typing import cast

from hdr.gate.compiled_policy import PATH_MATCHERS, Policy, Rule
from hdr.gate.matchers import matcher_keys
from hdr.gate.policy_data import DoneData, WaiverData
from hdr.gate.verdict import VERDICTS
from hdr.policy.compile import describe_waiver, essence, is_looser
from hdr.policy.entries import Fields

_EXCEPTIONS = matcher_keys(role="exempts")


def loosenings(old: Policy, new: Policy) -> list[str]:
    """A change that cannot be shown to keep every protection counts as one."""
    found = []
    if (old.mode, new.mode) == ("enforce", "warn"):
        found.append('mode is set to "warn"')
    before = {(rule.origin, rule.id): rule for rule in old.rules}
    after = {(rule.origin, rule.id): rule for rule in new.rules}
    for key, rule in before.items():
        if key not in after:
            gone = {"pack": "switched off", "decision": "retired or removed"}.get(rule.origin, "removed")
            found.append(f"{rule.id} is {gone}")
        elif VERDICTS.index(after[key].verdict) < VERDICTS.index(rule.verdict):
            found.append(f"{rule.id} is lowered from {rule.verdict} to {after[key].verdict}")
        elif not _covers(essence(after[key].fields), essence(rule.fields)):
            found.append(f"{rule.id} covers less than it did")
    found += [
        f"{rule.id} is a new or changed rewrite"
        for key, rule in after.items()
        if _new_rewrite(rule, before.get(key))
    ]
    known = {rule.id for rule in before.values()}
    for waiver in new.data["waivers"]:
        if waiver["rule"] in known and not any(_waives(other, waiver) for other in old.data["waivers"]):
            found.append(f"a waiver of {describe_waiver(waiver)} is added or widened")
    for check in old.data["done"]:
        if not any(_demands(other, check) for other in new.data["done"]):
            found.append(f"the check {check['id']} is removed or changed")
    checks = {decision["id"]: repr(decision["check"]) for decision in new.decisions}
    for decision in old.decisions:
        if checks.get(decision["id"], repr(decision["check"])) != repr(decision["check"]):
            found.append(f"{decision['id']} has another check")
    old_settings, new_settings = cast("tuple[Fields, Fields]", (old.settings, new.settings))
    for table, settings in new_settings.items():
        lowered = [key for key, value in settings.items() if is_looser(key, old_settings[table][key], value)]
        found += [f"[{table}] {key} is lowered" for key in lowered]
    return found


def _new_rewrite(rule: Rule, before: Rule | None) -> bool:
    return rule.verdict == "rewrite" and (
        before is None or (before.to, before.command) != (rule.to, rule.command)
    )


def _covers(new: Fields, old: Fields) -> bool:
    for key in (new.keys() | old.keys()) - {"id", "verdict", "origin", "to"}:
        if key in _EXCEPTIONS:
            holds = all(item in old.get(key, ()) for item in new.get(key, ()))
        elif key in PATH_MATCHERS:
            had_paths = any(other in old for other in PATH_MATCHERS)
            holds = had_paths and _includes(new.get(key, []), old.get(key, []))
        else:
            holds = key in new and key in old and _includes(new[key], old[key])
        if not holds:
            return False
    return True


def _includes(wide: list[object] | str, narrow: list[object] | str) -> bool:
    if wide == narrow or not narrow:
        return True
    if isinstance(wide, str):
        return False
    if any(str(item).startswith("!") for item in wide):
        # Order matters among exceptions, so only additions at the end are surely wider.
        added = wide[len(narrow) :]
        return wide[: len(narrow)] == narrow and not any(str(item).startswith("!") for item in added)
    return all(item in wide for item in narrow if not str(item).startswith("!"))


def _waives(old_waiver: WaiverData, new_waiver: WaiverData) -> bool:
    old, new = essence(old_waiver), essence(new_waiver)
    scoped = all(
        key not in old or (key in new and _includes(old[key], new[key])) for key in ("paths", "commands")
    )
    return bool(old["rule"] == new["rule"] and old.get("expires", "~") >= new.get("expires", "~") and scoped)


def _demands(new_check: DoneData, old_check: DoneData) -> bool:
    old, new = essence(old_check), essence(new_check)
    as_often = "when" not in new or ("when" in old and _includes(new["when"], old["when"]))
    return bool(new["command"] == old["command"] and as_often)
