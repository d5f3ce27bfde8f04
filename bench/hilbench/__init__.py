"""A hardware-in-the-loop bench.

The public parts are the `hilbench` command, the pytest plugin, and the modules `hilbench.fixtures`
and `hilbench.kinds`. This module imports nothing, since it is loaded in every pytest run.
"""
