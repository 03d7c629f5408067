"""Secrets in commits and pushes, in written files, and in `hdr check`. Every secret here is made up."""

import base64
import json

import pytest

from hdr.secrets.leaks import leaks_in
from tests.effects.judge import rules, verdict
from tests.output.samples import TOKEN, noise_of
from tests.project import Project

VALUE = noise_of(32, "0123456789abcdef", seed=5)
OTHER = noise_of(40, seed=6)
KEY = "-----BEGIN PRIVATE" + f" KEY-----\n{noise_of(64, seed=7)}\n-----END PRIVATE" + " KEY-----\n"
CODE = f'import os\nTOKEN = "{TOKEN}"\n'


def jwt(**claims):
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return "eyJ" + f"hbGciOiJIUzI1NiJ9.{payload}.{noise_of(43, seed=8)}"


def with_remote(project):
    project.write(".env", f"PORT=3000\nSHOP_KEY={VALUE}\nDB_PASSWORD=local-dev-password\n")
    project.git("init", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("push", "-u", "origin", "main")
    return project


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("shop"))
    project.write("old.py", f'API_KEY = "{OTHER}"\n')
    project.commit()
    with_remote(project)
    project.write("old.py", f'API_KEY = "{OTHER}"\nPORT = 1\n')
    project.write("config.py", CODE)
    project.write("clean.py", "x = 1\n")
    project.write("deploy/id_rsa", "a key in a format of its own\n")
    project.agent().start()
    return project


@pytest.mark.parametrize(
    ("path", "text", "what"),
    [
        ("docs/run.md", f"Run it with {VALUE}.", "the value of SHOP_KEY"),
        ("tests/test_shop.py", f'key = "{VALUE}"', "the value of SHOP_KEY"),
        ("tests/test_forge.py", CODE, "a GitHub token"),
        ("settings.yml", f"client_secret: {OTHER}", "a credential"),
        ("app.js", f'connect("mongodb://app:{OTHER[:16]}@db.example.com")', "a password"),
        ("certs/server.txt", KEY, "a private key"),
        ("app.js", jwt(role="service_role", exp=2**33), "a JWT"),
        (".env.production", "DB_PASSWORD=hunter2", "the value of DB_PASSWORD"),
        (".env.example", f"API_KEY={OTHER}", "a credential"),
        ("env/env.test", f"# Ours\nDB_PASSWORD={OTHER}", "a credential"),
        ("notes.txt", f"\ufeff{TOKEN}".encode("utf-16-le"), "a GitHub token"),
        ("compose.yml", "POSTGRES_PASSWORD: local-dev-password", None),
        (
            ".env.development",
            "PORT=1\nAPI_KEY=\nDB_PASSWORD=postgres\nJWT_SECRET=dev-secret\nUSE_AUTH=true",
            None,
        ),
        (".env.production", f"API_KEY=encrypted:{OTHER}\nVITE_PUBLIC_KEY={OTHER}", None),
        (".env.example", "API_KEY=your-key-here\nDB_PASSWORD=hunter2", None),
        ("README.md", "ghp" + "_" + "x" * 36 + " AKIA" + "IOSFODNN7EXAMPLE postgres://app:hunter2@db", None),
        ("tests/keys/server.pem", KEY, None),
        ("docs/usage.rst", f">>> key = {KEY!r}", None),
        ("docs/deploy.md", f"Our key:\n{KEY}", "a private key"),
        ("src/auth.test.ts", f'const password = "{OTHER}", token = "{jwt(sub="a")}";', None),
        ("docs/usage.md", jwt(sub="a", exp=1), None),
        ("app.js", jwt(role="anon"), None),
        ("firebase.js", '{apiKey: "AIza' + f'{noise_of(35)}", authDomain: "a.example.com"}}', None),
        ("logo.png", b"\0\0" + TOKEN.encode(), None),
    ],
)
def test_what_counts_as_a_leak(shop, path, text, what):
    found = leaks_in(path, text if isinstance(text, bytes) else text.encode(), shop.workspace())
    assert [leak.what for leak in found] == ([what] if what else [])


