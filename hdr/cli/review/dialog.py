"""The screen that shows a plan and waits for Enter, and the one that only shows a text."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Input, Static

from hdr.cli.common import Line
from hdr.cli.review.jobs import Jobs
from hdr.cli.review.model import Choice, Paragraph, Plan, Span
from hdr.cli.review.panes import TextPane


def key_hints(*hints: tuple[str, str]) -> Text:
    return Text("  ").join(Text.assemble((key, "bold cyan"), f" {meaning}") for key, meaning in hints)


class TextScreen(Screen[None]):
    BINDINGS = [Binding("escape,enter,q,question_mark", "dismiss")]

    def __init__(self, text: list[Paragraph]) -> None:
        super().__init__()
        self._text = text

    def compose(self) -> ComposeResult:
        yield TextPane("text")
        yield Static(key_hints(("esc", "back")), classes="keys")

    def on_mount(self) -> None:
        self.query_one(TextPane).show(self._text)


class PlanScreen(Screen[list[Line] | None]):
    """Ends with the outcome, or with None if nothing was done."""

    BINDINGS = [
        Binding("escape,q,n", "cancel"),
        Binding("enter,y", "confirm"),
        Binding("up", "scroll(-1)"),
        Binding("down", "scroll(1)"),
    ]

    def __init__(self, choice: Choice, jobs: Jobs) -> None:
        super().__init__()
        self._choice, self._jobs = choice, jobs
        self._plan: Plan | None = None  # the one on the screen
        self._is_working = False
        self._pane, self._problem = TextPane("text"), Static(classes="message")
        self._keys, self._input = Static(classes="keys"), Input(choice.default, compact=True)

    def compose(self) -> ComposeResult:
        yield self._pane
        yield self._problem
        if self._choice.question:
            self._pane.can_focus = False
            yield Static(Text(self._choice.question, "bold"), classes="keys")
            yield self._input
        yield self._keys

    def on_mount(self) -> None:
        self.set_focus(self._input if self._choice.question else self._pane)
        self._pane.border_title = Text(f"Plan: {self._choice.label}")
        self._pane.show([Paragraph([Span("Working out the plan...", "dim")])])
        self._wait_for_key("")
        self._jobs.start("plan", self._choice.plan, self, self._show_plan, self._show_no_plan)

    def _show_plan(self, plan: Plan, problem: str = "") -> None:
        self._plan = plan
        self._pane.show(plan.text)
        self._wait_for_key(problem)

    def _show_no_plan(self, problem: str) -> None:
        self._show_plan(Plan([Paragraph([Span(f"Cannot {self._choice.label}: {problem}", "red")])], None))

    def _wait_for_key(self, problem: str) -> None:
        self._is_working = False
        self._problem.update(Text(problem, "bold red"))
        self._problem.display = bool(problem)
        hints = [("enter", self._choice.label), ("esc", "cancel"), ("↑↓", "scroll")]
        self._keys.update(key_hints(*hints if self._plan and self._plan.carry_out else [("esc", "back")]))

    def action_scroll(self, rows: int) -> None:
        self._pane.scroll_relative(y=rows, animate=False)

    def action_cancel(self) -> None:
        if not self._is_working and self.is_active:
            self.dismiss(None)

    def on_input_submitted(self) -> None:
        self.action_confirm()

    def action_confirm(self) -> None:
        if self._plan is None or self._is_working:
            return
        if self._plan.carry_out is None:
            self.action_cancel()
            return
        self._is_working = True
        self._keys.update(Text("Working..."))
        work = partial(_carry_out, self._choice, self._plan, self._input.value)
        self._jobs.start("change", work, self, self._finish, self._wait_for_key)

    def _finish(self, result: Plan | list[Line]) -> None:
        if isinstance(result, Plan):
            self._show_plan(
                result,
                "Something changed while you read the plan, so nothing was done. This is the new plan.",
            )
        else:
            self.dismiss(result)


def _carry_out(choice: Choice, shown: Plan, typed: str) -> Plan | list[Line]:
    """An agent may still be running, so the plan is made again. If it differs, it is returned."""
    plan = choice.plan()
    return plan.carry_out(typed) if plan.carry_out and plan.is_same_as(shown) else plan
