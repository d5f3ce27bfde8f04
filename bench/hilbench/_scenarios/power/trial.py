"""What emulated and real power cuts share: the subject's two lives, the control and the verdict."""

import abc
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hilbench._judging.findings import Findings
from hilbench._probe.script import Script, Tracing
from hilbench._record import Outcome
from hilbench._record.details import Exposure
from hilbench._record.power_cuts import PowerCut, PowerCuts
from hilbench._scenarios.power.answers import AnswerCheck, Durability
from hilbench._scenarios.power.file_systems import FileSystemName
from hilbench._scenarios.power.place import CutFolder, Found
from hilbench._subject.conversation import Conversation
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Testbed
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

FOUND = "outputs/after-the-cut"  # among the scenario's logs
_MOST_FILES_NAMED = 4


@dataclass(frozen=True)
class Plan:
    """The scenario's settings, with its files read."""

    requests: list[str]
    after: list[str]
    answer: str | None
    expected: Sequence[str]
    durable: bool
    cuts: int | None
    seed: int
    replay: str | None
    filesystem: FileSystemName | None
    folder: str
    volatile: Sequence[str]
    space: int | None
    within: float


class FailedUncut(Exception):
    """The subject failed in a run that had no cut."""

    def __init__(self, run: SubjectRun, what: str, when: str) -> None:
        super().__init__(f"{when}, the subject {what}")
        self.run, self.what, self.when = run, what, when


def _outcome_of(failed: SubjectRun) -> Outcome:
    if failed.crashes:
        return "crashes"
    if failed.trace.oom_killed:
        return "killed"
    if failed.trace.timed_out:
        return "hangs"
    if failed.never_ready:
        return "refuses"
    return "stops" if failed.failure() else "corrupts"


