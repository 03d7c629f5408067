"""What macOS does otherwise than Linux, simulated. On macOS itself, the names of files are its own."""

import errno
import fcntl
import json
import os
import shutil
import subprocess
import sys
import unicodedata

import pytest

from hdr.install.shipped import shipped_hooks
from hdr.output.command_filter import is_read_by_person_or_harness
from hdr.processes import table
from hdr.util import spelling
from hdr.util.child_process import ChildProcess
from hdr.util.paths import as_stored
from hdr.workspace import Workspace
from tests.effects.judge import rules
from tests.project import FILES, FROZEN_SPEC, Project

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def find_names_as_apfs(monkeypatch):
    """Within this process, any case and Unicode form of a name finds the file."""
    if sys.platform == "darwin":
        return
    listdir = os.listdir

    def key(name):
        return unicodedata.normalize("NFD", name).casefold()

    def stored(path):
        if not (isinstance(path, str) and path.startswith("/")):
            return path
        found = ""
        for name in path.split("/")[1:]:
            try:
                names = listdir(found or "/")
            except (OSError, ValueError):
                names = []
            matching = (each for each in names if key(each) == key(name))
            found += "/" + (name if name in names else next(matching, name))
        return found

    for name in ("stat", "lstat", "listdir", "scandir", "readlink"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path=".", real=real, **keys: real(stored(path), **keys))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(spelling, "_listings", {})


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    files = FILES | {f"{DECOMPOSED}/menu.md": "Soup\n", f"notes/{COMPOSED}.txt": "Committed\n"}
    project = Project.create(tmp_path_factory.mktemp("mac"), files)
    menu = f'[[rule]]\nid = "menu"\nverdict = "deny"\nwrite = ["{COMPOSED}/**"]\nreason = "Agreed."\n'
    shared = '[[rule]]\nid = "shared"\nverdict = "deny"\nwrite = ["//tmp/shared/**"]\nreason = "Shared."\n'
    project.policy(FROZEN_SPEC + menu + shared)
    project.write(f"notes/{COMPOSED}.txt", "A person's edit\n")
    project.write("src/app.py", "A person's edit\n")
    project.write(".env", "API_KEY=hunter2\n")
    project.write("../.ssh/id_rsa", "A key\n")
    project.write("build/output", "Built\n")
    project.write("clean", "#!/bin/zsh\nfolders=(build src)\nrm -rf $folders\n").chmod(0o755)
    project.write("clean-build", "#!/bin/bash\nfolders=(build src)\nrm -rf $folders\n").chmod(0o755)
    project.agent().start()
    return project


@pytest.fixture
def mac(prepared, monkeypatch):
    find_names_as_apfs(monkeypatch)
    return prepared


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("tee SPEC/API.md", "tee spec/api.md"),
        ("tee Spec/new.md", "tee spec/new.md"),
        ("rm -r SRC", "rm -r src"),
        ("cd SRC && rm App.py", "cd src && rm app.py"),
        ("git checkout -- ../PROJECT/src", "git checkout -- src"),
        ("rm -rf .GIT", "rm -rf .git"),
        ("rm -rf ~/PROJECT", "rm -rf ~/project"),
        ("rm -rf ~/../HOME", "rm -rf ~"),
        ("cat .ENV", "cat .env"),
        ("cat ~/.SSH/ID_RSA", "cat ~/.ssh/id_rsa"),
        ("tee .HDR/Policy.toml", "tee .hdr/policy.toml"),
        ("rm -r ~/.local/STATE/hdr", "rm -r ~/.local/state/hdr"),
        ("RM -r src", "rm -r src"),
        ("Git reset --hard", "git reset --hard"),
        ("Sudo /bin/RM -r src", "sudo /bin/rm -r src"),
        ("HDR off", "hdr off"),
        (f"rm notes/{DECOMPOSED}.txt", f"rm notes/{COMPOSED}.txt"),
        (f"tee {DECOMPOSED}/menu.md", f"tee {COMPOSED}/menu.md"),
        (f"tee {DECOMPOSED.upper()}/new.md", f"tee {COMPOSED}/new.md"),
        ("tee /private/tmp/shared/a", "tee /tmp/shared/a"),
        ("rm -rf /private/etc", "rm -rf /etc"),
        ("./clean", "zsh ./clean"),
    ],
)
def test_every_spelling_is_stopped_alike(mac, typed, plain):
    assert rules(mac, typed) == rules(mac, plain) != []


