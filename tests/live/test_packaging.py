"""Each way of installing gives a working hdr outside the checkout. These need a package index."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import Project

CHECKOUT = Path(__file__).parents[2]


def must(*command, **variables):
    done = subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    must(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def with_pip(folder, source):
    must(sys.executable, "-m", "venv", "--without-pip", folder)
    must(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", source)


@pytest.mark.parametrize("way", ["wheel", "git", "pipx", "uv"])
def test_an_installed_hdr_runs_the_demo_and_guards_a_project(tmp_path, wheel, way):
    folder = tmp_path / "my tools"
    if way == "pipx":
        homes = {"PIPX_HOME": str(tmp_path / "pipx"), "PIPX_BIN_DIR": str(folder / "bin")}
        must(sys.executable, "-m", "pipx", "install", wheel, PIPX_MAN_DIR=str(tmp_path / "man"), **homes)
    elif way == "uv":
        homes = {"UV_TOOL_DIR": str(tmp_path / "uv"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        must(sys.executable, "-m", "uv", "tool", "install", "--python", sys.executable, wheel, **homes)
    else:
        with_pip(folder, wheel if way == "wheel" else f"git+{CHECKOUT.as_uri()}")
    project, hdr = Project.create(tmp_path), folder / "bin/hdr"
    project.env["PATH"] = f"{hdr.parent}:/usr/local/bin:/usr/bin:/bin"

    demo = json.loads(project.run(hdr, "demo", "--json").stdout)
    assert {call["verdict"] for call in demo["calls"]} == {"pass", "ask", "deny"}
    played = project.run(hdr, "tutorial", stdin="agent 'make clean'\n")
    assert "files.outside" in played.stdout, played.stderr
    assert project.run(hdr, "init", "--harness", "claude", "--harness", "pi").returncode == 0
    assert "PreToolUse" in project.read(".claude/settings.json")
    assert "tool_call" in project.read(".pi/extensions/hdr.ts")