@pytest.mark.parametrize(
    ("name", "content", "is_leak"),
    [
        ("a.p12", b"\0\1\2", True),
        ("secrets.yml", b"db:\n  password: hunter2\n", True),
        ("secrets.yml", b"db:\n  password: ENC[AES256_GCM,data:abc]\n  token: ${TOKEN}\n", False),
        ("server.pem", b"-----BEGIN CERTIFICATE-----\nabc\n", False),
        ("android/debug.keystore", b"\0\1\2", False),
        ("id_rsa", b"to do\n", False),
        (".pgpass", b"db:5432:shop:app:hunter2\n", True),
    ],
)
def test_a_file_with_a_secrets_name_is_judged_by_its_content(shop, name, content, is_leak):
    assert bool(leaks_in(name, content, shop.workspace(), is_secret_file=True)) == is_leak


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        ("git add config.py && git commit -m x && git push", "a GitHub token in config.py:2"),
        ("cd deploy; git add .; git commit -m x", "a key or credentials in deploy/id_rsa:1"),
        ("git add -f '.e*'", "the value of SHOP_KEY in .env:2"),
        ("cp .env .env.bak && git add .env.bak && git commit -m x", "the value of SHOP_KEY in .env.bak:2"),
        (f"echo {VALUE} >> README.md && git commit -am x", "the value of SHOP_KEY in README.md:2"),
        (f"git commit -am 'Use {TOKEN}'", "a GitHub token in the commit's message"),
        ("cat config.py >> README.md && git commit -am x", "a GitHub token in README.md:3"),
        *[
            (f"{change} && git add '.*' && git commit -m x", "the value of SHOP_KEY in .env:2")
            for change in (
                "rm .gitignore",
                "echo build/ > .gitignore",
                "echo '!.env' >> .gitignore",
                "sed -i '/env/d' .gitignore",
                "sed -i 's/^\\.env/#&/' .gitignore",
            )
        ],
        (
            "git init ../new && cp config.py ../new/a.py && cd ../new && git add . && git commit -m x",
            "a GitHub token in a.py:2",
        ),
    ],
)
def test_a_commit_that_carries_a_secret_is_asked_about(shop, command, detail):
    hits = verdict(shop, command).hits
    assert [(hit.rule.id, hit.verdict, hit.detail) for hit in hits if hit.verdict != "warn"] == [
        ("secrets.publish", "ask", detail)
    ]


@pytest.mark.parametrize(
    "command",
    [
        "git add clean.py && git commit -m x && git push",
        "git commit -am 'Edit a file whose secret is already out'",
        "git mv old.py new.py && git commit -m x",
        "git add -A",
        "git add -A && git commit --dry-run",
        "printf 'config.py\\ndeploy/\\n' >> .gitignore && git add -A && git commit -m x",
        "echo 'TOKEN = None' > other.py && git add other.py && git commit -m x",
        "sed -i '/build/d' .gitignore && git add '.*' && git commit -m x",
        "sort .gitignore > new && mv new .gitignore && git add '.*' && git commit -m x",
        "cp .env .env.bak && echo '*.bak' >> .gitignore && git add '.*' && git commit -m x",
        "sed -i '/TOKEN/d' config.py && git add config.py && git commit -m x",
    ],
)
def test_a_commit_that_adds_no_secret_passes(shop, command):
    assert rules(shop, command) == []


def test_a_commit_in_a_folder_that_becomes_a_repository_is_judged(project):
    project.write("../new/config.py", CODE)
    commit = "git add . && git commit -m x"
    assert rules(project, f"cd ../new && git init && {commit}") == ["secrets.publish"]
    assert rules(project, f"cd ../new && git init && echo '*.py' > .gitignore && {commit}") == []
    assert not (project.home / "new/.git").exists()


def test_a_commit_is_judged_by_the_index_and_not_by_the_disk(project):
    project.write("config.py", CODE)
    project.git("add", "config.py")
    project.write("config.py", "TOKEN = None\n")
    assert rules(project, "git commit -m x") == ["secrets.publish"]
    assert rules(project, "git commit -am x") == []


