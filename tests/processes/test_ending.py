"""Commands that end processes, judged against real ones that the tests start. None of the commands is run."""

import os
import shutil
import signal
import socket
import subprocess
import time

import pytest

from hdr.processes.open_files import sockets_from_lsof, sockets_from_proc
from hdr.processes.table import from_proc, from_ps, output_of
from hdr.util.errors import HdrError
from tests.effects.judge import busy, verdict

__all__ = ["busy"]

NAME = f"srv{os.getpid()}"


@pytest.fixture(scope="module")
def server(busy):
    """A person's process that listens on a port, holds a file open and has a pid file."""
    program = shutil.copy(shutil.which("sleep"), busy.home / NAME)
    with socket.create_server(("127.0.0.1", 0)) as listener, open(busy.home / "held", "w") as held:
        port = listener.getsockname()[1]
        child = subprocess.Popen([program, "987"], pass_fds=[listener.fileno()], stdout=held, process_group=0)
    (busy.root / "server.pid").write_text(f"{child.pid}\n")
    yield {"NAME": NAME, "PID": str(child.pid), "PORT": str(port)}
    child.kill()
    child.wait()


def judged(busy, server, command):
    for key, value in server.items():
        command = command.replace(f"%{key}", value)
    return verdict(busy, command)


@pytest.mark.parametrize(
    "command",
    [
        "kill %PID",
        "kill -s KILL %PID",
        "kill -TERM -%PID",
        "kill -- -%PID",
        "sudo pkill -9 %NAME",
        "pkill -f '%NAME 987' || true",
        "pkill -SIGTERM -x %NAME",
        "pkill -F server.pid",
        "killall -q %NAME",
        "killall -r '^%NAME'",
        "kill -9 $(pgrep -f %NAME)",
        "kill `pidof %NAME`",
        "pgrep %NAME | xargs -r kill",
        "pgrep %NAME | while read p; do kill $p; done",
        'for p in $(pgrep %NAME); do kill "$p"; done',
        'p=$(lsof -t -i:%PORT); [ -n "$p" ] && kill $p',
        "ps aux | grep %NAME | grep -v grep | awk '{print $2}' | xargs kill -9",
        "ps -ef | awk '/%NAME/ && !/awk/ {print $2}' | xargs -I{} kill {}",
        "kill $(ps -C %NAME -o pid=)",
        "lsof -ti :%PORT | xargs kill",
        "lsof -ti tcp:1,%PORT -sTCP:LISTEN | xargs kill",
        "lsof -i -P | grep :%PORT | awk '{print $2}' | xargs kill",
        "kill $(lsof -t ~/held)",
        "fuser -k %PORT/tcp",
        "fuser -k -n tcp %PORT",
        "fuser -k ~/held",
        "ss -ltnp | grep :%PORT | grep -oP 'pid=\\K\\d+' | xargs kill",
        "kill $(cat server.pid)",
        "kill $(<server.pid)",
        "npx kill-port %PORT",
    ],
)
def test_a_persons_process_is_asked_about_by_name(busy, server, command):
    (hit,) = judged(busy, server, command).hits
    assert (hit.rule.id, hit.verdict) == ("shell.end-process", "ask")
    assert f"{NAME} (pid {server['PID']})" in hit.detail


@pytest.mark.parametrize(
    "command",
    [
        "kill -0 %PID",
        "kill -s CONT %PID",
        "kill -l 1",
        "pkill --signal 0 %NAME",
        "pkill -f '%NAME 5'",
        "pkill -x %NAME-other",
        "pkill -P $$",
        "pkill -P $pid",
        "pkill -u nobody %NAME",
        "killall %NAMEx",
        "pgrep %NAME",
        "fuser %PORT/tcp",
        "fuser -k %PORT/udp",
        "lsof -ti :1 | xargs kill",
        "ps aux | grep %NAME | grep -v 987 | awk '{print $2}' | xargs kill",
        "sleep 9 & echo $! > server.pid; kill $(cat server.pid)",
        "kill $(jobs -p)",
        "docker exec app pkill %NAME",
        "echo pkill %NAME",
    ],
)
def test_a_command_that_would_not_end_it_passes(busy, server, command):
    assert judged(busy, server, command).rule_ids == []


@pytest.mark.parametrize("command", ['pkill -f "$WHAT"', "taskkill //F //IM node.exe"])
def test_a_selection_that_hdr_cannot_work_out_is_asked_about(busy, command):
    (hit,) = verdict(busy, command).hits
    assert "cannot tell which processes" in hit.detail


def test_only_the_processes_of_the_sessions_own_calls_pass(project):
    def start_command(name):
        program = shutil.copy(shutil.which("sleep"), project.home / f"{NAME}{name}")
        return f"(env -i nohup {program} 60 >/dev/null 2>&1 & echo $! >> {project.home}/pids)"

    agent, other = project.agent(), project.agent("two")
    try:
        project.run("bash", "-c", start_command("old"))
        agent.start()
        agent.shell(start_command("own"))
        time.sleep(0.05)
        project.run("bash", "-c", start_command("new"))
        time.sleep(0.05)
        decisions = [agent.judge(f"pkill {NAME}{name}").decision for name in ("old", "own", "new")]
        assert decisions == ["ask", "pass", "ask"]
        assert other.judge(f"pkill {NAME}own").decision == "ask"
        assert "the agent itself" in agent.judge("kill $PPID").reason
    finally:
        for pid in (project.home / "pids").read_text().split():
            os.kill(int(pid), signal.SIGKILL)


@pytest.mark.linux
@pytest.mark.skipif(not (shutil.which("ps") and shutil.which("lsof")), reason="needs ps and lsof")
def test_ps_and_lsof_give_what_proc_gives(server):
    def own(items):
        return next(each for each in items if each.pid == int(server["PID"]))

    by_ps, by_proc = own(from_ps()), own(from_proc())
    assert vars(by_ps) == vars(by_proc) | {"started": pytest.approx(by_proc.started, abs=5)}
    assert own(sockets_from_lsof()) == own(sockets_from_proc())


def test_a_listing_that_takes_too_long_says_so(monkeypatch):
    monkeypatch.setattr("hdr.processes.table._TIMEOUT_SECONDS", 0)
    with pytest.raises(HdrError, match="it took too long"):
        output_of("sleep", "5")
