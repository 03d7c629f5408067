import json
import tomllib
from pathlib import Path

import pathspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from hdr.gate.compiled_policy import PathSet
from hdr.policy.compile import compile_policy
from hdr.policy.document import schema
from hdr.policy.loosening import effective_fields, loosenings
from hdr.policy.path_patterns import compile_paths
from hdr.policy.problems import PolicyError
from hdr.policy.sources import PACKS_FOLDER, Sources, starter_policy
from tests.project import FROZEN_SPEC

WAIVER = """[[waiver]]
rule = "frozen-spec"
paths = ["spec/draft.md"]
justification = "Draft."
expires = 2099-06-30
"""
CLEAN = f"version = 1\n{FROZEN_SPEC}{WAIVER}"


def compiled(text):
    return compile_policy(Sources(project=text if isinstance(text, bytes) else text.encode()))


def behaviour(policy):
    (rule,) = [rule for rule in policy.rules if rule.origin == "project"]
    (waiver,) = policy.waivers
    paths = ["spec/api.md", "spec/draft.md", "src/spec/api.md"]
    return (
        rule.verdict,
        waiver.expires,
        [(rule.paths["write"].matches(p), waiver.paths.matches(p)) for p in paths],
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("verdict", "Verdict").replace("deny", "DENY").replace("[rule]", "[Rule]"),
        CLEAN.replace("2099-06-30", '"2099-06-30"'),
        CLEAN.replace("2099-06-30", "2099-06-30T12:00:00Z"),
        CLEAN.replace('["spec/**"]', '"spec/**"'),
        CLEAN.replace('"spec/', '"./spec/'),
        CLEAN.replace('"spec/**"', "'.\\spec\\**'").replace('"spec/draft.md"', "'spec\\draft.md'"),
        CLEAN.replace('"spec/**"', '" spec//** "'),
    ],
)
def test_a_file_as_people_save_it_means_the_same(saved):
    assert behaviour(compiled(saved)) == behaviour(compiled(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("write =", "expires =", "6: unknown key `expires` here; it belongs in [[waiver]]"),
        ("write =", "folder =", "6: unknown key `folder`; use one of branch, catches, "),
        ("write =", "wirte =", "6: unknown key `wirte`; did you mean `write`?"),
        ("[[rule]]", "[[rules]]", "3: unknown key `rules`; did you mean `rule`?"),
        ("[[rule]]", "[rule]", "3: write [[rule]], with two brackets"),
        ('"deny"', '"denny"', '5: `verdict` cannot be "denny"; did you mean `deny`?'),
        ('"deny"', '"rewrite"', "5: the rule `frozen-spec` is a rewrite, so it needs `command` and `to`"),
        ('justification = "Draft."\n', "", "9: this [[waiver]] needs `justification`"),
        ('"Draft."', '" "', "12: `justification` is empty"),
        ("2099-06-30", '"30/06/2099"', '13: `expires` must be a date written YYYY-MM-DD, not "30/06/2099"'),
        ("version = 1", "version = 2", "1: version 2 is for a newer hdr; upgrade hdr"),
        ("version = 1", "", "1: the policy needs `version`; start the file with `version = 1`"),
        ('["spec/**"]', "[3]", "6: `write` must be text, not 3"),
        ('["spec/**"]', "[]", "6: `write` is empty"),
        (
            '"deny"',
            "\u201cdeny\u201d",
            "5: not valid TOML: invalid value; use straight quotes, not curly ones",
        ),
        (
            "spec/**",
            "spec\\new",
            "6: the path 'spec\\new' holds a control character; write / between folders",
        ),
        ("spec/**", "../x", "6: the path '../x' holds `..`; start it at the project's root, or with ~/"),
        (
            'write = ["spec/**"]',
            'content = "("',
            "6: '(' is not a regular expression: missing ), unterminated",
        ),
        ('write = ["spec/**"]', "", "4: the rule `frozen-spec` matches nothing"),
        ("[[waiver]]", f"{FROZEN_SPEC}[[waiver]]", "11: the id `frozen-spec` is used twice"),
        (
            "reason",
            'catches = ["cat spec/a"]\nreason',
            "7: the rule `frozen-spec` does not catch 'cat spec/a'",
        ),
        ("reason", 'spares = ["rm spec/a"]\nreason', "7: the rule `frozen-spec` catches 'rm spec/a'"),
    ],
)
def test_a_mistake_gives_file_line_and_cause(old, new, expected):
    with pytest.raises(PolicyError) as caught:
        compiled(CLEAN.replace(old, new))
    assert str(caught.value).startswith(f".hdr/policy.toml:{expected}")


