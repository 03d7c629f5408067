"""Acceptance: decides which versions of the policy files are in force."""

from typing import Any

from hdr.gate.compiled_policy import Policy
from hdr.gate.policy_data import PolicySettings
from hdr.policy.compile import compile_policy
from hdr.policy.loosening import loosenings
from hdr.policy.problems import PolicyError, Problem
from hdr.policy.sources import PROJECT_FILE, Sources
from hdr.state.acceptance import Acceptance
from hdr.state.folder import StateError


def resolve(
    files: Sources, acceptance: Acceptance, *, remember: bool
) -> tuple[dict[str, Any], list[bytes | None] | None]:
    """The data of an `ActivePolicy`, and the acceptance that it rests on."""
    try:
        kept, trusted, held = accepted_sources(files, acceptance), acceptance.trusted(), acceptance.held()
    except (OSError, StateError):
        # Without its state hdr sees everything as first found, and trusts no loosening.
        kept, trusted, held, remember = None, [], None, False
    current, policy, problems = _loadable(files, kept or Sources(), trusted)
    accepted = _with_first_found(kept, current)
    policies = [policy]
    if accepted.content != current.content:
        accepted, before, _ = _loadable(accepted, Sources(), trusted)
        if _only_adds_decisions(accepted, current) and not loosenings(before, policy):
            accepted = current
        else:
            policies.insert(0, before)
    if held and held != (files.project, files.decisions):
        _, ran_under, _ = _loadable(Sources(current.user, *held, files.user_file), accepted, trusted)
        policies = [policies[0], ran_under, policy] if loosenings(ran_under, policy) else policies
    basis = None
    try:
        if remember:
            _keep(accepted, acceptance)
            basis = acceptance.raw()
    except (OSError, StateError):
        pass
    fallbacks = {files.user_file: accepted.user, PROJECT_FILE: accepted.project}
    broken = {problem.file for problem in problems}
    return {
        "policies": [each.data for each in policies],
        "differs": accepted.content != files.content or len(policies) > 1,
        "problems": [str(problem) for problem in problems],
        "blind": any(file in broken and kept is None for file, kept in fallbacks.items()),
        "settings": _settings(policies),
    }, basis


def accepted_sources(files: Sources, acceptance: Acceptance) -> Sources:
    """What was last accepted. Where hdr has never seen a user's policy, that is the one it now finds."""
    project, decisions = acceptance.project() or (None, {})
    (user,) = acceptance.user() or (files.user,)
    return Sources(user, project, decisions, files.user_file)


def adopt(files: Sources, acceptance: Acceptance) -> None:
    current, _, _ = _loadable(files, accepted_sources(files, acceptance), [])
    acceptance.keep_project(current.project, current.decisions)
    acceptance.release()


def accept(files: Sources, acceptance: Acceptance) -> None:
    acceptance.trust(compile_policy(files, trusted=False).waiting)
    _keep(files, acceptance)
    acceptance.release()


def _keep(sources: Sources, acceptance: Acceptance) -> None:
    acceptance.keep_project(sources.project, sources.decisions)
    acceptance.keep_user(sources.user)


def _loadable(files: Sources, kept: Sources, trusted: list[str]) -> tuple[Sources, Policy, list[Problem]]:
    """The files, with each one that does not load put back to its kept version, or else left out."""
    sources = Sources(files.user, files.project, dict(files.decisions), files.user_file)
    problems: list[Problem] = []
    while True:
        try:
            return sources, compile_policy(sources, trusted), problems
        except PolicyError as error:
            problems += error.problems
            before = sources.content
            for file in {problem.file for problem in error.problems}:
                _fall_back(sources, kept, file)
            if sources.content == before:
                raise


def _fall_back(sources: Sources, kept: Sources, file: str) -> None:
    name = file.rpartition("/")[2]
    if file == PROJECT_FILE:
        sources.project = kept.project if kept.project != sources.project else None
    elif file == sources.user_file:
        sources.user = kept.user if kept.user != sources.user else None
    elif name in kept.decisions and kept.decisions[name] != sources.decisions.get(name):
        sources.decisions[name] = kept.decisions[name]
    else:
        sources.decisions.pop(name, None)


def _with_first_found(kept: Sources | None, current: Sources) -> Sources:
    if kept is None:
        return current
    if kept.project is None:
        return Sources(kept.user, current.project, kept.decisions, kept.user_file)
    return kept


def _only_adds_decisions(accepted: Sources, current: Sources) -> bool:
    same_files = (accepted.user, accepted.project) == (current.user, current.project)
    return same_files and accepted.decisions.items() <= current.decisions.items()


def _settings(policies: list[Policy]) -> PolicySettings:
    """The accepted settings, with the changes that can only show the model more noise or fewer secrets."""
    accepted, current = policies[0].settings, policies[-1].settings
    settings = accepted.copy()
    settings["output"] = accepted["output"].copy()
    settings["output"]["shorten"] &= current["output"]["shorten"]
    settings["output"]["mask"] |= current["output"]["mask"]
    settings["output"]["keep"] = list(dict.fromkeys(accepted["output"]["keep"] + current["output"]["keep"]))
    return settings
