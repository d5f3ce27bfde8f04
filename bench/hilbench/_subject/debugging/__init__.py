"""From what the probe captures at a crash or a hang to backtraces and core files."""
