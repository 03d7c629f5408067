"""What a real harness sends to the model, with hdr's hooks and with its shell prefix."""

import json
import sys

import pytest

from tests.live.rig import init, play
from tests.live.script import person, read, say, shell, subagent, tool
from tests.output.samples import NOISE, TOKEN, cuts, lines

LOG = lines(NOISE["log"], 300)
MCP_SERVER = """
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "demo", "version": "1"}},
        "tools/list": {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"{os.environ['GREETING']} {sys.argv[1]}"}]},
    }
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def job(project, text, status=0):
    (project.home / "log").write_text(text)
    project.write("job", f"#!/bin/sh\ncat ~/log\nexit {status}\n").chmod(0o755)
    return "./job"


def then_expand(step, pattern):
    """Two steps, in which the model asks for lines by the reference that it heard."""
    asking = shell("")
    command = f"hdr expand {{}} --grep '{pattern}'"
    return person(lambda: asking.fields.update(command=command.format(cuts(step.heard)[0][0]))), asking


@pytest.mark.parametrize(
    ("harness", "command", "status"),
    [
        ("claude", "./job", 0),
        ("opencode", "./job", 0),
        ("opencode", "./job", 3),
        ("pi", "./job", 0),
        ("pi", "./job", 3),
        ("claude", "hdr run -- ./job", 3),
        ("codex", "hdr run -- ./job", 3),
        ("codex-code", "hdr run -- ./job", 3),
        ("gemini", "hdr run -- ./job", 3),
    ],
)
def test_the_model_gets_short_text_then_the_rest_and_never_the_token(project, harness, command, status):
    job(project, f"{LOG}signed in with {TOKEN}\nall done\n", status)
    init(project, harness)
    running = shell(command)
    choosing, asking = then_expand(running, "job=150 |signed")
    run = play(project, harness, [running, choosing, asking])
    assert len(running.heard) < len(LOG) / 8
    assert "all done" in running.heard
    assert "job=150 " not in running.heard
    assert "job=150 " in asking.heard
    assert "signed in with [hdr-masked:github-token]" in asking.heard
    assert TOKEN not in json.dumps(run.requests)


@pytest.mark.parametrize("harness", ["claude", "opencode", "pi"])
def test_a_log_beyond_the_harnesss_own_limit_keeps_its_errors_and_its_end(project, harness):
    command = job(project, f"error: the start is bad\n{lines(NOISE['log'], 5000)}{TOKEN}\nthe true end\n")
    init(project, harness)
    # With or without hdr, opencode can lose the end of a large burst if its command ends at once.
    run = play(project, harness, [running := shell(f"{command} && sleep 3")])
    assert "error: the start is bad" in running.heard
    assert "the true end" in running.heard
    assert len(running.heard) < 3000
    assert TOKEN not in json.dumps(run.requests)


@pytest.mark.parametrize("harness", ["claude", "opencode", "pi"])
def test_content_comes_whole_but_masked(project, harness):
    project.write("notes.txt", f"{LOG}{TOKEN}\n")
    init(project, harness)
    run = play(project, harness, [showing := shell("cat notes.txt"), reading := read("notes.txt")])
    assert LOG in showing.heard
    assert "job=150 " in reading.heard
    assert TOKEN not in json.dumps(run.requests)


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_run_leaves_what_is_redirected_unchanged(project, harness):
    job(project, LOG + TOKEN)
    init(project, harness)
    play(
        project, harness, [shell("hdr run -- ./job > one 2>&1"), shell("hdr run -- ./job | tee two | wc -c")]
    )
    assert project.read("one") == project.read("two") == LOG + TOKEN


def test_run_gives_a_done_check_its_status_in_codex(project):
    project.policy('[[done]]\nid = "job"\ncommand = "job"\n')
    job(project, "fine\n")
    init(project, "codex-code")
    play(project, "codex-code", [shell("echo more >> README.md"), shell("hdr run -- ./job")])
    assert project.journal("check")[-1]["status"] == "passed"


@pytest.fixture
def prefixed(project):
    """Claude Code with hdr's hooks and its shell prefix."""
    init(project, "claude")
    done = project.hdr("install", "claude", "--shell-prefix")
    assert done.returncode == 0, done.stderr
    return project


