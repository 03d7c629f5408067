"""The three lists: what needs a person with the sessions, a session's steps, and a step's files."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from hdr.checks.guarded.close_findings import changed_files
from hdr.cli.logged_steps import CHANGE_LETTERS, ORIGIN_NOTES, STEP_COLOURS, LoggedStep, logged_steps
from hdr.cli.review import details
from hdr.cli.review.model import Entry, Listing, Paragraph, Span
from hdr.cli.review.plans import Choices
from hdr.cli.review.writing import Writer, open_project
from hdr.report.build import build_report
from hdr.report.console import TONE_STYLES
from hdr.report.formatting import ReaderShell, format_files_changed, local_minute, local_second
from hdr.report.model import Need, Report, SessionRow
from hdr.report.sections import Outline
from hdr.report.session_reader import ReadingCache, journal_stamp
from hdr.report.sessions import ProgressCallback, SessionFilter, select
from hdr.state.crash import describe
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, short_list
from hdr.workspace import Workspace

# Where there are many sessions to read, this many of the latest are shown first.
_FIRST_SESSIONS = 10
_MANY_SESSIONS = 50


class Inbox:
    def __init__(self, workspace: Workspace, wanted: SessionFilter) -> None:
        self._workspace, self._wanted = workspace, wanted
        self._shell = ReaderShell(workspace.cwd, workspace.home)
        self._cache = ReadingCache()

    def stamp(self) -> object:
        """Changes whenever one of the sessions records something."""
        workspace = self._open("")
        sessions = [Session(workspace.state, key) for key in select(workspace, self._wanted).keys]
        return [journal_stamp(session.journal_path) for session in sessions]

    def overview(self, progress: ProgressCallback) -> Iterator[Listing]:
        selection = select(self._open(""), self._wanted)
        if len(selection.keys) - len(self._cache) > _MANY_SESSIONS:
            latest = replace(selection, keys=selection.keys[-_FIRST_SESSIONS:])
            report = build_report(self._open(""), latest, self._shell, cache=self._cache)
            yield self._overview(report, len(selection.keys))
        selection.progress = progress
        yield self._overview(build_report(self._open(""), selection, self._shell, cache=self._cache), 0)

    def _overview(self, report: Report, unread: int) -> Listing:
        """`unread` is the number of sessions, if the report covers only some of them."""
        outline, writer = Outline(report, self._shell, 0), cache(lambda root: Writer(self._open(root)))
        needs = [self._need(need, writer(need["root"]), report) for need in report["needs_you"]]
        prompts = {row["session"]: row["text"] for row in reversed(report["prompts"])}
        # Masking reads a project's `.env` files, so each project's sessions are done together.
        sessions = {
            row["session"]: self._session(row, writer(row["root"]), prompts.get(row["session"], ""), report)
            for row in sorted(report["sessions"], key=lambda row: row["root"])
        }
        out = writer("")
        listing = Listing(
            Span(""), pluralize(unread, "session") if unread else out.label(outline.subject).text
        )
        # That nothing needs the person is known only when every session has been read.
        if outline.headline and (needs or not unread):
            first = outline.headline[0]
            text = f"At least {first.text}" if unread else first.text
            listing.headline = Span(text, f"bold {TONE_STYLES[first.tone]}")
        if needs:
            listing.rows += [Span("Needs you", "bold red"), *needs]
        if sessions:
            listing.rows.append(Span("Latest sessions" if unread else "Sessions", "bold"))
            listing.rows += [sessions[row["session"]] for row in reversed(report["sessions"])]
        if (older := report["totals"]["sessions"] - len(sessions)) > 0:
            listing.rows.append(Span(f"and {older:,} older", "dim"))
        if not unread:
            out.add(outline.advice)
            if not self._wanted.everywhere:
                out.add("`hdr review --all` covers every project.")
            listing.if_empty = out.text
        return listing

    def _need(self, need: Need, out: Writer, report: Report) -> Entry:
        root = need["root"]
        entry = Entry(
            repr((need["kind"], root, need.get("code") or (need["title"], need["subject"], need["detail"]))),
            out.label(f"{_project_name(root, report)}{need['title']}", "bold"),
            out.label(need["subject"] or need["detail"]),
            partial(
                self._text, root, partial(details.describe_need, need=need, prompt=_prompt_of(need, report))
            ),
            list(self._choices(root).of_need(need)),
            is_need=True,
        )
        for command in need["commands"]:
            if command.get("action") == "restore" and command["paths"] != [need["subject"]]:
                entry.contents = partial(self._files_of_finding, need, command["paths"])
                entry.contents_name = "files"
        return entry

    def _files_of_finding(self, need: Need, paths: list[str], _: ProgressCallback) -> Iterator[Listing]:
        out, choices = Writer(self._open(need["root"])), self._choices(need["root"])
        files = changed_files(out.workspace, details.absolute(out.workspace, paths))
        listing = Listing(Span(pluralize(len(files), "file"), "bold"), out.label(need["detail"]).text)
        for file in files:
            text = partial(self._text, need["root"], partial(details.add_findings, paths=[file.path]))
            answers = [choices.restore([file.path]), choices.keep(need, [file.path])]
            listing.rows.append(
                Entry(file.path, *_file_labels(out, file.path, file.change), text, answers, is_need=True)
            )
        out.add("No finding is open on these files. Esc goes back.")
        listing.if_empty = out.text
        yield listing

    def _session(self, row: SessionRow, out: Writer, prompt: str, report: Report) -> Entry:
        key, root = row["session"], row["root"]
        session = Session(self._workspace.state, key)
        is_running = not row["ended"] and session.is_live and not session.data.get("idle", True)
        when = (
            f"running, step {session.data.get('steps', 0)}" if is_running else local_minute(row["time"])[5:]
        )
        counts = f"{pluralize(row['calls'], 'call')}, {format_files_changed(row['files_changed'], row)}"
        return Entry(
            key,
            out.label(
                f"{_project_name(root, report)}{when}, {row['harness']}", "green" if is_running else ""
            ),
            out.label(prompt or counts, "dim"),
            partial(self._text, root, partial(details.describe_session, key=key, shell=self._shell)),
            [self._choices(root).undo("undo the session", key, None)] if row["changes"] else [],
            partial(self._steps, root, key),
            "steps",
            version=journal_stamp(session.journal_path),
        )

    def _steps(self, root: str, key: str, _: ProgressCallback) -> Iterator[Listing]:
        out, choices = Writer(self._open(root)), self._choices(root)
        steps = logged_steps(details.session_steps(out.workspace, key))
        listing = Listing(
            Span(pluralize(len(steps), "step"), "bold"),
            out.label(f"{details.session_name(key)} in {root}").text,
        )
        for step in reversed(steps):
            files = short_list([change["path"] for change in step.changes])
            label = "" if step.label in ("pass", "undo") else f"{step.label}: "
            entry = Entry(
                str(step.step),
                out.label(f"{step.step} {label}{step.call}", STEP_COLOURS.get(step.label, "")),
                out.label(
                    ", ".join(filter(None, [*step.notes, files])) or local_second(step.time or ""), "dim"
                ),
                partial(self._text, root, partial(details.describe_step, session=key, step=step)),
                version=step,
            )
            if step.changes:
                entry.choices = [choices.undo("undo the step", key, step.step)]
                entry.contents, entry.contents_name = partial(self._files, root, key, step), "files"
            listing.rows.append(entry)
        out.add("The session has made no call.")
        listing.if_empty = out.text
        yield listing

    def _files(self, root: str, key: str, step: LoggedStep, _: ProgressCallback) -> Iterator[Listing]:
        out, choices = Writer(self._open(root)), self._choices(root)
        headline = Span(pluralize(len(step.changes), "file"), "bold")
        listing = Listing(
            headline, out.label(f"step {step.step} of {details.session_name(key)} in {root}").text
        )
        for change in step.changes:
            path, note = change["path"], ORIGIN_NOTES.get(change.get("origin", ""), "")
            describe = partial(details.describe_step, session=key, step=step, scope=[path])
            entry = Entry(
                path,
                *_file_labels(out, path, change["change"], note),
                partial(self._text, root, describe),
                [choices.undo("undo the file", key, step.step, [path])],
                version=step.step,
            )
            listing.rows.append(entry)
        yield listing

    def _open(self, root: str) -> Workspace:
        return open_project(root or self._workspace.cwd, self._workspace.environ)

    def _choices(self, root: str) -> Choices:
        return Choices(root, self._workspace.environ)

    def _text(self, root: str, write: Callable[[Writer], object]) -> list[Paragraph]:
        """If the diff cannot be read, the reason is still shown."""
        out = Writer(self._open(root))
        try:
            write(out)
        except (HdrError, OSError) as error:
            out.gap()
            out.add(f"The rest cannot be shown: {describe(error, out.workspace.state)}", "yellow")
        return out.text


def _project_name(root: str, report: Report) -> str:
    return f"{os.path.basename(root)}: " if root and len(report["by_repository"]) > 1 else ""


def _file_labels(out: Writer, path: str, change: str, note: str = "") -> tuple[Span, Span]:
    (letter, colour), (folder, name) = CHANGE_LETTERS[change], os.path.split(path)
    return out.label(f"{letter} {name}", colour), out.label(f"{folder or '.'}/{note}", "dim")


def _prompt_of(need: Need, report: Report) -> str:
    """The last prompt before the stopped call that a question is about."""
    code, session = need.get("code"), need.get("session")
    calls = [call for call in report["stopped"] if call["code"] == code and call["session"] == session]
    prompts = [row for row in report["prompts"] if calls and row["session"] == session]
    return next((row["text"] for row in reversed(prompts) if row["time"] <= calls[-1]["time"]), "")
