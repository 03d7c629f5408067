"""Works out from the policy what a sandbox should let commands write, read and contact."""

import glob
import os
from collections.abc import Iterator

from hdr.apply_policy import judge_effects
from hdr.checks.self_protection.protected_paths import program_paths
from hdr.effects.model import Effect
from hdr.gate.compiled_policy import Rule
from hdr.gate.matchers import MATCHERS
from hdr.gate.policy_data import PathPattern
from hdr.harnesses import project_settings, user_settings
from hdr.harnesses.sandbox import Confinement
from hdr.losses.places import package_caches, temp_folders
from hdr.policy.active import active_policy
from hdr.policy.sources import user_policy_path
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import matches_word
from hdr.workspace import Workspace
from hdr.worktree.files import ignored_or_cached

# A pattern that matches anywhere, such as `**/opencode/auth.json`, is looked for below these, from home.
_SETTINGS_FOLDERS = ("", ".config/", ".local/share/")
_NOT_FILES = ("/proc", "/sys", "/dev")
_CHANGE_KEYS = ("write", "create", "delete")
_IN_PROJECT = "it is about files in the project, which Git must be able to change"
_NEEDS_A_PERSON = "a sandbox cannot ask or warn"
_ABOUT_CALLS = "it depends on more than a place or a host"


def confinement_of(workspace: Workspace) -> Confinement:
    if is_under(workspace.home, workspace.root):
        hint = "Run this in a project's own folder."
        raise HdrError(f"{workspace.root} holds your home directory, so it cannot be confined", hint=hint)
    policy = active_policy(workspace)
    if policy.is_unusable:
        raise HdrError(f"the policy does not load: {policy.problems[0]}", hint="See `hdr validate`.")
    places = policy.accepted.data["sandbox"]
    rules = list({rule.id: rule for each in policy.policies for rule in each.rules}.values())
    not_held = {rule.id: why for rule in rules if rule.origin != "pack" and (why := _why_not_held(rule))}
    held = [rule for rule in rules if rule.origin == "pack" or rule.id not in not_held]

    work = _work_folders(workspace)
    writable = [*work, *filter(os.path.isdir, temp_folders(workspace)), *package_caches(workspace)]
    writable = _resolved([*writable, *[_absolute(workspace, path) for path in places["write"]]])
    protected = [workspace.home, *_own_files(workspace), *_denied_changes(workspace, held)]
    read_only = _where_writable([path for path in _resolved(protected) if os.path.lexists(path)], writable)
    opened = _resolved([_absolute(workspace, path) for path in places["read"]])
    hidden, readable = _hidden_places(workspace, held, work, package_caches(workspace), opened)

    host_rules = [rule for rule in held if rule.host and rule.origin != "pack"]
    allowed_hosts, denied_hosts = _hosts(host_rules)
    return Confinement(
        writable,
        read_only,
        hidden,
        readable,
        allowed_hosts is not None,
        [*(allowed_hosts or ()), *places["hosts"]],
        denied_hosts,
        [rule.id for rule in host_rules],
        places["network"],
        not_held | _rules_that_reach_into_the_project(held),
    )


def create_package_caches(workspace: Workspace) -> None:
    """A command cannot make its cache in a read-only folder. Those of tools not in use are left out."""
    for path in package_caches(workspace):
        parent = os.path.dirname(path)
        if os.path.basename(path) in (".cache", ".npm") or (
            parent != workspace.home and os.path.isdir(parent)
        ):
            os.makedirs(path, exist_ok=True)


def _why_not_held(rule: Rule) -> str:
    keys = {matcher.key for matcher in MATCHERS if matcher.key in rule.fields}
    if not keys or not (keys == {"host"} or keys <= {"read", *_CHANGE_KEYS}):
        return _ABOUT_CALLS
    if rule.verdict != "deny" or rule.why_only_warns:
        return _NEEDS_A_PERSON
    patterns = [pattern for paths in rule.paths.values() for pattern in paths.patterns]
    if patterns and not any(_can_be_outside(rule, pattern) for pattern in patterns):
        return _IN_PROJECT
    return ""


def _can_be_outside(rule: Rule, pattern: PathPattern) -> bool:
    return pattern["form"] == "outside" or (pattern["form"] == "anywhere" and not rule.is_from_project)


def _rules_that_reach_into_the_project(rules: list[Rule]) -> dict[str, str]:
    return {
        rule.id: "inside the project, and deep in other folders, only hdr's hook holds it"
        for rule in rules
        if (rule.origin != "pack" or "read" in rule.paths)
        and any(pattern["form"] != "outside" for paths in rule.paths.values() for pattern in paths.patterns)
    }


def _work_folders(workspace: Workspace) -> list[str]:
    if not workspace.tree:
        return [workspace.root]
    lines = os.fsdecode(workspace.tree.git("worktree", "list", "--porcelain")).splitlines()
    roots = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    roots = [root for root in _resolved(roots) if os.path.isdir(root) and not is_under(workspace.home, root)]
    return _resolved([workspace.root, *_outermost([workspace.root, *roots, workspace.tree.common_dir])])


