"""Finds the hosts that a call names: in URLs, options, variables, images and git's remotes.

This runs only if a rule is about hosts. The handlers of `curl`, `ssh` and a few others always name theirs.

A name from `~/.ssh/config` is taken as it is written.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from hdr.effects.command_patterns import word_positions
from hdr.effects.git.branches import branches_before
from hdr.effects.git.pushes import Push
from hdr.effects.invocation import Invocation
from hdr.effects.mcp_arguments import Arguments
from hdr.effects.model import Effect, GitStep, Run, program_names
from hdr.effects.plan_state import PlanState, host_of
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.repo import find_root
from hdr.shell.model import Word
from hdr.shell.options import Options, options_of
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.programs.model import Hosts

_URL = re.compile(r"([a-zA-Z][\w+]{0,30})://([^\s'\"`<>;)]+)")
_SSH_ADDRESS = re.compile(r"(?:^|[=+])git@([\w.-]+):")
_SETTING = re.compile(
    r"(?:^|[\s;])(?:host|hostaddr|hostname|server|data source|proxyjump) ?= ?(?:tcp:)?([\w.@:-]+)",
    re.IGNORECASE,
)
_REQUESTING_CODE = re.compile(
    r"urlopen|urlretrieve|requests\.|httpx|fetch\(|axios|connect\(|create_engine|https?\.get"
)
_FORGE_PREFIXES = {"github:": "github.com", "gitlab:": "gitlab.com", "bitbucket:": "bitbucket.org"}
_MAX_TEXT = 20_000


def plan_hosts(invocation: Invocation) -> None:
    _add(invocation.state, hosts_of(invocation), invocation.run)


def hosts_of(invocation: Invocation) -> list[str]:
    run, state = invocation.run, invocation.state
    variables = {**({} if run.remote else state.workspace.environ), **run.variables}
    words = [_expanded(word, variables) for word in run.words]
    entries = [
        (entry, max([at or 0 for word, at in zip(pattern, positions, strict=True) if word[0] != "-"]) + 1)
        for entry, pattern in _patterns_for(*program_names(run))
        if (positions := word_positions(pattern, run))
    ]
    found = [
        host
        for entry, start in entries
        for host in _hosts_by_entry(entry, invocation, words, start, variables)
    ]
    if run.name == "git":
        found += _git_hosts(invocation, words)
    elif run.opaque and "uploads" not in run.traits:
        own_words = words[: _start_of_wrapped_command(invocation)]
        found += _hosts_in_arguments(own_words)
        if not run.is_wrapper:
            found += _hosts_in_variables(run.variables)
            code = [word for word in words if "(" in word] + [invocation.command.stdin or ""]
            if invocation.program.language:
                found += [host for text in code if _REQUESTING_CODE.search(text) for host in _in_urls(text)]
    elif "uploads" in run.traits and run.name not in ("curl", "wget"):  # their handlers know every option
        found += _hosts_in_arguments(words[: _start_of_wrapped_command(invocation)], only_urls=True)
    return [host for host in found if host]


@cache
def _patterns_for(*names: str) -> list[tuple[Hosts, Sequence[str]]]:
    """The command patterns that begin with one of a program's names."""
    return [
        (entry, pattern)
        for entry in built_in_catalogue().hosts()
        for pattern in entry["commands"]
        if pattern[0] in names or "*" in pattern[0]
    ]


def plan_tool_hosts(state: PlanState, arguments: Arguments) -> None:
    texts = arguments.texts_ending_in(word_list("address_arguments"))
    found = [host for text in texts for host in _in_address(text) if "@" not in text or "://" in text]
    _add(state, [host for host in found if "." in host], None)


def _add(state: PlanState, hosts: Sequence[str], run: Run | None) -> None:
    known = {effect.name for effect in state.effects if effect.kind == "connect" and effect.by is run}
    for host in dict.fromkeys(hosts):
        if host not in known and re.fullmatch(r"\w[\w.-]*|[\da-f:]+", host):
            state.effects.append(Effect("connect", name=host, by=run))


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    """The shell leaves inherited variables unknown, as in `psql "$DATABASE_URL"`."""
    if "$" not in word:
        return word
    return re.sub(r"\$\{?(\w+)\}?", lambda name: variables.get(name[1], name[0]), word.replace('"', ""))


def _start_of_wrapped_command(invocation: Invocation) -> int | None:
    """The wrapped command is a run of its own, which decides what its arguments are."""
    commands, words = invocation.state.commands, invocation.run.words
    if not invocation.command.is_wrapper:
        return None
    at = commands.index(invocation.command)
    inner = [word for command in commands[at + 1 : at + 2] for word in command.words[1:]]
    return next((at for at, word in enumerate(invocation.command.words) if word in inner), len(words))


def _in_urls(text: str) -> list[str]:
    schemes, hosts = word_list("network_schemes"), list[str]()
    for scheme, rest in _URL.findall(text[:_MAX_TEXT]):
        if not set(scheme.lower().split("+")).isdisjoint(schemes):
            # A database's URL can list several servers, or name one in its query.
            servers = rest.partition("/")[0].rpartition("@")[2].split(",")
            hosts += map(host_of, servers[:1] if scheme.startswith("http") else servers)
            hosts += re.findall(r"[?&]host=([\w.-]+)", rest) if not scheme.startswith("http") else []
    return hosts