class Trial(abc.ABC):
    """Runs the subject twice for each cut. Its second life, the restart, is the one judged."""

    folder: CutFolder
    check: AnswerCheck

    def __init__(self, testbed: Testbed, findings: Findings, plan: Plan) -> None:
        self.testbed = testbed
        self.findings = findings
        self.plan = plan
        self.durability: Durability | None = None
        # Once they have run, these show what need not be waited for.
        self._first_control: SubjectRun | None = None
        self._second_control: SubjectRun | None = None

    @abc.abstractmethod
    def prepare(self) -> None:
        """Deploys the subject, and sets `folder`."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Makes the folder as it was before the subject first ran."""

    @abc.abstractmethod
    def make_cuts(self) -> None:
        """Adds each to the findings, until the subject fails one."""

    def enter(self, script: Script) -> None:  # noqa: B027
        """Adds the steps that begin each job in the folder."""

    def stop_in_order(self) -> None:  # noqa: B027
        """Comes between the two lives of a run with no cut."""

    def excuse_control(self, failure: FailedUncut) -> None:  # noqa: B027
        """Skips the scenario if that is the bench's doing."""

    def run(self) -> None:
        self.prepare()
        try:
            self._control()
            self.make_cuts()
        except FailedUncut as failure:
            failure.run.fail(self.findings, failure.what, failure.when)
            return
        cuts = self.findings.details.power_cuts
        assert cuts
        if not self.findings.outcome:
            survived = len(cuts.with_result("survived"))
            compared = survived * len(self.plan.after)
            how = f"it was started again after {survived:,} of the cuts"
            self.findings.outcome = "survives"
            self.findings.details.exposure = Exposure(met=True, how=how, compared=compared)

    # The two lives

    def conversation(self, requests: Sequence[str], tracing: Tracing) -> Conversation:
        conversation = Conversation(self.testbed, requests, tracing)
        conversation.outputs.paths = []  # a cut may rightly take them
        self.enter(conversation.script)
        if self._second_control is None and tracing != Tracing.OFF:
            conversation.script.follow_files(list_them=True)
        return conversation

    def first_life(
        self,
        count: int,
        tracing: Tracing,
        label: str,
        write_back: Callable[[Script], object] | None = None,
    ) -> SubjectRun:
        """Sends that many requests, round and round, and stops the subject in good order."""
        requests = list(itertools.islice(itertools.cycle(self.plan.requests), count))
        conversation = self.conversation(requests, tracing)
        if write_back:
            write_back(conversation.script)
        conversation.start()
        for number, request in enumerate(requests, 1):
            conversation.ask([request])
            if write_back:
                conversation.script.add("write-back-now", number)
        return self._finish(conversation, label, self._first_control)

    def restart(self, tracing: Tracing, label: str) -> SubjectRun:
        conversation = self.conversation(self.plan.after, tracing)
        conversation.script.add("after-kill")  # so that an old `ready_file` does not count
        conversation.start()
        conversation.ask()
        return self._finish(conversation, label, self._second_control)

    def _finish(
        self, conversation: Conversation, label: str, like: SubjectRun | None
    ) -> SubjectRun:
        cuts = self.findings.details.power_cuts
        how_far = f"cut {len(cuts.cuts) + 1:,} of {cuts.planned:,}" if cuts else label
        return conversation.finish(label, like=like, watch=lambda _: self.testbed.progress(how_far))

    # Runs with no cut

    def uncut(self, count: int | None, label: str) -> SubjectRun:
        """A sound restart after that many requests and an orderly stop, or after no run at all."""
        has_first_life = bool(count) or (count == 0 and self.testbed.settings.announces_itself)
        lives: list[SubjectRun] = []

        def attempt(tracing: Tracing) -> SubjectRun:
            lives.clear()
            self.reset()
            if has_first_life:
                lives.append(self.first_life(count or 0, tracing, label))
                if lives[0].failure():
                    return lives[0]
                self.stop_in_order()
                self.folder.note_writes(lives[0].trace)
            lives.append(self.restart(tracing, f"{label}, restarted"))
            return lives[-1]

        run = observe(attempt, self.findings)
        if failure := run.failure():
            life = ", started again" if run.requests is self.plan.after else ""
            raise FailedUncut(run, failure, f"in the {label}, with no cut{life}")
        for each in lives:
            each.require_trust()
        self.folder.note_writes(run.trace)
        self._first_control = self._first_control or lives[0]
        return run

    def _control(self) -> None:
        """Shows that the subject, its requests and the checks all work when the power stays on."""
        plan = self.plan
        try:
            control = self.uncut(len(plan.requests), "control run")
            self.check = AnswerCheck(plan.answer, plan.expected, control)
            if mistake := self.check.mistake(control):
                raise FailedUncut(control, mistake, "in the control run, with no cut")
        except FailedUncut as failure:
            self.excuse_control(failure)
            raise
        self._second_control = control
        if plan.durable:
            self.durability = Durability(self.check, self.reference)
            self.durability.require_evidence(control, len(plan.requests))

    def reference(self, count: int | None) -> SubjectRun:
        return self.uncut(count, f"run of {count or 0:,} of the requests")

    # Runs with a cut

    def failure_of(self, restart: SubjectRun, answered: int, *, has_next: bool) -> str | None:
        """What the subject did wrong after a cut, as the end of a sentence about it."""
        if failure := restart.failure():
            return failure
        restart.require_trust()
        mistake = self.check.mistake(restart)
        if mistake or not self.durability:
            return mistake
        allowed = self.durability.allowed(answered, has_next=has_next)
        if difference := self.check.difference(restart, allowed):
            return f"{difference}, so it did not keep just what it had acknowledged"
        return None

    def begin_cuts(self, cuts: PowerCuts) -> None:
        self.findings.details.power_cuts = cuts

    def add(self, cut: PowerCut) -> None:
        cuts = self.findings.details.power_cuts
        assert cuts
        cuts.cuts.append(cut)

    def fail(self, cut: PowerCut, restart: SubjectRun, found: Found) -> None:
        """Records the cut that the subject failed."""
        self.add(cut)
        details = self.findings.details
        assert details.power_cuts
        files = details.power_cuts.found = found.save(self.testbed.logs / FOUND)
        named = [
            f"{quote(file.name)} of {format_quantity(file.size, 'bytes')}"
            for file in files[:_MOST_FILES_NAMED]
            if file.size is not None
        ]
        named += [
            f"no {quote(file.name)}" for file in files[:_MOST_FILES_NAMED] if file.size is None
        ]
        if len(files) > _MOST_FILES_NAMED:
            named.append(f"{len(files) - _MOST_FILES_NAMED:,} more")
        left = f"; the cut had left {', '.join(named)}" if named else ""
        self.findings.outcome = _outcome_of(restart)
        details.diagnosis = (
            f"after the cut {cut.name} ({cut.conditions}), the subject {cut.problem}{left};"
            f" `replay: {cut.name}` makes that cut again"
        )
        restart.cite(self.findings)
