"""The scenario kinds and the faults. They know nothing of how a target is reached."""
