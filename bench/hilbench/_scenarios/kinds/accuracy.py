"""The subject's answers, against labels or against a reference."""

import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, WrapValidator

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.statistics import proportion_interval
from hilbench._probe.readings import RecordedReply
from hilbench._probe.script import Tracing
from hilbench._record.details import Confusion
from hilbench._scenarios.answers import (
    Tolerance,
    extract_answer,
    extract_candidates,
    is_respelt,
    is_same,
)
from hilbench._scenarios.cases import Case, choose_cases, read_reference
from hilbench._scenarios.kinds.base import Scenario
from hilbench._scenarios.tensors import TensorDataset
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.observation import observe
from hilbench._subject.payload import Payload
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath, NestedError
from hilbench_base.fields import Pattern
from hilbench_base.text import quote

_MOST_CONFUSIONS = 10
_PATH = TypeAdapter[Path](FilePath)
_NEEDS = {
    "top_k": ("candidates",),
    "out_of_scope_recall": ("out_of_scope",),
    "agreement": ("reference", "reference_target"),
}


def _share(series: str) -> Metric:
    return Metric("ratio", series, fmean, "higher", interval=proportion_interval)


def _table_or_tensors(value: Any, _: Any, info: ValidationInfo) -> Path | TensorDataset:
    """Chosen by its shape, so that an error speaks of the one that was meant."""
    if isinstance(value, dict):
        return TensorDataset.model_validate(value, context=info.context)
    return _PATH.validate_python(value, context=info.context)


