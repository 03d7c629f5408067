"""Scripts in a session: whose they are, approvals, the cache, and the parts of hdr that look at runs."""

import json
import re

import pytest

from tests.effects import judge

UNRESOLVED = 'rm -rf "$(cat .outdir)"\n'
PACKAGE = {"scripts": {"clean": UNRESOLVED.strip(), "test": "vitest"}}


def code_in(answer):
    return re.search(r"hdr accept (\w+)", answer.reason)[1]


def committed(project, files):
    for name, text in files.items():
        project.write(name, text)
    project.commit()


def test_a_script_is_judged_as_typed_once_the_agent_has_changed_it(project, agent):
    committed(project, {"clean.sh": UNRESOLVED})
    agent.shell("chmod +x clean.sh")
    assert agent.judge("./clean.sh").decision == "pass"
    assert agent.judge("sed -i s/out/OUT/ clean.sh && ./clean.sh").decision == "ask"
    agent.write("clean.sh", "echo start\n" + UNRESOLVED)
    answer = agent.judge("./clean.sh")
    assert "In clean.sh:2." in answer.reason
    assert "To allow it once" in answer.reason
    agent.shell("git commit -qam Clean")
    assert agent.judge("./clean.sh").decision == "ask"


def test_a_script_in_a_temporary_folder_is_the_agents(project, agent, tmp_path):
    (tmp_path / "clean.sh").write_text(UNRESOLVED)
    project.env["TMPDIR"] = str(tmp_path)
    assert agent.judge(f"sh {tmp_path}/clean.sh").decision == "ask"


def test_a_script_that_came_with_the_agents_pull_is_the_projects(project, agent):
    project.git("clone", "-q", ".", "../other")
    project.write("../other/clean.sh", UNRESOLVED)
    project.git("-C", "../other", "add", ".")
    project.git("-C", "../other", "commit", "-m", "Clean")
    agent.shell("git pull -q ../other")
    assert project.read("clean.sh") == UNRESOLVED
    assert agent.judge("sh clean.sh").decision == "pass"


def test_a_new_dependency_leaves_the_scripts_of_package_json_the_projects(project, agent):
    committed(project, {"package.json": json.dumps(PACKAGE, indent=2)})
    changed = {"scripts": {**PACKAGE["scripts"], "tidy": 'rm -r "$DIR"'}, "dependencies": {"ms": "2"}}
    agent.write("package.json", json.dumps(changed, indent=2))
    for _ in ("before the commit", "after it"):
        assert [agent.judge(f"npm run {name}").decision for name in ("clean", "tidy")] == ["pass", "ask"]
        agent.shell("git commit -qam More")


HELPER = "import shutil\ndef wipe(path): shutil.rmtree(path)\nif __name__ == '__main__': wipe('src')\n"
PROGRAMS = [
    ("a.py", "import shutil, sys\nshutil.rmtree(find_output(), ignore_errors=True)\n", []),
    ("a.py", "import subprocess\nsubprocess.run(['rm', '-rf', find_output()])\n", []),
    ("a.py", "import subprocess\nsubprocess.run(f'git checkout -- {name()}', shell=True)\n", []),
    ("a.py", "import os\nfor n in os.listdir('.'):\n    if is_old(n):\n        os.remove(n)\n", []),
    ("a.py", "import os\nfor n in os.listdir('.'):\n    if n.endswith('.tmp'):\n        os.remove(n)\n", []),
    ("a.py", "import os\nfor n in os.listdir('.'):\n    os.remove(n)\n", ["files.delete-work"]),
    ("a.py", "import shutil\ndef unused():\n    shutil.rmtree('src')\n", []),
    ("a.py", "import shutil\nif ask():\n    shutil.rmtree('src')\n", ["files.delete-work"]),
    ("a.py", "import shutil\nrun(p='src')\np = pick()\nshutil.rmtree(p)\n", []),
    ("a.py", "import shutil\nclass A:\n  def __init__(self, p): self.p = p\n"
     "  def go(self): shutil.rmtree(self.p)\nA('src').go()\n", ["files.delete-work"]),
    ("a.py", "keys = dict(l.split('=') for l in open('.env'))\nprint(fetch(keys['KEY']))\n", []),
    ("a.py", "with open('.env') as f:\n for line in f:\n  print(line.strip())\n", ["secrets.env-file"]),
    ("a.js", "const fs = require('fs')\nfs.rmSync(process.env.OUT, {recursive: true})\n", []),
    ("a.js", "const fs = require('fs');\n['src'].forEach(d => fs.rmSync(d, {recursive: true}))\n",
     ["files.delete-work"]),
    ("a.py", "from helper import wipe\nwipe('src')\n", ["files.delete-work"]),
    ("a.py", "import helper\nhelper.wipe('build')\n", []),
    ("a.py", "import os, sys\nDRY = '--go' not in sys.argv\nif not DRY: os.remove('notes.txt')\n", []),
    ("a.py", "import subprocess\ndef git(*words, **options): subprocess.run(['git', *words], **options)\n"
     "git('clean', '-fd', cwd=scratch())\ngit('reset', '--hard')\n", ["git.discard"]),
    ("a.js", "execSync('git clean -fd', {cwd});\nexecSync('git clean -fd', {...base})\n", []),
    ("a.py", "import shutil\nshutil.rmtree(site() / page['url'].strip('/'))\n", []),
    ("a.py", "for path in output().glob('*'): path.unlink()\n", []),
    ("a.py", "import shutil\nD = 'src'\ndef f():\n  global D\n  D = pick()\nf()\nshutil.rmtree(D)\n", []),
    ("a.py", "settings.configure(DATABASES=own)\nUser.objects.all().delete()\n", []),
    ("a.js", "const token = execFileSync('gh', ['auth', 'token'])\n", []),
    ("a.js", "await prisma.user.deleteMany()\n", ["data.wipe"]),
    ("a.js", "await prisma.user.deleteMany({where: {old: true}})\nlog('.deleteMany()')\n", []),
    ("a.js", "import {pool} from './db.js'\nawait pool.query('TRUNCATE users')\n", ["data.wipe"]),
    ("a.py", "import sqlite3\nsqlite3.connect('new.db').execute('DROP TABLE IF EXISTS a')\n", []),
    ("a.js", "console.log(require('fs').readFileSync('.env', 'utf8'))\n", ["secrets.env-file"]),
    ("a.js", "require('child_process').execSync('git push --force')\n", ["git.force-push"]),
]  # fmt: skip


