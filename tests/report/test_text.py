"""Secrets stay out of every format, and what users and agents typed stays text in all of them."""

import contextlib
import io
import json
import zipfile
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hdr.report.build import build_report
from hdr.report.console import ConsolePrinter, print_event, print_report
from hdr.report.formatting import ReaderShell, quote
from hdr.report.journals import Journal
from hdr.report.markdown import code, markdown, prose
from hdr.report.page.render import Page
from hdr.report.sections import Outline
from hdr.report.sessions import SessionSelection
from hdr.util.text import printable, shell_word
from tests.project import Project
from tests.report.sessions import MARKUP, TOKEN, call, result

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
KEY_LINES = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8c{n:02}" for n in range(8)]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def page_of(project, *options):
    assert project.hdr("report", "--html", "../page.html", *options).returncode == 0
    return (project.home / "page.html").read_text()


def test_no_secret_reaches_the_journal_the_page_or_a_bundle(project, agent):
    source = "\n".join(
        ["KEY = '''", "-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----'''"]
    )
    project.write("src/keys.py", f"{source}\nSIZE = 1\n")
    project.commit()
    agent.shell(f"echo {TOKEN} | tee notes.txt")
    agent.shell("cat notes.txt")
    agent.shell(f"mkdir {TOKEN} && echo x > {TOKEN}/file")
    agent.judge(f"rm -r {TOKEN}")
    agent.judge(f"git push --force https://x:{TOKEN}@example.com/r")
    agent.write("src/keys.py", f"{source}\nSIZE = 2048\n")
    agent.write(".env", "COLOUR=unremarkable\n")
    agent.shell("mv .env moved.txt", approve=True)
    card = agent.stop().notice
    project.hdr("export", "../bundle.zip")
    with zipfile.ZipFile(project.home / "bundle.zip") as archive:
        bundled = b"".join(map(archive.read, archive.namelist())).decode()
    page = page_of(project)
    shown = [project.hdr("report", *options).stdout for options in ([], ["--json"], ["--markdown"])]
    for text in (json.dumps(project.journal()), page, bundled, card, *shown):
        assert [secret for secret in (TOKEN, "unremarkable", *KEY_LINES) if secret in text] == []
    assert "+SIZE = 2048" in page
    assert page.count("the file may hold secrets") == 3


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The markup is in a command, a path, a file, a reason, a justification and a session's id."""
    project, name = Project.create(tmp_path_factory.mktemp("hostile")), "spec/" + MARKUP.replace("/", "")
    quoted = json.dumps(MARKUP)
    rule = f'[[rule]]\nid = "frozen"\nverdict = "ask"\nwrite = ["spec/**"]\nreason = {quoted}\n'
    project.policy(f'{rule}[[waiver]]\nrule = "frozen"\npaths = ["x"]\njustification = {quoted}\n')
    agent = project.agent(MARKUP)
    agent.script(f"echo {shell_word(MARKUP)} > {shell_word(name)}")
    agent.judge(f"touch spec/y {shell_word(MARKUP)}")
    agent.stop()
    project.card = agent.stop(stop_hook_active=True).notice
    return project


def is_plain(text):
    return printable(text, keep="\n\t") == text


def test_it_stays_text_in_the_terminal(hostile):
    (hostile.home / "empty.toml").write_text("version = 1\n")
    replayed = hostile.hdr("replay", "--policy", "../empty.toml").stdout
    for text in (hostile.hdr("report").stdout, replayed, hostile.card.partition("hdr: 2 calls")[2]):
        assert is_plain(text)
        assert "[bold red]|`*a*`" in text
    assert is_plain(hostile.hdr("report", "--json").stdout)


def test_it_stays_text_in_markdown(hostile):
    text = hostile.hdr("report", "--markdown", "--all").stdout
    rendered = Parsed(GITHUB.render(text))
    assert is_plain(text)
    assert not {"img", "a", "em"} & set(rendered.tags)
    assert printable(MARKUP) in rendered.text


def test_it_stays_text_in_the_page(hostile):
    page = page_of(hostile)
    parsed = Parsed(page)
    assert is_plain(page)
    assert ("img" in parsed.tags, parsed.tags.count("script")) == (False, 1)
    assert f"+{printable(MARKUP)}" in parsed.text


