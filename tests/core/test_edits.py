from hdr.util.edits import FileEdit, parse_patch

PATCH = """*** Begin Patch
*** Add File: new.txt
+one
*** Update File: src/a.py
*** Move to: src/b.py
@@ def f():
 keep
-old
+new
*** Delete File: gone.txt
*** End Patch
"""


def test_a_patch_names_every_path_and_foresees_each_result():
    added, updated, deleted = parse_patch(PATCH)
    assert (added.path, added.result(None)) == ("new.txt", "one\n")
    assert (updated.move_to, updated.result("keep\nold\nrest\n")) == ("src/b.py", "keep\nnew\nrest\n")
    assert updated.added_text() == "new"
    assert (deleted.path, deleted.delete) == ("gone.txt", True)


def test_a_replacement_follows_the_files_line_endings():
    assert FileEdit("f", replacements=[("a\nb", "a\nc")]).result("a\r\nb\r\n") == "a\r\nc\r\n"


def test_a_replacement_that_does_not_fit_is_unforeseeable():
    assert FileEdit("f", replacements=[("absent", "x")]).result("text") is None


def test_rewriting_a_file_adds_only_its_new_lines():
    assert FileEdit("f", content="TODO old\nfresh\n").added_text("TODO old\n") == "fresh"
