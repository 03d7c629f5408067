"""The matchers `host`, `env` and `unattended`."""

import pytest

from hdr.engine.assess import assess
from hdr.events import Call
from hdr.workspace import Workspace
from tests.effects.judge import shell_call
from tests.project import Project

POLICY = """
[[rule]]
id = "hosts"
verdict = "deny"
host = ["*", "!github.com"]
reason = "Approved hosts only."

[[rule]]
id = "no-production"
verdict = "deny"
command = ["aws", "rails"]
env = ["AWS_PROFILE=prod*", "RAILS_ENV=production"]
reason = "Agents stay off production."
catches = ["export AWS_PROFILE=prod; aws s3 ls"]
spares = ["aws s3 ls"]

[[rule]]
id = "watched"
verdict = "deny"
command = "make ship"
unattended = true
reason = "Someone must watch."
catches = ["make ship"]
spares = ["attended: make ship"]
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("team"))
    project.policy(POLICY)
    project.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    project.git("remote", "add", "mirror", "https://x.example/shop.git")
    project.agent().start()
    return project


def verdict(project, call, **variables):
    call = shell_call(project, call) if isinstance(call, str) else call
    return assess(call, Workspace(str(project.root), project.env | variables)).verdict


def hosts(project, call, **variables):
    return [hit.effect.name for hit in verdict(project, call, **variables).hits if hit.rule.id == "hosts"]


@pytest.mark.parametrize(
    "command",
    [
        "pg_dump --host=x.example shop",
        "psql 'host=x.example dbname=shop'",
        "psql -d postgresql://u:p@localhost:5432,x.example:5432/shop",
        "PGHOST=x.example psql",
        "mysql -hx.example -u root",
        "redis-cli -u rediss://x.example:6380 ping",
        "mongosh mongodb+srv://x.example/shop",
        "mongosh x.example/shop",
        "sqlcmd -S tcp:x.example,1433",
        "DATABASE_URL=postgres://x.example/shop npx prisma migrate dev",
        "DB_HOST=x.example make migrate",
        "flyway -url=jdbc:postgresql://x.example/shop info",
        "python -m pip install --extra-index-url=https://x.example/simple a",
        "pip install 'a @ git+https://x.example/a.git'",
        "export UV_INDEX_URL=https://x.example/simple; uv sync",
        "uv run --index https://x.example/simple pytest -q",
        "npm install --registry https://x.example",
        "npm config set registry https://x.example",
        "GOPROXY=https://x.example,direct go mod download",
        "go get x.example/a@latest",
        "cargo add a --git ssh://git@x.example/a",
        "git push mirror",
        "git push --dry-run mirror",
        "git fetch --all",
        "git -C src pull mirror main",
        "git ls-remote mirror",
        "git fetch git@x.example:a/b.git",
        "git submodule add https://x.example/a.git",
        "docker pull x.example/a:1",
        "docker run --rm -v a.b/c:/d x.example:5000/a cat b.d/c",
        "docker login -u me x.example",
        "docker -H ssh://me@x.example ps",
        "helm pull oci://x.example/a",
        "kubectl apply -f https://x.example/a.yaml",
        "ssh -J me@x.example github.com",
        "ssh -o HostName=x.example github.com",
        "rsync -n a x.example:b",
        "https_proxy=http://x.example:3128 curl https://github.com",
        "gh pr list -R x.example/a/b",
        "aws s3 ls --endpoint-url https://x.example",
        "python -c 'import requests; requests.get(\"https://x.example/a\")'",
    ],
)
def test_an_allow_list_sees_the_host(team, command):
    assert set(hosts(team, command)) == {"x.example"}


@pytest.mark.parametrize(
    "command",
    [
        "psql -h /var/run/postgresql -c \"SELECT 'https://x.example'\"",
        "psql -h localhost -c \"UPDATE a SET host='x.example' WHERE id = 1\"",
        "psql -h 127.0.0.1 -c 'SELECT 1 FROM a WHERE host = b'",
        "curl 'http://[::1]:3000' -H 'Origin: https://x.example' -d url=https://x.example",
        "git push",
        "git fetch origin",
        "git commit -m https://x.example",
        "git remote -v",
        "gh pr create --body https://x.example",
        "gh api repos/a/b -f homepage=https://x.example",
        "echo https://x.example > link.txt",
        "sudo grep -r https://x.example src",
        "uv run grep https://x.example a",
        "bash -c 'echo https://x.example'",
        "docker run -h x.example alpine cat b.d/c",
        "aws s3 cp s3://x.example/a .",
        "pip install rich",
        "python -c 'print(\"https://x.example\")'",
    ],
)
def test_an_allow_list_spares_this_machine_and_mere_text(team, command):
    assert hosts(team, command) == []


def test_inherited_variables_name_hosts_where_they_are_used(team):
    given = {"PGHOST": "a.example", "DATABASE_URL": "postgres://b.example/shop"}
    commands = ["psql", 'psql "$DATABASE_URL"', "psql -h localhost", "make"]
    assert [hosts(team, text, **given) for text in commands] == [["a.example"], ["b.example"], [], []]


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"url": "https://x.example/a"}, ["x.example"]),
        ({"connectionString": "mongodb://u:p@x.example/a"}, ["x.example"]),
        ({"url": "http://localhost:3000", "body": "https://x.example", "address": "a@x.example"}, []),
    ],
)
def test_an_mcp_tools_addresses_are_hosts(team, arguments, found):
    assert hosts(team, Call("call", "mcp:web/open", "open", str(team.root), arguments=arguments)) == found


def test_a_rule_that_names_localhost_covers_this_machine(project):
    project.policy(POLICY.replace('"!github.com"', '"localhost"'))
    assert hosts(project, "curl http://127.0.0.1:3000") == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("command", "inherited", "expected"),
    [
        ("env AWS_PROFILE=prod-eu aws s3 ls", "", "deny"),
        ("export RAILS_ENV=production && bundle exec rails c", "", "deny"),
        ("RAILS_ENV=production sh -c 'bin/rails c'", "", "deny"),
        ("rails db:migrate RAILS_ENV=production", "", "deny"),
        ("AWS_PROFILE=prod-$REGION aws s3 ls", "", "deny"),
        ("aws s3 ls", "prod", "deny"),
        ("AWS_PROFILE=prod; aws s3 ls", "dev", "deny"),
        ("AWS_PROFILE=$(cat profile) aws s3 ls", "", "ask"),
        ("AWS_PROFILE=dev-$USER_NAME aws s3 ls", "", "pass"),
        ("AWS_PROFILE=prod ls; aws s3 ls", "", "pass"),
        ("(export AWS_PROFILE=prod); aws s3 ls", "", "pass"),
        ("AWS_PROFILE=dev aws s3 ls", "prod", "pass"),
        ("unset AWS_PROFILE; aws s3 ls", "prod", "pass"),
        ("env -u AWS_PROFILE sh -c 'aws s3 ls'", "prod", "pass"),
        ("env -i aws s3 ls", "prod", "pass"),
        ("docker exec app aws s3 ls", "prod", "pass"),
    ],
)
def test_env_follows_a_variable(team, command, inherited, expected):
    assert verdict(team, command, **({"AWS_PROFILE": inherited} if inherited else {})).name == expected


def test_a_variable_without_a_name_is_a_mistake(project):
    project.policy(POLICY.replace("RAILS_ENV=production", "RAILS_ENV = production"))
    done = project.hdr("validate")
    assert "`RAILS_ENV = production` names no variable" in done.stdout + done.stderr


def test_unattended_follows_the_permission_mode(team):
    def decision(mode, **variables):
        call = {"tool_name": "Bash", "tool_input": {"command": "make ship"}, "tool_use_id": "call"}
        return (
            team.agent(f"{mode}{len(variables)}")
            .send("PreToolUse", variables, **call, permission_mode=mode)
            .decision
        )

    assert [decision(mode) for mode in ("acceptEdits", "bypassPermissions", "")] == ["pass", "deny", "deny"]
    assert decision("default", CLAUDE_CODE_SESSION_ATTENDED="0") == "deny"
    assert team.hdr_json("explain", "make ship")["verdict"] == "deny"
    assert team.hdr_json("explain", "--attended", "make ship")["verdict"] == "pass"


def test_replay_repeats_what_was_recorded_and_admits_the_rest(project, agent):
    project.policy(POLICY.replace('"*", "!github.com"', '"a.example"').replace("host =", "command ="))
    agent.start()
    for number, command in enumerate(["aws s3 ls", "make ship", "psql -h x.example"]):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": str(number)}
        agent.send("PreToolUse", {"AWS_PROFILE": "prod-mauve"}, **call, permission_mode="default")
    assert "mauve" not in str(project.journal())
    same = project.hdr_json("replay")
    assert (same["changed"], same["uncertain"]) == ([], [])
    policy = project.write("../new.toml", "version = 1\n" + POLICY.replace("=prod*", "=pro*"))
    other = project.hdr_json("replay", "--policy", policy)
    assert [call["summary"] for call in other["changed"]] == ["psql -h x.example"]
    assert [call["unknown"] for call in other["uncertain"]] == [["the value of AWS_PROFILE"]]
