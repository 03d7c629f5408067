"""`hdr run` and `hdr expand`, through the real executable."""

import os
import pty
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.harnesses.profile import profile_of
from hdr.output import originals
from hdr.output.exit_status import reported_status, status_line
from hdr.worktree.calls import Step
from tests.output.samples import NOISE, TOKEN, cuts, lines
from tests.project import HDR

LOG = lines(NOISE["log"], 200)
RAW = lines(NOISE["pytest"], 200) + "caf\udce9\r\n" + LOG + "KeyError: 'id'\n1 failed"


def program(project, body, name="job"):
    project.write(name, f"#!/bin/bash\n{body}\n").chmod(0o755)
    return f"./{name}"


def noisy(project, status=0, text=RAW):
    project.write("log", text.encode(errors="surrogateescape"))
    return program(project, f"cat log; exit {status}")


def raw_output(project, *words):
    return subprocess.run(words, cwd=project.root, env=project.env, capture_output=True).stdout


def start(project, *words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    return subprocess.Popen([HDR, "run", "--", *words], cwd=project.root, env=project.env, **pipes)


def wait_for(path):
    while not path.exists():
        time.sleep(0.02)


@pytest.fixture
def ref(project):
    return cuts(project.hdr("run", "--always", "--", noisy(project)).stdout)[0][0]


@pytest.mark.linux
def test_run_states_the_status_where_a_check_may_need_it(project):
    project.policy('[[done]]\nid = "tests"\ncommand = "./job"\n')
    done = project.hdr("run", "--", program(project, "printf complaint >&2; exit 3"))
    assert done.stderr == "complaint\n" + status_line(3)


@pytest.mark.linux
@pytest.mark.parametrize("status", [0, 1, 77])
def test_run_shortens_and_keeps_the_status(project, status):
    done = project.hdr("run", "--", noisy(project, status))
    assert (done.returncode, done.stderr) == (status, "")
    assert len(done.stdout) < len(RAW) / 10
    assert done.stdout.endswith("KeyError: 'id'\n1 failed")


@pytest.mark.linux
def test_run_passes_on_arguments_input_and_environment_untouched(project):
    job = program(project, 'printf "<%s>" "$@" "$(cat)" "${LC_CTYPE-unset}"; echo complaint >&2')
    done = project.hdr("run", job, "--help", "a b", "$HOME", "*", "", "--", stdin="fed", env={"LANG": "C"})
    assert done.stdout == "<--help><a b><$HOME><*><><--><fed><unset>"
    assert done.stderr == "complaint\n"


@pytest.mark.parametrize("form", [["run", "--"], ["run"]])
def test_the_plain_form_loads_no_library(project, agent, form):
    agent.start()  # a hook leaves the compiled policy behind
    done = project.run(sys.executable, "-X", "importtime", "-m", "hdr", *form, "echo", "hello")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "hello\n"
    assert "hdr.output.runner" in loaded
    assert not loaded & {"click", "subprocess", "typing", "tomllib", "hdr.output.shortening.shorten"}


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["run", "--help"], 0, "Run a command"),
        (["run"], 2, "Missing argument"),
        (["run", "--"], 2, "Missing argument"),
        (["run", "--loud", "true"], 2, "No such option"),
        (["--root", "src", "run", "--", "ls"], 0, "app.py"),
    ],
)
def test_every_other_form_is_the_command_lines(project, arguments, status, text):
    done = project.hdr(*arguments)
    assert done.returncode == status
    assert text in done.stdout + done.stderr


def test_run_learns_the_status_where_its_caller_ignores_children(project):
    assert project.run("bash", "-c", "trap '' CHLD; exec hdr run -- sh -c 'exit 7'").returncode == 7


def test_run_keeps_the_order_of_streams_that_have_one_reader(project):
    child = start(project, program(project, "echo 1; echo 2 >&2; printf 3"))
    assert child.communicate()[0] == "1\n2\n3"


@pytest.mark.parametrize(("word", "status"), [("no-such-program", 127), ("", 127), ("./README.md", 126)])
def test_a_command_that_cannot_start_ends_as_in_a_shell(project, word, status):
    done = project.hdr("run", "--", word)
    assert done.returncode == status
    assert word in done.stderr


