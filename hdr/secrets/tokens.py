"""Finds tokens by the format that their issuer gives them, such as `ghp_` and 36 letters or digits."""

from __future__ import annotations

from hdr.secrets.scanning import (
    ALNUM,
    BASE64,
    CAPITALS,
    DIGITS,
    URL_SAFE,
    count_character_classes,
    is_placeholder,
    is_random,
    skip_over,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.secrets.scanning import Span

_HEX = DIGITS + "abcdef"
_DOTTED = URL_SAFE + "."
_MIN_TOKEN_LENGTH = 20
_LONG_TEXT = 20_000
_NO_LETTERS = bytes(range(65)) + b"[\\]^_`{|}~"
_ONLY_LETTERS = bytes.maketrans(_NO_LETTERS, b" " * len(_NO_LETTERS))

# Each is: the prefixes, the alphabet of the rest, the least length of the rest, and the kind of token.
_FORMATS = (
    ("ghp_ gho_ ghu_ ghs_ ghr_", ALNUM, 20, "github-token"),
    ("github_pat_", ALNUM + "_", 40, "github-token"),
    ("glpat- glrt- gldt- glptt- glcbt- gloas- glagent- glft- GR1348941", _DOTTED, 20, "gitlab-token"),
    ("AKIA ASIA", CAPITALS + DIGITS, 16, "aws-key"),
    ("sk-", URL_SAFE, 20, "api-key"),
    ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", ALNUM, 16, "stripe-key"),
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", URL_SAFE, 20, "slack-token"),
    ("hooks.slack.com/services/ discord.com/api/webhooks/", URL_SAFE + "/", 40, "webhook"),
    ("AIza", URL_SAFE, 35, "google-key"),
    ("ya29. GOCSPX-", _DOTTED, 24, "google-token"),
    ("npm_", ALNUM, 30, "npm-token"),
    ("pypi-Ag", URL_SAFE, 40, "pypi-token"),
    ("hf_ gsk_ r8_ xai- pplx- lin_api_ ntn_", ALNUM, 30, "api-key"),
    ("dckr_pat_ hvs. glsa_ sb_secret_ tskey-", URL_SAFE, 24, "token"),
    ("dop_v1_ doo_v1_ shpat_ shpss_ shpca_ shppa_ rubygems_ sbp_", _HEX, 32, "token"),
    ("ATATT3 sntrys_", BASE64 + "_-", 60, "token"),
    ("ABSKQmVkcm9j", BASE64, 60, "aws-key"),
    ("SG.", _DOTTED, 60, "sendgrid-key"),
    ("AGE-SECRET-KEY-1", CAPITALS + DIGITS, 50, "private-key"),
    # `-----BEGIN PRIVATE KEY` and similar headers in Base64, as in a cluster's secrets.
    ("LS0tLS1CRUdJTiBQUklW LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBFQyBQUkl", BASE64, 60, "private-key"),
    ("LS0tLS1CRUdJTiBPUEVOU1NI", BASE64, 60, "private-key"),
    ("eyJ", _DOTTED, 30, "jwt"),
)
# Names in code can begin with these too, so the rest must look random.
_AMBIGUOUS_FORMATS = (
    ("dapi pul- sntryu_ bkua_ sk_", _HEX, 32, "token"),
    ("nfp_ vcp_ napi_ secret_ csk- AKCp cmVmdGtu", ALNUM, 36, "token"),
    (
        "pscale_tkn_ pscale_pw_ PMAK- fo1_ figd_ HRKU- CCIPAT_ lsv2_ pcsk_ nvapi- tvly- hvb.",
        URL_SAFE,
        32,
        "token",
    ),
    ("xkeysib- sk-lf- sq0atp- sq0csp- NRAK-", URL_SAFE, 22, "token"),
    ("dp.pt. dp.st. dp.sa. dp.ct. atlasv1.", _DOTTED, 40, "token"),
    ("1//0", URL_SAFE, 80, "google-token"),
    ("8Q~ :AA", URL_SAFE + ".~", 31, "token"),  # these come after the first few characters
    ("glc_ ops_eyJ fm2_", BASE64 + "_-", 60, "token"),
)


def find_tokens(text: str) -> Iterator[Span]:
    if len(text) < _MIN_TOKEN_LENGTH:
        return
    # A long text has few different words, and looking through those rules most prefixes out.
    words = b" ".join(set(_letter_words(text))) if len(text) > _LONG_TEXT else None
    for token_format in _FORMATS + _AMBIGUOUS_FORMATS:
        for prefix in token_format[0].split():
            if (words is None or all(word in words for word in _letter_words(prefix))) and prefix in text:
                yield from _starting_with(prefix, text, token_format)


def _letter_words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_ONLY_LETTERS).split()


def _starting_with(prefix: str, text: str, token_format: tuple[str, str, int, str]) -> Iterator[Span]:
    _, alphabet, min_length, kind = token_format
    start = text.find(prefix)
    while start >= 0:
        end = body_start = start + len(prefix)
        # The marks of Azure and Telegram are inside their tokens.
        is_inner = prefix == "8Q~" or (prefix == ":AA" and text[max(0, start - 8) : start].isdigit())
        if is_inner or _starts_word(text, start):
            end = skip_over(text, body_start, alphabet)
            body = text[body_start:end].rstrip(".")
            is_real = len(body) >= min_length and _is_real_token(kind, prefix, body, text[end : end + 1])
            if is_real and (token_format in _FORMATS or is_random(body[:200])):
                yield body_start if kind == "webhook" else start, body_start + len(body), kind
        start = text.find(prefix, end)


def _starts_word(text: str, at: int) -> bool:
    """Also true after an escaped newline, a percent-encoded character or a colour code."""
    before = text[max(0, at - 24) : at]
    if not before or before[-1] not in ALNUM or before[-2:-1] == "\\" or before[-3:-2] == "%":
        return True
    return before[:-1].rstrip(DIGITS + ";").endswith("\x1b[")


def _is_real_token(kind: str, prefix: str, body: str, following: str) -> bool:
    """Rules out placeholders, and names in code that only begin like a token."""
    if kind == "jwt":
        return body.count(".") >= 2 and count_character_classes(body) > 1
    # A long random value holds any four letters now and then, so only its start can make it a placeholder.
    if is_placeholder(body[:32]) and (len(body) < 60 or len(set(body)) < 30):
        return False
    if prefix in ("AKIA", "ASIA", "AIza"):  # these prefixes also turn up in Base64
        return len(body) <= (20 if kind == "aws-key" else 40) and not following.isalnum()
    if prefix == "sk-" and not body.startswith(("ant-api", "ant-oat", "ant-admin", "proj-", "svcacct-")):
        longest = max(body.replace("_", "-").split("-"), key=len)
        return len(longest) >= 16 and count_character_classes(longest) > 1
    is_name = prefix in ("hvs.", "SG.", "tskey-", "xapp-") and not any(digit in body for digit in DIGITS)
    return not is_name
