#!/bin/sh
# Every check of the project. With --live, also the real harnesses and a real browser.
set -eu
cd "$(dirname "$0")/.."
case "${1:-}" in
  "" | --live) ;;
  *) echo "usage: scripts/check.sh [--live]" >&2; exit 2 ;;
esac

scripts/venv.sh dev
PATH="$PWD/.venv/bin:$PATH"
ruff check .
ruff format --check .
mypy
lint-imports
pytest -q -n auto
[ "${1:-}" != --live ] || scripts/live.sh
