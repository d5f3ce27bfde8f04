"""The line of settings beside a scenario's name."""

import re
from pathlib import PurePosixPath
from typing import Any

from hilbench._record import ScenarioResult
from hilbench._reports.page.tiles import as_text
from hilbench_base.units import format_quantity

_NEVER_SHOWN = {
    "ready",
    "reply_end",
    "ignore",
    "error_reply",
    "exit_codes",
    "timeout",
    "answer",
    "candidates",
    "values",
    "expect",
    "fault",
    "metrics",
}
_TIMES = {
    "service": ("idle", "settle"),
    "soak": ("duration", "interval"),
    "power-cut": ("within",),
}  # by kind
_DEFAULTS = (
    ("framing", "line"),
    ("line_end", "lf"),
    ("connection", "lasting"),
    ("request_encoding", "text"),
    ("reply_encoding", "text"),
    ("clients", 1),
    ("repeat", 1),
    ("k", 5),
    ("folder", "."),
    ("within", 2),
)


def describe_settings(result: ScenarioResult) -> str:
    return " · ".join(
        f"{key.replace('_', ' ')}: {_describe_value(result.kind, key, value)}"
        for key, value in result.settings.items()
        if _is_shown(result, key, value)
    )


def _describe_value(kind: str, key: str, value: Any) -> str:
    if key in _TIMES.get(kind, ()) and isinstance(value, int | float):
        return format_quantity(value, "s") if value else "0"
    if kind == "power-cut" and key == "space" and isinstance(value, int):
        return format_quantity(value, "bytes")
    if kind == "power-cut" and key == "folder":  # it is on the target, and says nothing of the host
        return as_text(value)
    is_path = str(value).startswith("/")
    return as_text(PurePosixPath(value).name if is_path else value)


def _is_shown(result: ScenarioResult, key: str, value: Any) -> bool:
    if key in _NEVER_SHOWN or value is False or value in (None, "", [], {}):
        return False
    if key == "k" and "top_k" in result.measurements:  # the figure means nothing without it
        return True
    return (key, value) not in _DEFAULTS and not _is_stated(value, result.fault_description)


def _is_stated(value: Any, fault_description: str) -> bool:
    """Whether the fault's description already gives this text, or this number as a size."""
    if not fault_description:
        return False
    if type(value) is int:
        value = format_quantity(value, "bytes")
    if not isinstance(value, str):
        return False
    return bool(re.search(rf"(^|\s){re.escape(value)}[,;.]?(\s|$)", fault_description))