def test_a_suggested_command_names_the_very_file(hostile):
    restore = hostile.hdr_json("report")["needs_you"][0]["commands"][0]["command"]
    shown = hostile.run("bash", "-c", restore.replace("hdr restore", "ls -d", 1))
    assert (is_plain(restore), shown.returncode) == (True, 0)


def test_quoting_survives_a_shell(project):
    words = ["a b", "it's", "\x1b[2J", "new\nline\\", "\udcff", "$(x)`y`", "é\t1"]
    printed = project.run("bash", "-c", "printf '%s\\0' " + " ".join(map(quote, words))).stdout
    assert printed.split("\0")[:-1] == words


@given(st.text("ab1 \\`*_[]()<>&|~$!@#:/.-+=;\x1b", min_size=1).filter(lambda text: text == text.strip()))
def test_any_text_comes_through_markdown_as_it_is(text):
    for written in (code(text), prose(text)):
        for document, tags in (
            (f"- {written}", ["ul", "li"]),
            (f"| {written} |\n|-|", ["table", "thead", "tr", "th"]),
        ):
            parsed = Parsed(GITHUB.render(document))
            assert [tag for tag in parsed.tags if tag != "code"] == tags
            assert parsed.text.replace("\u2060", "").strip("\n") == printable(text)


SAMPLES = [
    call(
        1, "ask", "a.rule", code="0a1b2c3d", waivers=[{"rule": "r", "justification": "j", "expires": "2030"}]
    ),
    result(1, "added a", approved=True, gaps=["g"], bytes_before=9, bytes_after=1, masked=1, exit=1),
    {"type": "finding", "id": "r", "paths": ["a"], "status": "open", "message": "m", "step": 1},
    {"type": "weakened", "path": "a", "test": "t", "how": "h", "status": "open", "step": 1},
    {"type": "check", "id": "c", "command": "make", "status": "failed"},
    {"type": "unchecked", "rule": "r", "path": "a", "why": "w", "status": "open"},
    {
        "type": "notice",
        "kind": "k",
        "code": "0a1b2c3e",
        "status": "open",
        "title": "t",
        "subject": "s",
        "message": "m",
        "needs_person": True,
        "paths": ["a"],
        "step": 1,
        "commands": [{"words": ["hdr"], "effect": "e"}],
    },
    {"type": "change", "paths": ["a"], "by": "git", "rule": "r"},
    {"type": "undo", "step": 2, "undoes": [1], "changes": [{"path": "a", "change": "deleted"}]},
    {"type": "accept", "what": "path", "subject": "a", "rules": ["r"]},
    {"type": "stop", "blocked": True, "reasons": ["r"]},
    {"type": "fault", "part": "p", "message": "m"},
    {"type": "switch", "on": False},
]
ENVELOPE = {
    "v": 1,
    "seq": 1,
    "time": "2025-03-09T10:00:00.000Z",
    "root": "/r",
    "harness": "h",
    "session": "s",
}
ODD = [
    None,
    "",
    "\0\ud800",
    -1,
    10**400,
    float("nan"),
    True,
    [],
    [""],
    [None, 3],
    {},
    [[]],
    "9999-12-31T23:59:59Z",
]
ODD += [
    [dict.fromkeys(["id", "verdict", "path", "change", "rule", "justification"], v)]
    for v in (3, "", "\0", [])
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Project.create(tmp_path_factory.mktemp("odd")).workspace()


@settings(max_examples=60)
@given(st.data())
def test_no_odd_field_in_a_bundle_breaks_a_report(workspace, data):
    records = [ENVELOPE | sample | {"prev": "", "hash": ""} for sample in SAMPLES]
    for record in data.draw(st.lists(st.sampled_from(records), min_size=2, max_size=6)):
        record[data.draw(st.sampled_from(sorted(record)))] = data.draw(st.sampled_from(ODD))
    journal = Journal("key", "place", lambda: (json.dumps(record).encode() for record in records), None)
    page, shell = Page(workspace), ReaderShell(None, workspace.home)
    report = build_report(workspace, SessionSelection("bundles", ["key"], lambda _: journal), shell, page.add)
    outline = Outline(report, shell, 10)
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        print_report(outline)
        for record in journal.records():
            print_event(ConsolePrinter(), record, "")
    assert all(map(is_plain, (shown.getvalue(), markdown(outline), page.html(outline))))
    assert json.dumps(report, allow_nan=False)
