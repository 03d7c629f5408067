"""Plans a git command. Subcommands that only read are handled here, so that they load little code."""

from __future__ import annotations

import os

from hdr.effects.git.command import INDEX_COMMITTED, GitCommand
from hdr.effects.invocation import Invocation
from hdr.path_kinds import is_dotenv
from hdr.shell.model import UNKNOWN, Unreadable, Word
from hdr.shell.options import Options, parse_options
from hdr.shell.walker import commands_of
from hdr.util.hints import Callable
from hdr.util.paths import is_under
from hdr.util.text import shell_word

_WRITING_PREFIXES = ("--unset", "--edit", "--set", "--del", "--rem")
_WRITING_FLAGS = ("-d", "-D", "-e", "-u", "-m", "-M")
# The subcommands that each module of this package plans.
_DISCARDS = "reset checkout restore switch clean read-tree checkout-index".split()
_FILES = "rm mv add stage apply stash".split()
_WORK_TREES = "worktree submodule clone init sparse-checkout".split()
_REFS = "branch tag update-ref reflog gc prune filter-branch filter-repo remote config".split()
_COMMITS = "commit push send-pack merge rebase am cherry-pick revert pull bisect subtree".split()
# Settings and variables whose value git runs as a shell command.
_COMMAND_SETTINGS = """core.pager core.editor core.sshcommand sequence.editor diff.external core.fsmonitor
    credential.helper PAGER GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND
    GIT_EXTERNAL_DIFF""".split()
_MAX_NESTED_ALIASES = 10


def plan_git(invocation: Invocation) -> None:
    git = GitCommand(invocation)
    for _ in range(_MAX_NESTED_ALIASES):
        git.take_global_options()
        _plan_configured_commands(git)
        if _plan_reading(git):
            return
        invocation.run.opaque = True
        if git.entry.name:
            git.add_step()
        if planner := _planner_for(git.subcommand):
            planner(git, git.parse_subcommand())
            return
        if git.entry.name or not _expand_alias(git):
            return
    raise Unreadable(f"git aliases are nested more than {_MAX_NESTED_ALIASES} deep")


def _planner_for(subcommand: str) -> Callable[[GitCommand, Options], None] | None:
    if subcommand in _DISCARDS:
        from hdr.effects.git.discards import PLANNERS
    elif subcommand in _FILES:
        from hdr.effects.git.files import PLANNERS
    elif subcommand in _WORK_TREES:
        from hdr.effects.git.work_trees import PLANNERS
    elif subcommand in _REFS:
        from hdr.effects.git.refs import PLANNERS
    elif subcommand in _COMMITS:
        from hdr.effects.git.commits import PLANNERS
    else:
        return None
    return PLANNERS[subcommand]


def _plan_configured_commands(git: GitCommand) -> None:
    """Plan the pager, editor or ssh command that the git command line sets."""
    given = {**git.settings, **git.invocation.command.variables}
    texts = [given[name].removeprefix("!") for name in _COMMAND_SETTINGS if given.get(name)]
    if git.subcommand == "difftool":
        texts += [word.text for word in git.parse_subcommand().values("-x", "--extcmd")]
    for text in texts:
        git.invocation.run_text(text, git.invocation.cwd)


def _expand_alias(git: GitCommand) -> bool:
    """Replace an alias by its words, and return whether it was. A `!` alias is planned as shell text."""
    invocation, is_alias_name = git.invocation, git.subcommand.replace("-", "").isalnum()
    text = git.setting(f"alias.{git.subcommand.lower()}") if is_alias_name else None
    if not text or UNKNOWN in text:
        return False
    if text.startswith("!"):
        given = [shell_word(word.text) for word in invocation.words]
        invocation.run_text(" ".join([text[1:], *given]), git.root or invocation.cwd)
        return False
    expansion = commands_of("git " + text, invocation.cwd, {})
    invocation.words = [*[Word(word.text) for word in expansion[-1].words[1:]], *invocation.words]
    invocation.run.opaque = False
    return True


def _plan_reading(git: GitCommand) -> bool:
    """Plan the command if it only reads, and return whether it does."""
    invocation = git.invocation
    texts, read_only = [word.text for word in invocation.words], invocation.program.read_only
    asks_for_help = texts[:1] in (["--help"], ["-h"])
    if git.entry.options("quiet"):  # without these options, it shows content
        _plan_showing(git)
    elif any(form.startswith(git.subcommand + " ") for form in read_only):  # it has actions, as `stash list`
        action = next((text for text in texts if not text.startswith("-")), "")
        if not _is_reading_action(git, action):
            return "--help" in texts[:2] or "-h" in texts[:2]
    elif not (git.subcommand in read_only or asks_for_help or _only_lists(git.subcommand, invocation)):
        return False
    git.state.shows_content |= invocation.command.output_shown
    return True


