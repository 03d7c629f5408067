"""The searches that every text gets, for tokens and for named values, and the helpers of all finders.

They avoid `re`, whose import is too slow for a hook.
"""

from __future__ import annotations

from hdr.util.hints import Iterator

Span = tuple[int, int, str]  # start, end, and the kind of secret
DIGITS = "0123456789"
CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
ALNUM = CAPITALS.lower() + CAPITALS + DIGITS
URL_SAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/="
MARKER_START = "[hdr-masked:"

_SECRET_ENDINGS = ("secret", "token", "password", "passwd", "passphrase", "apikey", "credentials")
_SECRET_WORDS = ("pass", "pwd", "pw", "key", "auth", "pat", "salt", "credential", "creds", "secrets")
# After a secret's name, these make it the name of something else: `TOKEN_URL`, `SECRET_NAME`.
_DESCRIPTORS = (
    *("url", "uri", "endpoint", "host", "file", "path", "dir", "name", "id", "arn", "type", "header"),
    *("algorithm", "issuer", "audience", "prefix", "region", "provider", "backend", "model", "limit"),
    *("ttl", "expiry", "seconds", "length", "size", "enabled", "required", "mode", "version", "template"),
)
_NON_SECRET_KEY_KINDS = ("public", "publishable", "sort", "primary", "foreign", "partition", "cache", "gpg")
_PLACEHOLDER_WORDS = (
    *("xxxx", "****", "....", "your_", "your-", "yourp", "changeme", "change_me", "change-me"),
    *("placeholder", "redacted", "replace_me", "replace-me", "_here", "-here", MARKER_START),
)
_NAME_ENDINGS = (
    *("secret", "token", "password", "key", "key-data", "key_base"),
    *("auth", "authorization", "bearer", "sessionid", "sig"),
)
_AUTH_SCHEMES = ("bearer ", "basic ", "token ")
_MIN_VALUE_LENGTH = 16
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


def find_all(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))


def skip_over(text: str, at: int, alphabet: str) -> int:
    """The first position from `at` on whose character is not in `alphabet`."""
    while piece := text[at : at + 128]:
        rest = piece.lstrip(alphabet)
        at += len(piece) - len(rest)
        if rest:
            break
    return at


def find_named_values(text: str) -> list[tuple[int, int, int]]:
    """Finds long values after a word such as `token`, as (end of the name, start and end of the value)."""
    lowered = text.encode("ascii", "replace").lower().decode()  # `str.lower` can change the length
    found = []
    for ending in _NAME_ENDINGS:
        for at in find_all(lowered, ending):
            name_end = at + len(ending)
            start = skip_over(text, name_end, "\"'\\:= \t>,")
            if start == name_end:
                continue
            if lowered.startswith(_AUTH_SCHEMES, start):
                start = text.index(" ", start) + 1
            end = skip_over(text, start, URL_SAFE + "+/.~%")
            if end - start >= _MIN_VALUE_LENGTH:
                found.append((name_end, start, end))
    return found


def is_random(value: str) -> bool:
    """Whether a value looks generated. In a name or a path, by contrast, the letters form words."""
    parts = value.replace("_", "-").replace("/", "-").replace(".", "-").split("-")
    if sum(len(part) for part in parts if part.isalpha() and part.islower() and len(part) > 2) > 8:
        return False
    digits, capitals = sum(map(str.isdigit, value)), sum(map(str.isupper, value))
    # In a generated value, neighbouring characters often differ in class: digit, small letter or capital.
    classes = "".join(
        ["0" if c.isdigit() else "a" if c.islower() else "A" if c.isupper() else c for c in value]
    )
    class_changes = sum(map(classes.count, ("aA", "a0", "0a", "A0", "0A")))
    is_mixed = digits > 1 or capitals > 0.25 * len(value)
    return (is_mixed and class_changes >= 0.18 * len(value)) or (
        class_changes > 2 and digits >= 0.3 * len(value)
    )


def count_character_classes(value: str) -> int:
    """How many of these a value has: small letters, capitals, digits."""
    return (value != value.upper()) + (value != value.lower()) + any(digit in value for digit in DIGITS)


def is_placeholder(value: str) -> bool:
    """Whether a value is a variable, a template's field or a note to fill something in."""
    if not value.strip("*xX.0") or value.startswith(("<", "{", "`", "%(", "#{")) or value in ("%s", "%v"):
        return True
    if value[0] in "$%" and (value[1:2] in "{(" or value.strip("$%").isidentifier()):
        return True
    lowered = value.lower()
    return any(word in lowered for word in _PLACEHOLDER_WORDS)


def is_secret_name(name: str) -> bool:
    """True of `DB_PASSWORD`, `apiKey` and `--auth-token`, but not of `TOKEN_URL` or `PUBLIC_KEY`."""
    words = name.lower().replace("-", " ").replace("_", " ").replace(".", " ").split()
    if not words or name in ("PWD", "key", "--key", "pass"):
        return False
    has_secret_word = "API_KEY" in name or any(word.endswith(_SECRET_ENDINGS) for word in words)
    if name.isupper() and has_secret_word:  # a variable such as `API_KEY_STAGING`
        return words[-1] not in _DESCRIPTORS and "PUBLIC" not in name
    if words[-1] == "key" or name.endswith("Key"):
        return not any(word.startswith(_NON_SECRET_KEY_KINDS) for word in words)
    return words[-1] in _SECRET_WORDS or words[-1].endswith(_SECRET_ENDINGS)


def find_tokens(text: str) -> Iterator[Span]:
    """Finds tokens by the format that their issuer gives them, such as `ghp_` and 36 letters or digits."""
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
