"""The actions of calls that publish, post, copy, deploy or bring in a package."""

from pathlib import Path

import pytest

from hdr.effects.model import OUTWARD_ACTIONS
from hdr.effects.outward.manifests import MANIFESTS
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.path_kinds import may_be_manifest
from hdr.util.edits import FileEdit
from tests.effects.judge import shell_call
from tests.project import Project

FILES = {
    "requirements.txt": "rich>=13  # output\nPyYAML\n",
    "requirements/dev.txt": "pytest\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = [\n  "click>=8",\n]\n',
    "uv.lock": '[[package]]\nname = "pygments"\n',
    "package.json": '{\n  "version": "1.0.0",\n  "dependencies": {\n    "lodash": "^4"\n  },\n'
    '  "devDependencies": {"prettier": "^3", "typescript": "5", "vercel": "1", "@types/node": "20"},\n'
    '  "scripts": {"ship": "vercel --prod", "docs": "npx typedoc"}\n}\n',
    "node_modules/.bin/esbuild": "",
    "web/package.json": '{"dependencies": {"react": "18"}}',
    "Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nserde_json = "1"\n',
    "go.mod": "module example.com/shop\n\nrequire (\n\tgolang.org/x/tools v0.1.0\n)\n",
    "Gemfile": 'gem "rails"\n',
    "composer.json": '{"require": {"php": "8", "acme/log": "1"}}',
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Project.create(tmp_path_factory.mktemp("shop"), FILES)


def actions(project, call):
    effects = plan_call(call, project.workspace()).effects
    found = [e for e in effects if e.kind == "act" and e.name.startswith(OUTWARD_ACTIONS)]
    return [f"{e.name}:{e.detail}" if e.name in ("package.add", "package.run") else e.name for e in found]


def cases():
    """A line in brackets lists the actions of the commands below it."""
    expected = []
    for line in (Path(__file__).parent / "outward.txt").read_text().splitlines():
        if line.startswith("["):
            expected = line.strip("[]").split()
        elif line:
            yield pytest.param(line.replace("⏎", "\n"), expected, id=line)


@pytest.mark.parametrize(("command", "expected"), list(cases()))
def test_a_command_has_its_actions(shop, command, expected):
    assert actions(shop, shell_call(shop, command)) == expected


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("gmail/send_email", {"to": "a@example.com"}, "message.send"),
        ("slack/slack_post_message", {"channel_id": "C1"}, "message.send"),
        ("slack/conversations_add_message", {}, "message.send"),
        ("github/add_issue_comment", {}, "forge.post"),
        ("atlassian/addCommentToJiraIssue", {}, "forge.post"),
        ("github/merge_pull_request", {}, "forge.merge"),
        ("github/pull_request_review_write", {"event": "APPROVE"}, "forge.approve"),
        ("github/create_pull_request", {}, "forge.open-pr"),
        ("github/push_files", {"branch": "main"}, "forge.commit-default"),
        ("vercel/create_deployment", {"target": "production"}, "deploy.production"),
        ("netlify/deploy_site", {"prod": True}, "deploy.production"),
        ("netlify/deploy_site", {"prod": False}, "deploy.run"),
        (
            "github/run_workflow",
            {"workflow_id": "deploy.yml", "inputs": {"env": "prod"}},
            "deploy.production",
        ),
        ("github/run_workflow", {"workflow_id": "ci.yml", "ref": "production"}, "workflow.run"),
        ("github/push_files", {"branch": "fix"}, ""),
        ("gmail/create_draft", {"to": "a@example.com"}, ""),
        ("gmail/send_email", {"dryRun": True}, ""),
        ("github/get_issue_comments", {}, ""),
        ("vercel/get_deploy", {"target": "production"}, ""),
    ],
)
def test_a_tool_has_its_action(shop, tool, arguments, expected):
    call = Call("call", f"mcp:{tool}", tool, str(shop.root), arguments=arguments)
    assert actions(shop, call) == expected.split()


