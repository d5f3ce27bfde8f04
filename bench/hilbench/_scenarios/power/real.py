"""Power cuts on a board, whose `power` commands are run at seeded times."""

import itertools
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hilbench._judging.findings import Findings
from hilbench._probe.power import PowerSwitch
from hilbench._probe.script import Tracing
from hilbench._record.power_cuts import PowerCut, PowerCuts
from hilbench._scenarios.power.place import CutFolder
from hilbench._scenarios.power.trial import FailedUncut, Plan, Trial
from hilbench._scenarios.power.write_back import EVERY_CALL, METADATA, WHEN_ASKED, WriteBack
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.errors import BenchError
from hilbench_base.units import format_quantity

USUAL_CUTS = 20
_WRITE_BACKS = (EVERY_CALL, WHEN_ASKED, EVERY_CALL, METADATA)  # in turn
_SYNC_TIMEOUT = 600  # seconds
_IN_RAM = ("tmpfs", "ramfs")
_CANNOT_REPEAT = "real cuts send the `requests` round and round, so give some that can be repeated"


class TimedCut(NamedTuple):
    """When the `off` command is run."""

    name: str
    delay: float  # seconds after the subject is ready
    write_back: WriteBack


def timed_cuts(seed: int, within: float) -> Iterator[TimedCut]:
    """Endless, so that a cut's name means the same however many are made."""
    uniform = random.Random(seed).random
    for number, write_back in enumerate(itertools.cycle(_WRITE_BACKS), 1):
        yield TimedCut(f"timed/{number}", uniform() * within, write_back)


