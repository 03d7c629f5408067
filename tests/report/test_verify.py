import pytest

from hdr.report.journals import Journal
from tests.report.sessions import call, editing, rechain, result, write_session


@pytest.fixture
def session(project):
    return write_session(project, [record for step in (1, 2, 3) for record in (call(step), result(step))])


def problems(project, *options):
    done = project.hdr_json("report", "--verify", *options)
    return done["intact"], [(problem["line"], problem["kind"]) for problem in done["problems"]]


def edit(lines):
    lines[2] = lines[2].replace(b"make 2", b"make 9")


def swap(lines):
    lines[2], lines[3] = lines[3], lines[2]


def forge(lines):
    edit(lines)
    rechain(lines)


def cut_a_line_short(lines):
    lines[2] = lines[2][:40] + b"\n"


def cut_the_end_short(lines):
    lines[4:] = [lines[4][:40]]


@pytest.mark.parametrize(
    ("tamper", "found"),
    [
        (edit, [(3, "edited")]),
        (swap, [(3, "missing"), (4, "reordered")]),
        (forge, [(6, "edited")]),
        (lambda lines: lines.pop(0), [(1, "missing")]),
        (lambda lines: lines.pop(2), [(3, "missing")]),
        (lambda lines: lines.pop(), [(5, "shortened")]),
        (lambda lines: lines.clear(), [(0, "removed")]),
        (lambda lines: lines.insert(2, lines[1]), [(3, "reordered")]),
        (lambda lines: lines.insert(2, b"a note\n"), [(3, "edited")]),
        (cut_a_line_short, [(3, "torn"), (4, "missing")]),
        (cut_the_end_short, [(5, "torn"), (5, "shortened")]),
        (lambda lines: lines.append(b'{"v":1}'), [(7, "edited")]),
    ],
)
def test_names_the_place_of_any_tampering(project, session, tamper, found):
    with editing(project) as lines:
        tamper(lines)
    assert problems(project) == (False, found)


def test_exits_1_and_the_report_says_so_too(project, session):
    assert project.hdr("report", "--verify").stdout == "1 journal, 6 lines: intact.\n"
    with editing(project) as lines:
        edit(lines)
    done = project.hdr("report", "--verify")
    assert done.returncode == 1
    assert f"{session.journal_path}:3: edited" in done.stdout
    (need,) = project.hdr_json("report")["needs_you"]
    assert project.run("bash", "-c", need["commands"][0]["command"]).stdout == done.stdout


def test_every_changed_byte_is_noticed(project):
    session = write_session(project, [call(1), result(1)])
    with editing(project) as lines:
        original = b"".join(lines)
    for at in range(len(original)):
        changed = original[:at] + bytes([original[at] ^ 1]) + original[at + 1 :]
        journal = Journal("", "", lambda raw=changed: iter(raw.splitlines(True)), session.data["head"])
        journal.verify()
        assert not journal.is_intact, at


def test_a_removed_journal_is_noticed(project, session):
    (project.state / "journals/claude-one.jsonl").unlink()
    assert problems(project) == problems(project, "--all") == (False, [(0, "removed")])


def test_a_shortened_journal_stays_noticed_when_the_session_goes_on(project, session):
    with editing(project) as lines:
        del lines[4:]
    write_session(project, [call(4)])
    assert problems(project) == (False, [(5, "missing")])


@pytest.mark.parametrize("head_is_ahead", [False, True])
def test_a_line_torn_by_a_crash_loses_nothing_else(project, agent, head_is_ahead):
    agent.shell("ls")
    with editing(project) as lines:
        lines.append((lines.pop() if head_is_ahead else lines[-1])[:70])
    assert problems(project) == (True, [(len(lines), "torn")])
    agent.write("new.txt", "x\n")
    done = project.hdr("report", "--verify")
    assert (done.returncode, "torn by a crash" in done.stdout) == (0, True)
    report = project.hdr_json("report")
    assert (report["totals"]["calls"], report["totals"]["files_changed"], report["needs_you"]) == (2, 1, [])


def test_says_so_where_the_head_is_gone(project, session):
    session.folder.remove("session.json")
    assert problems(project) == (True, [(6, "no-head")])


def test_a_journal_of_a_newer_hdr_is_not_guessed_at(project, session):
    write_session(project, [call(4, v=2)])
    assert problems(project) == (False, [(7, "newer")])
