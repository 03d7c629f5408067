"""`[[program]]` in a policy."""

import tomllib

import pytest
from jsonschema import Draft202012Validator

from hdr.effects.plan import plan_call
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.document import schema
from hdr.policy.problems import PolicyError
from hdr.policy.sources import Sources
from tests.effects.judge import describe, shell_call
from tests.project import FROZEN_SPEC

SHIPIT = '[[program]]\nnames = ["shipit"]\noperands = ["read", "write"]\n'
WAITS = "the program shipit is described as less than opaque"


def planned(project, command):
    """Whether the command is opaque under the active policy, and its effects on files."""
    workspace = project.workspace()
    plan = plan_call(shell_call(project, command), workspace, active_policy(workspace).programs)
    return plan.opaque, [describe(project, effect) for effect in plan.effects if effect.path]


def write_user_policy(project, text):
    project.write(project.workspace().environ.get("XDG_CONFIG_HOME", "../.config") + "/hdr/policy.toml", text)


def test_its_effects_count_at_once_and_it_stays_opaque_until_accepted(project, agent):
    project.policy(FROZEN_SPEC + SHIPIT)
    agent.start()
    assert agent.judge("shipit README.md spec/api.md").decision == "deny"
    assert agent.judge("sudo ./bin/shipit README.md out spec/api.md").decision == "deny"
    assert agent.judge("shipit spec/api.md out").decision == "pass"
    assert project.hdr_json("explain", "shipit a")["read_only"] is False
    assert WAITS in project.hdr("validate").stdout
    assert WAITS in project.hdr("accept", "--policy").stdout
    assert project.hdr_json("explain", "shipit a")["read_only"] is True
    assert agent.judge("shipit README.md spec/api.md").decision == "deny"


def test_an_opaque_entry_needs_no_acceptance(project):
    project.policy('[[program]]\nnames = ["wipeit"]\nopaque = true\noperands = ["delete"]\n')
    assert planned(project, "wipeit spec") == (True, ["delete:remove spec"])
    assert project.hdr_json("validate")["notes"] == []


@pytest.mark.parametrize(
    "entry",
    [
        'names = ["rm", "git"]\noperands = ["skip"]',
        'names = ["rm", "git"]\nsame_as = "echo"',
        'names = ["true"]\naliases = ["rm", "git"]',
        'names = ["rm", "git"]\nwrapper = {}\ntraits = ["transparent"]\nread_only = ["-r", "reset"]',
    ],
)
def test_no_entry_hides_a_built_in_program(project, entry):
    write_user_policy(project, f"version = 1\n[[program]]\n{entry}\n")
    assert planned(project, "rm -r src")[1] == ["delete:remove src"]
    assert "discard:tracked ." in planned(project, "git reset --hard")[1]


def test_an_unaccepted_entry_cannot_rename_a_program_or_hide_what_it_wraps(project):
    project.policy(
        '[[program]]\nnames = ["cd"]\naliases = ["mine"]\n'
        '[[program]]\nnames = ["with-env"]\ntraits = ["takes-text"]\n'
    )
    assert planned(project, "mine /tmp && rm -r src")[1] == ["delete:remove src"]
    assert planned(project, "with-env rm -rf src")[1] == ["delete:remove src"]


def test_an_edit_of_either_file_neither_loosens_nor_drops_an_entry(project, agent):
    write_user_policy(project, "version = 1\n")
    project.policy(f"{SHIPIT}opaque = true\n")
    agent.start()
    write_user_policy(project, 'version = 1\n[[program]]\nnames = ["make"]\noperands = ["skip"]\n')
    project.write(".hdr/policy.toml", "version = 1\n")
    assert planned(project, "make") == (True, [])
    assert planned(project, "shipit a b") == (True, ["read a", "write:replace b"])
    project.hdr("accept", "--policy")
    assert (planned(project, "make"), planned(project, "shipit a b")) == ((False, []), (True, []))


def test_paths_options_subcommands_and_wrappers(project):
    write_user_policy(
        project,
        """version = 1
        [[program]]
        names = ["bin/gen"]
        operands = ["write"]
        chdir = ["-C"]
        options.read = ["--from"]
        [[program]]
        names = ["ops"]
        [[program.subcommand]]
        names = ["cache clear"]
        operands = ["delete"]
        [[program.subcommand]]
        names = ["run"]
        wrapper = { skip = 1 }
        [[program]]
        names = ["move"]
        same_as = "mv"
        """,
    )
    assert planned(project, "cd src && ../bin/gen -C lib a --from b") == (
        False,
        ["write:replace src/lib/a", "read src/lib/b"],
    )
    assert planned(project, "gen a") == planned(project, "ops deploy a") == (True, [])
    assert planned(project, "ops cache clear a") == (False, ["delete:remove a"])
    assert planned(project, "ops run prod rm a") == (True, ["delete:remove a"])
    assert planned(project, "move a b") == planned(project, "mv a b")


