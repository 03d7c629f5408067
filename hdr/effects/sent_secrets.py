"""Finds the secrets that a command such as curl would send, and whether they go to their own service."""

from __future__ import annotations

from hdr.effects.exposure import hides_input, prints_environment, stores_secret, variables_in
from hdr.effects.invocation import Invocation
from hdr.effects.model import Effect
from hdr.effects.plan_state import PlanState, host_of, is_loopback
from hdr.programs.catalogue import word_list
from hdr.secrets.masking import env_settings, find_secrets, secret_env_values
from hdr.secrets.scanning import URL_SAFE, WORDS, is_secret_name
from hdr.secrets.services import domains_of, is_known_service, is_own_host, service_words
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.written_files import path_of
from hdr.util.hints import Iterator, Sequence, fast_dataclass
from hdr.util.paths import read_bytes
from hdr.workspace import Workspace

ACTION = "secrets.send"
_MARK = "hdr-secret-here"  # stands for the secret in a word
_MAX_STAGES = 50
_MAX_VARIABLES = 200


@fast_dataclass
class _Secret:
    what: str  # for the message
    name: str = ""  # tells its service: that of its variable, or the kind of its token
    marked: str = _MARK  # the word that holds it, with `_MARK` in its place
    is_environment: bool = False
    is_stored: bool = False  # a program such as `gh auth token` prints it
    is_login: bool = False  # the text that another command prints has it in a field such as `password`


def plan_sent_secrets(invocation: Invocation) -> None:
    command, state = invocation.command, invocation.state
    if stores_secret(command):
        return
    hosts = [
        effect.name for effect in state.effects if effect.kind == "connect" and effect.by is invocation.run
    ]
    destination = _Destination(state.workspace, hosts, publishes=_publishes(invocation))
    operands = invocation.options().operands
    # A machine that the user logs in to is trusted with single secrets.
    is_users_machine = bool(invocation.program.wrapper)
    for secret, word in _secrets_given_to(command, state):
        is_in_host = word in operands and _is_in_host(secret.marked)
        if secret.is_environment:
            is_sent = not destination.is_local
        else:
            is_login = secret.is_login or _is_login(command, word, secret.marked)
            is_sent = not is_users_machine and destination.is_foreign(secret, is_login=is_login)
        if is_in_host or is_sent:
            place = " in a host name" if is_in_host else f" to {hosts[0]}" if hosts else ""
            invocation.add_action(ACTION, secret.what + place)
            break
    readers = [command, *_stages_before(command, state)]
    is_local_copy = invocation.program.handler == "copying.plan_sync" and not hosts
    if any(reader in state.reads for reader in readers) and not (destination.is_local or is_local_copy):
        from hdr.effects.uploads import plan_uploaded_files

        plan_uploaded_files(invocation, readers)


def _publishes(invocation: Invocation) -> bool:
    """`gh api` and its like may also be given a credential to log in with."""
    return "publishes" in invocation.program.traits and invocation.texts[:1] not in (["api"], ["auth"])


def effects_of_fetch(url: str, workspace: Workspace) -> list[Effect]:
    """For a harness's web tool."""
    destination = _Destination(workspace, [host_of(url)], publishes=False)
    return [
        Effect("act", name=ACTION, detail=f"{secret.what} in a URL")
        for secret in _written_out(url, workspace)
        if _is_in_host(secret.marked)
        or destination.is_foreign(secret, is_login=_follows_login_name(secret.marked))
    ]


def effects_of_post(text: str, workspace: Workspace) -> list[Effect]:
    """For the arguments of an MCP tool that posts, mails or uploads them."""
    return [Effect("act", name=ACTION, detail=secret.what) for secret in _written_out(text, workspace)]