def test_examples_may_be_commands_or_bare_paths():
    examples = 'catches = ["tee spec/a", "spec/b.md", "rm -r spec"]\nspares = ["cat spec/a", "src/a"]\nreason'
    assert behaviour(compiled(CLEAN.replace("reason", examples))) == behaviour(compiled(CLEAN))


def test_validate_reports_a_waiver_of_no_rule_and_still_loads(project, agent):
    project.policy(FROZEN_SPEC + WAIVER.replace("frozen-spec", "frozen-spek"))
    done = project.hdr("validate")
    assert (done.returncode, done.stdout) == (
        1,
        ".hdr/policy.toml:10: no rule has the id `frozen-spek`; did you mean `frozen-spec`?\n",
    )
    assert agent.judge("tee spec/draft.md").decision == "deny"
    assert agent.judge("tee src/new.py").decision == "pass"


def test_validate_gives_each_problem_as_a_json_object(project):
    project.policy(FROZEN_SPEC + WAIVER.replace("frozen-spec", "frozen-spek"))
    cause = "no rule has the id `frozen-spek`; did you mean `frozen-spec`?"
    assert project.hdr_json("validate") == {
        "valid": False,
        "problems": [{"file": ".hdr/policy.toml", "line": 10, "cause": cause}],
        "notes": [],
    }


def test_validate_names_an_expired_waiver(project):
    project.policy(FROZEN_SPEC + WAIVER.replace("2099", "2020"))
    assert project.hdr_json("validate") == {
        "valid": True,
        "problems": [],
        "notes": ["The waiver of frozen-spec for spec/draft.md expired on 2020-06-30 and no longer applies."],
    }


def test_the_published_schema_is_what_validate_prints(project):
    Draft202012Validator.check_schema(schema())
    assert json.loads(project.hdr("validate", "--schema").stdout) == schema()


@pytest.mark.parametrize("pack", sorted(Path(PACKS_FOLDER).glob("*.toml")), ids=lambda path: path.stem)
def test_each_pack_fits_the_schema(pack):
    data = tomllib.loads(pack.read_text())
    assert data.pop("description")
    assert data.pop("off_by_default", True) is True
    Draft202012Validator(schema()).validate(data)


def test_the_starter_policy_loads_with_its_examples_switched_on():
    lines = [
        line.removeprefix("# ") if "=" in line or "[[" in line else line
        for line in starter_policy().decode().split("\n")
    ]
    policy = compiled("\n".join(lines))
    assert [rule.id for rule in policy.rules if rule.origin == "project"] == ["frozen-spec", "use-uv"]


SEGMENTS = st.sampled_from(["a", "b.txt", "Ab", "*", "*.txt", "**", "a?", "[ab]"])
NAMES = st.sampled_from(["a", "b", "b.txt", "Ab", "ab", "c.txt"])


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "/", "!"]), st.lists(SEGMENTS, min_size=1, max_size=3)), max_size=3
    ),
    st.lists(NAMES, min_size=1, max_size=4),
)
def test_the_shortcuts_of_a_path_set_change_no_answer(parts, names):
    texts, path = [start + "/".join(segments) for start, segments in parts], "/".join(names)
    paths = PathSet(compile_paths(texts))
    assert paths.matches(path) == pathspec.PathSpec.from_lines(GitIgnoreSpecPattern, texts).match_file(path)
    assert not paths.matches(path) or any(
        f"{path}/".startswith(f"{base}/".lstrip("/")) for base in paths.bases
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("agreed", "settled", []),
        ('"spec/**"', '"spec/**", "docs/**"', []),
        ("2099", "2098", []),
        (WAIVER, "", []),
        ('"deny"', '"ask"', ["frozen-spec is lowered from deny to ask"]),
        ('"spec/**"', '"spec/**", "!spec/api.md"', ["frozen-spec covers less than it did"]),
        ("reason", 'unless_command = "sed"\nreason', ["frozen-spec covers less than it did"]),
        ("reason", 'content = "x"\nreason', ["frozen-spec covers less than it did"]),
        ("spec/draft.md", "spec/*", ["a waiver of frozen-spec for spec/* is added or widened"]),
        ("expires = 2099-06-30", "", ["a waiver of frozen-spec for spec/draft.md is added or widened"]),
        (FROZEN_SPEC + WAIVER, "", ["frozen-spec is removed"]),
        ("version = 1", 'version = 1\nmode = "warn"', ['mode is set to "warn"']),
        ("version = 1", "version = 1\noutput.mask = false", ["[output] mask is lowered"]),
    ],
)
def test_loosenings_are_named(old, new, expected):
    assert loosenings(compiled(CLEAN), compiled(CLEAN.replace(old, new))) == expected


def test_prose_is_no_part_of_what_a_person_accepts():
    assert effective_fields(compiled(CLEAN).waivers[0].fields) == effective_fields(
        compiled(CLEAN.replace("Draft.", "x")).waivers[0].fields
    )