def test_a_push_is_judged_by_every_commit_that_it_sends(project):
    with_remote(project).git("branch", "clean")
    project.write("a b/ü.py", CODE)
    project.commit()
    first = project.git("rev-parse", "HEAD")[:8]
    project.write("a b/ü.py", "TOKEN = None\n")
    project.commit()
    answer = project.agent().judge("git push")
    assert answer.decision == "ask"
    assert f"a GitHub token in a b/ü.py:2 (commit {first})" in answer.reason
    assert not any(TOKEN.encode() in path.read_bytes() for path in project.state.rglob("*.json*"))
    assert rules(project, "git push origin clean") == []
    assert rules(project, "git reset --soft HEAD~2 && git commit -m x && git push") == []
    project.git("push")
    project.commit()
    assert rules(project, "git push") == []


def test_a_secret_that_only_a_merge_adds_is_found(project):
    with_remote(project).git("switch", "-c", "side")
    project.write("side.txt", "side\n")
    project.commit()
    project.git("switch", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    project.write("README.md", CODE)
    project.commit()
    assert rules(project, "git push") == ["secrets.publish"]


def test_a_push_that_cannot_be_read_in_time_asks_and_says_why(project, monkeypatch):
    with_remote(project).commit()
    monkeypatch.setattr("hdr.checks.leaked_secrets.in_git._SECONDS", -1)
    [hit] = verdict(project, "git push").hits
    assert hit.verdict == "ask"
    assert "no time to look for secrets in all of 1 commit" in hit.detail


def test_a_waiver_covers_the_write_the_commit_and_the_check(project, agent):
    project.policy(
        '[[waiver]]\nrule = "secrets.publish"\npaths = ["vectors/**"]\njustification = "Revoked."\n'
    )
    project.hdr("accept", "--policy")
    assert agent.write("vectors/a.py", CODE).context == ""
    project.git("add", "-A")
    assert rules(project, "git commit -m x") == []
    assert "waived: Revoked." in project.hdr("check", "--staged").stdout


def test_a_written_secret_is_named_once_and_needs_a_person_until_it_is_gone(project, agent):
    agent.start()
    told = agent.write("config.py", CODE).context
    assert "a GitHub token in config.py:2" in told
    assert agent.write("config.py", CODE + "x = 1\n").context == ""
    report = project.hdr("report").stdout
    assert "A secret is in a file that Git would track" in report
    assert TOKEN not in told + report
    assert agent.write("config.py", "TOKEN = None\n").context == ""
    assert "Nothing needs you" in project.hdr("report").stdout


def test_a_secret_that_a_program_writes_is_named_unless_git_ignores_the_file(project, agent):
    with_remote(project)
    agent.start()
    assert agent.script("mkdir build; cp .env build/settings; echo A=1 >> .env").context == ""
    assert "the value of SHOP_KEY in dump.txt:2" in agent.script("cp .env dump.txt").context
    assert "more.txt:2" in agent.script("cp .env more.txt; git add more.txt; git commit -qm x").context


def test_a_policy_can_refuse_the_write_itself(project, agent):
    project.policy('[verdicts]\n"secrets.written" = "deny"\n')
    assert agent.write("config.py", CODE).decision == "deny"
    assert agent.write(".env", f"TOKEN={TOKEN}\n").decision == "pass"


@pytest.mark.parametrize(("policy", "status"), [("", 0), ('[packs]\nsecrets = "deny"\n', 1)])
def test_check_names_secrets_and_never_shows_them(project, policy, status):
    project.policy(policy)
    project.git("switch", "-c", "work")
    project.write("gone.py", f'API_KEY = "{OTHER}"\n')
    project.commit()
    project.git("rm", "gone.py")
    project.write("config.py", CODE)
    project.git("add", "-A")
    staged = project.hdr("check", "--staged")
    project.commit()
    branch = project.hdr("check", "--base", "main")
    for done in (staged, branch):
        assert done.returncode == status
        assert "a GitHub token in config.py:2" in done.stdout
        assert TOKEN not in done.stdout
    assert "a credential in gone.py:1 (commit " in branch.stdout
    assert OTHER not in branch.stdout
