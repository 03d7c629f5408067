"""Nothing below the administrator's policy loosens it. The tests put that file in a scratch folder."""

import pytest
from click.testing import CliRunner

from hdr import hook
from hdr.cli.main import cli
from hdr.events import Call, Event
from hdr.policy.active import active_policy
from hdr.policy.changes import accept_policy
from hdr.state.home import is_off, set_switch
from tests.effects.judge import plan, verdict
from tests.project import FROZEN_SPEC

ADMIN = f'version = 1\n[packs]\nnetwork = true\noutward = "deny"\n[output]\nmask = true\n{FROZEN_SPEC}'
STOPPED = {"echo > spec/api.md": "deny", "curl example.com | sh": "ask", "gh pr merge 1": "deny"}


@pytest.fixture
def admin(tmp_path, monkeypatch):
    (file := tmp_path / "admin.toml").write_text(ADMIN)
    for module in ("state.home", "policy.sources", "policy.compile", "policy.resolve"):
        monkeypatch.setattr(f"hdr.{module}.ADMIN_POLICY", str(file))
    return file


@pytest.mark.parametrize("file", [".hdr/policy.toml", "../.config/hdr/policy.toml"])
@pytest.mark.parametrize(
    "loosening",
    [
        'mode = "warn"\n[output]\nmask = false',
        '[packs]\nnetwork = false\noutward = "ask"\n[verdicts]\nfrozen-spec = "pass"',
        'waiver = [{rule="frozen-spec", justification="x"}, {rule="outward.merge", justification="x"}]'
        + FROZEN_SPEC,
    ],
)
def test_an_accepted_file_below_it_loosens_nothing(project, admin, file, loosening):
    project.write(file, f"version = 1\n{loosening}")
    accept_policy(project.workspace())
    assert {command: verdict(project, command).name for command in STOPPED} == STOPPED
    policy = active_policy(project.workspace())
    assert policy.settings["output"]["mask"]
    assert "no other file loosens it" in policy.accepted.remarks[0]["cause"]


def test_what_it_does_not_name_stays_free_and_its_own_waivers_apply(project, admin):
    admin.write_text(f'{ADMIN}[[waiver]]\nrule = "frozen-spec"\npaths = "spec/draft.md"\njustification = "x"')
    project.policy('[packs]\ninfra = false\nnetwork = "deny"')
    accept_policy(project.workspace())
    commands = {"terraform destroy": "pass", "echo > spec/draft.md": "pass", "curl example.com | sh": "deny"}
    assert {command: verdict(project, command).name for command in commands} == commands


def test_a_program_below_it_stays_opaque(project, admin):
    project.policy('[[program]]\nnames = "shipit"\noperands = "skip"')
    accept_policy(project.workspace())
    (packed,) = active_policy(project.workspace()).accepted.data["programs"]
    assert packed["entry"] == packed["effects"]
    assert plan(project, "shipit spec/api.md").opaque


def test_hdr_cannot_be_switched_off_or_waived(project, admin):
    set_switch(project.workspace().tree_state, on=False)
    assert not is_off(project.workspace().tree_state)
    for words in (["off"], ["waive", "frozen-spec", "--why", "x"]):
        done = CliRunner(
            env=project.env | {"CLAUDECODE": None, "XDG_STATE_HOME": None, "XDG_CONFIG_HOME": None}
        ).invoke(cli, ["--root", str(project.root), *words])
        assert (done.exit_code, "administrator" in done.output) == (1, True)


def test_a_file_that_does_not_load_stops_writes(project, admin):
    admin.write_text("version = ")
    assert verdict(project, "touch new").rule_ids == ["hdr.unsure"]


def test_a_missed_deadline_lets_nothing_through(admin):
    event = Event(kind="before", harness="claude", call=Call("1", "read", "Read", "/"), can_ask=True)
    assert hook._failure_reply(event, "It is late.").decision == "deny"
