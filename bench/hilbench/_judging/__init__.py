"""From samples to verdicts. Nothing here touches a file or a target, so `verify` can repeat it."""
