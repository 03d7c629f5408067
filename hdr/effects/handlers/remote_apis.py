"""HTTP requests that delete something at a service: by their method, their path or a GraphQL mutation."""

from __future__ import annotations

from hdr.effects.invocation import Invocation
from hdr.effects.plan_state import host_of
from hdr.effects.resource_names import deletes_resource
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Word
from hdr.util.hints import Sequence
from hdr.util.text import matches_word


def plan_request(invocation: Invocation, method: str, urls: Sequence[Word], body: str) -> None:
    """`method` is in upper case."""
    for url in urls:
        address, _, path = url.text.rpartition("://")[2].partition("?")[0].partition("/")
        last_part = path.rstrip("/").rpartition("/")[2]
        if address.endswith(word_list("elasticsearch_ports")):
            deletes_all = last_part == "_delete_by_query" and "match_all" in body
            if deletes_all or (method == "DELETE" and "/" not in path.strip("/")):
                invocation.add_action("data.wipe", f"{method} /{path}")
        elif method in ("GET", "HEAD", "OPTIONS") or not _is_real_service(host_of(address)):
            continue
        elif mutation := deleting_mutation(body):
            invocation.add_action("infra.delete-request", mutation)
        elif not is_minor_resource(path) and (method == "DELETE" or _path_deletes(path, last_part)):
            invocation.add_action("infra.delete-request", url.source)


def _is_real_service(host: str) -> bool:
    """False for a server in development. A host that is not known is most often that too."""
    return "." in host and not any(matches_word(pattern, host) for pattern in word_list("development_hosts"))


def _path_deletes(path: str, last_part: str) -> bool:
    is_deleting_path = f"/{path}".rstrip("/").replace("_", "-").lower().endswith(word_list("deleting_paths"))
    return is_deleting_path or deletes_resource(last_part.replace(".", "_"))


def is_minor_resource(path: str) -> bool:
    """The first parts of a path often name the owner and the project, so only its end counts."""
    parts = path.partition("?")[0].split("/")
    return any(part in word_list("minor_resources") for part in parts[3:] + parts[-2:])


def deleting_mutation(body: str) -> str:
    """Return the name of a GraphQL mutation that deletes a lasting resource, or an empty string."""
    rest = body.partition("mutation")[2].partition("{")[2].replace("\\n", " ").replace(UNKNOWN, " ")
    for before_arguments in rest.split("(")[:-1]:
        name = "".join([c if c.isalnum() or c == "_" else " " for c in before_arguments[-80:]]).split()[-1:]
        if name and (name[0] in word_list("deleting_mutations") or deletes_resource(name[0])):
            return name[0]
    return ""