def _is_reading_action(git: GitCommand, action: str) -> bool:
    if git.subcommand == "reflog":  # any other operand is a ref to show
        return action not in ("expire", "delete", "drop")
    if not action:
        return git.subcommand in ("remote", "submodule", "notes")
    return f"{git.subcommand} {action}" in git.invocation.program.read_only


def _only_lists(subcommand: str, invocation: Invocation) -> bool:
    """Whether a subcommand that can also write, such as `branch` or `config`, only lists this time."""
    if subcommand == "fsck":
        return "--lost-found" not in invocation.run.flags
    if subcommand not in ("branch", "tag", "config", "symbolic-ref"):
        return False
    valued = "--contains --no-contains --merged --no-merged --points-at --sort --format --file"
    arguments = parse_options(invocation.words, valued + (" -f" if subcommand == "config" else ""))
    names = [name for name, _ in arguments.given]
    if any(name.startswith(_WRITING_PREFIXES) or name in _WRITING_FLAGS for name in names):
        return False
    if subcommand in ("branch", "tag"):
        return not arguments.operands or arguments.has("-l", "--list")
    is_query = any(name.startswith("--get") for name in names) or invocation.run.words[2:3] in (
        ["get"],
        ["list"],
    )
    return is_query or len(arguments.operands) <= 1


def _plan_showing(git: GitCommand) -> None:
    """Add a read for each file whose content `diff`, `show`, `grep` or the like would print."""
    invocation, arguments, is_search = git.invocation, git.parse_subcommand(), git.subcommand == "grep"
    for word in arguments.values("--output"):
        invocation.write(word, "replace")
    if git.subcommand == "diff":
        _note_saved_by_diff(git, arguments)
    names_only = git.subcommand in ("log", "whatchanged") or arguments.has(*git.entry.options("quiet"))
    if names_only and not arguments.has("-p", "-u", "--patch"):
        return
    for word in arguments.operands[1 if is_search and not arguments.has("-e", "-f") else 0 :]:
        revision, colon, name = word.text.partition(":")
        is_magic_or_date = name[:1] in "!^(" or "{" in revision.rpartition("}")[2]
        if colon and not is_magic_or_date:
            # In REVISION:PATH the path starts at the root, unless it begins with `./` or `../`.
            word = Word(name if name.startswith(".") and "/" in name[:3] else f"{git.root or ''}/{name}")
        elif colon or ".." in word.text.replace("../", ""):
            continue  # a pathspec with magic, or a range of commits
        is_dotenv_diff = git.subcommand == "diff" and is_dotenv(word.text)
        if not (is_dotenv_diff and _is_unknown_to_git(git, arguments, word)):
            invocation.read(word)


def _is_unknown_to_git(git: GitCommand, arguments: Options, word: Word) -> bool:
    """Whether git has never tracked the file. `git diff` then shows nothing, unless it compares two files."""
    paths = [os.path.normpath(git.invocation.path(each) or "/") for each in arguments.operands]
    if not git.root or arguments.has("--no-index") or not all(is_under(path, git.root) for path in paths):
        return False
    questions = (["ls-files"], ["rev-list", "-1", "--all"])
    return all(git.query(*question, "--", git.invocation.path(word) or "") == "" for question in questions)


def _note_saved_by_diff(git: GitCommand, arguments: Options) -> None:
    """`git diff > FILE` keeps a copy of the changes, and `git diff --quiet` succeeds only with none."""
    outputs = [
        r.target.text for r in git.invocation.command.redirects if r.operator != "<" and r.descriptor == 1
    ]
    names = {name for name, _ in arguments.given} - {"--binary", "--no-color", "-p"}
    is_check = bool(names & {"--quiet", "--exit-code"})
    if not (is_check or (outputs and not outputs[-1].startswith("/dev/"))):
        return
    names -= {"--quiet", "--exit-code"}
    against_head = [word.text for word in arguments.operands[:1]] == ["HEAD"]
    paths = arguments.operands[1:] if against_head else arguments.operands
    if is_check and names in ({"--cached"}, {"--staged"}) and not paths:
        git.note_saved(INDEX_COMMITTED)
    elif not names and all(os.path.lexists(git.invocation.path(word) or "") for word in paths):
        git.note_saved("tracked" if against_head else "patched", paths=paths)
