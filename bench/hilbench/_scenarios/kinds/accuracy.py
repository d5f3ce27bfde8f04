"""The subject's answers, against labels or against a reference."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, WrapValidator

from hilbench._judging.findings import Findings, Metric, Objection
from hilbench._judging.statistics import proportion_interval
from hilbench._probe.readings import RecordedReply
from hilbench._probe.script import Tracing
from hilbench._record.details import Confusion
from hilbench._scenarios.answers import (
    Tolerance,
    differs_only_in_format,
    extract_answer,
    extract_candidates,
    is_same,
)
from hilbench._scenarios.cases import Case, CaseChooser, Selection, read_reference
from hilbench._scenarios.error_rates import ERROR_RATES, Normalisation, add_errors
from hilbench._scenarios.kept_answers import Scored, keep_answers
from hilbench._scenarios.kinds.base import Scenario
from hilbench._scenarios.tensors import TensorDataset
from hilbench._scenarios.value_scores import (
    VALUE_SHARES,
    CaseValues,
    describe_wrong_values,
    objections_to_unanswered,
    score_values,
)
from hilbench._scenarios.values import ValuesPattern, describe_values, extract_values
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.json_path import PatternOrPath, is_json_path
from hilbench._subject.observation import observe
from hilbench._subject.payload import Payload
from hilbench._subject.reported_figures import take_figures
from hilbench._subject.routes.encoding import Unsendable, from_hex
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath, NestedError
from hilbench_base.fields import Pattern
from hilbench_base.text import quote

# The subject's answers to one case, best first. A missing or malformed reply has none.
Ranking = list[str]

_MOST_CONFUSIONS = 10
_LONGEST_CONFUSED_TEXT = 200
_PATH = TypeAdapter[Path](FilePath)
_TOLERANCE = BeforeValidator(Tolerance.parse, json_schema_input_type=str | float)
# A limit on each of these needs one of those settings.
_SETTINGS_FOR_LIMIT = {
    "top_k": ("candidates",),
    "out_of_scope_recall": ("out_of_scope",),
    "agreement": ("reference", "reference_target"),
    **dict.fromkeys([*VALUE_SHARES, "command_accuracy"], ("values",)),
}
_NEED_NO_LABELS = {"agreement", *VALUE_SHARES}


def _proportion(series: str) -> Metric:
    return Metric("ratio", series, fmean, "higher", interval=proportion_interval)


def _table_or_tensors(value: Any, _: Any, info: ValidationInfo) -> Path | TensorDataset:
    """Chosen by its shape, so that an error speaks of the one that was meant."""
    if isinstance(value, dict):
        return TensorDataset.model_validate(value, context=info.context)
    return _PATH.validate_python(value, context=info.context)


def _best(ranking: Ranking) -> str | None:
    return ranking[0] if ranking else None


def _breakdown(run: SubjectRun) -> str | None:
    """Any failure but an error reply, which is only a wrong answer."""
    return run.breakdown() or run.unasked_error() or run.missing_output()


class Accuracy(Scenario):
    """`kind: accuracy`. Each series has a sample for each case that it applies to."""

    metrics: ClassVar[dict[str, Metric]] = {
        "accuracy": _proportion("correct"),
        "top_k": _proportion("among_top_k"),
        "out_of_scope_recall": _proportion("rejected"),
        "agreement": _proportion("agrees"),
        **ERROR_RATES,
        **VALUE_SHARES,
        "command_accuracy": _proportion("commands"),
    }

    dataset: Annotated[Path | TensorDataset, WrapValidator(_table_or_tensors)]
    sample: int | None = Field(default=None, ge=1)
    seed: int = 0
    answer: PatternOrPath | None = None
    tolerance: Annotated[Tolerance, _TOLERANCE] | None = None
    candidates: PatternOrPath | None = None
    k: int = Field(default=5, ge=1)
    out_of_scope: str | None = Field(default=None, min_length=1)
    out_of_scope_reply: Pattern | None = None
    values: ValuesPattern | None = None
    error_rates: bool = False
    ignore_case: bool = False
    ignore_punctuation: bool = False
    reference: FilePath | None = None
    reference_target: str | None = Field(default=None, min_length=1)

    def check_settings(self) -> None:
        super().check_settings()
        for name, settings in _SETTINGS_FOR_LIMIT.items():
            if name in self.limits and not any(getattr(self, setting) for setting in settings):
                raise NestedError(("limits", name), f"needs `{'` or `'.join(settings)}`")
        if self.reference and self.reference_target:
            raise NestedError(("reference_target",), "give this or `reference`, not both")
        if self.tolerance and self.ignore_punctuation:
            raise NestedError(("ignore_punctuation",), "is for text, and `tolerance` for numbers")
        if self.out_of_scope_reply and not self.out_of_scope:
            problem = "needs `out_of_scope`, the label of such cases"
            raise NestedError(("out_of_scope_reply",), problem)
        if self.values and (isinstance(self.dataset, TensorDataset) or self._is_folder):
            raise NestedError(("values",), "needs a table as `dataset`, to give the expected ones")
        if (
            isinstance(self.dataset, TensorDataset)
            and self._needs_labels
            and not self.dataset.labels
        ):
            raise NestedError(("dataset",), "needs `labels`")

    @property
    def _needs_labels(self) -> bool:
        has_other_check = self.reference or self.reference_target or self.values
        has_limit = any(
            name in self.metrics and name not in _NEED_NO_LABELS for name in self.limits
        )
        return not has_other_check or has_limit or self.error_rates

    @property
    def _normalisation(self) -> Normalisation:
        return Normalisation(self.ignore_case, self.ignore_punctuation)

    @property
    def _is_folder(self) -> bool:
        return isinstance(self.dataset, Path) and self.dataset.is_dir()

    @property
    def request_folder(self) -> Path:
        return self.dataset.parent if isinstance(self.dataset, Path) else Path()

    def _choose(self) -> Selection:
        chooser = CaseChooser(
            self.sample,
            self.seed,
            labelled=self._needs_labels,
            numeric=self.tolerance is not None,
            attached=self.attaches_input,
            with_values=self.values is not None,
        )
        return chooser.choose(self.dataset)

    def _is_in_scope(self, case: Case) -> bool:
        return self.out_of_scope is None or case.expected != self.out_of_scope

    def _has_error_rates(self, selection: Selection) -> bool:
        is_asked_for = self.error_rates or any(name in self.limits for name in ERROR_RATES)
        return is_asked_for or (selection.has_label_files and not self.tolerance)

    def check_inputs(self, payload: Payload) -> list[Path]:
        files = [self.dataset] if isinstance(self.dataset, Path) else self.dataset.files()
        selection = self._choose()
        cases = selection.cases
        requests = [case.input for case in cases]
        check_requests(self, requests, files[0])
        if not (self._is_folder and self.attaches_input):  # or else its hash covers them
            files += self.attached_files(requests)
        if self.out_of_scope and all(case.expected != self.out_of_scope for case in cases):
            raise NestedError(("out_of_scope",), "none of the chosen cases has this label")
        labels = (self._normalisation.apply(case.expected or "") for case in cases)
        if self._has_error_rates(selection) and not any(labels):
            raise NestedError(("dataset",), "no label of the chosen cases has a word in it")
        if self.values and not any(case.values for case in cases if self._is_in_scope(case)):
            problem = (
                "none of the chosen cases expects a value; mark some in `input`, as"
                " [22](temperature), add a `values` column, or raise `sample`"
            )
            raise NestedError(("values",), problem)
        if self.reference:
            read_reference(self.reference, cases)
            files.append(self.reference)
        return files

    def sample_files(self) -> Mapping[str, Path]:
        return self._choose().files if self._is_folder else {}

    def run(self, testbed: Testbed, findings: Findings) -> None:
        selection = self._choose()
        cases = selection.cases
        run, rankings = self._ask(testbed, cases, findings)
        breakdown = _breakdown(run)
        if breakdown:
            run.fail(findings, breakdown)
        else:
            run.require_trust()
        findings.answers = [_best(ranking) for ranking in rankings]
        self._score(cases, rankings, findings)
        if self._has_error_rates(selection):
            self._count_errors(cases, findings)
        self._explain_missing_answers(run, findings)
        if self.values:
            self._score_values(cases, run, findings)
        if not breakdown and self.reference:
            self._score_agreement(cases, read_reference(self.reference, cases), findings)
        if not breakdown and self.reference_target == testbed.target.name:
            findings.lack("agrees", f"{testbed.target.name} is its own reference")
        take_figures(run, findings)
        _state_sample_sizes(findings, selection.dataset_size)

    def objections(self, findings: Findings) -> Iterable[Objection]:
        return objections_to_unanswered(self.limits, findings)

    def reference_target_name(self) -> str | None:
        return self.reference_target

    def run_reference(self, testbed: Testbed, findings: Findings) -> None:
        selection = self._choose()
        run, rankings = self._ask(testbed, selection.cases, findings)
        binary, *_ = testbed.payload.files.values()
        findings.note(
            f"The reference ran on {testbed.target.name}, from the binary with SHA-256"
            f" {binary.sha256}."
        )
        if breakdown := _breakdown(run):
            findings.lack("agrees", f"on {self.reference_target}, the subject {breakdown}")
        elif doubts := list(run.reasons_to_distrust()):
            findings.lack("agrees", f"on {self.reference_target}, {doubts[0]}")
        else:
            self._score_agreement(selection.cases, list(map(_best, rankings)), findings)
            _state_sample_sizes(findings, selection.dataset_size)

    def _ask(
        self, testbed: Testbed, cases: list[Case], findings: Findings
    ) -> tuple[SubjectRun, list[Ranking]]:
        """Sends every case, logs the replies, and gives a ranking for each case."""

        def attempt(tracing: Tracing) -> SubjectRun:
            testbed.deploy()
            conversation = Conversation(testbed, [case.input for case in cases], tracing)
            conversation.start()
            conversation.ask()
            return conversation.finish("untraced" if tracing == Tracing.OFF else "accuracy")

        run = observe(attempt, findings)
        rankings = []
        with (testbed.logs / "answers.jsonl").open("w", encoding="utf-8") as log:
            for case, reply in zip_longest(cases, run.trace.replies):
                ranking = [] if reply is None else self._ranking(reply, run)
                rankings.append(ranking)
                row: dict[str, object] = {
                    "input": case.name,
                    "expected": case.expected or "",
                    "reply": None if reply is None else reply.text,
                    "answer": _best(ranking),
                }
                if self.values:
                    given = self._values_of(case, reply, _best(ranking)).given
                    row["expected_values"] = list(map(str, case.values))
                    row["given_values"] = list(map(str, given))
                log.write(json.dumps(row, ensure_ascii=False) + "\n")
        return run, rankings

    def _ranking(self, reply: RecordedReply, run: SubjectRun) -> Ranking:
        is_rejected = self.out_of_scope_reply and re.search(self.out_of_scope_reply, reply.text)
        if is_rejected and self.out_of_scope:
            return [self.out_of_scope]
        if self.answer:
            answer = extract_answer(self.answer, reply.text)
        else:
            answer = self.without_end_mark(reply.text).strip()
        if answer is None or run.error_in(reply) is not None:
            return []
        if not self.candidates:
            return [answer]
        if self.answer and is_json_path(self.answer) and is_json_path(self.candidates):
            # Both paths begin at the top of the reply.
            others = extract_candidates(self.candidates, reply.text)
            return [answer, *(each for each in others if each != answer)][: self.k]
        return extract_candidates(self.candidates, answer)[: self.k]

    def _values_of(self, case: Case, reply: RecordedReply | None, answer: str | None) -> CaseValues:
        """A reply with no answer is an error or is malformed, and what it echoes earns nothing."""
        assert self.values
        is_blank = self.answer is not None and answer == ""
        if reply is None or answer is None or is_blank:
            return CaseValues(case.name, case.values, [], is_answered=False)
        given = extract_values(self.values, reply.text)
        return CaseValues(case.name, case.values, given, is_answered=True)

    def _is_same(self, answer: str | None, expected: str | None) -> bool:
        if answer is None or expected is None:
            return False
        return is_same(self._as_compared(answer), self._as_compared(expected), self.tolerance)

    def _as_compared(self, text: str) -> str:
        """A label in a table is exact. One in a file, or a folder's name, is as it was saved."""
        if self.reply_encoding == "hex" and not self.tolerance:
            with contextlib.suppress(Unsendable):
                return from_hex(text).hex()
        if self.ignore_case or self.ignore_punctuation or self._is_folder:
            return self._normalisation.apply(text)
        return text

    def _score(self, cases: list[Case], rankings: list[Ranking], findings: Findings) -> None:
        """Against the labels. A case that has none is left out."""
        mistakes: list[tuple[str, str | None]] = []  # the label, and the answer
        scored: dict[str, list[Scored]] = {}  # by series
        for case, ranking in zip(cases, rankings, strict=True):
            if case.expected is None:
                continue
            is_right = self._is_same(_best(ranking), case.expected)
            is_in_scope = self._is_in_scope(case)
            series = "correct" if is_in_scope else "rejected"
            findings.add(series, int(is_right))
            scored.setdefault(series, []).append(
                Scored(case.name, case.expected, _best(ranking), is_right)
            )
            if self.candidates and is_in_scope:
                is_listed = any(self._is_same(each, case.expected) for each in ranking)
                findings.add("among_top_k", int(is_listed))
            if not is_right:
                mistakes.append((case.expected, _best(ranking)))
        _explain_mistakes(mistakes, findings)
        findings.details.answers = {series: keep_answers(each) for series, each in scored.items()}

    def _count_errors(self, cases: list[Case], findings: Findings) -> None:
        """With no answer, all of the label counts as deleted."""
        normalise = self._normalisation.apply
        for case, answer in zip(cases, findings.answers, strict=True):
            if case.expected is not None and self._is_in_scope(case):
                add_errors(normalise(case.expected), normalise(answer or ""), findings)

    def _score_values(self, cases: list[Case], run: SubjectRun, findings: Findings) -> None:
        replies = run.trace.replies
        scored = [
            self._values_of(case, reply, answer)
            for case, reply, answer in zip_longest(cases, replies, findings.answers)
        ]
        score_values(scored, findings)
        self._score_commands(cases, scored, findings)
        cause = describe_wrong_values(scored)
        if cause and not any(case.given for case in scored):
            pairs = zip(replies, scored, strict=False)
            example = next(reply for reply, case in pairs if case.is_answered and case.expected)
            cause = f"`values` found nothing in any answered case, such as {quote(example.text)}"
        findings.details.diagnosis = "; ".join(filter(None, [findings.details.diagnosis, cause]))

    def _score_commands(
        self, cases: list[Case], values: list[CaseValues], findings: Findings
    ) -> None:
        """Of the cases that `accuracy` counts."""
        commands = []
        for case, answer, scored in zip(cases, findings.answers, values, strict=True):
            if case.expected is None or not self._is_in_scope(case):
                continue
            is_right = self._is_same(answer, case.expected) and scored.is_right
            findings.add("commands", int(is_right))
            expected = f"{case.expected} {describe_values(scored.expected)}".strip()
            given = f"{answer or ''} {describe_values(scored.given)}".strip()
            commands.append(Scored(case.name, expected, given, is_right))
        findings.details.answers["commands"] = keep_answers(commands)

    def _explain_missing_answers(self, run: SubjectRun, findings: Findings) -> None:
        """A figure alone would not tell wrong answers from errors, or from a mistaken pattern."""
        errors, unmatched = [], []
        for reply, answer in zip(run.trace.replies, findings.answers, strict=False):
            error = run.error_in(reply)
            if answer is None and error is not None:
                errors.append(error)
            elif answer is None:
                unmatched.append(reply.text)
        of_all = f"of the {len(run.trace.replies):,} replies"
        causes = [findings.details.diagnosis]
        if errors:
            causes.append(f"{len(errors):,} {of_all} reported an error, such as {quote(errors[0])}")
        if unmatched:
            keys = " or ".join(f"`{key}`" for key in ("answer", "candidates") if getattr(self, key))
            example = quote(unmatched[0])
            causes.append(f"{keys} found nothing in {len(unmatched):,} {of_all}, such as {example}")
        findings.details.diagnosis = "; ".join(filter(None, causes))

    def _score_agreement(
        self, cases: list[Case], references: list[str | None], findings: Findings
    ) -> None:
        scored = [
            Scored(case.name, reference, answer, self._is_same(answer, reference))
            for case, reference, answer in zip(cases, references, findings.answers, strict=True)
        ]
        findings.samples["agrees"] = [int(case.is_right) for case in scored]
        # The next run may have another reference.
        findings.details.answers["agrees"] = keep_answers(scored, is_expected_fixed=False)


def _explain_mistakes(mistakes: list[tuple[str, str | None]], findings: Findings) -> None:
    """Records the commonest, and says if the labels seem to have been through a spreadsheet."""
    counts = Counter(
        (expected[:_LONGEST_CONFUSED_TEXT], answer and answer[:_LONGEST_CONFUSED_TEXT])
        for expected, answer in mistakes
    )
    findings.details.confusions = [
        Confusion(expected=expected, answer=answer, count=count)
        for (expected, answer), count in counts.most_common(_MOST_CONFUSIONS)
    ]
    reformatted = [
        f"{quote(answer)} for {quote(expected)}"
        for expected, answer in mistakes
        if answer is not None and differs_only_in_format(answer, expected)
    ]
    if reformatted:
        findings.details.diagnosis = (
            f"{len(reformatted):,} of the {len(mistakes):,} wrong answers differ from their labels"
            f" only as a spreadsheet respells text, such as {reformatted[0]}; save the labels as"
            " text, or set `tolerance`"
        )


def _state_sample_sizes(findings: Findings, dataset_size: int) -> None:
    for series, samples in findings.samples.items():
        findings.sources.setdefault(series, f"{len(samples):,} of {dataset_size:,} cases")


KINDS = {"accuracy": Accuracy}
