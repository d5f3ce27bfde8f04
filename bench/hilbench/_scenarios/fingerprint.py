"""Hashes by which two records show that a subject was started differently, without showing how."""

import functools
import hashlib
import json

from hilbench._record import Launch
from hilbench._subject.settings import LaunchSettings


@functools.cache
def _digest(text: str) -> str:
    """The text may hold a password.

    A slow hash makes each guess costly, and a short one makes a matching guess no proof.
    """
    return hashlib.scrypt(
        text.encode(), salt=b"hilbench launch", n=1 << 11, r=8, p=1, dklen=3
    ).hex()


def launch_of(settings: LaunchSettings) -> Launch:
    arguments: list[object] = [settings.args, settings.request_format]
    if settings.headers:  # left out otherwise, so that the hash equals that of an earlier release
        arguments.append(sorted(settings.headers.items()))
    return Launch(
        arguments=_digest(json.dumps(arguments)),
        environment=_digest(json.dumps(settings.env, sort_keys=True)),
        setup=_digest(json.dumps([settings.setup, settings.teardown])),
    )
