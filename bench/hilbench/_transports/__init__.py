"""Ways to a shell on a board. A transport knows nothing of the probe or of scenarios."""
