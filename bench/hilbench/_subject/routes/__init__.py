"""Ways of talking to a subject. A module here adds its own to a dictionary named ROUTES."""

import functools

from hilbench._subject.routes.base import Route
from hilbench_base.registry import collect


@functools.cache
def routes() -> dict[str, type[Route]]:
    """Every route, by the name that `via` gives it."""
    return collect(__name__, "ROUTES")
