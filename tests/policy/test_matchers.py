from typing import get_args

import pytest

from hdr.apply_policy import project_paths
from hdr.gate.matchers import MATCHERS
from hdr.gate.message import refusal
from hdr.gate.policy_data import MatcherKey
from hdr.policy.document import schema
from tests.project import FROZEN_SPEC


def rule(matchers, verdict="deny"):
    return f'[[rule]]\nid = "mine"\nverdict = "{verdict}"\nreason = "Because."\n{matchers}\n'


@pytest.mark.parametrize(
    ("matchers", "caught", "spared"),
    [
        ('write = "spec/**"', "sed -i s/a/b/ spec/api.md", "cat spec/api.md"),
        ('write = "spec/**"', "cd src && echo x >> ../spec/api.md", "cp spec/api.md /tmp/copy"),
        ('write = "spec/**"', "mv spec elsewhere", "mv src elsewhere"),
        ('write = "*.md"', "rm -r spec", "rm -r src"),
        ('write = "spec/**"', "git rm -r spec", "git reset --hard"),
        ('write = ["spec/", "!spec/draft.md"]', "tee spec/new.md", "tee spec/draft.md"),
        ('write = "/README.md"', "tee README.md", "tee src/README.md"),
        ('write = "tmp/**"', "tee tmp/x", "tee /tmp/x"),
        ('write = "~/notes/**"', "tee ~/notes/a", "tee notes/a"),
        ('read = "//etc/**"', "cat /etc/hosts", "cat etc/hosts"),
        ('read = "spec/**"', "grep -r x spec", "ls spec"),
        ('create = "spec/**"', "echo x > spec/new.md", "echo x > spec/api.md"),
        ('delete = "spec/**"', "rm spec/api.md", "echo x > spec/api.md"),
        ('write = "README.md"\nunless_command = "sed"', "tee README.md", "sed -i s/a/b/ README.md"),
        ('write = "README.md"\ncommand = "sed"', "sed -i s/a/b/ README.md", "tee README.md"),
        (
            'command = "npm run deploy"',
            "CI=1 nice /usr/bin/npm --prefix web run deploy",
            "npm run deploy-docs",
        ),
        ('command = "npm run deploy"', "sh -c 'npm run deploy'", "echo npm run deploy"),
        ('command = "npm install"', "npm --prefix web i -D a", "npm info a"),
        ('command = "npm i"', "npm install", "npm run i"),
        ('command = "npm run deploy"', "npm run-script deploy", "npm run-script build"),
        ('command = "sudo"', "sudo ls", "ls sudo"),
        ('command = "pip install"', "python3 -m pip install x", "uv pip install x"),
        ('command = "make deploy-*"', "make -j2 deploy-prod", "make deploy"),
        ('command = "ls -la"', "ls -a src -l", "ls -l"),
        ('command = "git commit"\nflags = ["--amend", "-a"]', "git commit -qam x", "git commit -m -a"),
        ('command = "git push"\nunless_flags = "--dry-run"', "git -C . push", "git push --dry-run"),
        ('command = "deploy"\nflags = "--env=prod"', "deploy --env prod", "deploy --env=test"),
        ('host = "example.com"', "curl https://api.example.com/x", "curl https://notexample.com"),
        ('host = ["*", "!example.com"]', "wget http://example.org/a", "curl https://example.com"),
        ('content = "TO+DO"', "echo TODO >> README.md", "grep TODO README.md"),
        ('content = "TODO"\nwrite = "src/**"', "echo TODO > src/a", "echo TODO > docs.txt"),
        ('effect = "delete"', "rm README.md", "tee README.md"),
    ],
)
def test_a_rule_catches_one_and_spares_the_other(judge, matchers, caught, spared):
    assert "mine" in judge(rule(matchers), caught).rule_ids
    assert "mine" not in judge(rule(matchers), spared).rule_ids


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mcp", "deny"),
        ("mcp:db", "deny"),
        ("mcp:db/q*", "deny"),
        ("mcp__db__query", "deny"),
        ("mcp:d", "pass"),
    ],
)
def test_a_tool_is_named_neutrally_or_natively(judge, name, expected):
    assert judge(rule(f'tool = "{name}"'), tool="mcp:db/query", native="mcp__db__query").name == expected


def test_content_looks_only_at_added_text(judge, project):
    project.write("notes.txt", "TODO old\n")
    assert judge(rule('content = "TODO"'), "notes.txt", content="TODO old\nfine\n").name == "pass"
    assert judge(rule('content = "TODO"'), "notes.txt", content="TODO old\nTODO new\n").name == "deny"


def test_a_symlink_does_not_bypass_a_rule(judge, project):
    (project.root / "alias").symlink_to("spec")
    assert judge(FROZEN_SPEC, "alias/api.md", content="x").name == "deny"


@pytest.mark.linux
def test_letter_case_counts_only_where_the_file_system_says_so(judge, project):
    assert judge(FROZEN_SPEC, "SPEC/api.md", content="x").name == "pass"
    # What a case-insensitive file system answers when hdr probes it.
    (project.root / ".GIT").symlink_to(".git")
    assert judge(FROZEN_SPEC, "SPEC/api.md", content="x").name == "deny"


def test_the_strictest_match_wins_in_any_order(judge):
    rules = [
        rule('command = "make"', verdict).replace("mine", verdict) for verdict in ("warn", "deny", "ask")
    ]
    assert judge("".join(rules), "make").rule_ids == ["deny", "ask", "warn"]


