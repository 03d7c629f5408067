import json
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.project import Project
from tests.report.sessions import TOKEN, call, claude_transcript, editing, files_under, result, write_session

JOURNAL = "journals/claude-one.jsonl"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


@pytest.fixture
def bundle(project, tmp_path):
    write_session(project, [call(1), result(1, "added a"), call(2, "deny", "frozen-spec")])
    claude_transcript(project, "one", ["ls"])
    assert project.hdr("export", tmp_path / "one.zip").returncode == 0
    return tmp_path / "one.zip"


def test_bundles_of_many_machines_add_up_and_a_session_counts_once(project, bundle, tmp_path):
    write_session(project, [call(3)])
    project.hdr("export", "-o", tmp_path / "later.zip")
    other = Project.create(tmp_path / "other")
    write_session(other, [call(1, "deny", "frozen-spec")])
    other.hdr("export", tmp_path / "other.zip")
    reader = Project.create(tmp_path / "reader")
    report = reader.hdr_json("report", bundle, tmp_path / "later.zip", tmp_path / "other.zip", bundle)
    assert [report["totals"][name] for name in ("sessions", "calls", "stopped")] == [2, 4, 2]
    assert [row["repository"] for row in report["by_repository"]] == ["~/project"]
    assert (report["totals"]["usage"]["tokens"], report["totals"]["usage"]["sessions_with_tokens"]) == (
        140,
        1,
    )
    assert reader.hdr("report", "--verify", bundle, tmp_path / "later.zip").returncode == 0


def test_a_journal_can_stand_in_for_a_bundle(project, bundle):
    write_session(project, [call(3)])
    assert project.hdr_json("report", bundle, project.state / JOURNAL)["totals"]["calls"] == 3
    with editing(project) as lines:
        del lines[1]
    assert project.hdr("report", "--verify", project.state / JOURNAL).returncode == 1


def test_what_leaves_the_machine_hides_the_home_directory_and_secrets_that_became_known_later(
    project, tmp_path
):
    write_session(
        project,
        [call(1, "deny", "r", summary=f"{project.home}/deploy Tr0ub4dor-and-3", cwd=str(project.root))],
    )
    project.write(".env", "DEPLOY_PASSWORD=Tr0ub4dor-and-3\n")
    bundled = b"".join(members(project.root / project.hdr_json("export")["bundle"]).values()).decode()
    project.hdr("report", "--html", "page.html")
    for text in (bundled, project.read("page.html"), project.hdr("report", "--markdown").stdout):
        assert "~/deploy" in text
        assert "Tr0ub4dor" not in text
        assert str(tmp_path) not in text


@pytest.mark.parametrize(
    ("tamper", "kind"),
    [
        (lambda files: files | {JOURNAL: files[JOURNAL].replace(b'"deny"', b'"pass"')}, "edited"),
        (lambda files: files | {JOURNAL: b"".join(files[JOURNAL].splitlines(True)[:-1])}, "shortened"),
        (lambda files: {"manifest.json": files["manifest.json"]}, "removed"),
        (lambda files: files | {"manifest.json": b'{"version": 1, "sessions": []}'}, "unlisted"),
    ],
)
def test_a_changed_bundle_fails_verification(project, bundle, tamper, kind):
    repack(bundle, tamper(members(bundle)))
    done = project.hdr("report", "--verify", bundle)
    assert (done.returncode, f": {kind}: " in done.stdout) == (1, True)


def test_a_bundle_does_not_vouch_for_a_journal_that_was_damaged_before(project, bundle):
    with editing(project) as lines:
        del lines[1]
    assert project.hdr_json("export", bundle)["damaged"] == ["claude-one"]
    done = project.hdr("report", "--verify", bundle)
    assert (done.returncode, "before the export" in done.stdout) == (1, True)


