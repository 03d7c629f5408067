"""`hdr check --base`, in clones that have no state."""

import json
from hashlib import sha256

import pytest

from tests.checks.clones import HOOKS, POLICY, clone, upstream
from tests.checks.records import FILE, RETIRED, TSCONFIG, entry, record

WAIVER = '\n[[waiver]]\nrule = "frozen-spec"\njustification = "Mine."\n'
LESS_STRICT = {"warning": ["tests.check-weakened"]}  # the `tests` pack also sees `strict` switched off


@pytest.fixture
def origin(tmp_path):
    return upstream(tmp_path)


def change(project, files):
    for name, content in files.items():
        if content is None:
            (project.root / name).unlink()
        else:
            project.write(name, content)
    project.commit()


def check(project, *options, base="origin/main"):
    """The exit status, and the ids at each level."""
    done = project.hdr("check", "--base", base, "--json", *options)
    assert done.stdout, done.stderr
    levels = {}
    for finding in json.loads(done.stdout)["findings"]:
        if finding["level"] != "none":
            levels.setdefault(finding["level"], []).append(finding["id"])
    return done.returncode, levels


def test_ordinary_work_passes_and_leaves_no_state(origin):
    stricter = POLICY + '[[rule]]\nid = "new"\nverdict = "deny"\nwrite = ["LICENSE"]\nreason = "Legal."\n'
    added = record(entry({"kind": "path_exists", "path": "src"}), id="HDR-009")
    origin.git("mv", "src/debug.py", "src/tools.py")
    origin.git("mv", FILE, ".hdr/decisions/strict.json")
    change(
        origin,
        {
            "src/app.py": "total = sum\n",
            "tsconfig.json": TSCONFIG.replace("a/*", "c/*"),
            "migrations/2.sql": "create table b;\n",
            ".hdr/policy.toml": stricter,
            ".hdr/decisions/HDR-009.json": added,
            ".claude/settings.json": json.dumps(HOOKS | {"model": "opus"}),
            ".env.example": "KEY=\n",
            "logo.png": b"\x89PNG\xff\0",
        },
    )
    runner = clone(origin)
    assert check(runner) == (0, {})
    lines = runner.hdr("check", "--base", "origin/main").stdout.splitlines()
    assert lines.pop(-2).startswith("Not checked: the packs core, ")
    assert lines == [
        "PASS  HDR-007: Strict TypeScript",
        "PASS  HDR-008: Strict TypeScript",
        "PASS  HDR-009: Strict TypeScript",
        "Not checked: lockfile-by-tool (a diff does not show which program made a change).",
        "Not checked: no-deploy (it is about tool calls, not about files).",
        "hdr checked the change since origin/main: no finding.",
    ]
    assert (not runner.state.exists(), runner.git("status", "--porcelain")) == (True, "")


@pytest.mark.parametrize(
    "files, failed",
    [
        ({"spec/api.md": "Changed.\n"}, ["frozen-spec"]),
        ({"spec/api.md": None}, ["frozen-spec"]),
        ({"spec/new\n☃.md": ""}, ["frozen-spec"]),
        ({"spec/api.md": "Changed.\n", ".hdr/policy.toml": POLICY + WAIVER}, ["frozen-spec", "policy"]),
        ({".hdr/policy.toml": 'mode = "warn"\n' + POLICY}, ["policy"]),
        ({".hdr/policy.toml": "version = = 1"}, ["policy"]),
        ({".claude/settings.json": "{}"}, ["policy"]),
        ({".claude/settings.json": json.dumps(HOOKS | {"disableAllHooks": True})}, ["policy"]),
        ({"tsconfig.json": "{}"}, ["HDR-007"]),
        ({"tsconfig.json": "{"}, ["HDR-007"]),
        ({"migrations/1.sql": ""}, ["HDR-008"]),
        ({FILE: record(entry(rationale="No reason."))}, ["core.history"]),
        ({FILE: None}, ["core.history", "policy"]),
        ({FILE: record(entry(), RETIRED), "tsconfig.json": "{}"}, ["HDR-007", "policy"]),
        (
            {".hdr/decisions/a.json": record(entry({"kind": "path_exists", "path": "x"}), id="HDR-009")},
            ["HDR-009"],
        ),
    ],
)
def test_what_fails_until_it_is_allowed(origin, files, failed):
    change(origin, files)
    runner = clone(origin)
    also = LESS_STRICT if files.get("tsconfig.json") == "{}" else {}
    assert check(runner) == (1, {"error": failed, **also})
    assert check(runner, "--allow", ",".join(failed)) == (0, {"note": failed, **also})