def test_a_script_without_a_first_line_runs_as_in_a_shell(project):
    project.write("plain", "echo hello $1\n").chmod(0o755)
    assert project.hdr("run", "--", "./plain", "you").stdout == "hello you\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE, signal.SIGSEGV])
def test_run_dies_of_the_commands_signal(project, number):
    done = project.hdr("run", "--", program(project, f"ulimit -c 0; echo last words; kill -{number} $$"))
    assert (done.returncode, done.stdout) == (-number, "last words\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_command_and_its_output_survives(project, number):
    job = program(
        project, f"trap 'echo caught; exit 9' {number}; echo up; touch up; while sleep 0.05; do :; done"
    )
    child = start(project, job)
    wait_for(project.root / "up")
    child.send_signal(number)
    assert (child.communicate()[0], child.returncode) == ("up\ncaught\n", 9)


def test_a_command_that_goes_on_is_heard_before_its_end(project):
    child = start(project, program(project, "echo listening; read -r"), stdin=subprocess.PIPE)
    assert child.stdout.readline() == "listening\n"
    assert child.communicate("\n")[0] == ""


def test_what_a_command_leaves_running_neither_holds_run_up_nor_dies(project):
    child = start(project, program(project, "(until [ -e go ]; do sleep 0.05; done; echo late) & echo early"))
    assert child.wait() == 0
    project.write("go", "")
    assert child.communicate()[0] == "early\nlate\n"


@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize(
    "line",
    [
        "hdr run -- ./job > out",
        "hdr run -- ./job > out 2>&1",
        "exec hdr run -- ./job > out 2>&1",
        "hdr run -- ./job | cat > out",
        "hdr run -- ./job 2>&1 | cat > out",
        "{ hdr run -- ./job; true; } | cat > out",
        "timeout 100 hdr run -- ./job | cat > out",
        'printf %s "$(hdr run -- ./job)" > out',
    ],
)
def test_a_file_or_a_program_gets_the_bytes_unchanged(project, shell, line):
    noisy(project, text=f"{TOKEN}\n{RAW}")
    project.run(shell, "-c", line)
    assert (project.root / "out").read_bytes() == (project.root / "log").read_bytes()


@pytest.mark.linux
@pytest.mark.parametrize(
    "line", ["hdr run -- ./job", "cd . && hdr run -- ./job 2>&1; true", "hdr run --always -- ./job | cat"]
)
def test_the_caller_of_a_shell_gets_the_short_text(project, line):
    noisy(project)
    assert cuts(project.run("bash", "-c", line).stdout)


def test_a_terminal_gets_the_short_text(project):
    reader, terminal = pty.openpty()
    child = start(project, noisy(project), stdout=terminal)
    os.close(terminal)
    seen = b""
    with suppress(OSError):  # a terminal ends with an error
        while piece := os.read(reader, 4096):
            seen += piece
    os.close(reader)
    assert child.wait() == 0
    assert cuts(seen.decode(errors="replace"))


@pytest.mark.linux
def test_run_leaves_content_whole_but_masks_it(project):
    noisy(project, text=LOG + TOKEN)
    assert project.hdr("run", "--", "cat", "log").stdout == LOG + "[hdr-masked:github-token]"


@pytest.mark.linux
def test_run_works_where_the_state_cannot_be_written(project, tmp_path):
    blocked = {"XDG_STATE_HOME": str(project.root / "README.md"), "TMPDIR": str(tmp_path)}
    done = project.hdr("run", "--", noisy(project, 3), env=blocked)
    assert done.returncode == 3
    assert "job=100 " in project.hdr("expand", cuts(done.stdout)[0][0], env=blocked).stdout


@pytest.mark.linux
@pytest.mark.parametrize("is_shared", [False, True])
def test_with_nowhere_private_to_save_nothing_is_cut(project, tmp_path, is_shared):
    (spare := tmp_path / f"hdr-output-{os.getuid()}").mkdir()
    spare.chmod(0o777)
    nowhere = str(project.root / "README.md")
    blocked = {"XDG_STATE_HOME": nowhere, "TMPDIR": str(tmp_path) if is_shared else nowhere}
    text = LOG
    done = project.hdr("run", "--", noisy(project, text=text + TOKEN), env=blocked)
    assert done.stdout == text + "[hdr-masked:github-token]"


def test_expand_gives_the_bytes_back(project, ref):
    assert raw_output(project, HDR, "expand", ref) == (project.root / "log").read_bytes()


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (["--lines", "210:212"], [210, 211, 212]),
        (["--lines", "210"], [210]),
        (["--lines", ":2"], [1, 2]),
        (["--lines", "402:999"], [402, 403]),
        (["--grep", r"job=1[01]\b"], [212, 213]),
        (["--grep", r"\[7\] PASSED"], [8]),
        (["--grep", "queue=tax", "--lines", "202:212"], [210]),
    ],
)
def test_expand_picks_lines(project, ref, options, numbers):
    original = [line + "\n" for line in RAW.split("\n")]
    assert (
        project.hdr("expand", ref, *options).stdout.rstrip()
        == "".join(original[n - 1] for n in numbers).rstrip()
    )
    assert [line["number"] for line in project.hdr_json("expand", ref, *options)["lines"]] == numbers


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--lines", "9:2"], 2, "not a range"),
        (["--lines", "0:2"], 2, "not a range"),
        (["--lines", "9000:"], 1, "has only 403 lines"),
        (["--grep", "("], 2, "not a regular expression"),
        (["--grep", "absent"], 1, "no line matches"),
    ],
)
def test_expand_explains_bad_options(project, ref, options, status, message):
    done = project.hdr("expand", ref, *options)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.parametrize("name", ["", "☃", "00000000", "../../../../.gitconfig"])
