"""A subject that a Python test drives while it runs: `hil_target.start`."""
