"""Names what an HTTP request merges, posts or deploys, by the `[[request]]` entries of the catalogue."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.outward.deploys import deploy_action
from hdr.effects.plan_state import host_of, is_loopback
from hdr.programs.catalogue import built_in_catalogue
from hdr.shell.model import UNKNOWN, Word
from hdr.util.hints import Sequence
from hdr.util.text import matches_word


def plan_sending_request(invocation: Invocation, method: str, url: Word, body: str) -> None:
    """`method` is in upper case."""
    host = host_of(url.text)
    if method not in ("POST", "PUT", "PATCH") or is_loopback(host):
        return
    # An address that is all in a variable is known by the variable's name.
    text = url.source.strip('"') if url.text == UNKNOWN else url.text.replace(UNKNOWN, "...")
    address = text.removeprefix("https://").removeprefix("http://").partition("?")[0].rstrip("/")
    for entry in built_in_catalogue().requests():
        if (
            _matches(entry["urls"], address)
            and _matches(entry.get("body", ["*"]), f"{body} ")
            and not _matches(entry.get("unless_body", ()), body)
        ):
            name = entry["action"]
            if name == "deploy.run":
                values = "".join([" " if c in '"{},' else c for c in body]).split()
                name = deploy_action([address.partition("/workflows/")[2] or address, *values], {})
            # The path of a webhook is its password.
            is_secret = name.startswith(("message.", "deploy.")) and "/repos/" not in address
            invocation.add_action(name, f"{method} {(host or address) if is_secret else address}")
            return


def _matches(patterns: Sequence[str], text: str) -> bool:
    return any(matches_word(pattern, text.lower()) for pattern in patterns)