@pytest.mark.parametrize(
    "command",
    [
        "rm -r BUILD",
        "cat SRC/app.py",
        "mv src/app.py src/App.py",
        "git mv src/app.py src/App.py",
        "Rscript -e 1; Echo done",
        "tee specs/new.md",
        "rm -rf /private/tmp/scratch /private/var/folders/ab/cd/T/work",
        "./clean-build",
    ],
)
def test_harmless_spellings_pass(mac, command):
    assert rules(mac, command) == []


def test_a_project_has_one_root_however_it_is_spelled(mac):
    assert Workspace(f"{mac.home}/PROJECT/Src", mac.env).root == str(mac.root)
    assert as_stored(f"/System/Volumes/Data{mac.root}/readme.MD") == f"{mac.root}/README.md"


@pytest.mark.linux
def test_linux_tells_the_spellings_apart(prepared):
    for command in ("rm -r SRC", f"tee {DECOMPOSED}/menu.md", "RM -r src"):
        assert rules(prepared, command) == []


def test_undo_does_not_remove_a_file_whose_name_only_changed_its_case(project, agent):
    if sys.platform != "darwin":
        (project.root / ".GIT").symlink_to(".git")  # hdr's test of whether the disk ignores case
        project.write(".git/info/exclude", ".GIT\n")
    agent.shell("git mv README.md Readme.md")
    done = project.hdr("undo", "--yes")
    assert "the same file as README.md" in done.stdout + done.stderr
    assert project.read("Readme.md") == FILES["README.md"]


def test_a_group_of_zombies_cannot_be_signalled(monkeypatch):
    def refuse(group, number):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "killpg", refuse)
    child = ChildProcess(["true"], {})
    child.close()
    assert child._pid == 0


def test_processes_are_listed_without_proc_and_without_a_path(monkeypatch):
    monkeypatch.setattr(table, "has_proc", lambda: False)
    monkeypatch.setenv("PATH", "/nowhere")
    own = table.running_processes()[os.getpid()]
    assert (own.parent, own.group, own.user) == (os.getppid(), os.getpgrp(), os.getuid())


@pytest.mark.skipif(not shutil.which("lsof"), reason="needs lsof")
def test_ps_and_lsof_give_names_that_are_not_ascii(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "has_proc", lambda: False)
    (folder := tmp_path / "代码").mkdir()
    with subprocess.Popen(["cat", "-", "café"], cwd=folder, stdin=subprocess.PIPE) as child:
        process = table.running_processes()[child.pid]
        assert (process.command_line, table.working_folder(process)) == ("cat - café", str(folder))


@pytest.mark.parametrize(("name", "is_collected"), [("tasks/a.output", True), ("notes/a.txt", False)])
def test_the_file_in_which_a_harness_collects_output_is_known_without_proc(
    tmp_path, monkeypatch, name, is_collected
):
    (path := tmp_path / name).parent.mkdir()
    with path.open("w") as file, monkeypatch.context() as patch:
        if not hasattr(fcntl, "F_GETPATH"):
            patch.setattr(fcntl, "F_GETPATH", 50, raising=False)
            patch.setattr(fcntl, "fcntl", lambda _, __, buffer: bytes(path).ljust(len(buffer), b"\0"))
        patch.setattr(os, "readlink", None)
        found = is_read_by_person_or_harness(file.fileno(), {"CLAUDECODE": "1"})
    assert found == is_collected


# macOS's /bin/sh is bash 3.2 in POSIX mode. Elsewhere, a newer bash imitates it.
@pytest.mark.parametrize("shell", [["bash", "--posix", "-O", "compat32"], ["zsh", "-f"]], ids=["sh", "zsh"])
def test_the_registered_command_runs_in_the_shells_of_macos(prepared, shell):
    if sys.platform == "darwin" and shell[0] == "bash":
        shell = ["/bin/sh"]
    elif not shutil.which(shell[0]):
        pytest.skip(f"needs {shell[0]}")
    command = shipped_hooks("claude")["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    call = {"tool_name": "Bash", "tool_input": {"command": "tee spec/api.md"}, "tool_use_id": shell[0]}
    payload = {"session_id": "a", "cwd": str(prepared.root), "hook_event_name": "PreToolUse", **call}
    done = prepared.run(*shell, "-c", command, stdin=json.dumps(payload))
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize(("words", "status"), [(["init"], 2), (["hook", "--harness", "claude"], 1)])
def test_native_windows_gets_one_line(prepared, words, status):
    without_fcntl = "import sys; sys.modules['fcntl'] = None; from hdr.__main__ import main; main()"
    done = prepared.run(sys.executable, "-c", without_fcntl, *words)
    assert (done.returncode, done.stderr.count("\n"), "WSL" in done.stderr) == (status, 1, True)
