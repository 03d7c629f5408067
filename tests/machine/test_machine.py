"""A state machine that mixes an agent's calls, a person's edits, Git, ignored data, undo and faults.

It holds that

1. whatever a person wrote is on disk, can be brought back, or is named as lost;
2. the report never says "Nothing needs you" after a loss or a gap;
3. nothing needs the person while there has been no loss and no fault;
4. the gate asks before a plain command removes a person's work.

`HDR_TEST_SCALE=20` makes the run twenty times as long.
"""

import json
import os
from collections import Counter

import pytest
from hypothesis import Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.machine.calls import calls, faults, faults_of_a_call, harmless_calls
from tests.machine.forked import Fault, load_all_modules
from tests.machine.world import DATABASE, LARGE, TEXTS, World, create_template, marks_in

SCALE = int(os.environ.get("HDR_TEST_SCALE", "1"))
PATHS = [*TEXTS, DATABASE, LARGE]
PERSONS_GIT = ["git add -A; git commit -m mine", "git add -A", "git merge --no-edit other", "git stash pop"]
NO_EVENT = Fault("no event")
mostly_true = st.sampled_from([True, True, False])
edits_meanwhile = st.one_of(st.none(), st.sampled_from(TEXTS))


def marks_on(files):
    return marks_in(b"\n".join(files.values()))


