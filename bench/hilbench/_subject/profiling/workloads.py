"""What a profile is taken of: the starts or the requests that were measured, made once more."""

import dataclasses
import errno
import math
import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean

from hilbench._probe.readings import RecordedReply
from hilbench._probe.sampling import Sampling
from hilbench._probe.script import Script, Tracing
from hilbench._probe.trace import Trace
from hilbench._subject.conversation import Conversation
from hilbench._subject.run import SubjectRun
from hilbench._subject.stolen_time import NANOSECONDS_PER_SECOND, TimedSample
from hilbench._subject.testbed import Testbed

_TIMEOUT_FACTOR = 4  # sampling slows the subject
_LOG_SIZE = 1 << 10  # bytes of each output, since there may be hundreds of runs
_LABEL = "profile"

# The most that a run is stretched to.
_MOST_REQUESTS = 5000
_MOST_PROCESSES = 500
_LONGEST_STRETCH = 5  # seconds
_EXCHANGE_OVERHEAD = 200  # bytes on the link, besides the request and the reply

_NO_EVENTS = "the target's kernel has no perf events; build it with CONFIG_PERF_EVENTS"
_FORBIDDEN = (
    "the target does not allow perf events; log in as root, or run `sysctl"
    " kernel.perf_event_paranoid=1` there, and in a container allow perf_event_open"
)
_TOO_OLD = "the target's kernel cannot sample call stacks; that takes Linux 3.16 or later"
_REFUSALS = {
    errno.ENOSYS: _NO_EVENTS,
    errno.ENOENT: _NO_EVENTS,
    errno.EACCES: _FORBIDDEN,
    errno.EPERM: _FORBIDDEN,
    errno.EINVAL: _TOO_OLD,
    errno.E2BIG: _TOO_OLD,
    errno.EOPNOTSUPP: _TOO_OLD,
    errno.ENOMEM: (
        "the target gives no memory for the samples; raise kernel.perf_event_mlock_kb or"
        " `ulimit -l` there, or log in as root"
    ),
}


class NoProfile(Exception):
    """A profile cannot be had. The message says why, and what to change."""


class Workload:
    """Runs the subject as it was run for the figures, but sampled."""

    per: str  # "start" or "request"
    series: str  # that holds their measured times
    count: int  # of those, in one run
    # The means for one of those in the measured runs, in seconds.
    cpu: float  # by the kernel's clock
    elapsed: float
    overlaps = False  # they were in flight together, and `elapsed` is from one reply to the next

    def __init__(self, testbed: Testbed, like: SubjectRun) -> None:
        self._testbed = testbed
        self._like = like
        timeout = _TIMEOUT_FACTOR * testbed.settings.timeout
        settings = testbed.settings.model_copy(update={"timeout": timeout, "outputs": []})
        # What a copy learns of the subject does not reach the verdict.
        self._copy = dataclasses.replace(testbed, settings=settings, timeout_doubts=[])

    def run(self, sampling: Sampling, stretch: int, progress: str) -> Trace:
        """`stretch` multiplies `count`. It raises NoProfile unless all went well."""
        conversation = self._converse(sampling, stretch)
        run = conversation.finish(
            _LABEL, like=self._like, watch=lambda _: self._testbed.progress(progress)
        )
        if (refusal := run.trace.sampled.refusal) is not None:
            other = f"the target refuses perf events: {os.strerror(refusal)}"
            raise NoProfile(_REFUSALS.get(refusal, other))
        if failure := run.failure():
            raise NoProfile(f"while it was sampled, the subject {failure}")
        if not run.trace.sampled.totals:
            raise NoProfile("while it was sampled, the subject did not get as far as it had before")
        return run.trace

    def longest_stretch(self, budget: int) -> int:
        """How many times `count` one run may take on, and send at most `budget` bytes."""
        return 1

    def drift(self, trace: Trace) -> float:
        """By what fraction the work that a stretch added differs, in the first round's trace."""
        return 0

    def _converse(self, sampling: Sampling, stretch: int) -> Conversation:
        """Deploys the subject, and gives all of a run but its end."""
        raise NotImplementedError

    def _conversation(self, requests: Sequence[str]) -> Conversation:
        return Conversation(self._copy, requests, Tracing.OFF, keep=_LOG_SIZE)


