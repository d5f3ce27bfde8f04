"""The `hilbench` commands. A module here adds its own to a dictionary named COMMANDS.

Each imports what it needs inside its function, so that `--help` is quick.
"""