class _Destination:
    """`publishes`: the program posts or mails what it gets, so no service is meant to use it."""

    def __init__(self, workspace: Workspace, hosts: list[str], *, publishes: bool) -> None:
        self._workspace, self._hosts, self._publishes = workspace, hosts, publishes
        self.is_local = bool(hosts) and all(map(is_loopback, hosts))

    def is_foreign(self, secret: _Secret, *, is_login: bool) -> bool:
        if self._publishes:
            return True
        hosts = [host for host in self._hosts if not (is_loopback(host) or is_own_host(secret.name, host))]
        if is_login:
            # Only a known service's key shows that it is in the wrong place. Services accept each other's.
            hosts = [host for host in hosts if domains_of(secret.name) and not is_known_service(host)]
        elif secret.is_stored:
            hosts = [host for host in hosts if not is_known_service(host)]
        elif not service_words(secret.name) and not domains_of(secret.name):
            # Some APIs take their key in the path.
            is_in_path = "://" in secret.marked and "?" not in secret.marked.partition(_MARK)[0]
            hosts = [
                host
                for host in hosts
                if not (is_in_path or "api" in host.split(".") or is_known_service(host))
            ]
        return any(not self._is_configured(host) for host in hosts)

    def _is_configured(self, host: str) -> bool:
        """Whether the project's own settings name the host, as they do a gateway or a company's server."""
        workspace = self._workspace
        values = [*workspace.environ.values(), *[value for _, value in env_settings(workspace)]]
        if workspace.tree:
            config = (read_bytes(f"{workspace.tree.common_dir}/config") or b"").decode(errors="replace")
            values += config.split()
        return any(host in value and host_of(value) == host for value in values)


def _secrets_given_to(command: Command, state: PlanState) -> Iterator[tuple[_Secret, Word | None]]:
    """Each secret with the word that holds it, which is None for one in the command's input."""
    for word in command.words[1:]:
        for secret in _in_word(word, state.workspace):
            yield secret, word
        before, _, after = word.text.rpartition(UNKNOWN)
        for stage in _upstream(word.origin):
            for secret in _printed_by(stage, state):
                secret.is_login = _follows_login_name(secret.marked)
                secret.marked = before + _MARK + after
                yield secret, word
    own = [command] if prints_environment(command) else []  # `env > /dev/tcp/HOST/PORT`
    for stage in [*own, *_upstream(command.piped_from), *_upstream_of_files(command, state)]:
        yield from [(secret, None) for secret in _printed_by(stage, state)]
    yield from [(secret, None) for secret in _written_out(command.stdin or "", state.workspace)]
    yield from [(secret, None) for secret in _inherited_in(command.heredoc, state.workspace)]


def _stages_before(command: Command, state: PlanState) -> list[Command]:
    pipelines = [command.piped_from, *[word.origin for word in command.words[1:]]]
    return [stage for pipeline in pipelines for stage in _upstream(pipeline)] + _upstream_of_files(
        command, state
    )


def _upstream(pipeline: Sequence[Command]) -> list[Command]:
    """The commands whose output comes out of a pipeline, in some form."""
    found: list[Command] = []
    pending = [pipeline]
    while pending and len(found) < _MAX_STAGES:
        for stage in reversed(pending.pop()):
            is_request = "uploads" in stage.entry.traits  # its output is the answer of a service
            if stage.piped_from and (is_request or hides_input(stage, dotenv=True)):
                break
            if stage not in found:
                found.append(stage)
                pending += [] if is_request else [word.origin for word in stage.words[1:] if word.origin]
    return found


def _upstream_of_files(command: Command, state: PlanState) -> list[Command]:
    """The same for the files that the call writes and the command then sends: `env > f; curl -T f`."""
    inputs = [path_of(each.target, command.cwd) for each in command.redirects if each.operator == "<"]
    sent = {*[read.path for read in state.reads.get(command, ())], *inputs} - {None}
    found = []
    for writer in state.commands[: state.commands.index(command)] if sent else ():
        if any(
            each.operator != "<" and path_of(each.target, writer.cwd) in sent for each in writer.redirects
        ):
            found += _upstream([*writer.piped_from, writer])
    return found


def _printed_by(stage: Command, state: PlanState) -> list[_Secret]:
    if prints_environment(stage):
        return [_Secret("the whole environment", is_environment=True)]
    if stage in state.credentials_printed and stage.entry.handler != "variables":
        return [_Secret(f"the output of {state.credentials_printed[stage]}", is_stored=True)]
    if stage.name == "printenv":
        names = [word.text for word in stage.words[1:]]
        return [_Secret(f"${name}", name) for name in names if _holds_secret(name, state.workspace)]
    is_echo = "prints-arguments" in stage.entry.traits
    printed = [secret for word in stage.words[1:] if is_echo for secret in _in_word(word, state.workspace)]
    # A filter passes its input on. Another program, such as `docker login`, only uses it.
    is_filter = not stage.entry.opaque and not hides_input(stage, dotenv=True)
    return printed + _inherited_in(stage.heredoc if is_filter else None, state.workspace)


