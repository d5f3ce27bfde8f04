"""A run: a suite's scenarios on one or more targets, from the build to the result folder."""