def test_reading_a_bundle_writes_nothing_whatever_its_names(project, bundle, tmp_path):
    contents = members(bundle)
    manifest = contents["manifest.json"].replace(JOURNAL.encode(), b"../../out.jsonl")
    repack(bundle, {"manifest.json": manifest, "../../out.jsonl": contents[JOURNAL]})
    before = files_under(tmp_path)
    assert project.hdr_json("report", bundle)["totals"]["calls"] == 2
    assert files_under(tmp_path) == before


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"version": 2}, "newer hdr"),
        ({"version": 1, "sessions": [{"key": 5}]}, "is damaged"),
        ([], "is damaged"),
    ],
)
def test_a_bad_manifest_is_explained(project, bundle, manifest, message):
    repack(bundle, {"manifest.json": json.dumps(manifest)})
    done = project.hdr("report", bundle)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_never_overwrites_another_file_and_exports_no_empty_bundle(project):
    assert "there is no session to export" in project.hdr("export").stderr
    write_session(project, [call(1)])
    assert project.hdr("export", "README.md").returncode == 1
    assert project.git("status", "--short") == ""


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.spans += [
            s for r in request.resource_spans for scope in r.scope_spans for s in scope.spans
        ]
        self.send_response(200 if self.path == "/v1/traces" else 404)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.spans, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_otlp_sends_a_trace_for_each_session(project, agent, receiver):
    agent.shell(f"true {TOKEN}")
    agent.judge("git push --force")
    assert project.hdr_json("export", "--otlp", receiver.url) == {"version": 1, "sessions": 1, "spans": 3}
    passed, asked, session = receiver.spans
    attributes = {each.key: each.value for each in asked.attributes}
    assert attributes["hdr.verdict"].string_value == "ask"
    assert [value.string_value for value in attributes["hdr.rules"].array_value.values] == ["git.force-push"]
    assert {(s.trace_id, s.parent_span_id) for s in (passed, asked)} == {(session.trace_id, session.span_id)}
    assert session.start_time_unix_nano <= passed.start_time_unix_nano < passed.end_time_unix_nano
    assert TOKEN not in str(receiver.spans)
    project.hdr("export", "--otlp", receiver.url)
    assert [span.span_id for span in receiver.spans[3:]] == [span.span_id for span in receiver.spans[:3]]


def test_otlp_names_a_call_and_its_failure_as_the_conventions_say(project, agent, receiver):
    agent.shell("true")
    agent.shell("exit 3")
    project.hdr("export", "--otlp", receiver.url)
    assert [
        (span.name, [each.value.string_value for each in span.attributes if each.key == "error.type"])
        for span in receiver.spans[:2]
    ] == [("execute_tool Bash", []), ("execute_tool Bash", ["3"])]


def test_otlp_says_why_it_failed(project, bundle, receiver):
    refused = project.hdr("export", "--otlp", f"{receiver.url}/wrong")
    assert (refused.returncode, "404" in refused.stderr) == (2, True)
    assert "http or https" in project.hdr("export", "--otlp", "collector").stderr


def test_otlp_without_the_extra_names_it(project, bundle, receiver):
    hidden = "import sys; sys.modules['opentelemetry'] = None; from hdr.__main__ import main; main()"
    done = project.run(sys.executable, "-c", hidden, "export", "--otlp", receiver.url)
    assert (done.returncode, "extra `otlp`" in done.stderr, receiver.spans) == (2, True, [])


def test_a_bundle_with_no_name_stays_out_of_the_work_tree(project, agent):
    agent.shell("ls")
    assert project.hdr_json("report", project.hdr_json("export")["bundle"])["totals"]["calls"] == 1
    assert project.git("status", "--short") == ""


def test_a_bundle_goes_into_a_folder_or_over_an_empty_file(project, agent):
    agent.shell("ls")
    assert project.hdr_json("export", "src")["bundle"].startswith("src/hdr-")
    assert project.hdr("export", project.write("made-by-mktemp", "")).returncode == 0
