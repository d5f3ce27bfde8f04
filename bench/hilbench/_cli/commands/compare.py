"""`hilbench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.errors import UsageError

ThresholdOption = Annotated[
    str | None,
    typer.Option(
        metavar="PERCENT", help="The least change that is a regression. [default: by figure]"
    ),
]


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD_DIR")],
    new: Annotated[Path, typer.Argument(metavar="NEW_DIR")],
    threshold: ThresholdOption = None,
    allow_unlike: Annotated[
        bool, typer.Option("--allow-unlike", help="Compare unlike targets all the same.")
    ] = False,
) -> None:
    """Look for regressions: changes that are both statistically sound and larger than a threshold.

    Exits 0 if there is none, 1 for a regression, 2 for runs that cannot be compared, 4 if the new run lacks results
    or a change can be neither proven nor passed.
    """
    from rich.console import Console

    from hilbench._record import EXIT_CODES
    from hilbench._reports.phrases import describe_target
    from hilbench._reports.terminal import print_comparison
    from hilbench._results.comparison import compare, pair_up, parse_threshold, unlikeness
    from hilbench._results.record_files import find_records, read_record
    from hilbench_base.text import printable

    allowed = parse_threshold(threshold)
    found = pair_up(
        *([read_record(path) for path in find_records(folder)] for folder in (old, new))
    )
    pairs = [(before, after) for before, after in found if after]
    lacking = [before.target.name for before, after in found if not after]
    for before, after in pairs:
        if (unlike := unlikeness(before.target, after.target)) and not allow_unlike:
            raise UsageError(
                f"the targets are unlike ({'; '.join(unlike)}); add --allow-unlike to compare them anyway"
            )
    comparisons = []
    for before, after in pairs:
        print(printable(f"{after.subject.name} on {describe_target(after.target)}\n"), flush=True)
        comparisons.append(compare(before, after, allowed))
        print_comparison(comparisons[-1], Console())
    for target in lacking:
        print(printable(f"Note: {target} is not compared: it is not in the new run"))
    if regressed := [name for comparison in comparisons for name in comparison.regressed]:
        print(printable(f"Regressed: {', '.join(dict.fromkeys(regressed))}"))
        raise typer.Exit(EXIT_CODES["fail"])
    if lacking or any(comparison.gaps for comparison in comparisons):
        print("The comparison is incomplete.")
        raise typer.Exit(EXIT_CODES["incomplete"])
    print("Nothing regressed.")


COMMANDS = {"compare": compare}
