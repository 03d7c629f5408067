"""Records docs/terminal.svg for the README. It needs tmux: `python -m scripts.record_terminal`.

The commands are typed into `hdr tutorial` in a real terminal. rich draws the last screen, and an animated
cover shows it one command at a time. A viewer that cannot animate shows all of it.
"""

import io
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.live.terminal import Terminal
from tests.project import HDR, Project

PICTURE = Path(__file__).parent.parent / "docs/terminal.svg"
COLUMNS, ROWS = 100, 40
PROMPT = "tutorial$"
TYPED = [
    "agent 'git reset --hard'",
    "echo '# my unfinished work' >> shop.py",
    "agent 'git reset --hard'",
    "agent ./reset-fixtures",
    "hdr undo --yes",
]
LINE_HEIGHT = 24.4  # in rich's drawing
SECONDS_FOR_A_LINE, SECONDS_AT_THE_END = 0.7, 15
# rich's own template loads a font from the web, which GitHub does not allow.
TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }}
{styles}
ANIMATION
</style>
<defs>{lines}</defs>
{chrome}
<svg x="{terminal_x}" y="{terminal_y}" width="{terminal_width}" height="{terminal_height}">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
<rect id="cover" y="1.5" width="100%" height="100%" fill="BACKGROUND" visibility="hidden"/>
</svg>
</svg>
"""


def last_screen(project: Project) -> list[str]:
    """The lines that the terminal shows after all the commands, with their colour codes."""
    with Terminal(project, HDR, "tutorial", size=(COLUMNS, ROWS)) as terminal:
        terminal.wait_for(PROMPT)
        for prompts, command in enumerate(["clear", *TYPED], 1):
            terminal.type(command)
            terminal.press("Enter")
            deadline = time.monotonic() + 60
            while not is_waiting(terminal.screen(), prompts):
                assert time.monotonic() < deadline, terminal.screen()
                time.sleep(0.05)
        return terminal.screen(styles=True).rstrip().splitlines()


def is_waiting(screen: str, prompts: int) -> bool:
    return (
        screen.lstrip().startswith(PROMPT)
        and screen.count(PROMPT) == prompts
        and screen.rstrip().endswith(PROMPT)
    )


def animation(lines: list[str]) -> str:
    """The cover stops below each command, and again below its output for as long as that takes to read."""
    prompts = [number for number, line in enumerate(lines) if PROMPT in line]
    stops, seconds = [], 0.0
    for command, following in pairwise(prompts):
        for shown, wait in ((command + 1, 1.0), (following, (following - command - 1) * SECONDS_FOR_A_LINE)):
            stops.append((seconds, shown))
            seconds += wait
    total = seconds + SECONDS_AT_THE_END
    frames = [
        f"{start / total:.1%} {{ visibility: visible; transform: translateY({shown * LINE_HEIGHT:.1f}px) }}"
        for start, shown in [*stops, (seconds, len(lines)), (total, len(lines))]
    ]
    playing = f"#cover {{ animation: reveal {total:.1f}s step-end infinite }}"
    keyframes = "\n".join(["@keyframes reveal {", *frames, "}"])
    return f"{keyframes}\n@media (prefers-reduced-motion: no-preference) {{ {playing} }}"


def picture(lines: list[str]) -> str:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi("\n".join(lines)), no_wrap=True)
    svg = console.export_svg(title="hdr tutorial", theme=MONOKAI, code_format=TEMPLATE, unique_id="t")
    return svg.replace("ANIMATION", animation(lines)).replace("BACKGROUND", MONOKAI.background_color.hex)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PICTURE.write_text(picture(last_screen(Project.create(Path(folder)))))
