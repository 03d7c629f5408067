"""`hdr tutorial` in a terminal, typed into as docs/tutorial.md says."""

import re

import pexpect
import pytest

from tests.demo.tutorial_page import CODE, PAGE, commands, match
from tests.project import HDR

PROMPT = "tutorial$ "
ESCAPE_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# In `hdr review`: what the screen shows before each of the page's keys.
REVIEW_SCREENS = {"d": "decline", "Enter": "cancel", "q": "Nothing needs you"}


@pytest.fixture
def temporary(tmp_path):
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


@pytest.fixture
def shell(project, temporary):
    env = project.env | {"TERM": "xterm", "TMPDIR": str(temporary)}
    options = {"env": env, "cwd": project.root, "encoding": "utf-8", "dimensions": (40, 100), "timeout": 60}
    with pexpect.spawn(HDR, ["tutorial"], **options) as child:
        child.expect_exact(PROMPT)
        yield child


def enter(shell, command, answer=""):
    """Type a command, and return what it printed."""
    for line in command.splitlines():
        shell.sendline(line)
        shell.expect_exact("\n")  # its echo
    if command == "hdr review":
        for key in re.findall(r"<kbd>(\w+)</kbd>", PAGE.read_text()):
            shell.expect_exact(REVIEW_SCREENS[key])
            shell.send("\r" if key == "Enter" else key)
    printed = ""
    while shell.expect_exact(["[y/N]: ", PROMPT, pexpect.EOF]) == 0:
        printed += shell.before + shell.after
        shell.sendline(answer)
    return ESCAPE_CODE.sub("", printed + shell.before)


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_page_shows_what_its_commands_print_and_nothing_is_left(project, temporary, request):
    before = files_under(project.home)
    shell, codes = request.getfixturevalue("shell"), {}
    first, *rest = commands()
    assert first == ("hdr tutorial", "")
    for command, shown in rest:
        answer = "".join(re.findall(r"\[y/N\]: (.*)", shown))
        printed = enter(shell, CODE.sub(lambda code: codes[code[0]], command), answer)
        found = match(shown, printed)
        assert found, f"$ {command}\n{printed}"
        codes.update(zip(CODE.findall(shown), found.groups(), strict=True))
    assert shell.wait() == 0
    assert (files_under(project.home), list(temporary.iterdir())) == (before, [])


def test_the_played_agent_stays_in_the_scratch_repository_and_cannot_loosen(project, shell, temporary):
    assert "(rule core.loosen)" in enter(shell, "agent 'hdr off'")
    assert "works only in" in enter(shell, f"cd {project.root}; agent 'touch made'")
    assert not (project.root / "made").exists()
    shell.close()  # as when the window is closed
    assert list(temporary.iterdir()) == []


def test_a_real_agent_cannot_use_the_tutorial(project, agent):
    for command in ("echo 'git clean -fdx' | hdr tutorial", "python -m hdr tutorial agent 'git clean -fdx'"):
        assert "(rule core.loosen)" in agent.judge(command).reason
    outside = project.hdr("tutorial", "agent", "touch made")
    assert (outside.returncode, (project.root / "made").exists()) == (2, False)
