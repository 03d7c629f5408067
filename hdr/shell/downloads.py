"""Notes which files a download fills, since the same text may go on to run them."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options
from hdr.shell.written_files import record_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.shell.walk_state import CommandContext

_CURL_VALUED = (
    "-o --output --output-dir -H --header -d --data -X --request -u --user -A -e -m -x -F -T -w -b -c"
)
_WGET_VALUED = "-O --output-document -P --directory-prefix -o -a -t -T -U --header"


def note_download(context: CommandContext) -> None:
    if context.command.program == "wget":
        options = Options(context.arguments, _WGET_VALUED)
        targets, folder = options.values("-O --output-document"), options.value("-P --directory-prefix")
        keeps_names = not targets
    else:
        options = Options(context.arguments, _CURL_VALUED)
        targets, folder = options.values("-o --output"), options.value("--output-dir")
        keeps_names = options.has("-O --remote-name")
    if keeps_names:
        targets += [Word(url.text.partition("?")[0].rpartition("/")[2]) for url in options.operands]
    for target in () if context.frame.remote else targets:
        path = Word(f"{folder.text}/{target.text}") if folder else target
        record_write(context.walker, path, context.scope.cwd, Word(UNKNOWN, origin=[context.command]))
