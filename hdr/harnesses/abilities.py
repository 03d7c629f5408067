"""What each harness lets a hook do. The table in docs/harnesses.md is made from this."""

from __future__ import annotations


class Abilities:
    def __init__(
        self,
        title: str,
        *,
        verified: str,
        ask: bool,
        rewrite: bool,
        tells: tuple[str, ...],
        replaces: str,
        exit_status: str,
        subagents: str,
        blocks_when: tuple[str, ...],
    ) -> None:
        self.title = title
        self.verified = verified  # the version that tests/live runs; empty where none does
        self.ask = ask  # `ask` reaches a person or refuses
        self.rewrite = rewrite
        self.tells = tells  # the kinds of event whose reply can carry a message to the agent
        self.replaces = replaces  # which output a hook can replace
        self.exit_status = exit_status
        self.subagents = subagents
        self.blocks_when = blocks_when  # of FAILURES, those that stop the call


FAILURES = ("missing", "crashing", "hanging")

ABILITIES = {
    "claude": Abilities(
        "Claude Code",
        verified="2.1.358",
        ask=True,
        rewrite=True,
        tells=("session_start", "prompt", "before", "after", "batch_end"),
        replaces="of calls that succeed",
        exit_status="yes",
        subagents="yes",
        blocks_when=FAILURES,
    ),
    "codex": Abilities(
        "Codex",
        verified="0.177.3",
        ask=False,
        rewrite=True,
        tells=("session_start", "prompt", "before", "after"),
        replaces="outside code mode",
        exit_status="from its transcript",
        subagents="yes",
        blocks_when=FAILURES,
    ),
    "opencode": Abilities(
        "opencode",
        verified="1.19.5",
        ask=False,
        rewrite=True,
        tells=("session_start", "prompt", "after"),
        replaces="all but a tool's own error",
        exit_status="yes",
        subagents="yes",
        blocks_when=FAILURES,
    ),
    "pi": Abilities(
        "pi",
        verified="1.10.0",
        ask=True,
        rewrite=True,
        tells=("session_start", "prompt", "after"),
        replaces="all",
        exit_status="yes",
        subagents="as sessions of their own",
        blocks_when=FAILURES,
    ),
    "gemini": Abilities(
        "Gemini CLI",
        verified="0.72.0",
        ask=False,
        rewrite=True,
        tells=("session_start", "prompt", "after"),
        replaces="only to mask secrets",
        exit_status="yes",
        subagents="yes, not named",
        blocks_when=("missing", "crashing"),
    ),
    "cursor": Abilities(
        "Cursor",
        verified="",
        ask=False,
        rewrite=False,
        tells=("session_start", "after"),
        replaces="of MCP tools",
        exit_status="yes",
        subagents="unknown",
        blocks_when=FAILURES,
    ),
    "copilot": Abilities(
        "Copilot CLI",
        verified="",
        ask=True,
        rewrite=True,
        tells=("session_start", "after"),
        replaces="of calls that succeed",
        exit_status="where the output states it",
        subagents="unknown",
        blocks_when=("missing", "crashing"),
    ),
}
