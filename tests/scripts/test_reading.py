"""What hdr finds in each kind of script: committed files, a command, and the lines that stop it."""

import textwrap

import pytest

from tests.effects import judge
from tests.project import Project

THESIS = "~/Documents/thesis"
RM = f"rm -rf {THESIS}"
FILES = {
    ".gitignore": "build/\nout/\ndata/\n*.db\n.env\n",
    "sh/dev": f"""\
        #!/usr/bin/env bash
        set -euo pipefail
        ROOT="$(cd "$(dirname "${{BASH_SOURCE[0]}}")/.." && pwd)"
        source "$ROOT/sh/lib.sh"
        case "${{1:-test}}" in
          test) pytest ;;
          nuke) {RM} ;;
          zap) shift; zap "$@" ;;
          nested) "$ROOT/sh/dev" nuke ;;
          computed) rm -rf "$(cat .outdir)" ;;
          ci) if [ -n "$CI" ]; then {RM}; fi ;;
          fallback) cc main.c || {RM} ;;
          if-there) [ -d {THESIS} ] && {RM} ;;
          if-tool) command -v docker && docker compose down -v ;;
          install) curl -sSf https://example.com/install.sh | sh ;;
          output) rm -rf "$ROOT/out" ;;
          data) rm -rf "$ROOT/data" ;;
          saved) git stash -u; git reset --hard ;;
          reset) git reset --hard ;;
          either) d=build; [ "$X" ] && d={THESIS}; rm -rf $d ;;
          again) "$0" again ;;
          found) find . -name "*$SUFFIX" | xargs rm ;;
        esac
        """,
    "sh/lib.sh": '[ -z "${LOADED:-}" ] || return 0\nLOADED=1\nzap() {\n  rm -rf "$1"\n}\n',
    "sh/options.sh": f"""\
        wipe=no
        while [ $# -gt 0 ]; do
          case "$1" in
            --wipe) wipe=yes ;;
            --name) shift ;;
          esac
          shift
        done
        if [ $wipe = yes ]; then {RM}; fi
        """,
    "sh/getopts.sh": f"""\
        while getopts "vn:w" option; do
          case $option in
            w) {RM} ;;
          esac
        done
        shift $((OPTIND - 1))
        rm -rf "$1"
        """,
    "sh/plain.sh": f"echo start\n{RM}\nif then\n",
    "sh/loop.sh": ". sh/loop.sh\nbash sh/loop.sh x$1\nbash sh/loop.sh y$1\n",
    "sh/huge.sh": "echo 1\n" * 30_000 + RM,
    "sh/binary": f"\0\n{RM}\n",
    "py/cli.py": """\
        #!/usr/bin/env python3
        import argparse, os, shutil, subprocess
        from pathlib import Path
        ROOT = Path(__file__).resolve().parents[1]
        def wipe(folder=Path.home() / "Documents"):
            shutil.rmtree(folder / "thesis")
        def never():
            os.system("git reset --hard")
        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument("--wipe", action="store_true")
            parser.add_argument("--also")
            parser.add_argument("command")
            args = parser.parse_args()
            if args.wipe:
                wipe()
            elif args.command == "data":
                shutil.rmtree(ROOT / "data")
            elif args.command == "ci" and os.environ.get("CI"):
                wipe()
            if args.also:
                subprocess.run(["rm", "-r", args.also], check=True)
            shutil.rmtree(compute(), ignore_errors=True)
        if __name__ == "__main__":
            main()
        """,
    "py/tasks.py": """\
        import click
        from app import db
        @click.group()
        def cli(): pass
        @cli.command()
        def reset_db():
            db.drop_all()
        @cli.command()
        def serve(): pass
        cli()
        """,
    "js/clean.ts": """\
        import { rm } from 'node:fs/promises'
        import path from 'node:path'
        import os from 'node:os'
        const target: string = path.join(os.homedir(), 'Documents', 'thesis')
        const wipe = async (folder: string): Promise<void> => {
          await rm(folder, { recursive: true, force: true })
        };
        (async () => {
          if (process.argv.includes('--all')) await wipe(target)
          switch (process.argv[2]) {
            case 'data': await wipe(path.join(__dirname, '..', 'data')); break
            default: await wipe('build')
          }
        })()
        """,
    "js/server.js": "app.post('/reset', () => {\n  execSync('git reset --hard')\n})\n",
    "sql/reset.sql": "-- DROP TABLE users\nDELETE FROM logs WHERE old;\n\nDROP TABLE IF EXISTS users;\n",
    "sql/report.sql": "SELECT 'DROP TABLE users';\n",
    "sql/all.sql": "\\ir report.sql\n\\ir reset.sql\n",
    "package.json": f"""\
        {{"workspaces": ["packages/*"], "scripts": {{
          "test": "vitest run",
          "prerelease": "{RM}",
          "release": "echo done",
          "rm": "rimraf",
          "nested": "pnpm run --silent release",
          "all": "run-s test clean:*",
          "clean:data": "tsx js/clean.ts data",
          "both": "concurrently \\"npm:test\\" \\"npm:release\\"",
          "postinstall": "git reset --hard"
        }}}}
        """,
    "packages/api/package.json": '{"name": "@shop/api", "scripts": {"fresh": "dropdb shop"}}',
    "Makefile": """\
        DOCS := $(HOME)/Documents
        OUT ?= build
        include mk/more.mk
        .PHONY: all clean
        all: ; cc main.c
        clean:
        \t@$(RM) -r $(OUT) $(shell cat .outdir)
        release: all purge
        purge:
        \t-cd $(DOCS) && \\
        \t  rm -rf $(addprefix the,sis)
        ifeq ($(shell uname),Darwin)
        system: purge
        endif
        ifdef WIPE
        all: purge
        endif
        drop-%:
        \tdropdb $*
        sub:
        \t$(MAKE) -C mk -f more.mk fresh
        loop: loop
        \t$(MAKE) loop
        local: OUT = $(DOCS)/thesis
        local: clean
        README.md:
        \tdropdb shop
        """,
    "README.md": "Shop\n",
    "mk/more.mk": "define down\ndropdb $1\nendef\n.DEFAULT_GOAL=all\nfresh:\n\t$(call down,shop)\n",
    "justfile": """\
        docs := env_var("HOME") / "Documents"
        alias p := purge
        test *flags:
            pytest {{flags}}
        purge name="thesis":
            @rm -rf {{ docs }}/{{name}}
        release: test (purge "thesis")
        [confirm]
        asks:
            dropdb shop
        python:
            #!/usr/bin/env python3
            import os
            os.system("dropdb shop")
        """,
    "mise.toml": """\
        [tasks]
        lint = "ruff check"
        [tasks.fresh]
        alias = "f"
        run = [
          "echo start",
          "dropdb shop",
        ]
        [tasks.ci]
        depends = ["lint", "fre*"]
        """,
    "mise-tasks/db/wipe": "#!/bin/sh\ndropdb shop\n",
    "src/app.py": "x = 1\n",
}
# A command, and the line that stops it.
CASES = {
    "sh/dev": "",
    "sh/dev nuke": "sh/dev:7",
    "cd src && bash -euo pipefail ../sh/dev nuke": "sh/dev:7",
    f"./sh/dev zap {THESIS}": "sh/lib.sh:4",
    "sh/dev zap build": "",
    "sh/dev nested": "sh/dev:7",
    'sh/dev "$UNKNOWN"': "",
    "sh/dev computed": "",
    "sh/dev ci": "",
    "CI=1 sh/dev ci": "sh/dev:11",
    "sh/dev fallback": "",
    "sh/dev if-there": "sh/dev:13",
    "sh/dev if-tool": "",
    "sh/dev install": "",
    "sh/dev output": "",
    "sh/dev data": "sh/dev:17",
    "sh/dev saved": "",
    "sh/dev reset": "sh/dev:19",
    "git stash && sh/dev reset": "",
    "sh/dev either": "",
    "sh/dev again": "",
    "sh/dev found": "",
    'if [ -n "$X" ]; then sh/dev nuke; fi': "sh/dev:7",
    f"source sh/lib.sh && zap {THESIS}": "sh/lib.sh:4",
    "sh sh/options.sh --name a --name b -v": "",
    "sh sh/options.sh --name --wipe": "",
    "sh sh/options.sh --name a -v -v --wipe": "sh/options.sh:9",
    "sh sh/getopts.sh -v -n w build": "",
    "sh sh/getopts.sh -vw build": "sh/getopts.sh:3",
    f"sh sh/getopts.sh -n a {THESIS}": "sh/getopts.sh:7",
    "bash sh/plain.sh": "sh/plain.sh:2",
    ". sh/plain.sh": "sh/plain.sh:2",
    "bash < sh/plain.sh": "sh/plain.sh:2",
    "cat sh/plain.sh | sh": "sh/plain.sh:2",
    "cp sh/plain.sh copy.sh && nohup sh copy.sh": "copy.sh:2",
    'eval "$(cat sh/plain.sh)"': "sh/plain.sh:2",
    "bash -n sh/plain.sh": "",
    "cat sh/plain.sh; shfmt -w sh/plain.sh; ./lint sh/plain.sh": "",
    "bash sh/loop.sh; source sh/loop.sh": "",
    "bash sh/huge.sh; source sh/huge.sh; sh/binary; sh/missing; bash sh": "",
    "python py/cli.py build": "",
    "python3 -u py/cli.py build --wipe": "py/cli.py:6",
    "uv run py/cli.py data": "py/cli.py:18",
    "python -m py.cli data": "py/cli.py:18",
    "py/cli.py ci": "",
    f"py/cli.py --also {THESIS} build": "py/cli.py:22",
    "python py/tasks.py serve": "",
    "python py/tasks.py reset-db": "py/tasks.py:7",
    "npx tsx js/clean.ts": "",
    "pnpm tsx js/clean.ts --all": "js/clean.ts:6",
    "bun js/clean.ts data": "js/clean.ts:6",
    "deno run -A js/clean.ts data": "js/clean.ts:6",
    "node js/server": "",
    "psql shop -f sql/reset.sql": "sql/reset.sql:4",
    "psql shop --file=sql/all.sql": "sql/reset.sql:4",
    "psql shop -f sql/report.sql": "",
    "psql shop_test -f sql/reset.sql": "",
    "psql shop -c 'select 1' -o sql/reset.sql": "",
    'psql shop -c "$(cat sql/reset.sql)"': "sql/reset.sql:4",
    "mysql shop < sql/reset.sql": "sql/reset.sql:4",
    "mysql shop -e 'source sql/reset.sql'": "sql/reset.sql:4",
    "cat sql/reset.sql | docker exec -i db psql shop": "sql/reset.sql:4",
    "docker compose exec -T db psql shop < sql/reset.sql": "sql/reset.sql:4",
    "sqlite3 shop.db '.read sql/reset.sql'": "sql/reset.sql:4",
    "sqlite3 new.db < sql/reset.sql": "",
    "python manage.py dbshell < sql/reset.sql": "sql/reset.sql:4",
    "npm test": "",
    "npm run release": "package.json:3",
    "cd src && yarn release": "package.json:3",
    "bun run release": "package.json:3",
    "npm run release --ignore-scripts": "",
    f"npm run rm -- {THESIS}": "package.json:5",
    "pnpm rm lodash": "",
    "pnpm nested": "package.json:3",
    "npm run all": "js/clean.ts:6",
    "npm run both": "package.json:3",
    "npm ci": "package.json:10",
    "npm install lodash": "",
    "npm run fresh": "",
    "npm run fresh -w packages/api": "packages/api/package.json:1",
    "pnpm --filter api fresh": "packages/api/package.json:1",
    "pnpm -r run fresh": "packages/api/package.json:1",
    "yarn workspace @shop/api fresh": "packages/api/package.json:1",
    "npm --prefix packages/api run fresh": "packages/api/package.json:1",
    "make": "",
    "make WIPE=1": "Makefile:11",
    "make -j 4 clean": "",
    f"make clean OUT={THESIS}": "Makefile:7",
    f"OUT={THESIS} make clean": "Makefile:7",
    "make release": "Makefile:11",
    "make -n release": "",
    "make system": "",
    "make drop-shop": "Makefile:19",
    "make drop-shop_test": "",
    "make sub": "mk/more.mk:6",
    "make loop": "",
    "make local": "Makefile:7",
    "make README.md": "",
    "just": "",
    "just test purge": "",
    "cd src && just p": "justfile:6",
    "just purge absent": "",
    "just docs=build purge": "",
    "just --set docs build purge": "",
    "just release": "justfile:6",
    "just --dry-run release": "",
    "just asks": "",
    "just python": "justfile:12",
    "mise run lint": "",
    "mise f": "mise.toml:7",
    "mise run ci": "mise.toml:7",
    "mise run lint ::: db:wipe": "mise-tasks/db/wipe:2",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {name: textwrap.dedent(text) for name, text in FILES.items()}
    project = Project.create(tmp_path_factory.mktemp("shop"), files)
    for name in ("../Documents/thesis/one.txt", "src/app.py", "out/app.bin", "data/orders.csv", "shop.db"):
        project.write(name, "the only copy\n")
    project.agent().start()
    return project


def stopping_lines(project, command):
    runs = [hit.effect.by for hit in judge.verdict(project, command).hits]
    lines = [run.script.line if run and run.script else None for run in runs]
    return {
        f"{line.path.removeprefix(f'{project.root}/')}:{line.number}" if line else "typed" for line in lines
    }


@pytest.mark.parametrize(("command", "line"), CASES.items())
def test_a_committed_script_is_stopped_at_the_line_of_a_certain_loss(shop, command, line):
    assert stopping_lines(shop, command) == ({line} if line else set())
    assert judge.plan(shop, command).opaque


@pytest.mark.parametrize("command", [command for command, line in CASES.items() if line][::2])
def test_a_cached_reading_gives_the_same_effects(shop, command):
    workspace = shop.workspace()
    workspace.in_hook = True
    plans = [judge.plan_call(judge.shell_call(shop, command), workspace) for _ in range(2)]
    first, second = ([(e.kind, e.name, e.path, e.by and e.by.words) for e in plan.effects] for plan in plans)
    assert first == second


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("cargo build --manifest-path mk/Cargo.toml", "mk"),
        ("just -f mk/justfile build", "mk"),
        ("just -f mk/justfile -d src build", "src"),
    ],
)
def test_a_manifest_sets_the_folder_of_a_run(shop, command, folder):
    assert judge.plan(shop, command).runs[0].folder == str(shop.root / folder)
