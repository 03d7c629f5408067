"""`hdr check`: the policy applied to a work tree, to staged changes, or to a branch."""