class StartWorkload(Workload):
    """One start, from exec to ready."""

    per = "start"
    series = "startup"
    count = 1

    def __init__(
        self,
        testbed: Testbed,
        like: SubjectRun,
        measured: Sequence[TimedSample],
        deploy: Callable[[Script], None],
    ) -> None:
        """`deploy` makes the next start as cold or as warm as the measured ones."""
        super().__init__(testbed, like)
        self._deploy = deploy
        self.cpu = fmean(sample.spent.cpu for sample in measured) / NANOSECONDS_PER_SECOND
        self.elapsed = fmean(sample.elapsed for sample in measured)

    def _converse(self, sampling: Sampling, stretch: int) -> Conversation:
        conversation = self._conversation(self._like.requests)
        self._deploy(conversation.script)
        sampling.prepare(conversation.script)
        gets_ready = self._like.trace.ready_time is not None
        conversation.script.add("begin-profile", gets_ready, not gets_ready)
        conversation.start(settle=self._like.trace.banner_lines > 0, is_timed_from_exec=True)
        conversation.ask()
        return conversation


class RequestWorkload(Workload):
    """The requests that follow the warm-up."""

    per = "request"
    series = "latency"

    def __init__(
        self, testbed: Testbed, timed: SubjectRun, one_round: list[str], warmup: int, clients: int
    ) -> None:
        super().__init__(testbed, timed)
        self._one_round = one_round
        self._warmup = list(timed.requests[:warmup])
        self._measured = list(timed.requests[warmup:])
        self._clients = clients
        self.count = len(self._measured)
        self.overlaps = clients > 1
        self.elapsed = self._mean_time(timed.trace)
        self.cpu = self._mean_cpu(timed.trace, 0, self.count)

    def longest_stretch(self, budget: int) -> int:
        most = _MOST_PROCESSES if self._like.is_one_shot else _MOST_REQUESTS
        frame = self._testbed.settings.route.frame
        size = self.count * (_EXCHANGE_OVERHEAD + fmean(map(len, map(frame, self._one_round))))
        size += sum(len(reply.data) for reply in self._like.trace.replies)
        limits = (most / self.count, _LONGEST_STRETCH / self.count / self.elapsed, budget / size)
        return max(int(min(limits)), 1)

    def drift(self, trace: Trace) -> float:
        """As when the subject caches its answers, or its data grow with each request."""
        before = self._mean_cpu(trace, 0, self.count)
        added = self._mean_cpu(trace, self.count, trace.reply_count - len(self._warmup))
        return abs(added / before - 1) if before else math.inf

    def _converse(self, sampling: Sampling, stretch: int) -> Conversation:
        measured = self._measured * stretch
        conversation = self._conversation(self._warmup + measured)
        self._testbed.deploy()
        if stretch > 1 and sampling.round == 0:  # for `drift`
            conversation.script.measure_time()
        sampling.prepare(conversation.script)
        conversation.start()
        if self.overlaps:  # that step begins the profile itself
            conversation.ask_together(self._one_round, self._clients, len(self._warmup))
        else:
            conversation.ask(self._warmup)
            conversation.script.add("begin-profile", False, False)
            conversation.ask(measured)
        conversation.script.add("end-profile")
        return conversation

    def _mean_time(self, trace: Trace) -> float:
        replies = sorted(trace.replies, key=lambda reply: reply.answered)
        if self.overlaps:
            ends = [min(reply.asked for reply in replies), *(reply.answered for reply in replies)]
            times = [later - earlier for earlier, later in pairwise(ends)]
        else:
            times = [reply.answered - reply.asked for reply in replies]
        return fmean(times[len(self._warmup) :])

    def _mean_cpu(self, trace: Trace, start: int, end: int) -> float:
        """In seconds, for that range of the requests after the warm-up."""
        replies = sorted(trace.replies, key=lambda reply: reply.answered)
        # Each is the total since exec, once so many requests had been answered.
        totals = [self._cpu_before(replies[0], trace), *(reply.spent.cpu for reply in replies)]
        first, last = len(self._warmup) + start, len(self._warmup) + end
        if self.overlaps:  # the probe then reads it at only some replies, and repeats it between
            fresh = [at for at in range(first, last + 1) if not at or totals[at] != totals[at - 1]]
            if len(fresh) > 1:
                first, last = fresh[0], fresh[-1]
        return (totals[last] - totals[first]) / (last - first) / NANOSECONDS_PER_SECOND

    def _cpu_before(self, first: RecordedReply, trace: Trace) -> int:
        if self._like.is_one_shot:
            return 0
        if self._like.settings.announces_itself:
            return trace.spent_at_ready.cpu
        # Nothing was read between its start-up and its first reply.
        latency = round((first.answered - first.asked) * NANOSECONDS_PER_SECOND)
        return max(first.spent.cpu - latency, 0)