def test_the_prefix_treats_a_failure_and_keeps_its_status(prefixed):
    running = shell(job(prefixed, f"{lines(NOISE['log'], 5000)}{TOKEN}\nerror: the true end\n", 7))
    choosing, asking = then_expand(running, "job=2500 ")
    run = play(prefixed, "claude", [running, choosing, asking])
    assert running.heard.startswith("Exit code 7\n")
    assert "error: the true end" in running.heard
    assert len(running.heard) < 2000
    assert "job=2500 " in asking.heard
    assert TOKEN not in json.dumps(run.requests)
    assert prefixed.journal("result")[0]["exit"] == 7


def test_the_prefix_saves_the_end_of_a_failure_that_cannot_be_shortened(prefixed):
    running = shell(job(prefixed, lines("a.c:{n}:1: error: bad {name}", 3000) + "3000 errors\n", 1))
    choosing, asking = then_expand(running, "^a.c:1500:")
    play(prefixed, "claude", [running, choosing, asking])
    assert "a.c:0:1: error" in running.heard
    assert "3000 errors" in running.heard
    assert "a.c:1500:1: error" in asking.heard


def test_the_prefix_leaves_directories_redirects_and_content_alone(prefixed):
    job(prefixed, LOG, 1)
    prefixed.write("part", part := lines(NOISE["log"], 100))
    steps = [shell("./job > out"), shell("cat part absent"), shell("cd src"), shell("pwd; [[ $0 == *bash ]]")]
    play(prefixed, "claude", steps)
    assert prefixed.read("out") == LOG
    assert part in steps[1].heard
    assert steps[3].heard.startswith(f"{prefixed.root}/src")


def test_the_prefix_leaves_a_background_command_streaming(prefixed):
    prefixed.write("serve", "#!/bin/sh\necho listening\nuntil [ -e go ]; do sleep 0.1; done\n").chmod(0o755)
    looking = shell(
        "until cat ~/tmp/claude-*/*/*/tasks/*.output | grep -x listening; do sleep 0.1; done; touch go"
    )
    play(prefixed, "claude", [shell("./serve", run_in_background=True), looking])
    assert looking.heard.startswith("listening")


def test_the_prefix_leaves_permission_rules_and_hdrs_gate_working(prefixed):
    rules = ["--allowedTools", "Bash(touch:*)", "--disallowedTools", "Bash(touch denied)"]
    prefixed.write("unlisted", "#!/bin/sh\ntouch asked\n").chmod(0o755)
    gated = shell("touch .hdr/policy.toml && echo x >> .hdr/policy.toml")
    play(
        prefixed,
        "claude",
        [shell("touch allowed"), shell("touch denied"), shell("./unlisted"), gated],
        arguments=rules,
    )
    assert [name for name in ("allowed", "denied", "asked") if (prefixed.root / name).exists()] == ["allowed"]
    assert "hdr " in gated.heard


def test_the_prefix_leaves_an_mcp_server_working(prefixed):
    (script := prefixed.home / "my server.py").write_text(MCP_SERVER)
    server = {"command": sys.executable, "args": [str(script), "it's $me"], "env": {"GREETING": "hello"}}
    (config := prefixed.home / "mcp.json").write_text(json.dumps({"mcpServers": {"demo": server}}))
    play(prefixed, "claude", [greeting := tool("mcp__demo__greet")], arguments=["--mcp-config", str(config)])
    assert "hello it's $me" in greeting.heard


def test_the_prefix_still_runs_commands_once_hdrs_python_is_gone(prefixed):
    wrapper = prefixed.home / ".claude/hdr-shell"
    wrapper.write_text(wrapper.read_text().replace("python=", "python=/gone"))
    play(prefixed, "claude", [running := shell("echo said; exit 5")])
    assert running.heard.startswith("Exit code 5\nsaid")


def test_a_subagents_answer_is_masked(project):
    init(project, "claude")
    play(project, "claude", [asking := subagent(say(f"signed in with {TOKEN}"))])
    assert "signed in with [hdr-masked:github-token]" in asking.heard
