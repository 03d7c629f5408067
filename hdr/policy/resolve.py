"""Decides which versions of the policy files apply: the accepted ones, those on disk, or both.

The compiler is imported only for a policy that is not in the cache.
"""

from __future__ import annotations

from hdr.gate.compiled_policy import Policy
from hdr.policy.cache import PolicyCache
from hdr.policy.sources import PROJECT_FILE, Sources
from hdr.state.acceptance import NO_FILES, Acceptance
from hdr.state.home import ADMIN_POLICY, StateError
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.gate.policy_data import ActivePolicyData, PolicySettings
    from hdr.policy.problems import Problem


def resolve(
    on_disk: Sources, acceptance: Acceptance, cache: PolicyCache, *, store: bool
) -> tuple[ActivePolicyData, list[bytes | None] | None]:
    """Compiles the policies that apply.

    With `store`, what needs no person's acceptance is stored as accepted. The second result is then
    `acceptance.raw()` just after storing; it is None if nothing was stored.
    """
    try:
        stored, trusted = accepted_sources(on_disk, acceptance), acceptance.trusted()
        pinned, carried = acceptance.pinned(), acceptance.carried()
    except (OSError, StateError):
        # Without its state, hdr treats the files as seen for the first time, and trusts no loosening.
        stored, trusted, pinned, carried, store = None, [], None, None, False
    current, current_policy, problems = _compile_with_fallback(on_disk, stored or Sources(), trusted, cache)
    accepted = _accept_first_seen(stored, current)
    accepted.admin = current.admin
    policies = [current_policy]
    if accepted.content != current.content:
        accepted, accepted_policy, _ = _compile_with_fallback(accepted, Sources(), trusted, cache)
        if _only_adds_decisions(accepted, current) and not _loosens(accepted_policy, current_policy):
            accepted = current
        else:
            policies.insert(0, accepted_policy)
    if pinned and pinned != on_disk.project_files:
        _, pinned_policy, _ = _compile_with_fallback(current.with_project(pinned), accepted, trusted, cache)
        if _loosens(pinned_policy, current_policy):
            policies = [policies[0], pinned_policy, current_policy]
    has_unaccepted_changes, is_carried = _differ(accepted, on_disk) or len(policies) > 1, False
    if carried:
        _, carried_policy, _ = _compile_with_fallback(
            accepted.with_project(carried), accepted, trusted, cache
        )
        if is_carried := _loosens(carried_policy, policies[0]):
            policies.insert(0, carried_policy)
    acceptance_after = None
    try:
        if store:
            store_accepted(accepted, acceptance)
            if carried == accepted.project_files == on_disk.project_files:  # the agent has switched back
                acceptance.drop_carried()
            acceptance_after = acceptance.raw()
    except (OSError, StateError):
        pass
    fallbacks = {on_disk.user_file: accepted.user, PROJECT_FILE: accepted.project, ADMIN_POLICY: None}
    broken_files = {_owner_of(problem.file) for problem in problems}
    data: ActivePolicyData = {
        "policies": [policy.data for policy in policies],
        "has_unaccepted_changes": has_unaccepted_changes,
        "is_carried": is_carried,
        "is_unusable": any(file in broken_files and fallback is None for file, fallback in fallbacks.items()),
        "problems": [str(problem) for problem in problems],
        "extended_files": sorted(
            {*accepted.extended, *on_disk.extended, *(pinned or NO_FILES)[2], *(carried or NO_FILES)[2]}
        ),
        "settings": _merge_settings(policies[0].settings, policies[-1].settings),
    }
    return data, acceptance_after


def accepted_sources(on_disk: Sources, acceptance: Acceptance) -> Sources:
    """The files as last accepted. A user's policy that hdr has never seen counts as accepted."""
    accepted = on_disk.with_project(acceptance.project() or NO_FILES)
    (accepted.user,) = acceptance.user() or (on_disk.user,)
    return accepted


def store_accepted(sources: Sources, acceptance: Acceptance) -> None:
    acceptance.keep_project(sources.project_files)
    acceptance.keep_user(sources.user)


def adopt_project_files(on_disk: Sources, acceptance: Acceptance, cache: PolicyCache) -> None:
    current, _, _ = _compile_with_fallback(on_disk, accepted_sources(on_disk, acceptance), [], cache)
    acceptance.keep_project(current.project_files)
    acceptance.unpin()


def _compile_with_fallback(
    wanted: Sources, fallback: Sources, trusted: list[str], cache: PolicyCache
) -> tuple[Sources, Policy, list[Problem]]:
    """The sources that compiled, their policy, and the problems of the files that did not.

    A file that does not load is replaced by its version in `fallback`. If that fails too, it is left out.
    """
    sources = wanted.with_project(wanted.project_files)
    problems: list[Problem] = []
    while (policy := cache.get(sources, trusted)) is None:
        from hdr.policy.compile import compile_policy
        from hdr.policy.problems import PolicyError

        try:
            policy = compile_policy(sources, trusted)
            cache.add(sources, trusted, policy)
            break
        except PolicyError as error:
            problems += error.problems
            before = sources.content
            for file in {_owner_of(problem.file) for problem in error.problems}:
                _replace_broken_file(sources, fallback, file)
            if sources.content == before:
                raise
    return sources, policy, problems


def _loosens(old: Policy, new: Policy) -> bool:
    from hdr.policy.loosening import loosenings

    return bool(loosenings(old, new))


def _owner_of(file: str) -> str:
    """A project's policy and the files that it extends load together or not at all."""
    return PROJECT_FILE if file.startswith(".hdr/") and file.lower().endswith(".toml") else file


def _replace_broken_file(sources: Sources, fallback: Sources, file: str) -> None:
    name = file.rpartition("/")[2]
    if file == PROJECT_FILE:
        is_other = (fallback.project, fallback.extended) != (sources.project, sources.extended)
        sources.project, sources.extended = (fallback.project, fallback.extended) if is_other else (None, {})
    elif file == ADMIN_POLICY:
        sources.admin = None
    elif file == sources.user_file:
        sources.user = fallback.user if fallback.user != sources.user else None
    elif name in fallback.decisions and fallback.decisions[name] != sources.decisions.get(name):
        sources.decisions[name] = fallback.decisions[name]
    else:
        sources.decisions.pop(name, None)


def _accept_first_seen(stored: Sources | None, current: Sources) -> Sources:
    """The accepted files, together with a project policy that hdr sees for the first time."""
    if stored is None:
        return current
    if stored.project is None:
        return stored.with_project((current.project, stored.decisions, current.extended))
    return stored


def _differ(accepted: Sources, on_disk: Sources) -> bool:
    return (accepted.user, accepted.project_files) != (on_disk.user, on_disk.project_files)


def _only_adds_decisions(accepted: Sources, current: Sources) -> bool:
    with_same_decisions = current.with_project((current.project, accepted.decisions, current.extended))
    same_files = accepted.content == with_same_decisions.content
    return same_files and accepted.decisions.items() <= current.decisions.items()


def _merge_settings(accepted: PolicySettings, current: PolicySettings) -> PolicySettings:
    """The accepted settings, plus the changes that can only show the model more noise or fewer secrets."""
    output = accepted["output"].copy()
    output["shorten"] &= current["output"]["shorten"]
    output["repeats"] &= current["output"]["repeats"]
    output["mask"] |= current["output"]["mask"]
    output["keep"] = list(dict.fromkeys(output["keep"] + current["output"]["keep"]))
    return {**accepted, "output": output}
