"""`hdr demo`: plays the scenes of scenes.toml, and prints what hdr answers."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from hdr.cli.common import json_option, print_json, say
from hdr.cli.demo.agent import Played, PlayedAgent, screen_width, show_call
from hdr.cli.demo.scratch import Scratch, new_scratch
from hdr.util.text import shell_word


@dataclass
class ScriptedCall:
    """One of the `calls` in scenes.toml, which describes the fields."""

    story: str = ""
    command: str = ""
    file: str = ""
    old: str = ""
    new: str = ""
    last_message: str = ""
    person_writes: dict[str, str] = field(default_factory=dict)


@click.command()
@click.option("--keep", is_flag=True, help="Keep the scratch repository, to try other commands there.")
@json_option
def demo(keep: bool, as_json: bool) -> None:
    """Watch hdr guard a scripted agent.

    It needs no harness and no key. The calls go through the real hook, in a scratch repository with a
    scratch home. Both are deleted afterwards.
    """
    with new_scratch("hdr-demo-", keep=keep) as scratch:
        if as_json:
            calls = [{"story": call.story, **vars(played)} for call, played in _play(scratch)]
            print_json({"calls": calls, "report": json.loads(scratch.output_of("hdr", "report", "--json"))})
            return
        for number, (call, played) in enumerate(_play(scratch)):
            if call.story:
                say(f"\n{call.story}" if number else call.story)
            show_call(played)
        _show_report(scratch)
        if keep:
            home, root = shell_word(str(scratch.home)), shell_word(str(scratch.root))
            say(f"Look around with: XDG_STATE_HOME={home}/.local/state hdr --root {root} report")
        say("Play the agent yourself with `hdr tutorial`, or guard your repository with `hdr init`.")


def _show_report(scratch: Scratch) -> None:
    say("\nLater, `hdr report` lists what waits for you. These are its headings:")
    scratch.environ["COLUMNS"] = str(screen_width())
    for line in scratch.output_of("hdr", "report").splitlines():
        if line.startswith("  ! "):
            say(line)
    say()


def _play(scratch: Scratch) -> Iterator[tuple[ScriptedCall, Played]]:
    scenes = tomllib.loads(Path(__file__).with_name("scenes.toml").read_text(encoding="utf-8"))
    scratch.write(scenes["files"])
    scratch.output_of("sh", "-ec", scenes["setup"])
    agent = PlayedAgent(scratch, "demo", scratch.root)
    agent.start()
    for call in (ScriptedCall(**fields) for fields in scenes["calls"]):
        scratch.write(call.person_writes)
        if call.last_message:
            yield call, agent.end_turn(call.last_message)
        else:
            yield call, agent.edit(call.file, call.old, call.new) if call.file else agent.run(call.command)
