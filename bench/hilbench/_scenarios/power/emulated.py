"""Power cuts in a guest. The subject's writes are logged, and each cut is rebuilt from the log."""

import contextlib
from collections.abc import Iterator

from hilbench._judging.findings import Findings
from hilbench._probe.disk_use import DiskMark
from hilbench._probe.power import DisposableKernel
from hilbench._probe.script import Script, Tracing
from hilbench._record.power_cuts import CutResult, PowerCut, PowerCuts
from hilbench._scenarios.power.cuts import Cut, choose, cuts_of, to_replay
from hilbench._scenarios.power.disk import INDEX, TIMEOUT, Disk, Unmountable
from hilbench._scenarios.power.disk_log import Recording
from hilbench._scenarios.power.file_systems import FILE_SYSTEMS
from hilbench._scenarios.power.place import NOTHING_WRITTEN, CutFolder
from hilbench._scenarios.power.trial import FailedUncut, Plan, Trial
from hilbench._scenarios.power.write_back import (
    EVERY_CALL,
    METADATA,
    WHEN_ASKED,
    WriteBack,
    one_file_each,
)
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed

USUAL_CUTS = 100
_LARGEST_FOLDER = 512 << 20  # bytes


class EmulatedTrial(Trial):
    """The folder is on a disk of its own, which can be put in any state that a cut leaves."""

    def __init__(
        self, testbed: Testbed, findings: Findings, plan: Plan, kernel: DisposableKernel
    ) -> None:
        super().__init__(testbed, findings, plan)
        self._kernel = kernel
        self._uses_disk = True

    def prepare(self) -> None:
        testbed, plan = self.testbed, self.plan
        testbed.deploy()
        self.folder = CutFolder(testbed, plan.folder, plan.volatile)
        if self.folder.size > _LARGEST_FOLDER:
            raise Skipped(
                "the folder that is cut is past the limit of 512 MiB; set `folder` to where the"
                " subject keeps its state"
            )
        kind = FILE_SYSTEMS[plan.filesystem or "ext4"]
        self._system = kind(self.folder.size + (plan.space or kind.usual_space))
        self._disk = Disk(testbed, self._kernel, self._system)
        script = testbed.script(timeout=TIMEOUT)
        script.add("fill-disk", self.folder.path)
        testbed.run(script, "disk", lambda _: testbed.progress("copying its files to the disk"))
        self._disk.freeze()

    def enter(self, script: Script) -> None:
        if self._uses_disk:
            script.add("use-disk", self.folder.path)
        for path in sorted(self.folder.lost):
            script.add("lose-file", path)

    def reset(self) -> None:
        self._disk.restore()

    def stop_in_order(self) -> None:
        self._disk.remount()

    def excuse_control(self, failure: FailedUncut) -> None:
        self._uses_disk = False
        with contextlib.suppress(FailedUncut):
            control = self.uncut(len(self.plan.requests), "run in its usual folder")
            if failure.run.failure() or not self.check.mistake(control):
                failure.run.cite(self.findings)
                raise Skipped(
                    f"only on {self._system.name}, {failure}; if it needs more room, raise `space`,"
                    " and if it needs links or sockets, set `folder` to where it keeps its state"
                )

    def _record(self, write_back: WriteBack) -> tuple[Recording, SubjectRun]:
        def begin(script: Script) -> None:
            write_back.begin(script, self.folder.path)
            script.add("mark-disk-log", INDEX)
            if write_back == WHEN_ASKED:
                self.folder.watch(script)

        count = len(self.plan.requests)
        start = self._disk.begin_log()
        run = self.first_life(count, Tracing.PATIENT, f"recording {write_back.name}", begin)
        if failure := run.failure():
            when = f"while its writes were recorded ({write_back.name}), with no cut"
            if not run.trace.timed_out:
                raise FailedUncut(run, failure, when)
            raise Skipped(f"{when}, the subject {failure}; that slows it, so raise `timeout`")
        if write_back == WHEN_ASKED:
            self.folder.require_writes(run.trace)
        run.require_trust()
        entries, size_at_end = self._disk.end_log()
        marks = [*run.trace.disk_use.marks, DiskMark(size_at_end, count, is_settled=False)]
        return Recording(entries, start, marks), run

    def _recordings(self) -> Iterator[tuple[WriteBack, Recording]]:
        """A replay needs only its own, and the first, which names the files."""
        recording, run = self._record(WHEN_ASKED)
        if not any(epoch.writes for epoch in recording.epochs(self._system)):
            raise Skipped(NOTHING_WRITTEN)
        yield WHEN_ASKED, recording
        replay = self.plan.replay
        for write_back in (EVERY_CALL, METADATA, *one_file_each(run.trace.disk_use.files_on_disk)):
            if not replay or replay.startswith(f"{write_back.name}/"):
                yield write_back, self._record(write_back)[0]

    def make_cuts(self) -> None:
        plan = self.plan
        points = [
            cut
            for write_back, recording in self._recordings()
            for cut in cuts_of(write_back, recording, self._system, plan.seed)
        ]
        if plan.replay:
            chosen = to_replay(points, plan.replay)
            if not chosen:
                raise Skipped(f"this run has no cut {plan.replay}; correct `replay`, or remove it")
        else:
            chosen = choose(points, plan.cuts or USUAL_CUTS, plan.seed)
        name = self._system.name
        count = None if plan.replay else len(points)
        self.begin_cuts(
            PowerCuts(is_real=False, filesystem=name, points=count, planned=len(chosen))
        )
        for cut in chosen:
            self._make(cut)
            if self.findings.outcome:
                return

    def _make(self, cut: Cut) -> None:
        answered, count = cut.epoch.answered, len(self.plan.requests)
        kept, has_next = cut.kept(), answered < count

        def result(result: CutResult, problem: str = "") -> PowerCut:
            when = f"{answered:,} of {count:,} requests answered"
            conditions = f"{when}; {cut.write_back.description}; {cut.describe_loss()}"
            return PowerCut(
                name=cut.name,
                conditions=conditions,
                answered=answered,
                result=result,
                problem=problem,
            )

        def attempt(tracing: Tracing) -> SubjectRun:
            self._disk.restore(kept)
            return self.restart(tracing, f"after the cut {cut.name}")

        if self.durability:  # now, since finding them takes the disk
            self.durability.allowed(answered, has_next=has_next)
        try:
            restart = observe(attempt, self.findings)
        except Unmountable as problem:
            self.add(result("unmountable", str(problem)))
            return
        failure = self.failure_of(restart, answered, has_next=has_next)
        if not failure:
            self.add(result("survived"))
            return

        is_read_only = self.folder.mount(self.enter).is_read_only
        self._disk.restore(kept)
        found = self.folder.look(self.enter)
        if damage := found.damage(self._system.name, is_read_only=is_read_only):
            self.add(result("damaged", damage))
            return
        self.fail(result("failed", failure), restart, found)
        if self._system.advice:
            self.findings.note(self._system.advice)
