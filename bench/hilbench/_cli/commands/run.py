"""`hilbench run`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import LabOption, TargetsOption, ThresholdOption, argument, option

_OUT = option("--out", "DIR", "For results. [default: hil-results/TARGET]")
_JOBS = option("--jobs", "N", "Targets at a time. [default: all]", min=1)
_BASELINE = option("--baseline", "DIR", "An earlier run; a regression fails.")
_LABEL = option("--label", "TEXT", "Names the build. [default: the suite's git commit]")
_SIGN_KEY = option("--sign-key", "FILE", "An SSH key to sign the results with.")


def run(
    suite_file: Annotated[Path, argument("SUITE")],
    names: TargetsOption,
    lab: LabOption = None,
    out: Annotated[Path | None, _OUT] = None,
    keywords: Annotated[str, option("-k", "EXPRESSION", "Only matching scenarios.")] = "",
    jobs: Annotated[int | None, _JOBS] = None,
    baseline: Annotated[Path | None, _BASELINE] = None,
    threshold: ThresholdOption = None,
    sign_key: Annotated[Path | None, _SIGN_KEY] = None,
    label: Annotated[str | None, _LABEL] = None,
) -> None:
    """Run a suite on one target, or on several at once.

    Exits 0 for pass, 1 if the subject failed, 2 for bad usage, 3 for a bench or board error, 4 for
    incomplete.
    """
    from rich.console import Console

    from hilbench._results.baseline import read_baselines
    from hilbench._results.contents import earlier_run_in
    from hilbench._run.label import build_label
    from hilbench._run.options import RunOptions
    from hilbench._run.parallel import run_all_scenarios, run_in_parallel
    from hilbench._run.plan import RunPlan, result_folders
    from hilbench._run.qualification import Qualification
    from hilbench._run.summary import RunSummary
    from hilbench._suite.suite import load_suite
    from hilbench._targets import find_targets

    targets = find_targets(names, lab)
    suite = load_suite(suite_file)
    selected = {scenario.name for scenario in suite.scenarios}
    if keywords.strip():
        from hilbench._suite.selection import select

        selected = select(suite, keywords)
    options = RunOptions(lab, keywords, baseline, threshold, sign_key, label)
    folders = result_folders(targets, out)
    for folder in folders.values():
        earlier_run_in(folder)  # every folder is accepted before any is changed
    baselines = read_baselines(baseline, threshold, folders)
    label = build_label(label, suite.path.parent)
    plan = RunPlan(suite, selected, options=options, baselines=baselines, label=label)

    qualifications = [Qualification(plan, target, folders[target.name]) for target in targets]
    summary = RunSummary(folders, must_be_signed=bool(sign_key))
    if len(targets) == 1:
        run_all_scenarios(qualifications[0])
    else:
        summary.error_codes = run_in_parallel(qualifications, jobs or len(targets))
    summary.show(Console())
    raise typer.Exit(summary.exit_code())


COMMANDS = {"run": run}
