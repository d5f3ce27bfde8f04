"""Words from a subject, a board or a user, made safe to show."""


def printable(text: str) -> str:
    """Control characters from a subject or a board must not reach the terminal as commands."""
    return "".join(
        c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text
    )


def quote(text: str) -> str:
    """The subject's or the user's words, short and free of control characters."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
