"""The host's side of the probe: its link, its requests, and the scripts that it runs."""