def test_allowing_the_policy_does_not_apply_it(origin):
    change(origin, {"spec/api.md": "Changed.\n", ".hdr/policy.toml": POLICY + WAIVER})
    assert check(clone(origin), "--allow", "policy") == (1, {"error": ["frozen-spec"], "note": ["policy"]})


def test_a_rename_is_judged_by_both_names(origin):
    origin.git("mv", "spec/api.md", "api.md")
    origin.commit()
    done = clone(origin).hdr("check", "--base", "origin/main")
    assert (done.returncode, "FAIL  frozen-spec: spec/api.md renamed to api.md." in done.stdout) == (1, True)


def test_added_text_is_found_with_its_line(origin):
    change(origin, {"src/app.py": "a = 1\nbreakpoint()\n", "src/debug.py": "breakpoint()\nb = 1\n"})
    found = clone(origin).hdr_json("check", "--base", "origin/main")["findings"][0]
    assert (found["id"], found["status"], found["lines"]) == ("no-debugger", "FAIL", {"src/app.py": 2})


def test_what_only_warns_or_is_waived_is_shown_and_passes(origin):
    change(origin, {"spec/draft.md": "More.\n", "uv.lock": "", "tests/test_app.py": None})
    assert check(clone(origin)) == (
        0,
        {"warning": ["lockfile-by-tool", "tests.weakened"], "note": ["frozen-spec"]},
    )


def test_a_rule_that_a_diff_cannot_decide_is_listed_once(origin):
    change(origin, {"uv.lock": "changed\n"})
    runner = clone(origin)
    runner.write("uv.lock", "changed again\n")
    lines = runner.hdr("check", "--base", "origin/main").stdout.splitlines()
    assert [line[:37] for line in lines if "lockfile-by-tool" in line] == [
        "WARN  lockfile-by-tool: uv.lock added"
    ]


def on_main(project, files):
    project.git("switch", "main")
    change(project, files)
    project.git("switch", "work")


def test_the_policy_is_the_bases_and_the_change_is_since_the_merge_base(origin):
    change(origin, {"tests/test_app.py": None})
    on_main(
        origin, {"spec/api.md": "Agreed anew.\n", ".hdr/policy.toml": f'{POLICY}[packs]\ntests = "deny"\n'}
    )
    assert check(origin, base="main") == (1, {"error": ["tests.weakened"]})
    origin.git("merge", "--no-edit", "main")
    assert check(origin, base="main") == (1, {"error": ["tests.weakened"]})


def test_a_decision_that_the_base_already_broke_only_warns(origin):
    on_main(origin, {"tsconfig.json": "{}"})
    origin.git("merge", "main")
    change(origin, {"src/app.py": ""})
    assert check(origin, base="main") == (0, {"warning": ["HDR-007"]})


def test_in_warn_mode_nothing_fails(origin):
    on_main(origin, {".hdr/policy.toml": 'mode = "warn"\n' + POLICY})
    change(origin, {"spec/api.md": "", "tsconfig.json": "{}"})
    assert check(origin, base="main") == (0, {"warning": ["frozen-spec", "HDR-007", "tests.check-weakened"]})


def test_a_broken_policy_at_the_base_stops_the_check_but_not_its_repair(origin):
    on_main(origin, {".hdr/policy.toml": "version = = 1"})
    origin.git("merge", "main")
    change(origin, {".hdr/policy.toml": POLICY})
    done = origin.hdr("check", "--base", "main")
    assert (done.returncode, ".hdr/policy.toml:1" in done.stderr) == (2, True)
    assert check(origin, "--allow", "policy", base="main")[0] == 0


def test_uncommitted_work_counts_and_hides_no_commit(origin):
    origin.write("tsconfig.json", "{}")
    assert check(origin, base="main") == (1, {"error": ["HDR-007"], **LESS_STRICT})
    origin.commit()
    origin.write("tsconfig.json", TSCONFIG)
    origin.write("spec/new.md", "")
    assert check(origin, base="main") == (1, {"error": ["HDR-007", "frozen-spec"], **LESS_STRICT})


def test_symlinks_are_followed_inside_the_commit_only(origin):
    origin.git("mv", "tsconfig.json", "src/real.json")
    (origin.root / "tsconfig.json").symlink_to("src/real.json")
    origin.commit()
    assert check(origin, base="main") == (0, {})
    (origin.root / "tsconfig.json").unlink()
    (origin.root / "tsconfig.json").symlink_to("../project/src/real.json")
    origin.commit()
    assert check(origin, base="main") == (1, {"error": ["HDR-007"]})


