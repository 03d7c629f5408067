"""Watches and saves local data: the files that Git ignores and that are not build output.

There can be too many of them for each snapshot to list, so one `index` holds their current versions and what
they were before each recent change. `watch` brings it up to date: `quick_check` finds the unchanged folders,
`listing` reads the others, and `saving` copies the new versions. `cleanup` removes old copies.
"""