def test_another_work_tree_is_judged_by_its_own_policy(judge, project):
    project.policy(FROZEN_SPEC)
    project.git("worktree", "add", "-q", "../linked")
    assert judge("", "tee ../linked/spec/api.md").rule_ids == ["frozen-spec"]


@pytest.mark.parametrize(
    ("waiver", "lifted", "kept"),
    [
        ('paths = "spec/draft.md"', "tee spec/draft.md", "tee spec/draft.md spec/api.md"),
        ('paths = "spec/draft.md"', "f=spec/draft.md; echo x > $f", "rm -r spec"),
        ('commands = "sed"', "sed -i s/a/b/ spec/api.md", "tee spec/api.md"),
    ],
)
def test_a_waiver_covers_only_what_it_names(judge, waiver, lifted, kept):
    policy = f'{FROZEN_SPEC}[[waiver]]\nrule = "frozen-spec"\njustification = "Draft."\n{waiver}\n'
    verdict = judge(policy, lifted)
    assert (verdict.name, [hit.rule.id for hit in verdict.waived]) == ("pass", ["frozen-spec"])
    assert judge(policy, kept).name == "deny"


def test_an_expired_waiver_says_so(judge, project):
    policy = (
        f'{FROZEN_SPEC}[[waiver]]\nrule = "frozen-spec"\njustification = "Draft."\nexpires = 2020-01-31\n'
    )
    assert refusal(judge(policy, "tee spec/api.md"), project_paths(project.workspace())) == (
        "hdr refuses this call (rule frozen-spec). The spec is agreed with the customer. "
        "Concerns: spec/api.md. Its waiver expired on 2020-01-31. "
        "Instead: Change the code, or describe the conflict."
    )


def test_warn_mode_stops_nothing_but_what_core_stops(judge):
    assert judge(f'mode = "warn"\n{FROZEN_SPEC}', "tee spec/api.md; git push -f").name == "warn"
    assert judge('mode = "warn"', "tee .hdr/policy.toml").name == "deny"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("", "ask"),
        ("[packs]\ngit = false", "pass"),
        ('[packs]\ngit = "deny"', "deny"),
        ('[packs]\ngit = "warn"', "warn"),
    ],
)
def test_a_pack_can_be_changed(judge, policy, expected):
    assert judge(policy, "git push --force origin main").name == expected


def test_one_pack_rule_can_be_changed(judge):
    (id,) = judge("", "git push --force origin main").rule_ids
    assert judge(f'[verdicts]\n{id} = "deny"', "git push --force origin main").name == "deny"


@pytest.mark.parametrize(
    ("words", "to", "command", "expected"),
    [
        (
            "pip install",
            "uv pip install",
            "env X=1 pip install 'a b' && ls",
            "env X=1 uv pip install 'a b' && ls",
        ),
        (
            "pip install",
            "uv pip install",
            "pip -q install a; pip3 install b",
            "uv pip -q install a; uv pip install b",
        ),
        ("pip install", "uv pip install", "python -m pip install a", "uv pip install a"),
        (
            "pip install",
            "uv add",
            "echo 'é pip install' && pip install a",
            "echo 'é pip install' && uv add a",
        ),
        ("pip install", "uv pip install", "sh -c 'pip install a'", "sh -c 'uv pip install a'"),
        ("pip install", "uv add", ".venv/bin/pip install a; /usr/bin/pip install b", "uv add a; uv add b"),
        ("pip install", "uv add", "docker exec web pip install a", None),
        ("npm run test", "pnpm test", "npm run test -- -x", "pnpm test -- -x"),
        ("git status", "git status --short", "git -C src status", "git -C src status --short"),
        ("git status", "git status --short", "git status --short", None),
        ("pytest", "uv run pytest", "pytest -q", "uv run pytest -q"),
        ("pytest", "uv run pytest", "uv run pytest -q", None),
        ("npm install", "yarn install", "npm i", "yarn install"),
        ("npm i", "npm install", "npm install a", None),
        ("pytest", "uv run pytest", "uv run ruff check && pytest", "uv run ruff check && uv run pytest"),
    ],
)
def test_a_rewrite_replaces_only_its_words(judge, words, to, command, expected):
    verdict = judge(rule(f'command = "{words}"\nto = "{to}"', "rewrite"), command)
    assert (verdict.name, verdict.command) == ("rewrite" if expected else "pass", expected)


def test_a_rewritten_command_is_judged_again(judge):
    policy = FROZEN_SPEC + rule('command = "tidy"\nto = "rm"', "rewrite")
    assert judge(policy, "tidy spec/api.md").name == "deny"


@pytest.mark.parametrize("command", ["c='pip install'; $c a", "/opt/other/bin/pip install a"])
def test_words_that_cannot_be_replaced_are_asked_about(judge, command):
    verdict = judge(rule('command = "pip install"\nto = "uv add"', "rewrite"), command)
    assert (verdict.name, verdict.command) == ("ask", None)


def test_the_table_of_matchers_agrees_with_the_schema_and_the_types():
    keys = {matcher.key for matcher in MATCHERS}
    other_keys = {"id", "verdict", "reason", "instead", "to", "catches", "spares"}
    assert keys == set(schema()["properties"]["rule"]["items"]["properties"]) - other_keys
    assert keys == set(get_args(MatcherKey))


def test_the_briefing_words_a_rules_exceptions(project, agent):
    project.policy(
        '[[rule]]\nid = "hosts"\nverdict = "deny"\nhost = ["*", "!github.com"]\nreason = "Ours only."'
    )
    assert "hosts (refused): contact any host except github.com." in agent.start().context
    assert "Details: it contacts other.test." in agent.judge("curl https://other.test").reason
