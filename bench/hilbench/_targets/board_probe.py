"""The probe on a board, whose work folder may be too small for the copies that save sending a file again."""

from hilbench._probe.client import Probe

_SLOWEST_HASHING = 200_000  # bytes a second


class BoardProbe(Probe):
    """By default it stores each file beside the copy that it places, and in the board's cache."""

    def has_stored(self, sha256: str, size: int) -> bool:
        return sha256 in self._stored or self._recall(sha256, size / _SLOWEST_HASHING)

    def stop_storing(self) -> None:
        """From now on a file takes its room once, and is sent each time that it is placed."""
        self._is_near = True
