"""The scenario kinds and the faults. They know the subject, and nothing of how a target is reached."""