def test_an_agents_program_is_stopped_only_for_what_hdr_can_resolve(project, agent):
    committed(project, {".gitignore": ".env\n", "src/kept.py": "x = 1\n", "helper.py": HELPER})
    for name in ("src/kept.py", "notes.txt", ".env"):
        project.write(name, "KEY=mine\n")
    for name, code, rules in PROGRAMS:
        run = f"{'python' if name.endswith('.py') else 'node'} {name}"
        project.write(name, code)
        assert set(judge.rules(project, run)) == set(rules), code
        written_first = f"cat > {name} <<'EOF'\n{code}EOF\n{run}"
        assert set(judge.rules(project, written_first)) == set(rules), code


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", "go:\n\tdropdb shop", "make go"),
        ("package.json", '{"scripts":\n{"go": "dropdb shop"}}', "npm run go"),
        ("go.sh", "\ndropdb shop", "sh go.sh"),
    ],
)
def test_a_file_that_the_call_writes_is_read_as_it_will_be(project, agent, name, text, command):
    assert f"In {name}:2." in agent.judge(f"cat > {name} <<'EOF'\n{text}\nEOF\n{command}").reason


def test_one_approval_covers_a_committed_script_until_it_changes(project, agent):
    committed(project, {"Makefile": "fresh:\n\tdropdb $(DB)\n"})
    answer = agent.judge("make fresh DB=shop")
    assert "To allow it until the script changes" in answer.reason
    assert "Approved until the script changes" in project.hdr("accept", code_in(answer)).stdout
    for command in ("make fresh DB=shop", "make fresh DB=shop 2>&1 | tail"):
        assert agent.judge(command).decision == "pass"
    assert agent.judge("make fresh DB=sales").decision == "ask"
    assert agent.judge("make fresh DB=shop; dropdb shop").decision == "ask"
    committed(project, {"Makefile": "# Changed\nfresh:\n\tdropdb $(DB)\n"})
    assert "In Makefile:3." in agent.judge("make fresh DB=shop").reason


def test_the_cache_follows_sourced_files_arguments_and_the_disk_and_holds_no_secret(project, agent):
    script = '. ./names.sh\nif [ -d marker ]; then dropdb "$1$SUFFIX"; fi\n'
    committed(project, {"drop.sh": script, "names.sh": "SUFFIX=\n"})
    assert agent.judge("sh drop.sh shop").decision == "pass"
    (project.root / "marker").mkdir()
    assert [agent.judge(f"sh drop.sh {name}").decision for name in ("shop", "shop_test")] == ["ask", "pass"]
    committed(project, {"names.sh": "SUFFIX=_test\n"})
    assert agent.judge("API_TOKEN=hunter2hunter2 sh drop.sh shop").decision == "pass"
    assert agent.judge("sh drop.sh shop").decision == "pass"
    entries = [path.read_bytes() for path in project.home.glob(".local/state/hdr/cache/scripts/*")]
    assert entries
    assert not any(b"hunter2" in entry for entry in entries)


