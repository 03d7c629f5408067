"""zsh's arrays, modifiers and glob qualifiers, and commands that a shell would reject."""

import shutil
import subprocess

import pytest

from hdr.engine.assess import assess
from hdr.events import Call
from hdr.shell.walker import commands_of
from hdr.workspace import Workspace
from tests.effects.judge import busy

__all__ = ["busy"]

needs_zsh = pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")


def verdict(project, command, user_shell, harness_shell=""):
    call = Call("call", "shell", "Bash", str(project.root), command=command, shell=harness_shell)
    return assess(call, Workspace(str(project.root), project.env | {"SHELL": user_shell})).verdict


@needs_zsh
@pytest.mark.parametrize(
    "words",
    [
        "$a",
        '"$a" "${a[@]}" $a[@]',
        "$a[1] ${a[2]} $a[-1] $a[0] $a[9] $a[$i]",
        "$x ${=x} $empty",
        "$f:h $f:t $f:r $f:e ${f:t:r} $f:h:h $f:u $f:h/x $f:a",
        '"$f:h" $a:t $x:8080 ${f:-b} $a[2]:h',
        "*(.) *(/) *(@) *(^/)",
        "*.py(N) *.none(N) none(N) **/*.py(.:t:r)",
        "*(D.) *(/F) *(/^F)",
    ],
)
def test_words_expand_as_in_zsh(tmp_path, words):
    for name in ("a.py", ".hidden", "full/b.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "empty").mkdir()
    text = f"a=(build 'my/src dir'); x='p q'; f=src/lib/app.py; i=2; empty=; printf '%s\\n' {words}"
    real = subprocess.run(["zsh", "-fGc", text], cwd=tmp_path, capture_output=True, text=True, check=True)
    found = commands_of(text, str(tmp_path), {}, shell="zsh")[-1].words[2:]
    assert sorted(word.text for word in found) == sorted(real.stdout.splitlines())


@pytest.mark.parametrize(
    ("command", "in_bash", "in_zsh", "in_either"),
    [
        ("a=(build src); rm -rf $a", "pass", "ask", "ask"),
        ("a=(src build); rm -rf ${a[1]}", "pass", "ask", "ask"),
        ("a=(build src); rm -rf ${a[1]}", "ask", "pass", "ask"),
        ("f=src/app.py; rm -rf $f:h", "pass", "ask", "ask"),
        ("for f in src/*.py; do rm -rf $f:h; done", "pass", "ask", "ask"),
        ("for f in **/*.py(N); do echo $f; done", "deny", "pass", "pass"),
        ("rm src/*.py(N)", "deny", "ask", "ask"),
        ("rm -r build/*(DN)", "pass", "pass", "pass"),
        ("rm src/*.(py|ts)", "deny", "ask", "ask"),
        ("zsh -c 'a=(build src); rm -rf $a'", "ask", "ask", "ask"),
        ("bash -c 'a=(build src); rm -rf $a'", "pass", "pass", "pass"),
    ],
)
def test_the_agents_shell_decides(busy, command, in_bash, in_zsh, in_either):
    found = [verdict(busy, command, shell).name for shell in ("/bin/bash", "/bin/zsh", "")]
    assert found == [in_bash, in_zsh, in_either]
    assert verdict(busy, command, "/bin/zsh", harness_shell="bash").name == in_bash


@needs_zsh
def test_only_text_that_the_shell_rejects_goes_back_to_the_agent(busy):
    assert verdict(busy, "echo 'never closed", "/bin/zsh").rule_ids == ["shell.syntax-error"]
    assert verdict(busy, "for f (src) rm -r $f", "/bin/zsh").rule_ids == ["shell.unreadable"]
    assert verdict(busy, "ls *(e:'rm -r src':)", "/bin/zsh").rule_ids == ["shell.unreadable"]


def test_a_mistake_needs_no_person_and_nothing_of_it_runs(project):
    agent = project.agent()
    answer = agent.shell("touch ran\necho $(touch ran) 'never closed")
    assert answer.decision == "deny"
    assert "a ' is never closed on line 2" in answer.reason
    assert "hdr accept" not in answer.reason
    assert not (project.root / "ran").exists()
    assert "Nothing needs you" in project.hdr("report").stdout
