"""From addresses and stack memory to functions, lines and backtraces, by reading ELF files."""