def _in_address(text: str) -> list[str]:
    """For text that is known to hold addresses. A path, as of a socket, has no host."""
    if "://" in text:
        return _in_urls(text)
    if "=" in text:
        return [host_of(each) for each in _SETTING.findall(text)]
    parts = [part.rpartition(" ")[2] for part in text.removeprefix("tcp:").split(",")]
    return [host_of(part) for part in parts if not part.isdecimal() and part not in ("direct", "off")]


def _registry_of(image: str) -> str:
    first, slash, _ = image.partition("/")
    return host_of(first) if slash and "://" not in image and ("." in first or ":" in first) else ""


def _hosts_in_arguments(words: Sequence[str], *, only_urls: bool = False) -> Iterator[str]:
    text_options = word_list("text_options")
    for before, word in pairwise(words):
        name, _, value = word.partition("=")
        if ":" not in word:
            continue
        if before in text_options or name in text_options or "(" in word:  # the last is code
            continue
        if len(word.replace(" @ ", "@").split()) == 1 and not (only_urls and value and name[0] != "-"):
            yield from _in_urls(word)
            yield from _SSH_ADDRESS.findall(word)
            yield from [host for prefix, host in _FORGE_PREFIXES.items() if word.startswith(prefix)]


def _hosts_in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if "://" in value or name.upper().endswith(word_list("host_variable_endings")):
            yield from _in_address(value)


def _hosts_by_entry(
    entry: Hosts, invocation: Invocation, words: list[str], start: int, variables: Mapping[str, str]
) -> Iterator[str]:
    """`start` is the position after the subcommand."""
    program = invocation.program
    for word in words[1:start]:
        program = program.subcommand(word) or program
    named, image_options = entry.get("options", []), entry.get("image_options", [])
    own_words = words[1 : _start_of_wrapped_command(invocation)]
    options = Options([Word(word) for word in own_words], [*named, *image_options, *program.options("value")])
    given = [host for word in options.values(*named) for host in _in_address(word.text)]
    if entry.get("connection_strings"):
        queries = [word.text for word in options.values(*program.options("sql"))]
        settings = [word.removeprefix("-o") for word in own_words if word not in queries]
        given += [host_of(each) for word in settings for each in _SETTING.findall(word)]
    yield from given
    yield from [_registry_of(word.text) for word in options.values(*image_options)]
    is_overridden = entry.get("connection_strings") and (given or _in_urls(" ".join(own_words)))
    source = invocation.run.variables if entry.get("only_set_in_call") or is_overridden else variables
    for name in entry.get("variables", []):
        yield from _in_address(source.get(name, ""))
    operands = [word.text for word in options_of(program, [Word(word) for word in words[start:]]).operands]
    match entry.get("operand"):
        case "address":
            dotted = [word.lstrip("@") for word in operands if "." in word and word[0] not in "./~"]
            yield from map(host_of, dotted[:1])
        case "image":
            yield from map(_registry_of, operands[:1])
        case "images":
            yield from map(_registry_of, operands)
        case "remote-file":
            yield from [host_of(word) for word in operands if ":" in word.partition("/")[0]]


def _git_hosts(invocation: Invocation, words: list[str]) -> list[str]:
    run, subcommand = invocation.run, "".join(words[1:2])
    if subcommand not in word_list("git_network_subcommands"):
        return []
    if subcommand == "remote" and {"update", "prune", "show"}.isdisjoint(words[2:3]):
        return []
    found = list(_hosts_in_arguments(words))
    if found or subcommand not in ("push", "pull", "fetch", "ls-remote", "remote"):
        return found
    root = find_root(run.folder) if run.folder and not run.remote else None
    entry = invocation.program.subcommand(subcommand) or invocation.program
    arguments = options_of(entry, [Word(word) for word in words[3 if subcommand == "remote" else 2 :]])
    tree = invocation.state.workspace.tree_at(root) if root else None
    step = GitStep(subcommand, arguments, run, tree, root, {}, False, None, ())
    step = run.git if run.git and run.git.run is run else step
    state, operands = branches_before(step), [word.text for word in arguments.operands]
    if subcommand == "push":
        remotes = [Push(step, state).remote]
    elif arguments.has("--all") or (subcommand == "remote" and not operands):
        keys = [key.split(".") for key in (tree.settings() if tree else ())]
        remotes = [".".join(key[1:-1]) for key in keys if (key[0], key[-1]) == ("remote", "url")]
    else:
        remotes = operands if arguments.has("--multiple") else operands[:1]
        remotes = remotes or [state.setting(f"branch.{state.head}.remote", step) or "origin"]
    for remote in remotes:
        urls = state.settings(f"remote.{remote}.pushurl", step) if subcommand == "push" else []
        urls = urls or state.settings(f"remote.{remote}.url", step) or [remote]
        found += [host_of(url) for url in urls if ":" in url.partition("/")[0]]
    return found