def _in_word(word: Word, workspace: Workspace) -> Iterator[_Secret]:
    yield from _written_out(word.text, workspace)
    # The variables within `$(...)` are those of another command.
    source = _without_substitutions(word.source).replace('"', "").replace("'", "").replace("\\", "")
    inherited = _inherited_in(word, workspace)
    yield from inherited
    # The call may also have computed a variable that has a secret's name.
    for name in () if word.known or inherited else variables_in(source):
        if _holds_secret(name, workspace, may_be_computed=bool(word.origin)):
            yield _Secret(f"${name}", name, source.replace(f"${{{name}}}", _MARK).replace(f"${name}", _MARK))


def _inherited_in(word: Word | None, workspace: Workspace) -> list[_Secret]:
    """The secret variables whose value a word holds, also by way of other variables."""
    if word is None or len(word.unknowns) != word.text.count(UNKNOWN):
        return []
    pieces = word.text.split(UNKNOWN)
    return [
        _Secret(f"${name}", name, UNKNOWN.join(pieces[:at]) + _MARK + UNKNOWN.join(pieces[at:]))
        for at, name in enumerate(word.unknowns[:_MAX_VARIABLES], 1)
        if name and _holds_secret(name, workspace)
    ]


def _without_substitutions(source: str) -> str:
    kept, depth = [], 0
    for at, character in enumerate(source):
        depth += character == "(" and (depth > 0 or source[at - 1 : at] == "$")
        kept += [] if depth else [character]
        depth -= character == ")" and depth > 0
    return "".join(kept)


def _written_out(text: str, workspace: Workspace) -> Iterator[_Secret]:
    """Values from dotenv files, and tokens of a known format."""
    for start, end, kind in find_secrets(text, workspace):
        marked = text[:start] + _MARK + text[end:]
        if kind == "env-value":
            name = secret_env_values(workspace)[text[start:end]]
            yield _Secret(f"the value of {name}", name, marked)
        elif kind not in ("credential", "password", "token", "webhook"):  # which are where they belong
            from hdr.secrets.leaks import describe_kind

            yield _Secret(describe_kind(kind), "" if kind == "jwt" else kind, marked)


def _holds_secret(name: str, workspace: Workspace, *, may_be_computed: bool = False) -> bool:
    """The agent's shell can have variables that the hook lacks, so a telling name is enough."""
    if name in secret_env_values(workspace).values():
        return True
    if may_be_computed or any(part in name for part in WORDS["non_secret_name_parts"]):
        return False
    is_other_key = name.endswith("KEY") and not name.lower().replace("_", "").endswith(
        WORDS["credential_endings"]
    )
    is_secret = name.endswith(word_list("secret_variable_endings"))
    return is_secret and (not is_other_key or name.endswith("PRIVATE_KEY") or bool(domains_of(name)))


def _is_in_host(marked: str) -> bool:
    host = host_of(marked.replace(UNKNOWN, "x"))
    return _MARK in host and "." in host and " " not in marked and "=" not in host


def _is_login(command: Command, word: Word | None, marked: str) -> bool:
    """`word` is None for the command's input, which is a login in `curl -H @-`."""
    options = word_list("login_options")
    if word is None:
        texts = [each.text for each in command.words]
        inputs = [texts[at] for at, text in enumerate(texts[1:]) if text.lstrip("@") in ("-", "/dev/stdin")]
        return any(option in options for option in inputs) or _follows_login_name(marked)
    previous = command.words[command.words.index(word) - 1].text
    is_user_info = (
        "://" in marked and _MARK in marked.partition("://")[2].partition("/")[0].rpartition("@")[0]
    )
    return previous in options or marked.startswith(options) or is_user_info or _follows_login_name(marked)


def _follows_login_name(marked: str) -> bool:
    """As in `?key=...`, `"password": "..."` and `Authorization:Bearer ...`."""
    before = marked.partition(_MARK)[0].lower().rstrip("\"' ").removesuffix("bearer").rstrip()
    label = before.rstrip("\"':= ")
    name = label[len(label.rstrip(URL_SAFE)) :]
    return before.endswith((":", "=")) and (name in WORDS["login_fields"] or is_secret_name(name))
