"""A first suite for a binary, from watching it run."""

import math
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import yaml

from hilbench._probe.script import Script
from hilbench._record import ScenarioResult
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._run.runner import prepare
from hilbench._subject.testbed import FOLDER
from hilbench._suite.suite import load_suite
from hilbench._targets.base import Target
from hilbench_base.errors import BenchError
from hilbench_base.output import write_output
from hilbench_base.units import Unit, format_quantity

_QUIET = 1
_LONGEST_READY = 60
# A limit is the figure times the first number, plus the second. Times leave room for a noisy host.
_ROOM = {
    "startup_p95": (3, 0.1),
    "latency_p95": (3, 0.005),
    "peak_rss": (1.2, 256 << 10),
    "growth": (1.2, 100 << 10),
}


@dataclass(frozen=True)
class InitOptions:
    binary: Path
    args: Sequence[str]
    files: Sequence[Path]
    libraries: Sequence[Path]
    requests: Path | None
    ready: str | None
    timeout: float
    cache: str = "cold"


def _pattern_for(line: str) -> str:
    """Numbers in a line, such as times and process ids, may differ on the next run."""
    parts = re.split(r"[0-9]+", line.strip()[:_LONGEST_READY])
    return "[0-9]+".join(re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", part) for part in parts)


def _observe(options: InitOptions, target: Target, logs: Path) -> InitOptions:
    """With its input held open. If it then waits, the last line that it printed is taken to mean ready."""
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
    printed = (trace.stdout if trace.stdout.total else trace.stderr).content.decode(
        errors="replace"
    )
    lines = [
        line for line in printed.split("\n")[:-1] if line.strip() and line.strip().isprintable()
    ]
    ready = options.ready or (_pattern_for(lines[-1]) if lines and trace.alive else None)
    return replace(options, ready=ready, cache="warm" if trace.cached else "cold")


def _round_up(value: float, unit: Unit) -> str:
    """To two digits, in the unit that it is shown in."""
    number, name = format_quantity(value, unit, 6).replace(",", "").split()
    step = 10.0 ** (math.floor(math.log10(float(number))) - 1)
    return f"{math.ceil(float(number) / step) * step:g} {name}"


def _limits(results: Sequence[ScenarioResult]) -> dict[str, str]:
    lines = {}
    for name, taken in (pair for result in results for pair in result.measurements.items()):
        if name in _ROOM and taken.value is not None:
            factor, extra = _ROOM[name]
            limit = _round_up(max(taken.value, 0) * factor + extra, taken.unit)
            lines[name] = (
                f"{name}: {limit}".ljust(26)
                + f"# measured: {format_quantity(taken.value, taken.unit, 3)}"
            )
    return lines


def _render(
    options: InitOptions, out: Path, target: str, runs: int, limits: dict[str, str]
) -> bytes:
    def as_yaml(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(as_yaml, value))}]"
        text = os.path.relpath(value, out.resolve().parent) if isinstance(value, Path) else value
        style = None if re.fullmatch(r"\w[\w./-]*", text) else "'" if text.isprintable() else '"'
        dumped = yaml.safe_dump(text, default_style=style, allow_unicode=True, width=math.inf)
        return dumped.removesuffix("...\n").removesuffix("\n")

    template = Path(__file__).with_name("init.yaml.jinja").read_text()
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["yaml"] = as_yaml
    return (
        environment.from_string(template)
        .render(vars(options), target=target, runs=runs, limits=limits)
        .encode()
    )


def propose(options: InitOptions, target: Target, out: Path) -> list[ScenarioResult]:
    """Writes the suite, and returns how its scenarios went without limits."""
    draft = out.with_name(f".{out.name}.{os.getpid()}.draft")
    with tempfile.TemporaryDirectory(prefix="hilbench-logs-") as folder:
        logs = Path(folder)
        options = _observe(options, target, logs)
        try:
            write_output(draft, _render(options, out, target.name, 3, {}))
            suite = load_suite(draft)
        finally:
            draft.unlink(missing_ok=True)
        runner, results = prepare(suite, suite.scenarios, target, logs), []
        for scenario in suite.scenarios:
            results.append(runner.run(scenario, logs))
            if results[-1].verdict == "error":
                raise BenchError(results[-1].reason)
            if results[-1].verdict == "fail":
                break
    write_output(out, _render(options, out, target.name, 20, _limits(results)))
    return results
