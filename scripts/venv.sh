#!/bin/sh
# Makes .venv, or brings it up to date with pyproject.toml. `venv.sh dev` adds the tools for checks.
set -eu
cd "$(dirname "$0")/.."
extra=${1:-}
stamp=".venv/installed-${extra:-plain}"
wanted="$PWD $(cksum <pyproject.toml)"
[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || exit 0

if [ ! -x .venv/bin/pip ]; then
  for python in ${PYTHON:-python3 python3.15 python3.14 python3.13 python3.12 python3.11} none; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  [ "$python" != none ] || { echo "hdr needs Python 3.11 or newer. Name one with PYTHON=..." >&2; exit 2; }
  echo "Making $PWD/.venv" >&2
  "$python" -m venv .venv
fi
# An older pip writes a launcher that imports `re`, which every hook would pay for.
.venv/bin/python -m pip install --quiet --upgrade 'pip>=25.2'
.venv/bin/python -m pip install --quiet --editable ".${extra:+[$extra]}"
echo "$wanted" >"$stamp"
