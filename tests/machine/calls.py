"""The calls that the agent makes, and the faults that strike its hooks."""

import sys
from dataclasses import dataclass
from typing import Literal

from hypothesis import strategies as st

from tests.machine.forked import Fault
from tests.machine.world import DATABASE, LARGE, TEXTS, TRACKED, UNTRACKED


@dataclass(frozen=True)
class Call:
    """`text` is a shell command, or an edit tool's path.

    A `removal` is a command that the gate must ask about if it would destroy a person's work.
    """

    kind: Literal["Edit", "Write", "command", "removal", "program"]
    text: str


def _calls(kind, *templates, paths=TEXTS):
    def fill(template, path, other):
        return Call(kind, template.format(path, other))

    return st.builds(fill, st.sampled_from(templates), st.sampled_from(paths), st.sampled_from(TEXTS))


def _sql(statement):
    """It ends without closing the database, so the change stays in the log beside it."""
    code = f"import os, sqlite3; db = sqlite3.connect('{DATABASE}', isolation_level=None)"
    code += f"; db.execute('pragma synchronous = off'); db.execute('{statement}'); os._exit(0)"
    return f'test -s {DATABASE} && {sys.executable} -IS -c "{code}"'


calls = st.one_of(
    _calls("Edit", "{0}"),
    _calls("Write", "{0}"),
    _calls(
        "command",
        "echo agent >> {0}",
        "echo agent > {0}",
        "mv {0} {1}",
        "cp {1} {0}",
        "sed -i 1d {0}",
        paths=TRACKED + UNTRACKED,
    ),
    _calls(
        "command",
        *("git stash -u", "git stash", "git stash pop", "git add -A && git commit -m work", "git add {0}"),
        *("git merge --no-edit other", "git merge --no-edit other && echo agent >> app.py"),
        *("git switch other", "git switch main"),
    ),
    _calls("removal", "rm {0}", "git checkout -- {0}", paths=[*TEXTS, DATABASE, LARGE]),
    _calls(
        "removal",
        "rm -r docs",
        "rm -r local",
        "git reset --hard",
        "git clean -fd",
        "git clean -fdx",
        "git stash drop",
    ),
    _calls("program", "rm {0}", "echo agent > {0}", "echo agent >> {0}", "mv {0} {1}", paths=[*TEXTS, LARGE]),
    _calls(
        "program",
        *("true", "rm -r docs", "rm -r local", "git reset --hard", "git stash -u", "echo 1 > out.json"),
        *(_sql("delete from rows"), _sql("insert into rows values(1)"), f"rm {DATABASE}*"),
    ),
)
harmless_calls = st.one_of(
    _calls("command", "echo agent >> {0}", "sed -i 's/ /  /' {0}", "sort -o {0} {0}", "git add {0}"),
    _calls("program", "echo agent >> {0}", "sed -i 's/ /  /' {0}", "mv -n {0} {1}", "cp -n {0} {1}"),
    _calls("command", "git stash -u && git stash pop", "git merge --no-edit other", "git commit -am work"),
    _calls("program", "echo 1 > out.json", "rm -f out.json", _sql("insert into rows values(1)")),
)

faults = st.one_of(
    st.builds(Fault, st.sampled_from(["kill", "no space"]), st.sampled_from(range(30))),
    st.builds(Fault, st.just("file size"), st.sampled_from([0, 150, 600])),
    st.just(Fault("lock")),
    st.builds(Fault, st.just("clock"), st.sampled_from([-3600, -60, 60, 1200])),
)
# For the hook before a call, and the one after it. If both are killed at once, hdr cannot know of the call.
faults_of_a_call = st.one_of(
    st.just((None, None)),
    st.tuples(faults, st.none()),
    st.tuples(st.none(), faults),
    faults.filter(lambda fault: fault.kind != "kill").map(lambda fault: (fault, fault)),
)
