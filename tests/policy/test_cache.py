import pytest

from hdr.policy.cache import PolicyCache
from hdr.policy.compile import compile_policy
from hdr.policy.sources import Sources
from hdr.state.home import Folder
from tests.engine.test_imports import loaded
from tests.project import FROZEN_SPEC, Project

POLICY = f"version = 1\n{FROZEN_SPEC}".encode()


@pytest.mark.cold
def test_a_second_work_tree_compiles_nothing(project, agent):
    project.policy(FROZEN_SPEC)
    agent.judge("ls")
    project.git("worktree", "add", "-q", "../side")
    side = Project(project.home / "side", project.home)
    _, modules = loaded(side, "PreToolUse", {"tool_name": "Read", "tool_input": {"file_path": "a"}})
    assert "hdr.policy.resolve" in modules
    assert not modules & {"hdr.policy.compile", "jsonschema", "pathspec", "tomllib"}
    assert side.agent().judge("rm spec/api.md").decision == "deny"


@pytest.mark.parametrize(
    ("sources", "trusted"),
    [
        (Sources(POLICY, POLICY), ["a loosening"]),
        (Sources(POLICY, POLICY + b"\n"), []),
        (Sources(None, POLICY), []),
        (Sources(POLICY, POLICY, user_file="/elsewhere/policy.toml"), []),
        (Sources(POLICY, POLICY, admin=POLICY), []),
        (Sources(POLICY, POLICY, decisions={"a.json": b"{}"}), []),
        (Sources(POLICY, POLICY, extended={".hdr/a.toml": b""}), []),
    ],
)
def test_it_is_found_only_by_what_it_was_compiled_from(tmp_path, sources, trusted):
    cache, policy = PolicyCache(Folder(str(tmp_path)), store=True), compile_policy(Sources())
    cache.add(Sources(POLICY, POLICY), [], policy)
    assert cache.get(Sources(POLICY, POLICY), []).data == policy.data
    assert cache.get(sources, trusted) is None


def test_one_policy_leaves_no_trace_in_the_next():
    default = compile_policy(Sources()).data
    compile_policy(Sources(b'version = 1\nmode = "warn"\n[packs]\ngit = "off"\n'))
    assert compile_policy(Sources()).data == default
