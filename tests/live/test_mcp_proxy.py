"""`hdr mcp` between the official SDK's client and the reference server for files."""

import json
from pathlib import Path

from tests.live.rig import TOOLS, tool_path
from tests.mcp.test_proxy import TOKEN
from tests.project import FILES, FROZEN_SPEC, HDR

CLIENT = Path(__file__).with_name("mcp_client.mjs")
SERVER = ["node", TOOLS / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", "."]


def session(project, command, *calls):
    calls = json.dumps([{"name": name, "arguments": arguments} for name, arguments in calls])
    done = project.run("node", CLIENT, *command, stdin=calls, env={"PATH": tool_path(project)}, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_reference_server_is_guarded_and_otherwise_the_same(project):
    project.write("notes.txt", f"token {TOKEN}\n")
    project.policy(FROZEN_SPEC)
    harmless = [("list_directory", {"path": "spec"}), ("read_text_file", {"path": "missing.txt"})]
    direct = session(project, SERVER, *harmless)
    guarded = session(
        project,
        [HDR, "mcp", "--", *SERVER],
        *harmless,
        ("write_file", {"path": "spec/api.md", "content": "changed\n"}),
        ("read_text_file", {"path": "notes.txt"}),
        ("edit_file", {"path": "README.md", "edits": [{"oldText": "Demo", "newText": "Shop"}]}),
    )
    *same, refused, masked, edited = guarded["results"]
    assert (guarded["tools"], same) == (direct["tools"], direct["results"])
    assert refused["isError"] and "frozen-spec" in refused["content"][0]["text"]
    assert project.read("spec/api.md") == FILES["spec/api.md"]
    assert TOKEN not in json.dumps(masked)
    assert masked["structuredContent"]["content"] == masked["content"][0]["text"]
    assert not edited.get("isError") and project.read("README.md") == "# Shop\n"

    assert [call["verdict"] for call in project.journal("call")] == ["pass", "pass", "deny", "pass", "pass"]
    assert project.journal("fault") == []
    assert project.hdr("undo", "--yes").returncode == 0
    assert project.read("README.md") == FILES["README.md"]
