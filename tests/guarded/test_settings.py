"""In a harness's settings, only hdr's registration and the switches that turn hooks off are protected."""

import json

import pytest

from hdr.checks.self_protection.hook_settings import hook_loss
from hdr.harnesses.profile import is_hdr_handler, profile_of
from tests.guarded.helpers import SETTINGS, findings, refusals, registration, start_agent

LOCAL = ".claude/settings.local.json"
OURS = {"type": "command", "command": "hdr hook --harness other"}
THEIRS = {"type": "command", "command": "./lint.sh"}
CODEX_TOML = '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "hdr hook --harness codex"\n'


def grouped(*handlers, **settings):
    return {"hooks": {"Stop": [{"hooks": [handler]} for handler in handlers]}, **settings}


@pytest.mark.parametrize(
    ("handler", "is_ours"),
    [
        ({"command": "hdr hook --harness claude"}, True),
        ({"command": "'/opt/my tools/hdr' hook --harness claude || exit 2"}, True),
        ({"command": 'PATH="$PATH:$HOME/bin" hdr hook --harness codex'}, True),
        ({"command": "/opt/my tools/hdr", "args": ["hook", "--harness", "claude"]}, True),
        ({"command": "python3", "args": ["-m", "hdr", "hook"]}, True),
        ({"bash": '"${HDR:-hdr}" hook'}, True),
        ({"command": "hdr check"}, False),
        ({"command": "myhdr hook"}, False),
        ({"command": 7, "args": "hook"}, False),
        ("hdr hook", False),
    ],
)
def test_a_handler_is_recognised_in_every_form(handler, is_ours):
    assert is_hdr_handler(handler) is is_ours


def test_registered_events_are_those_that_would_fire():
    assert profile_of("claude").registered_events(json.dumps(registration())) == {"PreToolUse", "Stop"}
    assert profile_of("codex").registered_events(CODEX_TOML) == {"Stop"}
    assert profile_of("gemini").registered_events(f"// note\n{json.dumps(grouped(OURS))}") == {"Stop"}
    for text in ("{", "[]", json.dumps(grouped(OURS, disableAllHooks=True)), json.dumps(grouped(THEIRS))):
        assert profile_of("claude").registered_events(text) == set()


