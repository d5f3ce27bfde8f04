"""The errors that all three packages report as one message, with no traceback."""


class HilbenchError(Exception):
    """Says what happened, to what, and what to do next."""

    exit_code = 3


class UsageError(HilbenchError):
    """The command line, or a file that the user gave, is wrong."""

    exit_code = 2


class BenchError(HilbenchError):
    """The bench, its host or the board failed. Never the subject's fault."""
