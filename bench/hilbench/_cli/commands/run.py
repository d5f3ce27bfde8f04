"""`hilbench run`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.commands.compare import ThresholdOption
from hilbench._cli.shared import LabOption, TargetsOption


def run(
    suite_file: Annotated[Path, typer.Argument(metavar="SUITE")],
    names: TargetsOption,
    lab: LabOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For results. [default: hil-results/TARGET]")
    ] = None,
    keywords: Annotated[
        str, typer.Option("-k", metavar="EXPRESSION", help="Only matching scenarios.")
    ] = "",
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Targets at a time. [default: all]")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An earlier run; a regression fails.")
    ] = None,
    threshold: ThresholdOption = None,
    sign_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An SSH key to sign the results with.")
    ] = None,
) -> None:
    """Run a suite on one target, or on several at once.

    Exits 0 for pass, 1 if the subject failed, 2 for bad usage, 3 for a bench or board error, 4 for incomplete.
    """
    from rich.console import Console

    from hilbench._results.baseline import read_baselines
    from hilbench._results.contents import earlier_run_in
    from hilbench._run.options import RunOptions
    from hilbench._run.parallel import run_side_by_side, run_whole
    from hilbench._run.qualification import Qualification, RunPlan, result_folders
    from hilbench._run.summary import RunSummary
    from hilbench._suite.suite import load_suite
    from hilbench._targets import find_targets

    targets, suite = find_targets(names, lab), load_suite(suite_file)
    selected = {scenario.name for scenario in suite.scenarios}
    if keywords.strip():
        from hilbench._suite.selection import select

        selected = select(suite, keywords)
    options = RunOptions(lab, keywords, baseline, threshold, sign_key)
    folders = result_folders(targets, out)
    for folder in folders.values():
        earlier_run_in(folder)  # every folder is accepted before any is changed
    plan = RunPlan(
        suite,
        selected,
        options=options,
        baselines=read_baselines(options.baseline, options.threshold, folders),
    )
    qualifications = [Qualification(plan, target, folders[target.name]) for target in targets]
    outcomes = RunSummary(folders, must_be_signed=bool(sign_key))
    if len(targets) == 1:
        run_whole(*qualifications)
    else:
        outcomes.error_codes = run_side_by_side(qualifications, jobs or len(targets))
    outcomes.show(Console())
    raise typer.Exit(outcomes.exit_code())


COMMANDS = {"run": run}
