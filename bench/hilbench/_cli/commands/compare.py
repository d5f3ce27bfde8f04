"""`hilbench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilbench._cli.shared import ThresholdOption, argument, option
from hilbench_base.errors import UsageError
from hilbench_base.text import printable

if TYPE_CHECKING:
    from hilbench._record import Comparison

_ALLOW_UNLIKE = typer.Option("--allow-unlike", help="Compare unlike targets all the same.")
_OUT = option("--out", "FILE.md", "Also write a summary, for a pull request.")


def compare(
    old: Annotated[Path, argument("OLD_DIR")],
    new: Annotated[Path, argument("NEW_DIR")],
    threshold: ThresholdOption = None,
    allow_unlike: Annotated[bool, _ALLOW_UNLIKE] = False,
    out: Annotated[Path | None, _OUT] = None,
) -> None:
    """Look for regressions: changes that are statistically sound and larger than a threshold.

    Exits 0 if there is none, 1 for a regression, 2 for runs that cannot be compared, 4 if the new
    run lacks results or a change can be neither proven nor passed. It lists the functions, mappings
    or cases behind each change.
    """
    import shlex

    from rich.console import Console

    from hilbench._record import EXIT_CODES
    from hilbench._reports.phrases import describe_target, one_line
    from hilbench._reports.predictions import pairings
    from hilbench._reports.terminal import print_comparison, print_predictions
    from hilbench._results.comparison import compare, pair_runs, parse_threshold, target_differences
    from hilbench._results.record_files import find_records, read_record

    least_change = parse_threshold(threshold)
    if out and out.suffix.lower() != ".md":
        raise UsageError(
            f"{out}: a comparison is written in Markdown; give a name that ends in .md"
        )
    old_records = [read_record(path) for path in find_records(old)]
    new_paths = find_records(new)
    new_records = [read_record(path) for path in new_paths]
    by_target = pair_runs(old_records, new_records)
    pairs = [(before, after) for before, after in by_target if after]
    missing_targets = [before.target.name for before, after in by_target if not after]
    for before, after in pairs:
        differences = target_differences(before.target, after.target)
        if differences and not allow_unlike:
            problem = f"the targets are unlike ({'; '.join(differences)})"
            fix = "add --allow-unlike to compare them anyway"
            if pairings([before, after]):
                command = shlex.join(["hilbench", "report", str(old), str(new)])
                fix += f", or see the error of each prediction with: {command} --out report.html"
            raise UsageError(f"{problem}; {fix}")

    comparisons = [compare(before, after, least_change) for before, after in pairs]
    absences = [f"{name} is not compared: it is not in the new run" for name in missing_targets]
    if out:
        paths = {each.target.name: path for each, path in zip(new_records, new_paths, strict=True)}
        _write_summary(out, [paths[after.target.name] for _, after in pairs], comparisons, absences)
    for (before, after), comparison in zip(pairs, comparisons, strict=True):
        print(printable(f"{after.subject.name} on {describe_target(after.target)}"))
        if before.label or after.label:
            was, now = (one_line(each.label) or "with no label" for each in (before, after))
            print(printable(f"Build {now}, against build {was}"))
        print(flush=True)
        print_comparison(comparison, after, Console())
        print_predictions([before, after], Console())
    for absence in absences:
        print(printable(f"Note: {absence}"))

    regressed = [name for comparison in comparisons for name in comparison.regressed]
    if regressed:
        print(printable(f"Regressed: {', '.join(dict.fromkeys(regressed))}"))
        raise typer.Exit(EXIT_CODES["fail"])
    if missing_targets or any(comparison.gaps for comparison in comparisons):
        print("The comparison is incomplete.")
        raise typer.Exit(EXIT_CODES["incomplete"])
    print("Nothing regressed.")


def _write_summary(
    out: Path, new_paths: list[Path], comparisons: list["Comparison"], absences: list[str]
) -> None:
    """The summary that the new runs would have had, with the old ones as their baselines."""
    from hilbench._judging.judge import run_verdict
    from hilbench._reports import markdown
    from hilbench._results.rejudging import read_record_to_show
    from hilbench._results.report_files import write_report
    from hilbench_base.output import check_output

    check_output(out, new_paths)
    records = [read_record_to_show(path) for path in new_paths]
    for record, comparison in zip(records, comparisons, strict=True):
        record.baseline = comparison.model_copy(update={"gaps": comparison.gaps + absences})
        record.verdict, record.reason = run_verdict(record)
    write_report(out, markdown.render(records))


COMMANDS = {"compare": compare}
