"""The policy that `hdr init` writes."""

STARTER = """\
# hdr's policy for this project. The built-in packs apply already: `hdr explain` lists their rules.
# After an edit, `hdr validate` checks this file and `hdr accept --policy` accepts what it loosens.
version = 1

# Try the policy without stopping anything:
# mode = "warn"

# Keep files as they are, whichever tool would change them (gitignore syntax):
# [[rule]]
# id = "frozen-spec"
# verdict = "deny"
# write = ["spec/**"]
# reason = "The spec is agreed with the customer."
# instead = "Change the code, or describe the conflict."

# Replace a command:
# [[rule]]
# id = "use-uv"
# verdict = "rewrite"
# command = "pip install"
# to = "uv pip install"
# reason = "uv manages this environment."

# The agent may not stop until this has passed on the files that it changed:
# [[done]]
# id = "tests-pass"
# when = ["src/**"]
# command = "pytest"
"""