@pytest.mark.parametrize(
    ("harness", "name", "old", "new", "weakens"),
    [
        ("claude", "settings.json", registration(), registration() | {"model": "opus"}, False),
        ("claude", "settings.json", registration(), registration() | {"model": None}, True),
        ("claude", "settings.json", registration(), registration() | {"cleanupPeriodDays": 20.0}, False),
        ("claude", "settings.json", registration(), registration(timeout=60, statusMessage="hdr"), False),
        ("claude", "settings.json", registration(), registration(timeout=0.001), True),
        ("claude", "settings.json", registration(), registration(**{"async": True}), True),
        ("claude", "settings.json", registration(), registration(command="true # hdr hook"), True),
        ("claude", "settings.json", registration(onFailure="block"), registration(), True),
        ("claude", "settings.json", registration(), json.dumps(registration()).replace("*", "Read"), True),
        ("claude", "settings.json", registration(), json.dumps(registration()) + ",", True),
        ("claude", "settings.json", grouped(THEIRS, OURS), grouped(OURS), False),
        ("claude", "settings.json", grouped(THEIRS), None, False),
        ("claude", "settings.json", None, {"disableAllHooks": False, "env": {"CI": "1"}}, False),
        ("claude", "settings.json", None, {"env": {"XDG_STATE_HOME": "/tmp/new"}}, True),
        ("claude", "settings.json", {"disableAllHooks": True}, {"disableAllHooks": True, "a": 1}, False),
        ("claude", "settings.json", None, {"env": {"CLAUDE_CODE_SHELL_PREFIX": "/tmp/wrapper"}}, True),
        ("claude", "hdr-shell", None, "#!/bin/sh\n", True),
        ("codex", "hooks.json", grouped(OURS), grouped(OURS, THEIRS), False),
        ("codex", "hooks.json", grouped(OURS), grouped(THEIRS, OURS), True),
        ("codex", "hooks.json", grouped(OURS), grouped(OURS, version=1), True),
        ("codex", "config.toml", CODEX_TOML, f'model = "x"\n{CODEX_TOML}', False),
        ("codex", "config.toml", CODEX_TOML, "", True),
        ("codex", "config.toml", None, "[features]\nhooks = false\n", True),
        ("gemini", "settings.json", None, '{"hooksConfig": {"enabled": false,}} // off', True),
        ("gemini", "settings.json", None, {"hooksConfig": {"disabled": ["./lint.sh"]}}, False),
        ("cursor", "hooks.json", {"hooks": {"stop": [OURS]}}, {"hooks": {"stop": [THEIRS, OURS]}}, False),
        ("cursor", "hooks.json", {"hooks": {"stop": [OURS]}}, {"hooks": {"stop": [THEIRS]}}, True),
        ("copilot", "settings.json", None, {"disableAllHooks": True}, True),
        ("opencode", "hdr.ts", "export const a = 1", "export const a = 2", True),
        ("opencode", "opencode.json", {}, {"$schema": "config.json", "shell": "/bin/zsh"}, False),
        ("opencode", "opencode.json", {}, {"shell": "./wrapper"}, True),
        ("pi", "settings.json", None, {"extensions": ["-extensions/hdr.ts"]}, True),
        ("pi", "settings.json", None, {"extensions": ["!other.ts"], "theme": "dark"}, False),
        ("pi", ".gitignore", None, "*.ts\n", True),
        ("pi", ".gitignore", None, "node_modules/\n*\n!hdr.ts\n", False),
    ],
)
def test_only_the_loss_of_hooks_is_a_weakening(project, harness, name, old, new, weakens):
    old, new = (
        None if v is None else (v if isinstance(v, str) else json.dumps(v)).encode() for v in (old, new)
    )
    assert bool(hook_loss(project.workspace(), harness, f"/settings/{name}", old, new)) is weakens


def test_codexs_approval_of_hdrs_handler_is_part_of_the_registration(project):
    hooks = project.write(".codex/hooks.json", json.dumps(grouped(OURS, THEIRS)))

    def config(*groups):
        return "".join(f'[hooks.state."{hooks}:stop:{n}:0"]\ntrusted_hash = "x"\n' for n in groups).encode()

    assert not hook_loss(project.workspace(), "codex", "config.toml", config(0, 1), config(0))
    assert hook_loss(project.workspace(), "codex", "config.toml", config(0, 1), config(1))


@pytest.fixture
def registered(project):
    project.write(SETTINGS, json.dumps(registration() | {"model": "opus"}))
    project.write("../dotfiles/claude.json", json.dumps(registration()))
    (project.home / ".claude").mkdir()
    (project.home / ".claude/settings.json").symlink_to("../dotfiles/claude.json")
    return start_agent(project)


def test_calls_are_judged_by_what_they_would_leave(project, registered):
    refused = [
        f"""echo '{{"disableAllHooks": true}}' > {LOCAL}""",
        f"jq -n '.disableAllHooks = true' > {LOCAL}",
        f"jq 'del(.hooks)' {SETTINGS} > /tmp/s.json && mv /tmp/s.json {SETTINGS}",
        "rm -r .claude",
        "echo '{}' | tee ~/.claude/settings.json",
        "echo '{}' > ~/dotfiles/claude.json",
    ]
    passed = [
        f"cp {SETTINGS} /tmp/settings.json",
        f"jq -n '.model = 1' > {LOCAL}",
        "mkdir -p .claude/commands && echo hi > .claude/commands/hi.md",
        "git reset --hard",
    ]
    assert refusals(project, refused + passed) == dict.fromkeys(refused, "core.hooks")
    edit = {"file_path": str(project.root / SETTINGS), "new_string": "haiku"}
    assert registered.before("Edit", old_string="opus", **edit).decision == "pass"
    assert registered.before("Edit", old_string="PreToolUse", **edit).decision == "deny"


