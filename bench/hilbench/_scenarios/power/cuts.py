"""The points at which a recorded run can be cut, and the choice among them."""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hilbench._scenarios.power.disk_log import Epoch, Layout, Recording, Write
from hilbench._scenarios.power.write_back import EVERY_CALL, WHEN_ASKED, WriteBack

_MOST_FOR_EVERY_SUBSET = 4  # writes in an epoch
_MOST_REPLAYED = 20  # cuts
_RANDOM_SUBSETS = 8  # of a larger one

T = TypeVar("T")


@dataclass(frozen=True)
class Cut:
    """One state in which a cut can leave the disk."""

    write_back: WriteBack
    number: int  # from 1, among those of its recording that follow as many replies
    recording: Recording
    epoch: Epoch
    lost: Sequence[int]  # which of the epoch's writes
    is_torn: bool = False  # half of the first of those was kept

    @property
    def name(self) -> str:
        return f"{self.write_back.name}/{self.epoch.answered}.{self.number}"

    @property
    def loses_whole_epoch(self) -> bool:
        return len(self.lost) == len(self.epoch.writes) and not self.is_torn

    @property
    def is_between_calls(self) -> bool:
        """Whether it leaves the files just as the subject saw them at some moment."""
        is_settled = self.write_back == EVERY_CALL and self.epoch.follows_write_back
        return is_settled and self.loses_whole_epoch

    def kept(self) -> list[Write]:
        """What reached the disk, in order."""
        kept = [write for write in self.recording.entries[: self.epoch.start] if write.size]
        lost = set(self.lost)
        for index, write in enumerate(self.epoch.writes):
            if index not in lost:
                kept.append(write)
            elif self.is_torn and index == self.lost[0]:
                kept.append(write._replace(size=write.tear))
        return kept

    def describe_loss(self) -> str:
        count = len(self.epoch.writes)
        if not count:
            return "no write was lost"
        if self.is_between_calls:
            return "it came between two calls"
        if self.loses_whole_epoch:
            return "what was not flushed was lost"
        if self.is_torn:
            return f"unflushed write {self.lost[0] + 1:,} of {count:,} was torn"
        return f"{len(self.lost):,} of {count:,} unflushed writes were lost"


def _losses(count: int, uniform: random.Random) -> Iterator[Sequence[int]]:
    """To lose none is to lose the whole of the next epoch, so that is left out."""
    yield range(count)
    if count <= _MOST_FOR_EVERY_SUBSET:
        for size in range(count - 1, 0, -1):
            yield from itertools.combinations(range(count), size)
        return
    yield from (range(first, count) for first in range(1, count))
    yield from ((only,) for only in range(count - 1))
    for _ in range(_RANDOM_SUBSETS):
        shuffled = _shuffled(range(count), uniform)
        yield sorted(shuffled[: 1 + int(uniform.random() * (count - 1))])


def cuts_of(write_back: WriteBack, recording: Recording, layout: Layout, seed: int) -> list[Cut]:
    """All of them, in the order of the log."""
    uniform = random.Random(f"{seed} {write_back.name}")
    cuts: list[Cut] = []
    counts: Counter[int] = Counter()
    for epoch in recording.epochs(layout):
        count = len(epoch.writes)
        ways = [(lost, False) for lost in _losses(count, uniform)]
        ways += [(range(at, count), True) for at, write in enumerate(epoch.writes) if write.tear]
        for lost, is_torn in ways:
            counts[epoch.answered] += 1
            cuts.append(Cut(write_back, counts[epoch.answered], recording, epoch, lost, is_torn))
    return cuts


def _shuffled(items: Iterable[T], uniform: random.Random) -> list[T]:
    """`random` is the one method that Python promises to keep stable."""
    return sorted(items, key=lambda _: uniform.random())


def _in_turn(*queues: Iterable[T]) -> Iterator[T]:
    rounds = itertools.zip_longest(*queues)
    return (item for items in rounds for item in items if item is not None)


def _request_by_request(by_request: dict[int, list[Cut]], uniform: random.Random) -> list[Cut]:
    """A long start-up or shutdown may not use up the cuts before any request has had some.

    The first group ends with the first request, and the last is the shutdown.
    """
    last = max(by_request, default=0)
    order = _shuffled(by_request, uniform)
    first = next((answered for answered in order if 0 < answered < last), 0)
    groups = by_request | {0: by_request.get(0, [])[::-1]}
    return [cut for answered in dict.fromkeys([first, *order]) for cut in groups[answered]]


def choose(cuts: Sequence[Cut], count: int, seed: int) -> list[Cut]:
    """Up to `count`, so that the commonest faults are found whatever the seed.

    Half are the states between the subject's calls, taken a whole request at a time. A quarter hold
    just what had been synced by the time of a reply. The rest are shared among the recordings, as
    is whatever those two leave over.
    """
    uniform = random.Random(seed)
    by_request: dict[int, list[Cut]] = {}
    at_replies: list[Cut] = []
    by_recording: dict[str, list[Cut]] = {}
    for cut in cuts:
        if cut.is_between_calls:
            by_request.setdefault(cut.epoch.answered, []).append(cut)
        elif cut.write_back == WHEN_ASKED and cut.epoch.answered and cut.number == 1:
            at_replies.append(cut)
        else:
            by_recording.setdefault(cut.write_back.name, []).append(cut)
    between_calls = _request_by_request(by_request, uniform)
    others = _in_turn(*[_shuffled(queue, uniform) for queue in by_recording.values()])
    rest = _in_turn(_shuffled(at_replies, uniform), others)
    return list(itertools.islice(_in_turn(between_calls, rest), count))


def to_replay(cuts: Sequence[Cut], name: str) -> list[Cut]:
    """The cut of that name, and then the nearest others in the same request.

    A kernel does not order its writes alike in every run, so a name can shift by a few places.
    """
    request, _, number = name.rpartition(".")
    near = [cut for cut in cuts if cut.name.rpartition(".")[0] == request]
    return sorted(near, key=lambda cut: abs(cut.number - int(number)))[:_MOST_REPLAYED]
