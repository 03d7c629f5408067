"""`hdr export`."""

import os
import time

import click

from hdr.cli.common import current_workspace, json_option, print_json, say
from hdr.cli.progress import progress_bar
from hdr.cli.scope import scope_options
from hdr.report.formatting import quote
from hdr.report.journals import is_damage
from hdr.report.sessions import SessionFilter, SessionSelection, select
from hdr.util.errors import HdrError
from hdr.util.text import pluralize
from hdr.workspace import Workspace


@click.command()
@click.argument("file", required=False, type=click.Path())
@click.option("--output", "-o", metavar="FILE", type=click.Path(), help="The same as FILE.")
@scope_options
@click.option("--otlp", metavar="URL", help="Send traces to this OTLP/HTTP receiver, in place of a bundle.")
@click.option(
    "--messages", is_flag=True, help="Keep the prompts and the agent's last messages in the bundle."
)
@json_option
def export(
    file: str | None,
    output: str | None,
    wanted: SessionFilter,
    otlp: str | None,
    messages: bool,
    as_json: bool,
) -> None:
    """Write sessions to a redacted, verifiable bundle.

    It takes this repository's sessions, unless options name others. Without FILE, the bundle goes
    to hdr's own folder. `hdr report FILE...` reads bundles. Nothing is sent anywhere without --otlp.
    """
    from hdr.report.bundle import write_bundle

    if sum(target is not None for target in (file, output, otlp)) > 1:
        raise click.UsageError("Give one of FILE, --output and --otlp.")
    if messages and otlp is not None:
        raise click.UsageError("--messages is for bundles. Traces never hold prompts or messages.")
    workspace = current_workspace()
    selection = select(workspace, wanted)
    if not selection.keys:
        raise HdrError("there is no session to export", hint="`hdr report --all` lists the sessions.")
    sessions = pluralize(len(selection.keys), "session")
    result: dict[str, object]
    with progress_bar("Exporting") as selection.progress:
        if otlp is not None:
            spans = _send(workspace, selection, otlp)
            result, lines = {"spans": spans}, [f"Sent {sessions} as {pluralize(spans, 'span')}."]
        else:
            path = _bundle_path(workspace, file or output)
            written = write_bundle(workspace, selection, path, with_messages=messages)["sessions"]
            damaged = [each["key"] for each in written if any(map(is_damage, each["problems"]))]
            result = {"bundle": path, "damaged": damaged}
            lines = [f"Wrote {sessions}. To read the bundle: hdr report {quote(path)}"]
            for key in damaged:
                lines.append(f"The journal of {key} is not as hdr wrote it, and the bundle says so.")
    if as_json:
        print_json({"version": 1, "sessions": len(selection.keys), **result})
    else:
        say("\n".join(lines))


def _send(workspace: Workspace, selection: SessionSelection, url: str) -> int:
    try:
        from hdr.report.otlp import send
    except ImportError:
        hint = "Install hdr with its extra `otlp`: pip install '.[otlp]' in hdr's checkout."
        raise HdrError("--otlp needs the OpenTelemetry SDK", hint=hint) from None
    return send(workspace, selection, url)


def _bundle_path(workspace: Workspace, given: str | None) -> str:
    """The default is outside the work tree, so that the next `git add` does not pick the bundle up."""
    if not given:
        folder = workspace.state.folder / "exports"
        folder.make()
        given = folder.path
    return os.path.join(given, time.strftime("hdr-%Y%m%d-%H%M%S.zip")) if os.path.isdir(given) else given