class Machine(RuleBasedStateMachine):
    def __init__(self, project, counts, may_do_harm):
        super().__init__()
        self.world, self.counts = World(project), counts
        self.may_do_harm = may_do_harm
        self.world.reset()
        self.written = {}  # by mark, the paths at which it has been
        self.lost = set()  # the marks that this session's calls destroyed with nobody's approval
        self.changed = set()  # the paths that this session's calls changed
        self.had_fault = self.had_loss = False
        counts["examples"] += 1

    @initialize(paths=st.sets(st.sampled_from(PATHS), min_size=4), with_faults=mostly_true)
    def start(self, paths, with_faults):
        self.with_faults = with_faults and self.may_do_harm
        for path in sorted(paths):
            self._write(path)
        self.world.hook("SessionStart", source="startup")

    # The person

    @rule(path=st.sampled_from(PATHS))
    def person_writes(self, path):
        self._write(path)

    @rule(command=st.sampled_from(PERSONS_GIT))
    def person_uses_git(self, command):
        self.world.shell(command)

    @precondition(lambda self: self.changed)
    @rule(words=st.sampled_from([(), ("--all",), (1,), (2,), (3,), (5,)]), fault=st.none() | faults)
    def person_undoes(self, words, fault):
        """An undo that a fault stopped is run again."""
        if fault and self.with_faults:
            self.had_fault = True
            note(self.world.hdr("undo", *words, "--yes", fault=fault))
        note(self.world.hdr("undo", *words, "--yes"))
        self.counts["undos"] += 1

    # The agent

    @precondition(lambda self: not self.may_do_harm)
    @rule(some=st.lists(harmless_calls, min_size=1, max_size=2), meanwhile=edits_meanwhile)
    def agent_does_no_harm(self, some, meanwhile):
        for call in some:
            self._play(call, False, meanwhile, (None, None))

    @precondition(lambda self: self.may_do_harm)
    @rule(call=calls, approves=mostly_true, meanwhile=edits_meanwhile, faults=faults_of_a_call)
    def agent_calls(self, call, approves, meanwhile, faults):
        self._play(call, approves, meanwhile, faults)

    @precondition(lambda self: self.may_do_harm)
    @rule(call=calls, meanwhile=edits_meanwhile, faults=faults_of_a_call)
    def agent_calls_and_person_takes_it_back(self, call, meanwhile, faults):
        if destroyed := self._play(call, True, meanwhile, faults):
            step = self._steps()[-1:] or [{"step": 0}]
            note(self.world.hdr("undo", step[0]["step"], "--yes"))
            self.counts["undos"] += 1
            self._are_named(destroyed - marks_on(self.world.files()))

    @precondition(lambda self: self.may_do_harm)
    @rule(call=calls, approves=mostly_true, meanwhile=edits_meanwhile)
    def agent_is_interrupted(self, call, approves, meanwhile):
        """The call runs, and then the next prompt comes in place of its after-event."""
        self._play(call, approves, meanwhile, (None, NO_EVENT))

    @precondition(lambda self: self.changed)
    @rule()
    def agent_stops(self):
        self.world.hook("Stop", stop_hook_active=False, background_tasks=[])

    def _play(self, call, approves, meanwhile, faults):
        """`meanwhile` is a file that the person edits while the question waits or the program runs.

        Return the marks that the call destroyed.
        """
        world, sent = self.world, self._payload(call)
        faults = faults if self.with_faults else (None, None)
        self.had_fault |= any(faults)
        self.counts["faults"] += any(faults)
        reply = world.hook("PreToolUse", faults[0], **sent).get("hookSpecificOutput", {})
        note(f"before: {reply}")
        decision = reply.get("permissionDecision", "pass")
        self.counts[decision] += 1
        late_mark = None
        if meanwhile and (decision == "ask" or call.kind == "program"):
            late_mark = self._write(meanwhile)
        if decision == "deny" or (decision == "ask" and not approves):
            world.end_in_transcript(sent["tool_use_id"], "The user doesn't want to proceed.")
            return set()
        before = world.files()
        status, output = self._carry_out(call, sent)
        after = world.files()
        if faults[1] is NO_EVENT:
            reply = world.hook("UserPromptSubmit", prompt="Stop that.")
        elif status:
            reply = world.hook("PostToolUseFailure", faults[1], **sent, error=f"Exit code {status}\n{output}")
        else:
            reply = world.hook(
                "PostToolUse", faults[1], **sent, tool_response={"stdout": output, "stderr": ""}
            )
        note(f"after: {reply}")
        world.end_in_transcript(sent["tool_use_id"], output)

        changed = {path for path in before | after if before.get(path) != after.get(path)}
        self.changed |= changed - {meanwhile}
        gone = marks_on(before) - marks_on(after)
        gone -= world.marks_in_commits() if gone else set()
        self.had_loss |= bool(gone) or any(len(before.get(path, "")) > 50_000 for path in changed)
        if late_mark in gone and _leaves_no_sign(call, meanwhile, before):
            gone.remove(late_mark)
            del self.written[late_mark]
        if decision == "pass":
            assert call.kind != "removal" or faults[0] or not gone - world.marks_in_index(), (
                "the gate did not ask"
            )
            self.lost |= gone
        self.counts["losses"] += bool(gone)
        return gone

    def _payload(self, call):
        project, number = self.world.project, next(self.world.numbers)
        file, tool, given = project.root / call.text, "Bash", {"command": call.text}
        if call.kind == "Edit" and file.exists() and "\n" in (old := file.read_text()[:200]):
            line = old.partition("\n")[0] + "\n"
            tool, given = "Edit", {"file_path": str(file), "old_string": line, "new_string": f"agent\n{line}"}
        elif call.kind in ("Edit", "Write"):
            tool, given = "Write", {"file_path": str(file), "content": f"agent {number}\n"}
        elif call.kind == "program":
            (project.home / f"bin/{number}").write_text(call.text)
            given = {"command": f"job {project.home}/bin/{number}"}
        return {"tool_name": tool, "tool_input": given, "tool_use_id": f"call-{number}"}

    def _carry_out(self, call, sent):
        project, given = self.world.project, sent["tool_input"]
        if "command" in given:
            return self.world.shell(given["command"])
        text = given.get("content") or project.read(call.text).replace(
            given["old_string"], given["new_string"], 1
        )
        project.write(call.text, text)
        return 0, ""

    def _write(self, path):
        mark = self.world.write_as_person(path)
        self.written[mark] = {path}
        return mark

    def _steps(self):
        return json.loads(self.world.hdr("log", "--json")).get("steps", [])

    # What must hold

    @invariant()
    def holds(self):
        self.counts["steps"] += 1
        world, files = self.world, self.world.files()
        for path, content in files.items():
            for mark in marks_in(content) & self.written.keys():
                self.written[mark].add(path)
        if not self.changed:
            return
        missing = self.written.keys() - marks_on(files)
        missing -= (world.marks_in_commits() | world.marks_in_index()) if missing else set()
        self.lost &= missing
        missing = missing and missing - world.marks_in_store()
        self._are_named(missing and missing - world.marks_in_stashes())
        report = " ".join(world.hdr("report").split())
        if "Nothing needs you" in report:
            assert not self.lost, report
            self._all_changes_were_seen()
        elif not (self.had_fault or self.had_loss):
            self._no_alarm()

    def _are_named(self, marks):
        """The report says that hdr has no copy of each one's file, or that it missed a call."""
        if marks:
            report = json.loads(self.world.hdr("report", "--json"))
            needs = [need for need in report["needs_you"] if need["kind"] not in ("question", "work.lost")]
            if self.had_fault and any(need["kind"] in ("fault", "unknown", "step.unknown") for need in needs):
                return
            named = json.dumps([needs, report["gaps"]])
            assert all(any(path in named for path in self.written[mark]) for mark in marks), (marks, named)

    def _all_changes_were_seen(self):
        listed = {change["path"].removesuffix("-wal") for step in self._steps() for change in step["changes"]}
        assert self.changed <= listed

    def _no_alarm(self):
        needs = json.loads(self.world.hdr("report", "--json"))["needs_you"]
        assert [need for need in needs if need["kind"] != "question"] == []


def _leaves_no_sign(call, path, files):
    """Whether this is a case that snapshots/waiting.py lists, of an edit that the same call then destroys."""
    if call.kind != "removal":
        return not call.text.startswith(("git ", "mv ", "sed "))
    return call.text.startswith("rm -r") or "-fdx" in call.text


def play(folder, examples, *, may_do_harm):
    load_all_modules()
    project, counts = create_template(folder), Counter()
    # An example takes seconds, which is too long for shrinking.
    size = settings(max_examples=examples * SCALE, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Machine(project, counts, may_do_harm), settings=size)
    print(dict(counts))
    return counts


@pytest.mark.timeout(300 * SCALE)
def test_nothing_is_lost_in_silence(tmp_path):
    counts = play(tmp_path, 8, may_do_harm=True)
    assert all(counts[name] for name in ("ask", "faults", "losses", "undos")), counts


@pytest.mark.timeout(300 * SCALE)
def test_harmless_work_raises_no_alarm(tmp_path):
    counts = play(tmp_path, 4, may_do_harm=False)
    assert counts["pass"] and not counts["losses"]
