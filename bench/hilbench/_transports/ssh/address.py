"""SSH addresses, as a lab file or `--target` gives them."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

PASSWORD_VARIABLE = "HILBENCH_SSH_PASSWORD"


def check_name(text: str) -> str:
    """Refuses a host or user that ssh would take for an option, or a shell for more than a word."""
    if not re.fullmatch(r"[\w:][\w.:%@-]*", text):
        raise ValueError("is not a valid name")
    return text


def parse_address(text: str) -> dict[str, Any]:
    """The settings in [ssh://][USER@]HOST[:PORT].

    No message repeats the text, since it may hold a password.
    """
    address = re.sub("^ssh://", "", text.strip(), flags=re.IGNORECASE).rstrip("/")
    if ":" in address.rpartition("@")[0]:
        raise ValueError(
            "an address must not hold a password; "
            f"put that in ${PASSWORD_VARIABLE}, or use password_env"
        )
    try:
        return _split(address)
    except ValueError:
        raise ValueError(
            "an address must have the form ssh://USER@HOST:PORT, where user and port are optional"
        ) from None


def _split(address: str) -> dict[str, Any]:
    url = urlsplit(f"//{address}")
    if url.netloc != address or url.port == 0:
        raise ValueError
    # `url.hostname` would lose an alias's capitals.
    host = re.sub(r"^.*@|:\d*$", "", address).strip("[]")
    settings: dict[str, Any] = {"host": check_name(host)}
    if url.port:
        settings["port"] = url.port
    if url.username:
        settings["user"] = check_name(unquote(url.username))
    return settings