@pytest.mark.parametrize(
    ("path", "old", "new", "added"),
    [
        ("package.json", '"lodash": "^4"', '"lodash": "^4", "left-pad": "1"', "left-pad"),
        ("package.json", '"^4"', '"npm:evil@1"', "evil"),
        ("package.json", '"lodash": "^4"', '"lodash": "^5", "ui": "workspace:*"', ""),
        ("package.json", '"ship"', '"lint": "eslint", "ship"', ""),
        ("web/package.json", '"react"', '"lodash": "4", "react"', ""),
        ("pyproject.toml", '"click>=8",', '"click>=8", "httpx[http2]>=1", "Rich",', "httpx"),
        ("pyproject.toml", "[project]", '[dependency-groups]\ndev = ["mypy"]\n[project]', "mypy"),
        (
            "pyproject.toml",
            "[project]",
            '[tool.poetry.dependencies]\npython = "3"\nnumpy = "1"\n[project]',
            "numpy",
        ),
        ("pyproject.toml", "[project]", '[tool.setuptools]\npackages = ["app"]\n[project]', ""),
        ("requirements.txt", "PyYAML", "# numpy\n-r other.txt\npyyaml==6\nflask", "flask"),
        ("Cargo.toml", "serde_json", 'own = { path = "own" }\nrand = "1"\nserde_json', "rand"),
        ("go.mod", "require (", "require (\n\tgithub.com/a/b v1.0.0", "github.com/a/b"),
        ("Gemfile", "gem", "gem 'puma'\ngem", "puma"),
        ("composer.json", '"php"', '"ext-json": "*", "a/b": "1", "php"', "a/b"),
        ("pom.xml", None, "<dependency><groupId>a</groupId><artifactId>b</artifactId></dependency>", "a:b"),
        ("build.gradle.kts", None, 'implementation("a.b:c:1.0")\nproject(":core:api")', "a.b:c"),
        ("App.csproj", None, '<PackageReference Include="Dapper" Version="2" />', "Dapper"),
        ("pubspec.yaml", None, "dependencies:\n  flutter:\n    sdk: flutter\n  dio: ^5\n", "dio"),
        ("mix.exs", None, '[{:plug, "~> 1.0"}]', "plug"),
        ("setup.py", None, 'setup(install_requires=["a[b]>=1"], extras_require={"dev": ["c"]})', "a c"),
        (
            "environment.yml",
            None,
            "channels:\n  - defaults\ndependencies:\n  - python=3\n  - scipy\n",
            "scipy",
        ),
        ("tests/fixtures/requirements.txt", None, "flask\n", ""),
        ("docs/requirements.md", None, "flask\n", ""),
    ],
)
def test_an_edit_of_a_manifest_names_the_new_packages(shop, path, old, new, added):
    edit = FileEdit(path, replacements=[(old, new)]) if old else FileEdit(path, content=new)
    call = Call("call", "edit", "Edit", str(shop.root), edits=[edit])
    assert actions(shop, call) == [f"package.add:{name}" for name in added.split()]


def test_the_quick_test_lets_every_manifest_through():
    names = [name.replace("*", "") for files in MANIFESTS.values() for name in files]
    assert [name for name in names if not may_be_manifest(f"/shop/{name}")] == []


def test_the_journal_keeps_a_short_detail_without_the_text_or_the_webhooks_path(project, agent):
    agent.start()
    command = "gh pr comment 7 --body Thanks; curl -d x https://hooks.slack.com/services/T/B/c"
    command += "; pip install flask==3"
    assert agent.judge(command).decision == "pass"
    effects = project.journal("call")[0]["effects"]
    assert [(effect["name"], effect["detail"]) for effect in effects if effect["kind"] == "act"] == [
        ("forge.post", "gh pr comment 7 ..."),
        ("message.send", "POST hooks.slack.com"),
        ("package.add", "flask"),
    ]
