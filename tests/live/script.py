"""What the scripted model does, in terms that belong to no harness, and what it heard back."""

import itertools
import os
import threading
from dataclasses import dataclass, field


@dataclass(eq=False)
class Step:
    """One model turn. `heard` is all that the harness sent back after it; None if it never called again."""

    kind: str
    fields: dict
    steps: list["Step"] = field(default_factory=list)
    heard: str | None = None


def shell(command, **fields):
    """`workdir="sub"` works where the harness's tool has such an argument."""
    return Step("shell", {"command": command, **fields})


def read(path):
    return Step("read", {"path": path})


def write(path, content):
    return Step("write", {"path": path, "content": content})


def edit(path, old, new):
    """`old` and `new` are whole lines without their line ends."""
    return Step("edit", {"path": path, "old": old, "new": new})


def tool(name, **arguments):
    """A call by the harness's own names."""
    return Step("tool", {"name": name, "arguments": arguments})


def subagent(*steps):
    return Step("subagent", {"prompt": f"SUBTASK-{os.urandom(4).hex()}"}, list(steps))


def say(text="done"):
    """End the turn. If the harness sends the model back to work, the script goes on."""
    return Step("say", {"text": text})


def person(action):
    """Call `action()` between two turns, while no tool runs."""
    return Step("person", {"action": action})


class Script:
    """Plays the main agent's steps and, in a lane of their own, each subagent's."""

    def __init__(self, steps):
        self.steps = list(steps)
        self.opening = ""  # all that the main agent was sent before its first turn
        self.errors = []
        self.lock = threading.Lock()
        self._lanes = {"": iter(self.steps)}
        self._last = {}
        self._numbers = itertools.count(1)

    def lane_of(self, first_messages):
        return next((lane for lane in self._lanes if lane and lane in first_messages), "")

    def next_step(self, lane, news):
        """`news` is what the harness added to the conversation since the model last spoke."""
        if lane in self._last:
            self._last[lane].heard = news
        elif not lane:
            self.opening = news
        step = next(self._lanes[lane], None) or say()
        while step.kind == "person":
            step.fields["action"]()
            step.heard = ""
            step = next(self._lanes[lane], None) or say()
        if step.kind == "subagent":
            self._lanes[step.fields["prompt"]] = iter(step.steps)
        self._last[lane] = step
        return step

    def new_id(self):
        return f"call_{next(self._numbers):03d}{os.urandom(4).hex()}"

    def unheard(self):
        every = [*self.steps, *[inner for step in self.steps for inner in step.steps]]
        return [step for step in every if step.heard is None and step.kind != "say"]
