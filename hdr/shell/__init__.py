"""Works out the commands that bash text would run. Nothing here knows of policy.

`parser` turns text into the tree of `syntax`, and `walker` walks that tree. Each imports its other parts
only when the text needs them, so that a command like `grep x | head` loads little code.
"""
