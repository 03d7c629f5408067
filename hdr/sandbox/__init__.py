"""Has the operating system enforce the policy outside the work tree, through sandboxes that others wrote."""
