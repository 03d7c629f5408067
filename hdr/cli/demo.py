"""`hdr demo`."""

import json
import shutil
import tempfile
import textwrap
from dataclasses import asdict
from pathlib import Path

import click

from hdr.cli.common import VERDICT_COLOURS, json_option, print_json, say
from hdr.demo import Demo, Scene
from hdr.util.text import shell_word


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the scratch repository, to try other commands there.")
@json_option
def command(keep: bool, as_json: bool) -> None:
    """Watch a scripted agent being guarded. Needs no harness or key.

    It works in a scratch repository with a scratch home, and leaves nothing behind.
    """
    folder = Path(tempfile.mkdtemp(prefix="hdr-demo-"))
    width = min(shutil.get_terminal_size().columns, 110)
    try:
        demo = Demo(folder)
        demo.prepare()
        if as_json:
            scenes = [asdict(scene) for scene in demo.scenes()]
            print_json({"calls": scenes, "report": json.loads(demo.hdr("report", "--json"))})
            return
        for scene in demo.scenes():
            _show(scene, width)
        say("$ hdr report", bold=True)
        say(demo.hdr("report", COLUMNS=str(width)))
        if keep:
            home, root = shell_word(demo.environ["HOME"]), shell_word(str(demo.root))
            say(f"Look around with: XDG_STATE_HOME={home}/.local/state hdr --root {root} log")
        say("To guard a repository of your own, run `hdr init` in it.")
    finally:
        if not keep:
            shutil.rmtree(folder)


def _show(scene: Scene, width: int) -> None:
    say(scene.story)
    say(f"  {scene.verdict:8}{scene.call}", colour=VERDICT_COLOURS[scene.verdict], bold=True)
    for text in scene.said:
        for line in text.splitlines():
            say(
                textwrap.fill(
                    line,
                    max(width, 30),
                    initial_indent=" " * 10,
                    subsequent_indent=" " * 10,
                    break_on_hyphens=False,
                )
            )
    say()
