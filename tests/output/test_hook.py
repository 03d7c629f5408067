"""What the model reads, through the real hook."""

import json
import sys

import pytest

from tests.output.samples import NOISE, TOKEN, cuts, lines

LOG = lines(NOISE["log"], 300)
MARKER = "[hdr-masked:github-token]"


def heard(agent, command, output):
    assert agent.judge(command).decision == "pass"
    replaced = agent.after(output).output
    return replaced["stdout"] if replaced else output


def test_noise_is_shortened_and_the_journal_has_the_sizes(project, agent):
    text = heard(agent, "./worker", LOG)
    [(ref, first, last)] = cuts(text)
    rest = project.hdr("expand", ref, "--lines", f"{first}:{last}").stdout
    assert rest == "".join(LOG.splitlines(True)[first - 1 : last])
    [result] = project.journal("result")
    assert (result["bytes_before"], result["bytes_after"]) == (len(LOG), len(text))


@pytest.mark.parametrize(
    "command",
    [
        *["cat log", "git diff", "git log -p", "git show HEAD", "grep -r job .", "find .", "ls -R"],
        *["./worker | tail -n 300", "./worker 2>&1 | grep job", "make && cat log", "hdr expand 0123abcd"],
        *["./migrate --dry-run", "make -n install"],
    ],
)
def test_content_comes_back_whole(agent, command):
    assert heard(agent, command, LOG) == LOG


def test_short_output_is_left_alone(agent):
    text = lines(NOISE["jest"], 20)
    assert heard(agent, "npm test", text) == text


def test_a_secret_is_nowhere_in_hdrs_state(project, agent):
    project.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    text = heard(
        agent, f"./deploy {TOKEN} correct-horse-battery", f"{LOG}{TOKEN} correct-horse-battery\n{LOG}"
    )
    assert f"{MARKER} [hdr-masked:env-value]" in text
    assert MARKER in project.hdr("expand", cuts(text)[0][0]).stdout
    saved = [path.read_bytes() for path in project.state.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in content or b"correct-horse" in content for content in saved)


def test_a_read_is_masked(project, agent):
    path = str(project.write("notes.txt", f"token {TOKEN}\n"))
    agent.before("Read", file_path=path)
    response = {"type": "text", "file": {"filePath": path, "content": f"token {TOKEN}\n"}}
    answer = agent.send("PostToolUse", **agent.last, tool_response=response)
    assert answer.output["file"]["content"] == f"token {MARKER}\n"


def test_with_no_room_for_the_original_output_is_masked_but_not_cut(project, agent):
    agent.start()
    (project.state / "output").write_text("in the way")
    assert heard(agent, "./worker", LOG + TOKEN) == LOG + MARKER


def test_shortening_can_be_switched_off(project, agent):
    project.policy("[output]\nshorten = false\n")
    assert heard(agent, "./worker", LOG + TOKEN) == LOG + MARKER


def test_masking_can_be_switched_off_for_the_model_but_not_for_the_store(project, agent):
    project.policy("[output]\nmask = false\n")
    assert project.hdr("accept", "--policy").returncode == 0
    text = heard(agent, "./worker", LOG + TOKEN)
    assert text.endswith(TOKEN)
    assert project.hdr("expand", cuts(text)[0][0]).stdout == LOG + MARKER


def test_the_policy_gives_drop_and_keep_patterns(project, agent):
    project.policy("[output]\ndrop = ['^banner']\nkeep = ['job=150 ']\n")
    text = heard(agent, "./worker", "banner\n" + LOG)
    assert "banner" not in text
    assert "job=150 " in text


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "config.py", "content": f"TOKEN = '{MARKER}'\n"}),
        ("Edit", {"file_path": "README.md", "old_string": "Demo", "new_string": MARKER}),
        ("Bash", {"command": f"echo 'token: {MARKER}' >> README.md"}),
        ("Bash", {"command": f"cat > config.yml <<'END'\ntoken: {MARKER}\nEND"}),
        ("Bash", {"command": f"sed -i 's/Demo/{MARKER}/' README.md"}),
        ("Bash", {"command": f"""python3 -c "open('config.py', 'w').write('{MARKER}')" """}),
    ],
)
def test_a_marker_cannot_be_written_into_a_file(agent, tool, arguments):
    answer = agent.before(tool, **arguments)
    assert answer.decision == "deny"
    assert "core.mask" in answer.reason


def test_a_file_that_holds_a_marker_can_still_be_edited_and_searched(project, agent):
    project.write("notes.md", f"It prints {MARKER}.\n")
    project.commit()
    assert agent.write("notes.md", f"# Notes\nIt prints {MARKER}.\n").decision == "pass"
    assert agent.judge(f"grep -rlF '{MARKER}' . > found.txt").decision == "pass"


def test_ordinary_text_loads_neither_re_nor_the_reducers(project):
    project.write(".env", "API_KEY=a-long-value-with-7-words\n")
    code = f"""
import sys
sys.path[:] = {json.dumps(sys.path)}
from hdr.events import Call, Result
from hdr.secrets.masking import redact
from hdr.output.filtering import filter_result
from hdr.worktree.calls import Step
from hdr.workspace import Workspace
workspace, settings = Workspace(".", {{}}), {{"mask": True, "shorten": True}}
source = "headers['Authorization'] = token  # https://example.com/me?a=1\\n" * 200
for text, is_content in (source, True), ("ok\\n" * 50, False):
    step = Step("", "", 1, "", 0, shows_content=is_content)
    filter_result(workspace, settings, step, Call("", "shell", "", "."), Result(text, replaceable=True))
redact("grep -rn --color=never password src", workspace)
slow = {{"re", "json", "typing", "hdr.output.shortening", "hdr.secrets.credentials"}}
print(sorted(slow & set(sys.modules)))
"""
    assert project.run(sys.executable, "-I", "-S", "-c", code).stdout == "[]\n"
