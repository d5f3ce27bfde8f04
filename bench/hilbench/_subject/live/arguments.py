"""Reads a test's arguments as a suite's settings, durations and requests."""

import os
import re
from collections.abc import Mapping
from typing import Any

import pydantic

from hilbench._subject.settings import LaunchSettings
from hilbench_base.config import NestedError
from hilbench_base.errors import UsageError
from hilbench_base.fields import parse_timeout


def _as_text(value: Any) -> Any:
    """The settings are declared for YAML, in which every scalar is text."""
    if isinstance(value, Mapping):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [_as_text(item) for item in value]
    if isinstance(value, re.Pattern):
        if value.flags & ~re.UNICODE:
            raise UsageError("give a pattern as text, and without flags")
        return value.pattern
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    return value


def _with_unit(duration: float | str) -> str:
    return f"{duration:.9f} s" if isinstance(duration, int | float) else duration


def seconds_of(name: str, duration: float | str) -> float:
    """The argument `name`, which is a number of seconds or a text such as "800 ms"."""
    try:
        return parse_timeout(_with_unit(duration))
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None


def request_text(request: str | bytes, settings: LaunchSettings) -> str:
    """The request as a file of requests would give it."""
    if isinstance(request, str):
        return request
    if not isinstance(request, bytes | bytearray):
        raise UsageError(f"a request is a str or bytes, and this is a {type(request).__name__}")
    if settings.request_encoding == "hex":
        return request.hex()
    if settings.request_encoding == "escaped":
        return "".join(f"\\x{byte:02x}" for byte in request)
    try:
        return request.decode()
    except UnicodeDecodeError:
        raise UsageError('for a request that is no text, set `request_encoding="hex"`') from None


def launch_settings(keywords: Mapping[str, Any]) -> LaunchSettings:
    """Checks them as a suite's are checked. One that is None is left out."""
    given = {key: value for key, value in keywords.items() if value is not None}
    if "metrics" in given:
        raise UsageError("metrics: in a test, find the figure with `expect`, and `record` it")
    if "timeout" in given:
        given["timeout"] = _with_unit(given["timeout"])
    try:
        settings = LaunchSettings.model_validate(_as_text(given))
        settings.check_route()
    except NestedError as error:
        raise UsageError(f"{error.location[0]}: {error}") from None
    except pydantic.ValidationError as invalid:
        # Its own text would quote the value, which may be a password.
        first = invalid.errors()[0]
        cause = first.get("ctx", {}).get("error")
        location = (*first["loc"], *getattr(cause, "location", ()), "settings")
        raise UsageError(f"{location[0]}: {cause or first['msg']}") from None
    return settings
