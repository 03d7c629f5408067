"""Which hosts a secret belongs to, by the name of its variable or the kind of its token."""

from __future__ import annotations

from hdr.secrets.scanning import ROWS, WORDS

_MIN_WORD_LENGTH = 3


def domains_of(name: str) -> list[str]:
    """The domains of the services that a name such as `OPENAI_API_KEY` mentions, if hdr knows them."""
    rows = [row.partition(":") for row in ROWS["services"]]
    words = set(_words(name))
    return [domain for names, _, domains in rows if words & set(names.split()) for domain in domains.split()]


def is_known_service(host: str) -> bool:
    return _is_in(host, [domain for row in ROWS["services"] for domain in row.partition(":")[2].split()])


def is_own_host(name: str, host: str) -> bool:
    """Whether the host is the known service's, or else resembles the name."""
    domains = domains_of(name)
    if any(f".{domain}." in f".{host}" for domain in domains):  # `api.openai.com.example.net`
        return _is_in(host, domains)
    return _is_in(host, domains) or any(word in host for word in service_words(name))


def service_words(name: str) -> list[str]:
    """`weather` for `WEATHER_API_KEY`, and nothing for `API_KEY`."""
    general = (*WORDS["secret_endings"], *WORDS["secret_last_words"], *WORDS["general_name_words"])
    return [word for word in _words(name) if len(word) >= _MIN_WORD_LENGTH and word not in general]


def _words(name: str) -> list[str]:
    return name.lower().replace("-", "_").split("_")


def _is_in(host: str, domains: list[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)
