"""Finds a package's plug-ins, so that adding one takes a new file and no change to any other."""

import importlib
import pkgutil
from typing import Any


def collect(package: str, attribute: str) -> dict[str, Any]:
    """Merges the dictionary of that name from each module that has one."""
    merged: dict[str, Any] = {}
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        merged |= getattr(importlib.import_module(f"{package}.{module.name}"), attribute, {})
    return merged
