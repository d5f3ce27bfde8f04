"""`hilbench init`: a first suite for a binary, from watching it run."""

import dataclasses
import math
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._record import ScenarioResult
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._run.runner import Runner
from hilbench._subject.testbed import FOLDER
from hilbench._suite.suite import Suite, load_suite
from hilbench._targets.base import Target
from hilbench_base.errors import BenchError
from hilbench_base.output import write_output
from hilbench_base.units import Unit, format_quantity

_QUIET = 1  # seconds of stillness, after which a program is taken to be waiting
_LONGEST_READY_LINE = 60
_TRIAL_RUNS = 3
_SUITE_RUNS = 20
_COMMENT_COLUMN = 26


class _Margin(NamedTuple):
    """A proposed limit is the measured figure times `factor`, plus `extra`."""

    factor: float
    extra: float


# Those of the times leave room for a noisy host.
_MARGINS = {
    "startup_p95": _Margin(3, 0.1),
    "latency_p95": _Margin(3, 0.005),
    "peak_rss": _Margin(1.2, 256 << 10),
    "growth": _Margin(1.2, 100 << 10),
}


@dataclass(frozen=True)
class InitOptions:
    """What the user said of the binary. A first run fills in `ready` and `cache`."""

    binary: Path
    args: Sequence[str]
    files: Sequence[Path]
    libraries: Sequence[Path]
    requests: Path | None
    ready: str | None
    timeout: float
    cache: str = "cold"


def write_suite(options: InitOptions, target: Target, out: Path) -> list[ScenarioResult]:
    """Writes the suite, and returns how its scenarios went without limits, up to a failure."""
    with tempfile.TemporaryDirectory(prefix="hilbench-logs-") as folder:
        logs = Path(folder)
        trace = _first_run(options, target, logs)
        options = dataclasses.replace(
            options,
            ready=options.ready or _guess_ready_pattern(trace),
            cache="warm" if trace.eviction_failed else "cold",
        )
        suite = _trial_suite(options, target, out)
        runner = Runner(suite, suite.scenarios, target, logs)
        results = []
        for scenario in suite.scenarios:
            result = runner.run(scenario, logs)
            if result.verdict == "error":
                raise BenchError(result.reason)
            results.append(result)
            if result.verdict == "fail":
                break
    write_output(out, _render(options, out, target.name, _SUITE_RUNS, _limit_lines(results)))
    return results


def _first_run(options: InitOptions, target: Target, logs: Path) -> Trace:
    """With its input held open, until it ends or falls quiet."""
    deployment = plan_deployment(target, options.binary, options.files, options.libraries)
    payload = deployment.payload
    with target.session(logs) as probe:
        check_deployment(deployment, target, target.describe(probe), probe)
        payload.deploy(probe, FOLDER)
        script = Script(FOLDER, options.timeout, virtual=target.clock == "instructions")
        script.evict(list(payload.files), required=False)
        script.spawn([*payload.command, *options.args], payload.env)
        script.linger(_QUIET, options.timeout)
        script.check_alive()
        trace = probe.run(script)
    if trace.error:
        raise BenchError(f"{target.name}: {trace.error}")
    return trace


def _guess_ready_pattern(trace: Trace) -> str | None:
    """If the program then waited, the last whole line that it printed is taken to mean ready."""
    output = trace.stdout if trace.stdout.total else trace.stderr
    whole_lines = output.content.decode(errors="replace").split("\n")[:-1]
    lines = [line.strip() for line in whole_lines if line.strip() and line.strip().isprintable()]
    if not lines or not trace.alive:
        return None
    # Numbers, such as times and process ids, may differ on the next run.
    literals = re.split(r"[0-9]+", lines[-1][:_LONGEST_READY_LINE])
    # re.escape would also escape spaces and dashes, which are easier to read as they are.
    return "[0-9]+".join(re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", part) for part in literals)


def _trial_suite(options: InitOptions, target: Target, out: Path) -> Suite:
    """The suite with few runs and no limits. It is read from beside `out`, for its paths."""
    draft = out.with_name(f".{out.name}.{os.getpid()}.draft")
    try:
        write_output(draft, _render(options, out, target.name, _TRIAL_RUNS, {}))
        return load_suite(draft)
    finally:
        draft.unlink(missing_ok=True)


def _limit_lines(results: Sequence[ScenarioResult]) -> dict[str, str]:
    """The line of YAML for each measurement that gets a limit."""
    lines = {}
    for result in results:
        for name, measurement in result.measurements.items():
            if name not in _MARGINS or measurement.value is None:
                continue
            factor, extra = _MARGINS[name]
            limit = _round_up(max(measurement.value, 0) * factor + extra, measurement.unit)
            measured = format_quantity(measurement.value, measurement.unit, 3)
            lines[name] = f"{name}: {limit}".ljust(_COMMENT_COLUMN) + f"# measured: {measured}"
    return lines


def _round_up(value: float, unit: Unit) -> str:
    """To two digits, in the unit that it is shown in."""
    number, suffix = format_quantity(value, unit, 6).replace(",", "").split()
    step = 10.0 ** (math.floor(math.log10(float(number))) - 1)
    return f"{math.ceil(float(number) / step) * step:g} {suffix}"


def _render(
    options: InitOptions, out: Path, target: str, runs: int, limits: dict[str, str]
) -> bytes:
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["yaml"] = lambda value: _as_yaml(value, out.resolve().parent)
    template = environment.from_string(Path(__file__).with_name("init.yaml.jinja").read_text())
    return template.render(vars(options), target=target, runs=runs, limits=limits).encode()


def _as_yaml(value: Any, folder: Path) -> str:
    """On one line. A path is made relative to the suite's folder."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(_as_yaml(item, folder) for item in value)}]"
    text = os.path.relpath(value, folder) if isinstance(value, Path) else value
    dumped = yaml.safe_dump(
        text, default_style=_quote_for(text), allow_unicode=True, width=math.inf
    )
    return dumped.removesuffix("...\n").removesuffix("\n")


def _quote_for(text: str) -> str | None:
    if re.fullmatch(r"\w[\w./-]*", text):
        return None
    return "'" if text.isprintable() else '"'
