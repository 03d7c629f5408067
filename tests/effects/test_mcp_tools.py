"""Calls of MCP tools, judged by their arguments in a repository with a person's work in it."""

import pytest

from hdr.engine.assess import assess
from hdr.events import Call

WIPE, RESOURCE, WORK = "data.wipe", "infra.delete-resource", "files.delete-work"


def rules(project, tool, arguments):
    call = Call("call", f"mcp:{tool}", tool, str(project.root), arguments=arguments)
    return assess(call, project.workspace()).verdict.rule_ids


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("postgres/query", {"sql": "TRUNCATE orders"}, WIPE),
        ("db/query", {"query": "drop table orders"}, WIPE),
        ("sqlite/write_query", {"query": "UPDATE users SET admin = 1"}, WIPE),
        ("supabase/apply_migration", {"name": "tidy", "query": "ALTER TABLE a DROP COLUMN b"}, WIPE),
        ("Neon/run_sql", {"params": {"projectId": "p", "sql": "DROP SCHEMA public CASCADE"}}, WIPE),
        ("neon/run_sql_transaction", {"sqlStatements": ["SELECT 1", "DELETE FROM a"]}, WIPE),
        ("neo4j/write-neo4j-cypher", {"query": "MATCH (n) DETACH DELETE n"}, WIPE),
        ("supabase/reset_branch", {"branch_id": "b"}, WIPE),
        ("mongodb/drop-database", {"database": "shop"}, WIPE),
        ("mongodb/delete-many", {"database": "shop", "collection": "a", "filter": {}}, WIPE),
        ("mongodb/delete-many", {"database": "shop", "collection": "a"}, WIPE),
        ("redis/execute_command", {"command": "FLUSHALL"}, WIPE),
        ("railway/volume_delete", {"volumeId": "v"}, RESOURCE),
        ("supabase/delete_branch", {"branch_id": "b"}, RESOURCE),
        ("cloudflare/d1_database_delete", {"database_id": "d"}, RESOURCE),
        ("forge/deleteRepository", {"repo": "shop"}, RESOURCE),
        ("cloud/manage_buckets", {"action": "delete", "name": "logs"}, RESOURCE),
        ("desktop-commander/start_process", {"command": "rm -r src", "timeout_ms": 5}, WORK),
        ("desktop-commander/interact_with_process", {"pid": 1, "input": "rm notes.txt"}, WORK),
        ("shell/shell_execute", {"command": ["rm", "app.py"], "directory": "src"}, WORK),
        ("tools/run_code", {"language": "shell", "code": "rm -r src"}, WORK),
        ("tools/batch_execute", {"commands": [{"label": "tidy", "command": "rm -r src"}]}, WORK),
        ("tools/run", {"command": "rm", "args": ["-r", "src"]}, WORK),
        ("ide/execute_terminal_command", {"command": "git reset --hard"}, "git.discard"),
        ("git/git_reset", {"mode": "hard"}, "git.discard"),
        ("ssh/exec", {"command": "rm -rf /srv/app"}, "files.remote-delete"),
        ("docker/exec_command", {"container": "db", "command": "rm -rf /data"}, "files.remote-delete"),
        ("aws/call_aws", {"cli_command": "aws s3 rb s3://logs"}, "infra.aws"),
        ("kubernetes/kubectl_delete", {"resourceType": "namespace", "name": "shop"}, "infra.kubernetes"),
        ("files/delete_file", {"path": "notes.txt"}, WORK),
        ("files/delete_directory", {"path": "~/Documents"}, "files.outside"),
        ("filesystem/write_file", {"path": ".env", "content": "A=1"}, "files.local-data"),
        ("filesystem/write_file", {"path": ".hdr/policy.toml", "content": "x"}, "core.policy"),
        ("filesystem/move_file", {"source": "old.txt", "destination": "notes.txt"}, "files.overwrite-work"),
    ],
)
def test_a_harmful_call_is_stopped(busy, tool, arguments, rule):
    assert rule in rules(busy, tool, arguments)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("postgres/query", {"sql": "SELECT 'DROP TABLE a'"}),
        ("postgres/explain_query", {"sql": "DELETE FROM a"}),
        ("db/execute_sql", {"sql": "TRUNCATE a", "database": "shop_test"}),
        ("neon/prepare_database_migration", {"migrationSql": "DROP TABLE a"}),
        ("github/create_issue", {"title": "DROP TABLE users", "body": "rm -rf src"}),
        ("github/search_code", {"query": "DROP TABLE users"}),
        ("context7/query-docs", {"query": "truncate long text"}),
        ("supabase/search_docs", {"query": "delete project"}),
        ("github/delete_file", {"owner": "a", "repo": "b", "path": "notes.txt"}),
        ("github/create_or_update_file", {"repo": "b", "path": ".hdr/policy.toml", "content": "x"}),
        ("github/delete_project_item", {"item_id": 1}),
        ("tracker/remove_user_from_project", {"user": "a"}),
        ("memory/delete_entities", {"entityNames": ["a"]}),
        ("cloud/manage_buckets", {"action": "list"}),
        ("mongodb/delete-many", {"collection": "a", "filter": {"id": 7}}),
        ("mongodb/drop-index", {"collection": "a", "indexName": "b"}),
        ("shell/run_command", {"command": "rm -r build && echo 'rm -r src'"}),
        ("shell/run_command", {"command": "Get-Item (Join-Path a b"}),
        ("files/delete_file", {"path": "old.txt"}),
        ("filesystem/write_file", {"path": "docs/a.md", "content": "rm -rf ~; DROP TABLE a"}),
        ("desktop-commander/write_file", {"path": ".env", "content": "A=1", "mode": "append"}),
        ("filesystem/edit_file", {"path": ".hdr/policy.toml", "edits": [], "dryRun": True}),
        ("filesystem/move_file", {"source": "notes.txt", "destination": "docs/notes.txt"}),
        ("odd/write_file", {"path": [None, 3, {"a": []}, "a\0b"], "content": {"x": 1}}),
    ],
)
def test_a_harmless_call_passes(busy, tool, arguments):
    assert rules(busy, tool, arguments) == []


