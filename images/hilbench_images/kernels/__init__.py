"""A guest's kernel: one of Debian's, or the minimal one that is built from Debian's source."""
