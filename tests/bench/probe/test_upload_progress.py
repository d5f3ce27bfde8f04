"""The lines that show how far an upload has come."""

import logging

import pytest

from hilbench._probe.upload_progress import UploadProgress
from support.bench import KIB, MIB


class Clock:
    """It moves only when it is told to."""

    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def lines(monkeypatch):
    shown = []
    logger = logging.getLogger("hilbench")
    monkeypatch.setattr(logger, "info", lambda text, *values: shown.append(text % values))
    return shown


def send(progress, clock, seconds, per_second):
    for _ in range(seconds):
        clock.now += 1
        progress.sent(per_second)


def test_a_short_upload_shows_nothing(lines):
    clock = Clock()
    send(UploadProgress("model.bin", 3 * MIB, clock), clock, 3, MIB)
    assert lines == []


@pytest.mark.parametrize(
    ("total", "first_line"),
    [
        (300 * KIB, "30 KiB of 300 KiB, about 27 s left"),
        (6000 * KIB, "30 KiB of 5.86 MiB, about 10 min left"),
        (100 * MIB, "30 KiB of 100 MiB, about 2.8 h left"),
    ],
)
def test_a_long_one_shows_the_time_left_now_and_then(lines, total, first_line):
    clock = Clock()
    send(UploadProgress("a\x1bb", total, clock), clock, 25, 10 * KIB)
    assert lines[0] == rf"sending a\x1bb: {first_line}"
    assert len(lines) == 3


def test_what_the_target_had_does_not_make_the_link_look_fast(lines):
    clock = Clock()
    progress = UploadProgress("the files", 100 * MIB + 100 * KIB, clock)
    clock.now += 2
    progress.reused(100 * MIB)
    send(progress, clock, 1, 10 * KIB)
    assert lines == ["sending the files: 100 MiB of 100 MiB, about 9 s left"]


def test_nor_does_a_fast_way_that_has_failed(lines):
    clock = Clock()
    progress = UploadProgress("the files", 9 * MIB, clock)
    send(progress, clock, 2, 4 * MIB)
    progress.send_again(MIB)
    send(progress, clock, 1, 32 * KIB)
    assert lines == ["sending the files: 7.03 MiB of 9 MiB, about 63 s left"]