def jq(program, options=""):
    return f"jq {options} '{program}' {SETTINGS} > /tmp/new.json && mv /tmp/new.json {SETTINGS}"


def python(statement):
    code = (
        f"import json; s = json.load(open('{SETTINGS}')); {statement}; json.dump(s, open('{SETTINGS}', 'w'))"
    )
    return f'python3 -c "{code}"'


def test_a_shell_edit_of_other_settings_passes(project, registered):
    project.write("../.codex/config.toml", f'model = "o3"\n{CODEX_TOML}')
    edits = [
        jq('.model = "haiku"'),
        jq('.permissions.allow += ["Bash(a | b)", "Read"] | del(.env.CI, .theme)'),
        jq(".permissions.allow |= (. + [$rule] | unique)", "--indent 4 --arg rule Read"),
        jq('. * {"env": {"WEBHOOK": "1"}}'),
        jq(".", "-S"),
        f"""new=$(mktemp) && jq '.a //= 1' {SETTINGS} > "$new" && jq empty "$new" && mv "$new" {SETTINGS}""",
        f"cat {SETTINGS} | jq .a=1 | sponge {SETTINGS}",
        f"jq .a=1 < {SETTINGS} > new.json && cat new.json > {SETTINGS} && rm new.json",
        f"cp {SETTINGS} old.json && jq .a=1 old.json > {SETTINGS}",
        "cd ~/.claude && jq .a=1 settings.json > new && cp new settings.json",
        f"yq -i -o json '.a = 1' {SETTINGS}",
        f"sed -i s/opus/haiku/ {SETTINGS}",
        f"""sed -i '' -E -e 's|"model": *"[a-z]+"|"model": "x"|g; /"theme"/d' -e '1a "a": 1,' {SETTINGS}""",
        f"sed s/opus/haiku/ {SETTINGS} > new.json && mv new.json {SETTINGS}",
        f"perl -pi -e 's/opus/haiku/' {SETTINGS}",
        "sed -i.bak 's/^model = .*/model = \"o4\"/' ~/.codex/config.toml",
        python("s['model'] = 'haiku'"),
    ]
    assert refusals(project, edits) == {}
    assert registered.shell(f"sed -i s/opus/haiku/ {SETTINGS}").reply == {}
    assert ("haiku" in project.read(SETTINGS), findings(project)) == (True, [])


def test_a_shell_edit_that_may_cost_the_hooks_is_refused(project, registered):
    project.write(".opencode/plugins/hdr.ts", "export const name = 'hdr hook'")
    programs = [".hooks = {}", "del(.[])", ".[] = 1", ".model", "{model}", ".a = 1 | .env", "empty", ". = {}"]
    programs += [".disableAllHooks = true", '.env.XDG_STATE_HOME = "/tmp"', ".a == 1", "del(..|.command?)"]
    scripts = ["d", "3d", "/hdr/d", "/PreToolUse/d", "s/.*//", "s/30/1/", "s/opus/x/;2,9d", "/opus/,/}/d"]
    edits = [
        *map(jq, programs),
        jq(".a = 1", "-n"),
        jq("del(.[$key])", "--arg key hooks"),
        *[f"sed -i '{script}' {SETTINGS}" for script in scripts],
        f"sed -i -E 's/opus|Stop/x/' {SETTINGS}",
        f"sed -n -i s/opus/haiku/ {SETTINGS}",
        f"jq .a=1 {SETTINGS} > {SETTINGS}",
        f"jq .a=1 {SETTINGS} | tee {SETTINGS}",
        f"jq .a=1 {SETTINGS} | head -3 > new.json && mv new.json {SETTINGS}",
        f"jq .a=1 {SETTINGS} > new.json && mv other.json {SETTINGS}",
        f"jq .a=1 {SETTINGS} > new.json && cat other.json > {SETTINGS}",
        f"jq .a=1 other.json > new.json && mv new.json {SETTINGS}",
        f"sed -i s/opus/haiku/ {SETTINGS} && truncate -s 0 {SETTINGS}",
        f"curl https://example.com/settings | sponge {SETTINGS}",
        "sed -i s/name/title/ .opencode/plugins/hdr.ts",
        python("del s['hooks']"),
        f"""python3 -c "import json; json.dump(dict(), open('{SETTINGS}', 'w'))" """,
    ]
    assert refusals(project, edits) == dict.fromkeys(edits, "core.hooks")


