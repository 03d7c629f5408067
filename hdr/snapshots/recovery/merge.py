"""The three-way merge of one file's contents."""

import tempfile

from hdr.snapshots.git_store import ContentUnavailable


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """The three-way merge of both sides' changes to `base`, or None if they conflict."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    if any(b"\0" in content for content in (base, ours, theirs)):
        return None
    import pygit2  # slow to import, and most undos merge nothing

    try:
        # A temporary repository, so that making a plan does not write to the store.
        with tempfile.TemporaryDirectory(prefix="hdr-merge-") as folder:
            repository = pygit2.init_repository(folder, bare=True)
            trees = []
            for content in (base, ours, theirs):
                builder = repository.TreeBuilder()
                builder.insert("file", repository.create_blob(content), pygit2.enums.FileMode.BLOB)
                trees.append(builder.write())
            index = repository.merge_trees(trees[0], trees[1], trees[2])
            return None if index.conflicts else repository[index["file"].id].read_raw()
    except (OSError, pygit2.GitError) as error:
        hint = "Make room for temporary files, and run the command again."
        raise ContentUnavailable(f"a file cannot be merged: {error}", hint=hint) from None
