"""The parser and the walker against real bash and shfmt."""

import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN, Unreadable
from hdr.shell.parser import parse
from hdr.shell.syntax import Simple, Token
from hdr.shell.walker import commands_of
from tests.project import BIN
from tests.shell.scripts import scraps, scripts

SCALE = int(os.environ.get("HDR_TEST_SCALE", "1"))
IS_MODERN = (
    subprocess.run(["bash", "-c", "((BASH_VERSINFO[0] * 10 + BASH_VERSINFO[1] >= 52))"]).returncode == 0
)
needs_modern_bash = pytest.mark.skipif(not IS_MODERN, reason="an older bash lacks some of the grammar")

VALID = [
    "cat <<A <<-'B' | tail; echo x\n1\nA\n\t2\n\tB",
    "x=$(cat <<E\n)'\nE\n)",
    "x=$(cat <<E\ntext\nE)",
    "x=$(case a in a) b;; esac)",
    "x=$(# )\n)",
    "cat <<E\nnever ended",
    "cat <<E\n```sh\nit's $( open\nE",
    "echo `if`",
    "((a); b)",
    "echo $((a) | b) $[1+2] $(( (1) ))",
    "a[1 + 2]=x b=(1 [3]=2\n# c\n4) c",
    "declare -A m=([a]=1)",
    "[[ a =~ ^(b|c d)+$ && ( a < b || ! -f c ) ]]",
    "for i do a; done; for i; { a; }; for ((;;)) do a; done; select i in a; do b; done",
    "function f { a; }; function g() ( a ); function h ( a ); a-b.c ( ) if a; then b; fi",
    "coproc a b; coproc N { a; }",
    "time; ! ; time -p ! a | b",
    "a &>f &>>g 3<>h >|i {fd}>j 2>&- <&0",
    "case a in (esac) ;; b) esac",
    'echo "${a:-"}"}" ${a/\\}/b} ${#} ${##} ${!a*} ${a[@]:1:2} ${a@Q} "$" $ a$',
    "i\\\nf a; then b; fi",
    "if (a) then (b) fi",
    "{ { a; } }",
    "echo a\\",
]
INVALID = [
    *["a &&", "| a", "a ;; b", "a & ; b", "(a", "a)", "()", "{ a }", "{ }", "if a; then fi", "if a; b; fi"],
    *["for i in a; b; done", "while a; do b", "case a in b) c", "echo 'a", 'echo "a', "echo `a", "echo $(a"],
    *["echo ${a", "echo $'a", "a >", "a (b)", "f() a", "x=(a", "done", "echo $(if)", "a | ! b"],
]


def bash_accepts(text):
    done = subprocess.run(["bash", "-n"], input=text, capture_output=True, text=True)
    return done.returncode == 0 and all("warning" in line for line in done.stderr.splitlines()[:1])


def is_parsed(text):
    try:
        parse(text)
    except Unreadable:
        return False
    return True


@needs_modern_bash
@pytest.mark.parametrize("text", VALID + INVALID)
def test_agrees_with_bash_on_what_is_valid(text):
    assert is_parsed(text) == bash_accepts(text) == (text in VALID)


@needs_modern_bash
@settings(max_examples=600 * SCALE)
@given(scraps())
def test_whatever_bash_accepts_is_parsed(text):
    assert is_parsed(text) or not bash_accepts(text)


@settings(max_examples=600 * SCALE)
@given(st.lists(scraps() | st.text(max_size=6) | st.just("{\U00031860"), max_size=4).map("".join))
def test_any_text_gives_commands_or_a_cause(text):
    try:
        assert all(command.words or command.redirects for command in commands_of(text, "/", {}))
    except Unreadable as cause:
        assert str(cause)


def our_calls(node):
    """How many words each `mark` command in a tree has."""
    if isinstance(node, Simple) and node.words and node.words[0].source == "mark":
        yield len(node.words)
    if isinstance(node, list | tuple):
        for item in node:
            yield from our_calls(item)
    elif isinstance(node, Token) or type(node).__module__.startswith("hdr."):
        yield from our_calls(list(vars(node).values()))


def their_calls(node):
    if isinstance(node, dict):
        words = node.get("Args", []) if node.get("Type") == "CallExpr" else []
        if words and words[0]["Parts"][0].get("Value") == "mark":
            yield len(words)
        node = list(node.values())
    for item in node if isinstance(node, list) else ():
        yield from their_calls(item)


@settings(max_examples=120 * SCALE)
@given(scripts())
def test_finds_the_same_commands_as_shfmt(text):
    done = subprocess.run(
        [BIN / "shfmt", "-ln=bash", "--to-json"], input=text, capture_output=True, text=True
    )
    if done.returncode == 0:
        assert sorted(our_calls(parse(text))) == sorted(their_calls(json.loads(done.stdout)))


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sandbox").resolve()
    (folder / "sub").mkdir()
    (folder / "mark").write_text('#!/bin/sh\nIFS="|"\nprintf "%s\\0" "$PWD|$#|$*" >> "$LOG"\n')
    (folder / "mark").chmod(0o755)
    return folder


def foresees(command, run):
    cwd, count, arguments = run.split("|", 2)
    texts = [word.text for word in command.words[1:]]
    if command.cwd not in (cwd, None):
        return False
    if UNKNOWN not in "".join(texts):
        return (len(texts), "|".join(texts)) == (int(count), arguments)
    # An unknown part may be several words, or be empty and let `$(...)` drop the line break before it.
    pattern = "".join("*" if c == UNKNOWN else "\\" + c for c in "".join(texts) if c != "\n")
    return matches(pattern, arguments.replace("|", "").replace("\n", ""))


@needs_modern_bash
@settings(max_examples=250 * SCALE)
@given(scripts())
def test_every_command_that_bash_runs_was_listed(sandbox, text):
    log = sandbox / "log"
    log.write_text("")
    environ = {
        "HOME": str(sandbox / "sub"),
        "PATH": f"{sandbox}:/usr/bin:/bin",
        "LOG": str(log),
        "LANG": "C.UTF-8",
    }
    subprocess.run(["bash", "-c", text], cwd=sandbox, env=environ, input=b"", capture_output=True, timeout=60)
    runs = log.read_text().split("\0")[:-1]
    if runs and bash_accepts(text):
        listed = [
            command for command in commands_of(text, str(sandbox), environ) if command.program == "mark"
        ]
        assert [run for run in runs if not any(foresees(command, run) for command in listed)] == []
