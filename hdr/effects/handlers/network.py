"""HTTP clients and clients of services: what they reach, send, save and delete."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.plan_state import host_of, is_loopback
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.shell.model import Command, Word
from hdr.shell.options import options_of, parse_options, tail
from hdr.util.hints import Sequence


def plan_curl(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    invocation.state.shows_content |= invocation.command.output_shown and not options.has(
        "-o", "--output", "-O"
    )
    addresses = options.operands + options.values("--url")
    bodies = options.values("-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json")
    uploads = options.values("-T", "--upload-file")
    usual_method = "GET" if options.has("-G", "--get") else "PUT" if uploads else ""
    method = options.value("-X", "--request") or usual_method
    _plan_request(invocation, method, addresses, bodies + options.values("-F", "--form", "--form-string"))
    for word in addresses if uploads else ():
        if (
            "://" in word.text
            and (host := host_of(word.text))
            and not (is_loopback(host) or word.text.startswith("smtp"))
        ):
            invocation.add_action("remote.copy", host)
    for word in addresses + options.values("-x", "--proxy"):
        invocation.request(word)
    for word in options.values(*word_list("curl_data_options")):
        name, at, _ = word.text.partition("@")
        if at and (not name or name.isidentifier()):
            invocation.read(tail(word, len(name) + 1), sent=True)
    for word in options.values("-F", "--form"):
        value = word.text.partition("=")[2]
        if value.startswith(("@", "<")):
            invocation.read(Word(value[1:].partition(";")[0].strip('"'), source=word.source), sent=True)
    saved = options.values(*word_list("curl_output_options"))
    if options.has("-O", "--remote-name", "--remote-name-all"):
        saved += [Word(os.path.basename(url.text.partition("?")[0]), source=url.source) for url in addresses]
    folder = options.value("--output-dir")
    for word in saved:
        if word.text != "-":
            invocation.write(Word(os.path.join(folder, word.text), source=word.source), "replace")


def plan_httpie(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    methods = [word for word in options.operands[:1] if word.text.isalpha() and options.operands[1:]]
    operands = [word for word in options.operands if word not in methods]
    if not options.has("--offline"):
        _plan_request(invocation, methods[0].text if methods else "", operands[:1], operands[1:])
    if operands:
        invocation.request(operands[0])
    for word in operands[1:]:
        name, at, _ = word.text.partition("@")
        if at and not set(name.rstrip(":=")) & set(":="):
            invocation.read(tail(word, len(name) + 1), sent=True)


def plan_wget(invocation: Invocation) -> None:
    options = invocation.options()
    bodies = options.values("--post-data", "--body-data", "--post-file", "--body-file")
    _plan_request(invocation, options.value("--method"), options.operands, bodies)


def _plan_request(invocation: Invocation, method: str, urls: Sequence[Word], bodies: Sequence[Word]) -> None:
    if (method or bodies) and "--help" not in invocation.texts:
        from hdr.effects.handlers.remote_apis import plan_request
        from hdr.effects.outward.requests import plan_sending_request

        body = " ".join([invocation.command.stdin or "", *[word.text for word in bodies]])
        plan_request(invocation, method.upper() or "POST", urls, body)
        for url in urls:
            plan_sending_request(invocation, method.upper() or "POST", url, body)


def plan_socket(invocation: Invocation) -> None:
    """`nc -e /bin/sh HOST` runs whatever the other end sends."""
    options = invocation.options()
    commands = [word.text for word in options.values("-e", "-c", "--exec", "--sh-exec")]
    addresses = [word.text.partition(":") for word in options.operands]  # socat's `EXEC:sh`
    commands += [command for kind, _, command in addresses if kind.upper() == "EXEC"]
    names = [command.replace(",", " ").partition(" ")[0].rpartition("/")[2] for command in commands]
    if any("shell" in built_in_catalogue().find(name).traits for name in names):
        invocation.add_action("network.run-download", "a network connection")


def plan_forge(invocation: Invocation) -> None:
    """Plan gh and glab: requests that delete, forced checkouts, and files that are sent as text."""
    options = invocation.options()
    operands = [word.text for word in options.operands]
    if operands[:1] == ["api"] and operands[1:]:
        from hdr.effects.handlers.remote_apis import deleting_mutation, is_minor_resource

        path = options.operands[1]
        fields = [word.text for word in options.values("-f", "--raw-field", "-F", "--field")]
        deletes = options.value("-X", "--method").upper() == "DELETE" and not is_minor_resource(path.text)
        if path.text == "graphql" and (mutation := deleting_mutation(" ".join(fields))):
            invocation.add_action("infra.delete-request", mutation)
        elif deletes or ("force=true" in fields and "/git/refs/" in path.text):
            invocation.add_action("infra.delete-request", path.source)
        if method := options.value("-X", "--method") or ("POST" if fields or options.has("--input") else ""):
            from hdr.effects.outward.requests import plan_sending_request

            host = (
                "" if "://" in path.text else "api.github.com/" if invocation.name == "gh" else "gitlab.com/"
            )
            body = " ".join([invocation.command.stdin or "", *fields])
            plan_sending_request(invocation, method.upper(), Word(host + path.text.lstrip("/")), body)
    if operands[:2] in (["pr", "checkout"], ["mr", "checkout"]) or operands[:1] == ["co"]:
        # Only the server knows the name of the request's branch.
        force = ["--force"] if options.has("-f", "--force") else []
        invocation.treat_as([Word(text) for text in ("git", "checkout", *force, "-b", "(pull request)")])
    for word in options.values("-F", "--body-file", "--notes-file", "--input"):
        invocation.read(Word(word.text.rpartition("=@")[2]), sent=True)


def plan_kubernetes(invocation: Invocation) -> None:
    options = invocation.options()
    verb, *targets = [word.text for word in options.operands] or [""]
    layout = options.value("-o", "--output")
    shows_data = layout in ("yaml", "json") or ".data" in layout
    if verb == "get" and shows_data and targets and targets[0].partition("/")[0] in ("secret", "secrets"):
        from hdr.effects.exposure import report_secret

        report_secret(invocation, "a cluster's secret")
    if verb != "delete" or (options.has("--dry-run") and options.value("--dry-run") != "none"):
        return
    kinds = {target.partition("/")[0] for target in targets if "/" in target} or set(targets[:1])
    is_harmless = bool(kinds) and kinds.issubset(word_list("disposable_cluster_kinds"))
    if not is_harmless or options.has("--all", "-A", "--all-namespaces"):
        invocation.add_action(
            "infra.cluster-delete", " ".join([word.source for word in options.operands[1:4]])
        )


def plan_containers(invocation: Invocation) -> None:
    """`docker rm -f $(docker ps -aq)` removes other people's containers too."""
    operands = options_of(invocation.program, invocation.words, end_after=0).operands
    if invocation.name.endswith("-compose"):
        operands = [Word("compose"), *invocation.words]
    if operands and operands[0].text == "compose":
        _plan_compose(invocation, operands[1:])
    elif operands and operands[0].text == "container":
        operands = operands[1:]
    if not operands or operands[0].text not in ("rm", "rmi"):
        return
    options = parse_options(operands[1:])
    sources = [word.origin[-1] for word in options.operands if word.origin]
    if (options.has("-a", "--all") or any(map(_lists_all_containers, sources))) and not options.has("--help"):
        invocation.add_action(
            "infra.every-container", "every image" if operands[0].text == "rmi" else "every container"
        )


def _plan_compose(invocation: Invocation, words: Sequence[Word]) -> None:
    """Volumes are disposable if the project is named for tests, or else every file that declares them is."""
    options = options_of(built_in_catalogue().find("docker-compose"), words, end_after=0)
    named = options.values("-p", "--project-name")[-1:] or options.values("-f", "--file")
    if named and all(_is_named_for_tests(word.text) for word in named) and not invocation.command.remote:
        for effect in invocation.state.effects:
            effect.for_tests |= effect.kind == "run" and effect.by is invocation.run


def _is_named_for_tests(path: str) -> bool:
    folder_and_name = " ".join(path.split("/")[-2:])
    parts = "".join([each if each.isalnum() else " " for each in folder_and_name]).split()
    return not set(parts).isdisjoint(word_list("test_stack_words"))


def _lists_all_containers(command: Command) -> bool:
    options = parse_options(command.words[1:], "--format")
    subcommand = " ".join([word.text for word in options.operands])
    return subcommand in word_list("container_listings") and not options.has("-f", "--filter")
