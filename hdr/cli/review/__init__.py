"""`hdr review`: a full-screen list of what needs a person, with a key for each answer.

`inbox` lists the entries, `details` describes one, and `plans` calls the commands' own functions. All
three run in the `worker`. `app`, `panes` and `dialog` draw what they return, in the types of `model`.
"""
