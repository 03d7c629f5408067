"""`hdr export`."""

import os
import time

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.report import scope_options
from hdr.report.journals import HARMLESS
from hdr.report.suggest import quote
from hdr.util.errors import HdrError
from hdr.util.text import pluralize
from hdr.workspace import Workspace


@click.command("export")
@click.argument("file", required=False, type=click.Path())
@click.option("--output", "-o", metavar="FILE", type=click.Path(), help="The same as FILE.")
@scope_options
@click.option("--otlp", metavar="URL", help="Send traces to this OTLP/HTTP receiver, in place of a bundle.")
@json_option
def command(
    file: str | None,
    output: str | None,
    session: str | None,
    since: float,
    everywhere: bool,
    otlp: str | None,
    as_json: bool,
) -> None:
    """Write sessions to a redacted, verifiable bundle.

    It takes this repository's sessions, unless options name others. Without FILE, the bundle goes
    to hdr's own folder. `hdr report FILE...` reads bundles. Nothing is sent anywhere without --otlp.
    """
    from hdr.report.progress import progress
    from hdr.report.selection import select

    if sum(target is not None for target in (file, output, otlp)) > 1:
        raise click.UsageError("Give one of FILE, --output and --otlp.")
    workspace = current_workspace()
    selection = select(workspace, session=session, since=since, everywhere=everywhere)
    if not selection.keys:
        raise HdrError("there is no session to export", hint="`hdr report --all` lists the sessions.")
    sessions = len(selection.keys)
    result: dict[str, object]
    with progress("Exporting") as selection.progress:
        if otlp is not None:
            try:
                from hdr.report.otlp import send
            except ImportError:
                raise HdrError(
                    "--otlp needs the OpenTelemetry SDK",
                    hint="Install hdr with its extra `otlp`: pip install '.[otlp]' in hdr's checkout.",
                ) from None
            spans = send(workspace, selection, otlp)
            result, lines = (
                {"spans": spans},
                [f"Sent {pluralize(sessions, 'session')} as {pluralize(spans, 'span')}."],
            )
        else:
            from hdr.report.bundle import write_bundle

            path = _file_for(workspace, file or output)
            written = write_bundle(workspace, selection, path)
            damaged = [s["key"] for s in written if any(p["kind"] not in HARMLESS for p in s["problems"])]
            result = {"bundle": path, "damaged": damaged}
            lines = [f"Wrote {pluralize(sessions, 'session')}. To read the bundle: hdr report {quote(path)}"]
            lines += [
                f"The journal of {key} is not as hdr wrote it, and the bundle says so." for key in damaged
            ]
    if as_json:
        print_json({"version": 1, "sessions": sessions, **result})
    else:
        say("\n".join(lines))


def _file_for(workspace: Workspace, given: str | None) -> str:
    """By default not in the work tree, where the next `git add` would take it."""
    if not given:
        folder = workspace.state.home / "exports"
        folder.make()
        given = folder.path
    return os.path.join(given, time.strftime("hdr-%Y%m%d-%H%M%S.zip")) if os.path.isdir(given) else given
