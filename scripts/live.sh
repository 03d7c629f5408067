#!/bin/sh
# Installs what tests/live needs into .tools, then runs those tests. Arguments go to pytest.
# `live.sh --install` only installs.
set -eu
cd "$(dirname "$0")/.."
tools="$PWD/.tools"
mkdir -p "$tools"
PATH="$PWD/.venv/bin:$tools/node/bin:$tools/actionlint/bin:$PATH"

fail() {
  echo "scripts/live.sh: $1" >&2
  exit 2
}

# from_conda_forge FOLDER PACKAGE
from_conda_forge() {
  command -v micromamba >/dev/null || fail "$2 is needed. Put it on PATH, or install micromamba to have it fetched."
  micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "$2"
  hash -r
}

# pi needs Node 22.19.
node -e 'const [major, minor] = process.versions.node.split(".").map(Number)
process.exit(major * 100 + minor < 2219 ? 1 : 0)' 2>/dev/null || from_conda_forge node 'nodejs>=22.19,<23'

command -v actionlint >/dev/null || from_conda_forge actionlint actionlint

if ! cmp -s tests/live/package.json "$tools/installed.json"; then
  cp tests/live/package.json "$tools/package.json"
  npm install --prefix "$tools" --no-package-lock --no-audit --no-fund --loglevel=error
  cp tests/live/package.json "$tools/installed.json"
fi

# The browser, a terminal, and what the sandboxes need.
packages=""
{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || packages=" chromium"
command -v tmux >/dev/null || packages="$packages tmux"
if [ "$(uname)" = Linux ]; then
  command -v bwrap >/dev/null || packages="$packages bubblewrap"
  command -v socat >/dev/null || packages="$packages socat"
  command -v rg >/dev/null || packages="$packages ripgrep"
fi
if [ -n "$packages" ]; then
  [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || fail "these are needed:$packages. Install them and run this again."
  apt-get update -qq
  # shellcheck disable=SC2086
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $packages
fi

[ "${1:-}" != --install ] || exit 0
scripts/venv.sh dev
[ $# -gt 0 ] || set -- -n 2 --dist loadgroup tests/live
# Root cuts each harness off the network by itself. Another user gets that right in a user namespace.
if [ "$(id -u)" != 0 ] && unshare --map-current-user --keep-caps --net true 2>/dev/null; then
  exec unshare --map-current-user --keep-caps pytest -q "$@"
fi
exec pytest -q "$@"