def _own_files(workspace: Workspace) -> list[str]:
    """hdr's state, program and registrations, and the user's policy. What Git may track is left to Git."""
    ignored = ignored_or_cached(workspace, list(project_settings())) if workspace.tree else set()
    return [
        workspace.state.folder.path,
        os.path.dirname(user_policy_path(workspace)),
        *program_paths(workspace, set()),
        *user_settings(workspace.environ),
        *[f"{workspace.root}/{name}" for name in sorted(ignored)],
    ]


def _denied_changes(workspace: Workspace, rules: list[Rule]) -> Iterator[str]:
    for rule in rules:
        patterns = [each for key, paths in rule.paths.items() if key != "read" for each in paths.patterns]
        for path in _places_of(workspace, [each for each in patterns if each["form"] == "outside"]):
            if rule.origin != "pack" and not is_under(path, workspace.root):
                yield path


def _where_writable(paths: list[str], writable: list[str]) -> list[str]:
    """Those of the paths that would be writable if they were not listed as read-only."""
    kept: list[str] = []
    for path in sorted(paths, key=len):
        if path not in writable and _deepest(path, writable) > _deepest(path, kept):
            kept.append(path)
    return kept


def _deepest(path: str, folders: list[str]) -> int:
    """The length of the longest of the folders that holds the path, or 0."""
    return max((len(folder) for folder in folders if is_under(path, folder)), default=0)


def _hidden_places(
    workspace: Workspace, rules: list[Rule], work: list[str], caches: list[str], opened: list[str]
) -> tuple[dict[str, str], list[str]]:
    """The places that the gate would not let a call read, and the files in them that it would."""
    ids = {rule.id for rule in rules if rule.origin != "pack" or rule.source == "secrets"}

    def refusing_rule(path: str) -> str:
        hits = judge_effects(workspace, [Effect("read", path, recursive=not os.path.isfile(path))]).hits
        return next((h.rule.id for h in hits if h.rule.id in ids and h.verdict in ("ask", "deny")), "")

    reading = [rule for rule in rules if rule.id in ids and "read" in rule.paths]
    patterns = [
        each for rule in reading for each in rule.paths["read"].patterns if _can_be_outside(rule, each)
    ]
    found = {}
    for path in _places_of(workspace, patterns):
        real, name = os.path.realpath(path), path.removeprefix(workspace.home)
        is_needed = any(is_under(folder, real) or is_under(real, folder) for folder in work)
        # For a missing path in a writable folder, a sandbox would leave an empty file there.
        is_missing = not os.path.exists(real) and (_is_inside(real, caches) or not _is_settings_path(name))
        if not (is_needed or is_missing or _is_inside(real, [*_NOT_FILES, *opened])):
            found[real] = refusing_rule(path) or refusing_rule(f"{path}/file")
    hidden = {path: found[path] for path in _outermost([path for path in found if found[path]])}
    inside = [entry.path for path in hidden if os.path.isdir(path) for entry in _entries(path)]
    readable = [path for path in inside if os.path.isfile(path) and not refusing_rule(path)]
    return hidden, readable + [path for path in opened if _is_inside(path, list(hidden))]


def _places_of(workspace: Workspace, patterns: list[PathPattern]) -> Iterator[str]:
    """The paths outside the project that patterns name, also missing ones. No folder is searched deeply."""
    for pattern in patterns:
        if pattern["negated"]:
            continue
        text = pattern["text"].strip().removesuffix("/**").removesuffix("/*").rstrip("/")
        if pattern["form"] == "outside":
            wanted = [_absolute(workspace, text)]
        else:
            name = text.removeprefix("**/")
            wanted = [f"{glob.escape(workspace.home)}/{folder}{name}" for folder in _SETTINGS_FOLDERS]
        yield from [wanted[0]] if not glob.has_magic(wanted[0]) else []
        for each in wanted:
            is_deep = pattern["form"] == "outside" and "**" in each
            yield from sorted(glob.glob(each, recursive=is_deep, include_hidden=True))


def _is_settings_path(path: str) -> bool:
    """A store such as `~/.aws` is hidden before it exists. A name such as `~/secrets.json` is not."""
    return "/." in path


def _hosts(rules: list[Rule]) -> tuple[list[str] | None, list[str]]:
    """The hosts that every allow-list has, if there is such a list, and those that a rule denies by name."""
    lists = [[host[1:] for host in rule.host if host[0] == "!"] for rule in rules if "*" in rule.host]
    denied = [host for rule in rules for host in rule.host if host != "*" and host[0] != "!"]
    if not lists:
        return None, denied

    def is_in(host: str, names: list[str]) -> bool:
        return any(matches_word(name, host) or matches_word(f"*.{name}", host) for name in names)

    named = dict.fromkeys(host for names in lists for host in names)
    return [host for host in named if all(is_in(host, names) for names in lists)], denied


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def _absolute(workspace: Workspace, path: str) -> str:
    for start in ("~", "$HOME", "${HOME}"):
        if path == start or path.startswith(f"{start}/"):
            return os.path.normpath(workspace.home + path[len(start) :])
    return os.path.normpath(os.path.join(workspace.root, path.replace("//", "/")))


def _resolved(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def _is_inside(path: str, folders: list[str]) -> bool:
    return any(is_under(path, folder) for folder in folders)


def _outermost(paths: list[str]) -> list[str]:
    paths = _resolved(paths)
    return [path for path in paths if not _is_inside(path, [other for other in paths if other != path])]