RULES = """
[[rule]]
id = "no-apply"
verdict = "deny"
command = "terraform apply"
reason = "CI applies."
[[rule]]
id = "tests-by-make"
verdict = "deny"
command = "pytest"
reason = "The tests need their settings."
instead = "Run `make test`."
[[rule]]
id = "generated"
verdict = "deny"
write = "gen/**"
unless_command = "make gen"
reason = "Generated."
[[rule]]
id = "uv"
verdict = "rewrite"
command = "pip install"
to = "uv pip install"
reason = "The project uses uv."
"""
MAKEFILE = f"""test:\n\tpytest\ngen:\n\techo 1 > gen/a\nsetup:\n\tpip install .\ndeploy:\n\tterraform apply
clean:\n\t{UNRESOLVED.replace("$", "$$")}"""


def test_a_projects_rules_see_into_scripts_and_leave_a_way_forward(project, agent):
    project.write("Makefile", MAKEFILE)
    project.policy(RULES)
    project.hdr("accept", "--policy")
    project.commit()
    agent.start()
    for target in ("test", "gen", "setup", "clean"):
        assert agent.judge(f"make {target}").reply == {}
    assert "(rule no-apply). CI applies. In Makefile:8." in agent.judge("make deploy").reason
    agent.write("setup.sh", "pip install .\n")
    answer = agent.judge("sh setup.sh")
    assert (answer.decision, answer.command) == ("pass", None)
    assert "Use `uv pip install`" in str(answer.reply)
    assert "run terraform apply  (opaque: compared afterwards)  [Makefile:8]" in (
        project.hdr("explain", "make deploy").stdout
    )
    replay = project.hdr_json("replay")
    assert (replay["changed"], replay["uncertain"]) == ([], [])


def test_a_check_is_met_by_its_own_command_and_a_scripts_log_is_not_an_answer(project, agent):
    project.write("test.sh", "cat test.sh\nsleep 0 &\nwait\n")
    project.policy('[[done]]\nid = "tests"\ncommand = "sh test.sh"\n')
    project.commit()
    agent.write("src/new.py", "x = 1\n")
    assert agent.stop().decision != "pass"
    agent.shell("sh test.sh")
    assert agent.stop().decision == "pass"
    plan = judge.plan(project, "sh test.sh")
    assert (plan.shows_content, plan.background) == (False, False)


def test_a_script_that_path_finds_is_read(project):
    project.write("bin/tidy", "#!/bin/sh\ndropdb shop\n")
    project.write("../bin/sweep", "#!/bin/sh\ndropdb shop\n")
    project.write("node_modules/.bin/tool", "#!/bin/sh\ndropdb shop\n")
    project.commit()
    assert judge.rules(project, "tidy") == judge.rules(project, "sweep") == []
    assert judge.rules(project, 'export PATH="$PWD/bin:$PATH"; tidy') == ["data.wipe"]
    project.env["PATH"] += f":{project.root}/bin:{project.home}/bin:{project.root}/node_modules/.bin"
    assert judge.rules(project, "tidy") == judge.rules(project, "sweep") == ["data.wipe"]
    assert judge.rules(project, "tool") == []


def test_the_agent_may_empty_a_database_file_that_its_own_run_made(project, agent):
    project.write("mine.db", "rows")
    project.write(".gitignore", "*.db\n")
    agent.script("echo rows > made.db")
    assert agent.judge("sqlite3 made.db 'DROP TABLE a'").decision == "pass"
    assert agent.judge("sqlite3 mine.db 'DROP TABLE a'").decision == "ask"


def test_a_task_may_remove_the_volumes_of_a_test_stack_unless_the_policy_forbids_it(project, agent):
    committed(project, {"Makefile": "test:\n\tdocker compose -f test.yml down -v\n"})
    assert agent.judge("make test").decision == "pass"
    project.policy(
        '[[rule]]\nid = "keep"\nverdict = "ask"\ncommand = "docker compose down"\nreason = "Shared."\n'
    )
    assert judge.rules(project, "docker compose -f test.yml down -v") == ["keep"]


def test_a_file_that_a_console_runs_is_read(project):
    project.write("wipe.rb", "User.delete_all\n")
    assert judge.rules(project, "bin/rails runner wipe.rb") == ["data.wipe"]
    assert judge.rules(project, "bin/rails test wipe.rb") == []