class RealTrial(Trial):
    """The folder is on the board's own storage."""

    def __init__(
        self, testbed: Testbed, findings: Findings, plan: Plan, switch: PowerSwitch
    ) -> None:
        super().__init__(testbed, findings, plan)
        self._switch = switch

    def prepare(self) -> None:
        testbed, plan, board = self.testbed, self.plan, self.testbed.target.name
        if testbed.probe.workdir_space.in_memory:
            raise Skipped(f"the work folder on {board} is in RAM; give it a `workdir` on its disk")
        self._switch.keep_work_folder()
        testbed.deploy()
        self.folder = folder = CutFolder(testbed, plan.folder, plan.volatile)
        self._mount = folder.mount(self.enter)
        if folder.file_system in _IN_RAM:
            raise Skipped(f"{plan.folder} is in RAM on {board}; set `folder` to one on its disk")
        if testbed.payload.root and not folder.is_in_work_folder:
            raise Skipped("a root does not outlast a real cut; keep the state outside it")
        if plan.filesystem not in (None, folder.file_system):
            raise Skipped(
                f"the folder is on {folder.file_system} on {board}, and not on {plan.filesystem};"
                " give the board a `workdir` on that, or leave out `filesystem`"
            )

    def reset(self) -> None:
        self.testbed.deploy()
        self.folder.make()

    def _sync(self) -> None:
        script = self.testbed.script(timeout=_SYNC_TIMEOUT)
        script.add("sync")
        self.testbed.run(script, "sync")

    def _cut(self, work: Callable[[Callable[[], bool]], object], delay: float) -> None:
        self.testbed.carry_on_with(self._switch.cut_during(work, delay))
        mount = self.folder.mount(self.enter)
        if mount != self._mount:
            how = "mounted read-only" if mount.point == self._mount.point else "did not mount"
            raise BenchError(
                f"after a power cut, {self.folder.file_system} at {self._mount.point} {how};"
                " that is not the subject's failure"
            )

    def _control_with_reboot(self) -> None:
        """Shows that the subject writes there, and that it needs nothing which a boot undoes."""
        self.reset()
        first = self.first_life(
            len(self.plan.requests),
            Tracing.PATIENT,
            "control run with a reboot",
            self.folder.watch,
        )
        if failure := first.failure():
            raise FailedUncut(first, failure, "in a second run with no cut")
        self.folder.require_writes(first.trace)
        self._sync()
        self.testbed.progress("switching the board off and on, as a control")
        self._cut(lambda _: None, 0)
        restart = self.restart(Tracing.PATIENT, "control run with a reboot, restarted")
        if failure := self.failure_of(restart, len(self.plan.requests), has_next=False):
            restart.cite(self.findings)
            raise Skipped(
                f"after an orderly stop, a sync and a reboot, the subject {failure}; `setup` is not"
                " run again after a cut, so the board's own start-up must do what it needs"
            )

    def _chosen(self) -> list[TimedCut]:
        plan = self.plan
        cuts = timed_cuts(plan.seed, plan.within)
        if not plan.replay:
            return list(itertools.islice(cuts, plan.cuts or USUAL_CUTS))
        kind, _, number = plan.replay.partition("/")
        if kind != "timed":
            raise Skipped(f"{plan.replay} is an emulated cut; replay it in the guest that made it")
        return list(itertools.islice(cuts, int(number) - 1, int(number)))

    def make_cuts(self) -> None:
        chosen = self._chosen()
        self._control_with_reboot()
        name = self.folder.file_system
        self.begin_cuts(PowerCuts(is_real=True, filesystem=name, planned=len(chosen)))
        for cut in chosen:
            self._make(cut)
            if self.findings.outcome:
                return
            self.findings.checkpoint()

    def _ask_until_cut(self, cut: TimedCut) -> int:
        """Each request waits for the host, which so knows just how many were answered."""
        conversation = self.conversation(self.plan.requests, Tracing.PATIENT)
        cut.write_back.begin(conversation.script, self.folder.path)
        conversation.start()
        job = self.testbed.probe.open_job(conversation.script)
        job.resume()
        trace = job.trace
        run = SubjectRun(self.testbed.settings, self.plan.requests, trace, is_endless=True)

        def ask(is_cutting: Callable[[], bool]) -> None:
            for number, request in enumerate(itertools.cycle(self.plan.requests), 1):
                if not (trace.complete or run.never_ready):
                    conversation.ask([request])
                    job.resume()
                refusal = trace.replies and run.refusal(request, trace.replies.pop())
                if trace.reply_count == number and not refusal:
                    continue
                if is_cutting():
                    return
                job.finish()
                if trace.error:
                    raise BenchError(trace.error)
                run.cite(self.findings)
                failure = refusal or run.breakdown()
                raise Skipped(f"before any cut, the subject {failure}; {_CANNOT_REPEAT}")

        self._cut(ask, cut.delay)
        return trace.reply_count

    def reference(self, count: int | None) -> SubjectRun:
        try:
            return super().reference(count)
        except FailedUncut as failure:
            if (count or 0) <= len(self.plan.requests):
                raise
            raise Skipped(f"{failure}; {_CANNOT_REPEAT}") from None

    def _make(self, cut: TimedCut) -> None:
        self.reset()
        self._sync()
        answered = self._ask_until_cut(cut)
        found = self.folder.look(self.enter)  # now, since the restart may change them
        restart = self.restart(Tracing.PATIENT, f"after the cut {cut.name}")
        failure = self.failure_of(restart, answered, has_next=True)

        when = f"switched off {format_quantity(cut.delay, 's', 3)} after it was ready"
        conditions = f"{when}; replies so far: {answered:,}; {cut.write_back.description}"
        made = PowerCut(name=cut.name, conditions=conditions, answered=answered, result="survived")
        if not failure:
            self.add(made)
            return
        is_read_only = self.folder.mount(self.enter).is_read_only
        if damage := found.damage(self.folder.file_system, is_read_only=is_read_only):
            self.add(made.model_copy(update={"result": "damaged", "problem": damage}))
            raise BenchError(
                f"after the cut {cut.name}, {damage}; that is not the subject's failure, so repair"
                " it and run again"
            )
        self._excuse_repeats(answered)
        self.fail(made.model_copy(update={"result": "failed", "problem": failure}), restart, found)

    def _excuse_repeats(self, answered: int) -> None:
        """Skips the scenario if so many requests make the subject fail with no cut."""
        for count in (answered, answered + 1):
            if count <= len(self.plan.requests):
                continue
            if mistake := self.check.mistake(self.reference(count)):
                raise Skipped(
                    f"after {count:,} requests and no cut, the subject {mistake}; {_CANNOT_REPEAT}"
                )
