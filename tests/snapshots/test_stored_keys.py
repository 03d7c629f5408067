"""Renaming an attribute must not change the keys that hdr 0.1.0 wrote."""

from hdr.snapshots.model import Snapshot, StepRecord, StepStart, StoredRecord, Version


def test_the_stored_keys_are_the_released_ones():
    assert " ".join(Snapshot(0o022).to_stored()) == (
        "umask branch repositories files folders has_all_folders covered unseen converted ignored gaps"
    )
    assert " ".join(StepStart(1, "make", 5).to_stored()) == (
        "step label started targets opaque whole with_ignored mark stash tree base data_position linked"
        " stale_in_index"
    )
    assert " ".join(StoredRecord.to_stored(StepRecord("key", 1, "make", 5))) == (
        "session step label started ended status gaps changes folders snapshots moved"
        " opaque unsure overtaken undoes scope finished origins was_asked database_files persons_files"
        " after_git"
    )


def test_a_released_step_record_is_read_and_written_unchanged():
    stored = {"session": "key", "step": 1, "started": 5, "ended": 6, "gaps": {"big": "why"}, "unsure": True}
    stored["changes"] = {"new": (None, (0o100644, "0" * 40))}
    record = StepRecord.from_stored(stored)
    assert (record.unsaved, record.end_not_seen) == ({"big": "why"}, True)
    assert record.changes == {"new": (None, Version(0o100644, "0" * 40))}
    assert record.to_stored() == stored
