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
if [ "${1:-}" = --live ]; then
  # Mostly downloads, so it goes on beside the other checks. If it fails, live.sh tries again and says why.
  scripts/live.sh --install >/dev/null 2>&1 &
  trap wait EXIT
fi
ruff check .
ruff format --check .
mypy
lint-imports
pytest -q -n auto
wait
[ "${1:-}" != --live ] || scripts/live.sh