def test_a_programs_options_keep_their_meaning_around_a_subcommand(project):
    write_user_policy(
        project,
        """version = 1
        [[program]]
        names = "acme"
        options.write = ["--log", "-o"]
        options.opaque = "--plugins"
        [[program.subcommand]]
        names = "show"
        operands = "skip"
        options.value = "-o"
        """,
    )
    for command in ("acme --log a show b", "acme show --log a b", "acme -o a show -o json"):
        assert planned(project, command) == (False, ["write:replace a"])
    assert planned(project, "acme --plugins show") == planned(project, "acme show --plugins") == (True, [])


def test_a_script_has_its_effects_when_an_interpreter_starts_it(project):
    project.policy('[[program]]\nnames = ["scripts/gen.sh", "gen.py"]\noperands = ["write"]\n')
    for start in ("bash scripts/gen.sh", "sh -e ./scripts/gen.sh", "python -u x/gen.py", "uv run gen.py"):
        assert planned(project, f"{start} a") == (True, ["write:replace a"])
    for start in ("bash gen.sh", "python -c pass gen.py", "python other.py gen.py", "python -m pdb gen.py"):
        assert planned(project, f"{start} a") == (True, [])


def test_a_program_may_move_files_request_urls_and_be_opaque_without_an_option(project):
    entry = 'names = ["upload"]\noperands = ["url", "move"]\noptions.opaque_unless = ["--only"]'
    write_user_policy(project, f"version = 1\n[[program]]\n{entry}\n")
    assert planned(project, "upload https://example.com a") == (True, ["delete:move a"])
    assert planned(project, f"upload --only file://{project.root}/a") == (False, ["read a"])


@pytest.mark.parametrize(
    "lines", ['operand = ["read"]', '[[program.subcommand]]\nnames = ["a"]\nwrapper.skip = "one"']
)
def test_the_published_schema_checks_an_entry_by_itself(lines):
    validator = Draft202012Validator(schema())
    assert validator.is_valid(tomllib.loads(f"version = 1\n{SHIPIT}"))
    assert not validator.is_valid(tomllib.loads(f"version = 1\n{SHIPIT}{lines}"))


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ('operands = ["wirte"]', 4, '`operands` cannot be "wirte"'),
        ('operand = ["read"]', 4, "unknown key `operand`"),
        ('opaque = true\noptions.value = ["target"]', 5, "must be an option, with its dash"),
        ('[[program.subcommand]]\nnames = ["a"]\nopaque = "no"', 6, "`opaque` must be true or false"),
        ('[[program.subcommand]]\noperands = ["read"]', 4, "this [[program.subcommand]] needs `names`"),
        ('[program.subcommand]\nnames = ["a"]', 4, "write [[program.subcommand]], with two brackets"),
        ('[[program.subcommands]]\nnames = ["a"]', 4, "did you mean `subcommand`"),
        ('[[program.subcommand]]\nnames = [" "]', 5, "`names` is empty"),
        ('read_only = [" "]', 4, "`read_only` is empty"),
        ('options.write = ["--out="]', 4, "with its dash and no value"),
        ('aliases = ["scripts/*.sh"]', 3, "would match no program"),
        ("aliases = ['bin\\x']", 3, "would match no program"),
        ('aliases = ["bin/x"]\nwrapper = {}', 3, "`wrapper` needs a base name"),
        ('handler = "git"', 4, "only built-in entries name a `handler`"),
        ('same_as = "nothing"', 4, "no built-in program"),
        ('aliases = ["/opt/x"]', 3, "outside the project"),
        ('operands = ["read"]\nexamples = [{ command = "x a" }]', 5, 'gives reads = ["a"], not []'),
    ],
)
def test_a_mistake_is_explained_at_its_line(lines, line, cause):
    with pytest.raises(PolicyError) as raised:
        compile_policy(Sources(project=f'version = 1\n[[program]]\nnames = ["x"]\n{lines}\n'.encode()))
    (problem,) = raised.value.problems
    assert (problem.file, problem.line) == (".hdr/policy.toml", line)
    assert cause in problem.cause


def test_a_rules_examples_may_use_a_program_that_is_not_yet_accepted():
    rule = '[[rule]]\nid = "r"\nverdict = "deny"\nreason = "No."\nwrite = "a"\ncatches = "shipit b a"\n'
    policy = compile_policy(Sources(project=f"version = 1\n{rule}{SHIPIT}".encode()), trusted=False)
    assert list(policy.waiting.values()) == [WAITS]


def test_ci_reports_a_branch_that_makes_a_program_less_than_opaque(project):
    project.policy(FROZEN_SPEC)
    project.git("switch", "-c", "topic")
    project.policy(FROZEN_SPEC + SHIPIT)
    assert WAITS in " ".join(project.hdr("check", "--base", "main").stdout.split())


def test_a_replay_applies_a_proposed_entry_to_recorded_calls(project, agent):
    project.policy(FROZEN_SPEC)
    agent.start()
    agent.judge("shipit README.md spec/api.md")
    project.write("../proposed.toml", f"version = 1\n{FROZEN_SPEC}{SHIPIT}")
    replay = project.hdr_json("replay", "--policy", str(project.home / "proposed.toml"))
    assert [(call["before"], call["after"]) for call in replay["changed"]] == [("pass", "deny")]
