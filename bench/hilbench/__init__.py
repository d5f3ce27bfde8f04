"""A hardware-in-the-loop bench. Public: the command, the pytest plugin, and the module `hilbench.kinds`."""
