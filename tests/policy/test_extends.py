"""A policy that extends shared files, and `hdr extend`."""

import pytest

from hdr.policy.compile import compile_policy
from hdr.policy.loosening import is_looser_setting, loosenings
from hdr.policy.problems import PolicyError
from hdr.policy.sources import Sources, read_extended
from tests.effects.judge import rules
from tests.guarded.helpers import findings, start_agent
from tests.project import FROZEN_SPEC, Project

SHARED = f"version = 1\n{FROZEN_SPEC}"
EXTENDS = 'extends = ["vendor/acme.toml"]\n'
ACME = ".hdr/vendor/acme.toml"


def compiled(policy, encoding="utf-8", **files):
    policy = f"version = 1\n{policy}".encode(encoding)
    files = {
        f".hdr/{name.replace('_', '/')}.toml": f"version = 1\n{text}".encode() for name, text in files.items()
    }
    return compile_policy(Sources(project=policy, extended=read_extended(policy, files.get)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "line",
    [
        'extends = "vendor/a.toml"\n[output]\nkeep = ["x.toml"]',
        "Extends=['./vendor/a.toml'] # or 'b.toml'",
        '"extends" = [\r\n  # "old.toml",\r\n  ".hdr/vendor/a.toml",\r\n]',
        "extends = ['vendor\\a.toml', \"vendor\\\\a.toml\"]",
        'extends = ["vendor/b.toml", "vendor/a.toml"]',
    ],
)
def test_each_spelling_finds_the_file(line, encoding):
    policy = compiled(line, encoding, vendor_a=FROZEN_SPEC, vendor_b='extends = "a.toml"')
    assert [rule.source for rule in policy.rules if rule.id == "frozen-spec"] == [".hdr/vendor/a.toml"]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ('extends = "gone.toml"', ".hdr/policy.toml:2: it extends .hdr/gone.toml, which does not exist"),
        ('extends = "policy.toml"', "cycle: .hdr/policy.toml -> .hdr/policy.toml"),
        (
            'extends = "a.toml"',
            ".hdr/b.toml:2: the files extend each other in a cycle: .hdr/a.toml -> .hdr/b",
        ),
        ('extends = "../a.toml"', "takes .toml files under .hdr/"),
        ('extends = "https://example.com/a.toml"', "`hdr extend SOURCE` copies one there"),
        ('extends = "\\u0063.toml"', "plain quotes"),
        (f'extends = "c.toml"\n{FROZEN_SPEC}', "the id `frozen-spec` is taken"),
        (f'{FROZEN_SPEC}extends = "c.toml"', "put it at the top of the file"),
    ],
)
def test_a_mistake_is_named(policy, cause):
    with pytest.raises(PolicyError) as error:
        compiled(policy, a='extends = "b.toml"', b='extends = "a.toml"', c=FROZEN_SPEC)
    assert cause in str(error.value)


def test_a_change_that_hdr_cannot_compare_is_a_loosening():
    old, new = compiled(""), compiled("")
    old.data["later"], new.data["later"] = 1, 2
    assert loosenings(old, new) == ["`later` is changed"]
    assert is_looser_setting("later", "a", "b")


@pytest.mark.parametrize(
    ("packs", "verdicts"), [("", set()), ("outward = true", {"ask"}), ('outward = "deny"', {"deny"})]
)
def test_a_pack_that_is_off_by_default_can_be_switched_on(packs, verdicts):
    assert {
        rule.verdict for rule in compiled(f"[packs]\n{packs}").rules if rule.source == "outward"
    } == verdicts


def test_an_extended_file_is_guarded_and_accepted_like_the_policy(project):
    project.write(ACME, SHARED)
    agent = start_agent(project, EXTENDS)
    for command in (f"echo > {ACME}", "rm -r .hdr/vendor"):
        assert "core.policy" in rules(project, command)
    assert rules(project, "echo > .hdr/proposal.toml") == []
    agent.script(f"echo 'version = 1' > {ACME}")
    assert findings(project) == [("core.policy", ACME)]
    assert rules(project, "echo > spec/api.md") == ["frozen-spec"]
    assert "frozen-spec is removed" in project.hdr("accept", "--policy").stdout
    assert (findings(project), rules(project, "echo > spec/api.md")) == ([], [])


def test_a_missing_file_does_not_open_the_gate(project):
    project.policy(EXTENDS)
    assert rules(project, "touch new") == ["hdr.unsure"]
    assert "core.policy" in rules(project, f"echo 'version = 1' > {ACME}")
    project.write(ACME, SHARED)
    project.agent().start()
    (project.root / ACME).unlink()
    assert rules(project, "echo > spec/api.md") == ["frozen-spec"]


def test_ci_judges_by_the_files_of_the_base(project):
    project.write(ACME, SHARED)
    project.policy(EXTENDS)
    project.git("switch", "-qc", "work")
    project.write(ACME, "version = 1\n")
    project.write("spec/api.md", "Changed.\n")
    project.commit()
    found = project.hdr_json("check", "--base", "main")["findings"]
    assert [(each["id"], each["paths"]) for each in found] == [
        ("frozen-spec", ["spec/api.md"]),
        ("policy", [ACME]),
    ]


def test_a_copy_stays_at_its_commit_until_an_update_shows_the_difference(project, tmp_path):
    files = {"policy.toml": 'version = 1\nextends = "parts/spec.toml"\n', "parts/spec.toml": SHARED}
    shared = Project.create(tmp_path / "shared", files)
    start_agent(project, "# A comment.\n")
    result = project.hdr_json("extend", f"file://{shared.root}", "--name", "acme")
    assert result["copies"][0]["origin"]["commit"] == shared.git("rev-parse", "HEAD").strip()
    assert project.read(".hdr/policy.toml") == f"version = 1\n{EXTENDS}# A comment.\n"
    assert project.hdr_json("accept", "--policy")["accepted"][0]["message"].startswith("Nothing")
    shared.write("parts/spec.toml", SHARED.replace('"deny"', '"warn"'))
    shared.commit()
    shown = project.hdr("extend", "--update").stdout
    assert '-verdict = "deny"\n+verdict = "warn"' in shown
    assert "Waits for `hdr accept --policy`: frozen-spec is lowered from deny to warn." in shown
    assert project.agent().judge("echo > spec/api.md").decision == "deny"
    assert rules(project, "hdr extend --update") == ["core.loosen"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("../gone.toml", "does not exist"),
        ("../bad.toml", "bad.toml:2: unknown key `rules`"),
        (".", "has no file policy.toml"),
        ("https://me:secret@example.invalid/a.git", "holds a credential"),
    ],
)
def test_a_bad_source_changes_nothing(project, source, cause):
    project.write("../bad.toml", "version = 1\nrules = 1\n")
    done = project.hdr("extend", source)
    assert (done.returncode, cause in done.stderr, (project.root / ".hdr").exists()) == (2, True, False)