def test_a_digest_is_of_the_checked_out_bytes(origin):
    pin = {"kind": "file_sha256", "path": "a.bat", "sha256": sha256(b"x\r\n").hexdigest()}
    files = {".gitattributes": "*.bat eol=crlf\n", "a.bat": "x\r\n"}
    on_main(origin, files | {".hdr/decisions/a.json": record(entry(pin), id="HDR-009")})
    origin.git("merge", "main")
    assert check(clone(origin)) == (0, {})


@pytest.mark.parametrize(
    "options, base",
    [
        (["--depth=1"], "origin/main"),
        (["--depth=1"], "main"),
        (["--depth=1", "--no-single-branch"], "origin/main"),
        (["--single-branch"], "origin/main"),
    ],
)
def test_a_clone_without_the_merge_base_exits_2_with_a_command_that_mends_it(origin, options, base):
    change(origin, {"spec/api.md": "Changed.\n"})
    runner = clone(origin, *options)
    done = runner.hdr("check", "--base", base)
    assert (done.returncode, done.stdout) == (2, "")
    runner.git(*done.stderr.partition(": git ")[2].splitlines()[0].split())
    assert check(runner, base=base) == (1, {"error": ["frozen-spec"]})


def test_a_partial_clone_names_what_it_lacks(origin):
    change(origin, {".hdr/policy.toml": POLICY + WAIVER})
    origin.git("config", "uploadpack.allowFilter", "true")
    runner = clone(origin, "--filter=blob:none")
    done = runner.hdr("check", "--base", "origin/main")
    assert (done.returncode, "partial clone" in done.stderr) == (2, True), done.stderr
    runner.git(*done.stderr.partition(": git ")[2].splitlines()[0].split())
    assert check(runner) == (1, {"error": ["policy"]})


def test_sha256_repositories(tmp_path):
    origin = upstream(tmp_path, init=["--object-format=sha256"])
    change(origin, {"spec/api.md": ""})
    assert check(origin, base="main") == (1, {"error": ["frozen-spec"]})


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_new.py", "def test_a(:\n    assert a() == 1\n", None),
        ("tests/test_new.py", "def test_a():\n    assert a() == 1\n", "def broken(:\n"),
        (
            "a.test.jsx",
            "it('a', () => { expect(<p>a</p>.toBe(1) })\nit('b', () => {})\n",
            "it('b', () => {})\n",
        ),
    ],
)
def test_a_test_file_that_cannot_be_parsed_is_listed_as_not_checked(project, path, old, new):
    project.write(path, old)
    project.commit()
    project.git("switch", "-c", "work")
    project.write(path, new) if new else project.git("rm", path)
    project.commit()
    done = project.hdr("check", "--base", "main")
    assert f"Not checked: tests.weakened in {path} (" in done.stdout
    assert done.stdout.endswith("no finding, 1 file not checked.\n")
    unchecked = project.hdr_json("check", "--base", "main")["unchecked"]
    assert [entry["path"] for entry in unchecked if entry["id"] == "tests.weakened"] == [path]


@pytest.mark.parametrize(
    ("detach", "variables", "expected"),
    [
        (False, {}, (1, "FAIL  by-branch")),
        (True, {"GITHUB_HEAD_REF": "work"}, (1, "FAIL  by-branch")),
        (True, {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "infra/dns"}, (0, "Not checked: the packs")),
        (True, {}, (0, "WARN  by-branch")),
    ],
)
def test_a_rule_about_branches_never_passes_unseen(project, detach, variables, expected):
    rule = 'id = "by-branch"\nverdict = "deny"\nwrite = "src/**"\nbranch = ["*", "!infra/*"]\nreason = "No."'
    project.policy(f"[[rule]]\n{rule}\n")
    project.git("switch", *(["--detach"] if detach else ["-c", "work"]))
    change(project, {"src/app.py": "total = sum\n"})
    done = project.hdr("check", "--base", "main", env=variables)
    assert (done.returncode, done.stdout[: len(expected[1])]) == expected


def test_a_rule_that_a_diff_shows_is_not_listed_as_unchecked(origin):
    unchecked = {entry["id"] for entry in origin.hdr_json("check", "--base", "main")["unchecked"]}
    assert {"no-deploy", "git.discard", "tests.false-claim"} <= unchecked
    assert unchecked.isdisjoint({"secrets.written", "tests.weakened", "tests.placeholder", "core.history"})