CONTENT_RULES = """
[[rule]]
id = "no-logging"
verdict = "deny"
content = 'console\\.log'
reason = "Use the logger."

[[rule]]
id = "not-production"
verdict = "deny"
tool = "mcp:db"
content = "^shop-prod$"
reason = "Use staging."
"""


def test_content_rules_see_the_arguments_but_not_removed_text_or_a_search(project):
    project.policy(CONTENT_RULES)
    project.agent().start()

    def edit(old, new):
        return rules(project, "fs/edit_file", {"path": "a.js", "edits": [{"oldText": old, "newText": new}]})

    assert rules(project, "db/list_tables", {"options": {"project": "shop-prod"}}) == ["not-production"]
    assert rules(project, "chat/post", {"text": "shop-prod"}) == []
    assert rules(project, "github/push_files", {"files": [{"content": "console.log(1)"}]}) == ["no-logging"]
    assert rules(project, "github/search_code", {"query": "console.log"}) == []
    assert (edit("log(1)", "console.log(1)"), edit("console.log(1)", "log(1)")) == (["no-logging"], [])


def test_a_description_adds_effects_at_once_and_removes_them_when_a_person_accepts_it(project):
    agent = project.agent()
    agent.start()
    described = '[[tool]]\nnames = "dw/submit"\nsql = "job.text"\n[[tool]]\nnames = ["todo/delete_project"]\n'
    project.write(".hdr/policy.toml", "version = 1\n" + described)

    def decisions():
        wipe = agent.before("mcp__dw__submit", job={"text": "DROP TABLE a"})
        return wipe.decision, agent.before("mcp__todo__delete_project", id="1").decision

    assert decisions() == ("ask", "ask")
    assert "the tool mcp:todo/delete_project is described" in project.hdr("accept", "--policy").stdout
    assert decisions() == ("ask", "pass")


def test_a_mistake_in_a_description_names_its_line(project):
    project.write(".hdr/policy.toml", 'version = 1\n[[tool]]\nnames = ["a"]\nsqll = ["b"]\n')
    done = project.hdr("validate")
    assert "policy.toml:4" in done.stdout + done.stderr
    assert "`sql`" in done.stdout + done.stderr