class Accuracy(Scenario):
    metrics: ClassVar[dict[str, Metric]] = {
        "accuracy": _share("correct"),
        "top_k": _share("among_top_k"),
        "out_of_scope_recall": _share("rejected"),
        "agreement": _share("agrees"),
    }

    dataset: Annotated[Path | TensorDataset, WrapValidator(_table_or_tensors)]
    sample: int | None = Field(default=None, ge=1)
    seed: int = 0
    answer: Pattern | None = None
    tolerance: (
        Annotated[Tolerance, BeforeValidator(Tolerance.parse, json_schema_input_type=str | float)]
        | None
    ) = None
    candidates: Pattern | None = None
    k: int = Field(default=5, ge=1)
    out_of_scope: str | None = Field(default=None, min_length=1)
    out_of_scope_reply: Pattern | None = None
    reference: FilePath | None = None
    reference_target: str | None = Field(default=None, min_length=1)

    def check_settings(self) -> None:
        super().check_settings()
        for name, settings in _NEEDS.items():
            if name in self.limits and not any(getattr(self, setting) for setting in settings):
                raise NestedError(("limits", name), f"needs `{'` or `'.join(settings)}`")
        if self.reference and self.reference_target:
            raise NestedError(("reference_target",), "give this or `reference`, not both")
        if self.out_of_scope_reply and not self.out_of_scope:
            raise NestedError(
                ("out_of_scope_reply",), "needs `out_of_scope`, the label of such cases"
            )
        if (
            isinstance(self.dataset, TensorDataset)
            and self._needs_labels
            and not self.dataset.labels
        ):
            raise NestedError(("dataset",), "needs `labels`")

    @property
    def _needs_labels(self) -> bool:
        return not (self.reference or self.reference_target) or bool(
            self.limits.keys() - {"agreement"}
        )

    def _cases(self) -> tuple[list[Case], int]:
        numeric = self.tolerance is not None
        return choose_cases(
            self.dataset, self.sample, self.seed, labelled=self._needs_labels, numeric=numeric
        )

    def check_inputs(self, payload: Payload) -> list[Path]:
        files = [self.dataset] if isinstance(self.dataset, Path) else self.dataset.files()
        cases, _ = self._cases()
        check_requests(self, [case.input for case in cases], files[0])
        if self.out_of_scope and all(case.expected != self.out_of_scope for case in cases):
            raise NestedError(("out_of_scope",), "none of the chosen cases has this label")
        if self.reference:
            read_reference(self.reference, cases)
        return [*files, *filter(None, [self.reference])]

    def run(self, testbed: Testbed, findings: Findings) -> None:
        cases, among = self._cases()
        run, rankings = self._ask(testbed, cases, findings)
        if breakdown := run.breakdown() or run.unasked_error():
            run.fail(findings, breakdown)
        else:
            run.require_trust()
        self._score(cases, rankings, findings)
        if not breakdown and (theirs := self._reference_answers(testbed, cases, findings)):
            pairs = zip(map(_best, rankings), theirs, strict=True)
            findings.samples["agrees"] = [
                int(is_same(ours, other, self.tolerance)) for ours, other in pairs
            ]
        for series, samples in findings.samples.items():
            findings.sources[series] = f"{len(samples):,} of {among:,} cases"

    def _ask(
        self, testbed: Testbed, cases: list[Case], findings: Findings
    ) -> tuple[SubjectRun, list[list[str]]]:
        """For each case, the subject's answers with the best first. There are none in a missing or malformed reply."""

        def attempt(tracing: Tracing) -> SubjectRun:
            testbed.deploy()
            talk = Conversation(testbed, [case.input for case in cases], tracing)
            talk.start()
            talk.ask()
            return talk.finish("untraced" if tracing == Tracing.OFF else "accuracy")

        run = observe(attempt, findings)
        replies: list[str | None] = [reply.text for reply in run.trace.replies]
        replies += [None] * (len(cases) - len(replies))
        rankings = [self._ranking(reply, run) for reply in run.trace.replies]
        rankings += [[] for _ in cases[len(rankings) :]]
        with (testbed.logs / "answers.jsonl").open("w", encoding="utf-8") as log:
            for case, reply, ranking in zip(cases, replies, rankings, strict=True):
                row = {
                    "input": case.name,
                    "expected": case.expected,
                    "reply": reply,
                    "answer": _best(ranking),
                }
                log.write(json.dumps(row, ensure_ascii=False) + "\n")
        return run, rankings

    def _ranking(self, given: RecordedReply, run: SubjectRun) -> list[str]:
        reply = given.text
        if (
            self.out_of_scope
            and self.out_of_scope_reply
            and re.search(self.out_of_scope_reply, reply)
        ):
            return [self.out_of_scope]
        answer = extract_answer(self.answer, reply) if self.answer else reply.strip()
        if answer is None or run.error_in(given) is not None:
            return []
        return (
            extract_candidates(self.candidates, answer)[: self.k] if self.candidates else [answer]
        )

    def _score(self, cases: list[Case], rankings: list[list[str]], findings: Findings) -> None:
        confusions: Counter[tuple[str, str | None]] = Counter()
        respelt = []
        for case, ranking in zip(cases, rankings, strict=True):
            if not case.expected:
                continue
            hits = [is_same(answer, case.expected, self.tolerance) for answer in ranking] or [False]
            findings.add(
                "rejected" if case.expected == self.out_of_scope else "correct", int(hits[0])
            )
            if self.candidates and case.expected != self.out_of_scope:
                findings.add("among_top_k", int(any(hits)))
            confusions[case.expected[:200], ranking[0][:200] if ranking else None] += not hits[0]
            if ranking and not hits[0] and is_respelt(ranking[0], case.expected):
                respelt.append(f"{quote(ranking[0])} for {quote(case.expected)}")
        if respelt:
            findings.details.diagnosis = (
                f"{len(respelt):,} of the {confusions.total():,} wrong answers differ from their labels only as a"
                f" spreadsheet respells text, such as {respelt[0]}; save the labels as text, or set `tolerance`"
            )
        findings.details.confusions = [
            Confusion(expected=expected, answer=answer, count=count)
            for (expected, answer), count in (+confusions).most_common(_MOST_CONFUSIONS)
        ]

    def _reference_answers(
        self, testbed: Testbed, cases: list[Case], findings: Findings
    ) -> list[str | None]:
        if self.reference:
            return read_reference(self.reference, cases)
        if self.reference_target == testbed.target.name:
            findings.lack("agrees", f"{testbed.target.name} is its own reference")
        elif self.reference_target:
            with testbed.elsewhere(self.reference_target) as other:
                run, rankings = self._ask(other, cases, findings)
            binary = next(iter(other.payload.files.values()))
            findings.note(
                f"The reference ran on {other.target.name}, from the binary with SHA-256 {binary.sha256}."
            )
            if breakdown := run.breakdown() or run.unasked_error():
                findings.lack("agrees", f"on {self.reference_target}, the subject {breakdown}")
            elif doubt := next(run.doubts(), None):
                findings.lack("agrees", f"on {self.reference_target}, {doubt}")
            else:
                return list(map(_best, rankings))
        return []


def _best(ranking: list[str]) -> str | None:
    return ranking[0] if ranking else None


KINDS = {"accuracy": Accuracy}
