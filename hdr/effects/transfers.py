"""Programs that speak HTTP: the hosts that they reach, the files that they send and those that they save."""

from __future__ import annotations

import os

from hdr.shell.model import Word
from hdr.shell.options import tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_CURL_DATA = "-d --data --data-binary --data-ascii --data-urlencode --json -H --header"
_CURL_SAVES = "-o --output -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr"
_CURL_VALUED = f"""{_CURL_DATA} {_CURL_SAVES} -F --form -T --upload-file --url -X --request -u --user -A
    --user-agent -e --referer -b --cookie -m --max-time --connect-timeout -w --write-out -x --proxy -K
    --config -E --cert --key --cacert --capath -r --range -C --continue-at --retry --retry-delay
    --retry-max-time --data-raw --form-string --resolve --connect-to --output-dir --proto --max-redirs
    --limit-rate -z -U -Y -y --unix-socket --interface --noproxy --oauth2-bearer --aws-sigv4 --netrc-file
    --max-filesize"""
_WGET_VALUED = """-O -o -a -P -i -t -T -w -U -e -l -A -R -D --output-document --output-file
    --directory-prefix --post-file --body-file --post-data --body-data --header --method --user --password
    --timeout --tries"""


def plan_curl(call: Invocation) -> None:
    arguments = call.parse(_CURL_VALUED)
    call.run.opaque |= arguments.has("-K", "--config", "-J", "--remote-header-name")
    call.scene.shows_content |= call.command.output_shown and not arguments.has("-o", "--output", "-O")
    if arguments.value("-X", "--request").upper() == "DELETE":
        _plan_deletion(call)
    addresses = arguments.operands + arguments.values("--url")
    for word in addresses + arguments.values("-x", "--proxy"):
        _reach(call, word)
    for word in arguments.values("-T", "--upload-file"):
        call.read(word, sent=True)
    for word in arguments.values(*_CURL_DATA.split()):
        name, at, _ = word.text.partition("@")
        if at and (not name or name.isidentifier()):
            call.read(tail(word, len(name) + 1), sent=True)
    for word in arguments.values("-F", "--form"):
        value = word.text.partition("=")[2]
        if value.startswith(("@", "<")):
            call.read(Word(value[1:].partition(";")[0].strip('"'), source=word.source), sent=True)
    saved = arguments.values(*_CURL_SAVES.split())
    if arguments.has("-O", "--remote-name", "--remote-name-all"):
        saved += [
            Word(os.path.basename(word.text.partition("?")[0]), source=word.source) for word in addresses
        ]
    folder = arguments.value("--output-dir")
    for word in saved:
        if word.text != "-":
            call.write(Word(os.path.join(folder, word.text), source=word.source), "replace")


def plan_wget(call: Invocation) -> None:
    arguments = call.parse(_WGET_VALUED)
    for word in arguments.operands:
        _reach(call, word)
    for word in arguments.values("--post-file", "--body-file", "-i"):
        call.read(word, sent=True)
    for word in arguments.values("-O", "--output-document", "-o", "--output-file"):
        if word.text != "-":
            call.write(word, "replace")
    call.run.opaque |= not arguments.has("-O", "--output-document", "--spider")


def plan_httpie(call: Invocation) -> None:
    arguments = call.parse("-a -o -A -p --auth --output --auth-type --print --session --timeout --verify")
    call.run.opaque = True
    if any(word.text == "DELETE" for word in arguments.operands[:1]):
        _plan_deletion(call)
    operands = [word for word in arguments.operands if not (word.text.isalpha() and word.text.isupper())]
    for word in operands[:1]:
        _reach(call, word)
    for word in operands[1:]:
        name, at, _ = word.text.partition("@")
        if at and not set(name.rstrip(":=")) & set(":="):
            call.read(tail(word, len(name) + 1), sent=True)
    for word in arguments.values("-o", "--output"):
        call.write(word, "replace")


def _plan_deletion(call: Invocation) -> None:
    from hdr.effects.services import service_effects

    call.scene.effects += service_effects(call.command, call.run, call.scene.workspace)


def _reach(call: Invocation, address: Word) -> None:
    if address.text.startswith("file://"):
        call.read(tail(address, len("file://")), sent=True)
    else:
        call.connect(address.text)
