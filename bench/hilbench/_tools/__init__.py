"""What the commands other than `run` do: init, doctor, cache, debian and schema."""
