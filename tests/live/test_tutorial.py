"""The tutorial's picture of a real agent is what Claude Code draws in a terminal."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.demo.tutorial_page import blocks, match
from tests.live.harnesses import DRIVERS, PROMPT
from tests.live.models import Model
from tests.live.rig import init, leave_the_network, program, tool_path
from tests.live.script import Script, shell
from tests.live.terminal import Terminal


def screen_at_the_question(project):
    leave_the_network()
    driver = DRIVERS["claude"](project)
    model = Model(Script([shell("git reset --hard")]), driver)
    env = driver.launch(model.url, [])[1] | {"PATH": tool_path(project), "HTTPS_PROXY": model.url}
    command = [program("claude"), "--permission-mode", "default", PROMPT]
    try:
        with Terminal(project, *command, size=(100, 40), env=env) as terminal:
            return terminal.wait_for("git.discard", "Do you want to proceed?", seconds=60)
    finally:
        model.shutdown()
        model.server_close()


def test_claude_code_asks_as_the_tutorial_shows(project):
    project.write("shop.py", "")
    init(project, "claude")
    project.write("shop.py", "# an experiment\n")
    first_run_is_over = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(project.root): {"hasTrustDialogAccepted": True}},
    }
    project.write(project.home / ".claude.json", json.dumps(first_run_is_over))
    with ThreadPoolExecutor(1) as thread:  # a network namespace is entered for good
        screen = thread.submit(screen_at_the_question, project).result()
    ((_, shown),) = blocks("text")
    assert match(f"…{shown}…", screen), screen