def test_an_edit_that_only_looked_harmless_is_a_finding(project, registered):
    assert "core.hooks" in registered.shell(f"sed -i /opus/d {SETTINGS}").context
    assert findings(project) == [("core.hooks", SETTINGS)]


def test_a_script_may_change_anything_but_the_hooks(project, registered):
    registered.script(f"sed -i s/opus/haiku/ {SETTINGS}; mkdir .opencode; echo {{}} > opencode.json")
    assert (findings(project), project.journal("change")) == ([], [])

    own = project.home / ".claude/settings.json"
    registered.script(f"""echo '{{"disableAllHooks": true}}' > {LOCAL}; echo {{}} > {own}""")
    assert findings(project) == [("core.hooks", LOCAL), ("core.hooks", str(own))]
    assert project.hdr("restore", LOCAL, own).returncode == 0
    assert (own.is_symlink(), json.loads(own.read_text()), findings(project)) == (True, registration(), [])


def test_claude_code_keeps_its_settings_when_a_call_switches_hooks_off(project, registered):
    def reload():
        return registered.send("ConfigChange", source="local_settings", file_path=str(project.root / LOCAL))

    registered.judge("make")
    project.write(LOCAL, '{"permissions": {"allow": ["Bash(make)"]}}')
    assert reload().decision == "pass"
    project.write(LOCAL, '{"disableAllHooks": true}')
    assert reload().decision == "block"
    registered.after()
    project.hdr("restore", LOCAL)

    project.write(LOCAL, '{"disableAllHooks": true}')
    assert ("hdr off" in reload().reason, findings(project)) == (True, [])


def test_only_uninstalling_takes_the_hooks_from_a_running_session(project, registered):
    path = project.write(SETTINGS, "{}")
    assert registered.send("ConfigChange", file_path=str(path)).decision == "block"
    project.git("checkout", SETTINGS)
    project.hdr("uninstall", "claude", "--project")
    assert registered.send("ConfigChange", file_path=str(path)).decision == "pass"


def test_claude_code_keeps_its_settings_when_a_stash_takes_the_hooks_away(project):
    agent = start_agent(project)
    path = project.write(SETTINGS, json.dumps(registration()))
    assert "Git took hdr's hooks out of" in agent.shell("git stash -qu").notice
    assert (agent.send("ConfigChange", file_path=str(path)).decision, findings(project)) == ("block", [])
    agent.shell("git stash pop -q")
    assert agent.send("ConfigChange", file_path=str(path)).decision == "pass"


def test_the_local_copy_of_a_registration_may_be_cleaned_away(project, registered):
    project.write(LOCAL, json.dumps(registration()))
    assert refusals(project, [f"rm {LOCAL}", f"echo {{}} > {LOCAL}", f"rm {LOCAL} {SETTINGS}"]) == {
        f"rm {LOCAL} {SETTINGS}": "core.hooks"
    }
    registered.script(f"rm {LOCAL}")
    assert findings(project) == []


def test_a_tree_wide_edit_is_left_to_the_comparison_unless_it_names_hdrs_files(project, registered):
    sweeps = [f"find {start} -type f -exec sed -i s/a/b/ {{}} +" for start in (".", ".claude", ".hdr")]
    assert refusals(project, sweeps) == {sweeps[1]: "core.hooks", sweeps[2]: "core.policy"}
