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
# These use only one core, so they run beside the tests. What they print comes after the tests' output.
{ mypy && lint-imports; } >.venv/static-checks.log 2>&1 &
static_checks=$!
status=0
pytest -q -n auto --dist worksteal || status=$?
wait "$static_checks" || status=$?
cat .venv/static-checks.log
[ "$status" = 0 ] || exit "$status"
wait
[ "${1:-}" != --live ] || scripts/live.sh
