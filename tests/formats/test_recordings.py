"""What a release has stored, every later one opens whole."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.formats.recording import ORDERS, PLACE, RECORDINGS, TESTS, empty_place, second_project
from tests.project import FILES

pytestmark = pytest.mark.skipif(PLACE.resolve() != PLACE, reason="/tmp is a link here")


ARCHIVES = {archive.name: archive for archive in sorted(RECORDINGS.glob("*.tar.xz"))}


@contextmanager
def unpacked(name):
    with empty_place() as project:
        subprocess.run(["tar", "-xmof", ARCHIVES[name], "-C", PLACE], check=True)
        yield project


@pytest.fixture(params=ARCHIVES)
def old(request):
    with unpacked(request.param) as project:
        yield project


@pytest.fixture(params=[name for name in ARCHIVES if name != "0.1.0.tar.xz"])
def second(request):
    with unpacked(request.param):
        yield second_project()


def test_the_journal_and_its_bundle_are_read_whole(old):
    for source in ([], [old.home / "bundle.zip"]):
        assert old.hdr("report", "--verify", *source).returncode == 0
        report = old.hdr_json("report", *source)
        assert (report["totals"]["calls"], report["totals"]["waived"]) == (9, 1)
        assert sorted(call["rules"] for call in report["stopped"]) == [["frozen-spec"], ["git.discard"]]
    replay = old.hdr_json("replay")
    assert (replay["totals"]["calls"], replay["changed"], replay["uncertain"]) == (9, [], [])


def test_every_format_of_the_report_is_whole(old):
    report = old.hdr_json("report")
    assert (report["prompts"], report["commits"], report["totals"]["unreadable"]) == ([], [], 0)
    assert old.hdr("report", "--html", "../page.html").returncode == 0
    for text in (old.hdr("report").stdout, old.hdr("report", "--markdown").stdout, old.read("../page.html")):
        assert all(part in text for part in ("Needs you", "Changed", "Stopped", "Waivers", "spec/api.md"))
        assert "Conversation" not in text
    old.agent("new").write("src/app.py", "x = 1\n")
    assert "+x = 1" in old.hdr_json("compare", report["sessions"][0]["session"], "new")["files"]["patch"]


def test_the_session_is_undone_from_its_snapshots(old):
    assert old.hdr("undo", "--all", "--yes").returncode == 0
    wanted = FILES | TESTS | {"README.md": "# A person's edit\n"}
    assert {name: old.read(name) for name in wanted} == wanted


def test_the_finding_stays_open_until_it_is_restored(old):
    needs = [need["kind"] for need in old.hdr_json("report")["needs_you"]]
    assert {"finding", "weakened"} <= set(needs)
    assert "spec/api.md" in old.hdr("check").stdout
    assert old.hdr("restore", "spec/api.md").returncode == 0
    assert old.read("spec/api.md") == FILES["spec/api.md"]
    assert "spec/api.md" not in old.hdr("check").stdout


def test_shortened_output_expands(old):
    assert old.hdr("expand", old.read(old.home / "reference")).stdout == old.read(old.home / "log")


def test_the_session_goes_on_under_its_accepted_policy_and_task(old):
    agent = old.agent()
    old.write(".hdr/policy.toml", "version = 1\n")
    assert agent.judge("echo x > spec/api.md").decision == "deny"
    assert agent.judge("echo x > elsewhere.txt").decision == "ask"
    assert agent.judge("git restore src/app.py").decision == "pass"  # the agent's own edit
    assert old.journal("fault") == []
    assert old.hdr("report", "--verify").returncode == 0


def test_lost_data_needs_a_person_until_it_is_brought_back(second):
    assert "data/orders.csv" in str(second.hdr_json("report")["needs_you"])
    assert second.hdr("undo", "1", "--yes").returncode == 0
    assert second.read("data/orders.csv") == ORDERS
    assert "data/orders.csv" not in str(second.hdr_json("report")["needs_you"])


def test_prompts_commits_answers_and_a_shared_policy_are_kept(second):
    assert second.hdr("report", "--verify").returncode == 0
    report = second.hdr("report", "--markdown").stdout
    assert all(text in report for text in ("Tidy the shop", "Start the sum at zero", "The shop is tidy."))
    assert [answer.get("why") for answer in second.journal("accept")] == ["Not on a Friday.", None]
    (second.root / ".hdr/vendor/team.toml").write_text("version = 1\n")
    assert second.agent("shop").judge("closeit").decision == "ask"
    assert second.journal("fault") == []