def test_an_unknown_reference_is_explained(project, name):
    done = project.hdr("expand", name)
    assert (done.returncode, done.stdout) == (1, "")
    assert "no saved output" in done.stderr


@pytest.mark.parametrize(
    ("content", "message"), [(b"hdr-output 1\ncut", "damaged"), (b"hdr-output 2\n", "newer")]
)
def test_an_unreadable_original_is_not_passed_off(project, ref, content, message):
    (project.state / "output" / ref).write_bytes(content)
    done = project.hdr("expand", ref)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_originals_are_private_and_expire(project, ref):
    path = project.state / "output" / ref
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    os.utime(path, (0, time.time() - (originals.KEEP_DAYS + 1) * 86400))
    assert project.hdr("expand", ref).returncode == 1
    originals.save(project.workspace(), b"another")
    assert not path.exists()


def test_the_oldest_originals_make_room(project):
    (folder := project.state / "output").mkdir(parents=True)
    for age, name in enumerate(["newer", "older"], 1):
        with (folder / name).open("wb") as file:
            file.truncate(originals.MAX_BYTES * 2 // 3)
        os.utime(folder / name, (0, time.time() - age))
    originals.save(project.workspace(), b"newest")
    assert {path.name for path in folder.iterdir()} == {"newer", originals.ref_of(b"newest")}


@pytest.mark.parametrize(
    ("command", "printed", "status"),
    [
        ("hdr run -- pytest -q", [0], 0),
        ("cd src && hdr run -- pytest", [2], 2),
        ("hdr run -- bash -c 'ruff check && pytest'", [0], 0),
        ("hdr run -- ruff check && hdr run -- pytest", [0, 0], 0),
        ("hdr run -- pytest", [], None),
        ("hdr run -- pytest", [1, 0], None),
        ("pytest", [0], None),
        ("hdr run -- true; pytest", [0], None),
        ("hdr run -- echo pytest && pytest", [0], None),
        ("hdr run -- pytest || true", [1], None),
    ],
)
def test_a_printed_status_counts_only_as_the_calls_own(project, command, printed, status):
    plan = plan_call(Call("1", "shell", "Bash", str(project.root), command=command), project.workspace())
    step = Step("one", "1", 1, command, 0.0, runs=plan.runs)
    assert reported_status(step, "text\n" + "".join(map(status_line, printed))) == status


@pytest.mark.linux
@pytest.mark.parametrize("status", [0, 3])
def test_the_shell_prefix_treats_only_a_failed_commands_file(project, status):
    project.write("hdr-shell", profile_of("claude").shell_prefix.script(sys.executable))
    capture = project.write("tasks/one.output", "")
    script = f"eval {noisy(project, status, LOG + TOKEN)} && pwd -P >| cwd"
    done = project.run("bash", "-c", 'bash hdr-shell "$0" >> "$1"', script, capture, env={"CLAUDECODE": "1"})
    text = capture.read_text()
    assert (done.returncode, bool(cuts(text)), TOKEN in text) == (status, status != 0, status == 0)
