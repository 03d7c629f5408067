#!/usr/bin/env bash
# hdr's CLAUDE_CODE_SHELL_PREFIX, format 1. `hdr install claude --shell-prefix` writes it.
# No hook can replace a failed command's output, so hdr treats it here, after the command has ended.

# Claude Code also starts hooks and MCP servers this way. Only the Bash tool saves its directory.
[[ $1 == *" && pwd -P >| "* ]] || exec /bin/sh -c "$1"

shell=$BASH
for named in "$CLAUDE_CODE_SHELL" "$SHELL"; do
    case $named in *bash | *zsh) shell=$named && break ;; esac
done
[[ $1 == source*/snapshot-zsh-* && $shell != *zsh ]] && shell=zsh

"$shell" -c "$1"
status=$?
python=@PYTHON@
if ((status != 0)) && [[ -s /proc/self/fd/1 && -x $python ]]; then
    "$python" -I -m hdr.output.prefix "$1" 2>/dev/null
fi
exit "$status"
