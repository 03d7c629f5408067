"""Tokens whose issuers give them a shape of their own."""

from __future__ import annotations

from hdr.output.scan import ALNUM, BASE64, CAPITALS, DIGITS, URL_SAFE, is_placeholder, run_end, variety

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.output.scan import Span

_HEX = DIGITS + "abcdef"
_DOTTED = URL_SAFE + "."
_SHORTEST = 20

# Prefixes, what may follow them, the least of it, and the kind.
_SHAPES = (
    ("ghp_ gho_ ghu_ ghs_ ghr_", ALNUM, 20, "github-token"),
    ("github_pat_", ALNUM + "_", 40, "github-token"),
    ("glpat- glrt- gldt- glptt-", _DOTTED, 20, "gitlab-token"),
    ("AKIA ASIA", CAPITALS + DIGITS, 16, "aws-key"),
    ("sk-", URL_SAFE, 20, "api-key"),
    ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", ALNUM, 16, "stripe-key"),
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", URL_SAFE, 20, "slack-token"),
    ("hooks.slack.com/services/ discord.com/api/webhooks/", URL_SAFE + "/", 40, "webhook"),
    ("AIza", URL_SAFE, 35, "google-key"),
    ("ya29. GOCSPX-", _DOTTED, 24, "google-token"),
    ("npm_", ALNUM, 30, "npm-token"),
    ("pypi-Ag", URL_SAFE, 40, "pypi-token"),
    ("hf_ gsk_ r8_ xai- pplx- lin_api_ ntn_", ALNUM, 30, "api-key"),
    ("dckr_pat_ hvs. glsa_ sb_secret_ tskey-", URL_SAFE, 24, "token"),
    ("dop_v1_ doo_v1_ shpat_ shpss_ rubygems_ sbp_", _HEX, 32, "token"),
    ("ATATT3 sntrys_", BASE64 + "_-", 60, "token"),
    ("SG.", _DOTTED, 60, "sendgrid-key"),
    ("AGE-SECRET-KEY-1", CAPITALS + DIGITS, 50, "private-key"),
    ("eyJ", _DOTTED, 30, "jwt"),
)


def find_tokens(text: str) -> Iterator[Span]:
    if len(text) < _SHORTEST:
        return
    for prefixes, alphabet, least, kind in _SHAPES:
        for prefix in prefixes.split():
            start = text.find(prefix)
            while start >= 0:
                end = after = start + len(prefix)
                if _starts_word(text, start):
                    end = run_end(text, after, alphabet)
                    body = text[after:end].rstrip(".")
                    if len(body) >= least and _is_real(kind, prefix, body, text[end : end + 1]):
                        yield after if kind == "webhook" else start, after + len(body), kind
                start = text.find(prefix, end)


def _starts_word(text: str, at: int) -> bool:
    """Also true after an escaped newline, a percent-encoded character or a colour code."""
    before = text[max(0, at - 24) : at]
    if not before or before[-1] not in ALNUM or before[-2:-1] == "\\" or before[-3:-2] == "%":
        return True
    return before[:-1].rstrip(DIGITS + ";").endswith("\x1b[")


def _is_real(kind: str, prefix: str, body: str, following: str) -> bool:
    if kind == "jwt":
        return body.count(".") >= 2 and variety(body) > 1
    # A long random value holds any four letters now and then, so only its start can make it a placeholder.
    if is_placeholder(body[:32]) and (len(body) < 60 or len(set(body)) < 30):
        return False
    if kind in ("aws-key", "google-key"):  # these prefixes also turn up in Base64
        return len(body) <= (20 if kind == "aws-key" else 40) and not following.isalnum()
    if prefix == "sk-" and not body.startswith(("ant-api", "ant-oat", "ant-admin", "proj-", "svcacct-")):
        longest = max(body.replace("_", "-").split("-"), key=len)
        return len(longest) >= 16 and variety(longest) > 1
    is_name = prefix in ("hvs.", "SG.", "tskey-", "xapp-") and not any(digit in body for digit in DIGITS)
    return not is_name
