"""Text from a subject, a board or a user, made safe to show."""

_MAX_QUOTED = 80  # characters


def printable(text: str) -> str:
    """Control characters from a subject or a board must not reach the terminal as commands."""
    return "".join(
        c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text
    )


def quote(text: str) -> str:
    """The subject's or the user's text in quotes, short and free of control characters."""
    if len(text) > _MAX_QUOTED:
        text = text[: _MAX_QUOTED - len("...")] + "..."
    return repr(text)
