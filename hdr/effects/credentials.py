"""Commands that print a credential which no path names: a login's token, a stored secret, a variable."""

from __future__ import annotations

from hdr.effects.options import parse
from hdr.path_kinds import is_dotenv_template, sets_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation
    from hdr.shell.model import Command, Word

# Each form is the first operands, and any options that must be there as well.
_PRINTING = {
    "gh": "auth token, auth status -t, auth status --show-token",
    "glab": "auth status -t, auth status --show-token, config get token",
    "git": "credential fill",
    "gcloud": "auth print-access-token, auth print-identity-token, "
    "auth application-default print-access-token, secrets versions access",
    "aws": "configure export-credentials, configure get aws_secret_access_key, "
    "configure get aws_session_token, secretsmanager get-secret-value, ecr get-login-password, "
    "ssm get-parameter --with-decryption, ssm get-parameters --with-decryption, "
    "ssm get-parameters-by-path --with-decryption, sts get-session-token, sts assume-role",
    "az": "account get-access-token, keyvault secret show, storage account keys list, acr credential show",
    "kubectl": "config view --raw, config view --flatten, create token",
    "oc": "whoami -t, whoami --show-token",
    "vault": "kv get, print token",
    "op": "read, item get --reveal",
    "bw": "get password, get item",
    "pass": "show",
    "gopass": "show",
    "secret-tool": "lookup",
    "security": "find-generic-password -w, find-generic-password -g, find-internet-password -w, "
    "find-internet-password -g, dump-keychain -d",
    "sops": "decrypt, -d, --decrypt",
    "ansible-vault": "view",
    "doppler": "secrets get, secrets download --no-file",
    "heroku": "auth:token",
    "fly": "auth token",
    "flyctl": "auth token",
    "rails": "credentials:show",
    "dotenv": "list",
}
_VALUED = "-n --namespace --context --profile --region --project -o --output --out-file"
_WITHOUT_OUTPUT = ("--help", "--out-file", "--in-place", "-i", "--clip", "--output-file")
_LOADING = ("source", ".", "export", "eval", "env")
_INJECTING = ("dotenv", "dotenv-cli", "dotenvx", "env-cmd", "doppler", "infisical", "aws-vault", "chamber")
_SECRET_ENDINGS = ("_KEY", "TOKEN", "SECRET", "PASSWORD", "_PASS", "_PAT", "_DSN", "DATABASE_URL")


def plan_credentials(call: Invocation) -> None:
    if shown := _stored_secret(call) or _secret_variable(call):
        from hdr.effects.exposure import is_exposed

        if is_exposed(call.command, call.scene, dotenv=True, only_shown=True):
            call.act("secrets.print", shown)


def _stored_secret(call: Invocation) -> str:
    if call.name not in _PRINTING:
        return ""
    arguments = parse(call.command.words[1:], _VALUED)
    operands = [word.text for word in arguments.operands]
    if arguments.has(*_WITHOUT_OUTPUT) or "help" in operands:
        return ""
    for form in _PRINTING[call.name].split(", "):
        verbs = [word for word in form.split() if word[0] != "-"]
        if operands[: len(verbs)] == verbs and all(map(arguments.has, form.split()[len(verbs) :])):
            return f"{call.name} {form}"
    layout = arguments.value("-o", "--output")
    is_secret = [text.partition("/")[0].rstrip("s") for text in operands[:2]] == ["get", "secret"]
    return "a cluster's secret" if is_secret and (layout in ("yaml", "json") or ".data" in layout) else ""


def _secret_variable(call: Invocation) -> str:
    """A variable counts where there is reason to think that it is set."""
    if call.name in ("echo", "printf"):
        names = [name for word in call.words if not (word.known or word.origin) for name in _expanded(word)]
    elif call.name in ("env", "printenv", "set", "export", "declare"):
        names = [word.text for word in parse(call.words).operands] if call.name == "printenv" else []
        if not names:
            return "the environment, with the secrets just loaded" if _has_loaded_secrets(call) else ""
    else:
        return ""
    names = [name for name in names if name.endswith(_SECRET_ENDINGS) and "PUBLIC" not in name]
    return next(
        (f"${n}" for n in names if call.scene.workspace.environ.get(n) or _has_loaded_secrets(call)), ""
    )


def _expanded(word: Word) -> list[str]:
    """The variables whose whole value a word holds. `${KEY:+set}` and `${KEY:0:4}` hold none."""
    names = []
    for piece in word.source.split("$")[1:]:
        text = piece.removeprefix("{")
        rest = text.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
        if text == piece or rest.startswith(("}", ":-", "-")):
            names.append(text[: len(text) - len(rest)])
    return names


def _has_loaded_secrets(call: Invocation) -> bool:
    commands = call.scene.commands
    return any(map(_loads_secrets, commands[: commands.index(call.command)]))


def _loads_secrets(command: Command) -> bool:
    if command.program not in _LOADING:
        return command.is_wrapper and command.program in _INJECTING
    stages = [command, *[stage for word in command.words for stage in word.origin]]
    names = [word.text for stage in stages for word in stage.words[1:] if "=" not in word.text]
    return any(sets_variables(name) and not is_dotenv_template(name) for name in names)
