"""`metrics`: figures that the subject prints itself."""

import json
import shutil

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._judging.findings import Findings
from hilbench._probe.readings import Output
from hilbench._subject.reported_figures import FigureReader
from hilbench._subject.reported_metric import ReportedMetric, series_of
from hilbench._subject.settings import LaunchSettings
from hilbench._tools.schemas import schema_of
from support.bench import in_process

SPEED = {"speed": {"pattern": r"speed (\S+)", "unit": "tokens/s", "better": "higher"}}


def read(printed, pattern=r"= (.+)", **keys):
    """The samples in that output, or else why there are none."""
    reader = FigureReader(LaunchSettings(metrics={"x": {"pattern": pattern, **keys}}))
    reader.consume_output(Output(len(printed.encode()), printed.encode()))
    findings = Findings()
    reader.add_to(findings)
    return findings.details.lacking.get(series_of("x")) or findings.samples[series_of("x")]


@pytest.mark.parametrize(
    ("unit", "printed", "limit", "value", "facts"),
    [
        ("", "1,234,000", "1.234 M", 1_234_000, ("count", "unknown")),
        ("ms", "1100", "1.1 s", 1.1, ("s", "time")),
        ("Seconds", "800ms", "0,8 s", 0.8, ("s", "time")),
        ("MiB", "1.5", "1536 KiB", 1.5 * 2**20, ("bytes", None)),
        ("%", "157", "157 percent", 1.57, ("ratio", "unknown")),
        ("tokens/s", "2e3", "2 k tokens/s", 2000, ("count", "rate")),
        ("fps", "30", "30/s", 30, ("count", "rate")),
        ("dB", "-3.5", "−3.5 dB", -3.5, ("count", "unknown")),
    ],
)
def test_a_figure_and_its_limit_come_to_the_same_unit(unit, printed, limit, value, facts):
    entry = ReportedMetric(pattern="x", unit=unit, better="lower")
    assert entry.parse_figure(printed) == entry.parse_limit(limit) == value
    assert (entry.metric("x").unit, entry.metric("x").nature) == facts


@pytest.mark.parametrize(
    ("unit", "limit"),
    [("ms", "20"), ("ms", "20 MiB"), ("", "20 ms"), ("W", "20 mW"), ("words/min", "20/s")],
)
def test_a_limit_in_another_unit_is_refused(unit, limit):
    with pytest.raises(ValueError, match=r"has no unit|not understood"):
        ReportedMetric(pattern="x", unit=unit, better="lower").parse_limit(limit)


@given(st.floats(-1e20, 1e20).filter(lambda number: not 0 < abs(number) < 1e-20))
def test_any_number_is_read_as_it_was_printed(number):
    assert read(f"x = {number!r}\n") == [number]


@pytest.mark.parametrize(
    ("printed", "pattern", "expected"),
    [
        ("= 1\r= \x1b[32m2\x1b[0m\r\n= 3", "^= (.+)$", [1, 2, 3]),
        ("a 1 b 2", r"a (\d+)|b (\d+)", [1, 2]),
        ("12.5 ms, run-7 ms", r"(\d+)(?:\.\d+)? ms", [12, 7]),
        ('log\n{"t": {"ms": 1.5}}\n{"t": {}}\n{\n "t": {"ms": 2}\n}', "$.t.ms", [1.5, 2]),
        ("= 1\n= nan", "= (.+)", "'nan' is not a number"),
        ("= 1,234", "= (.+)", "may mark thousands or decimals"),
        ("speed 12", r"speed \d+", "'speed 12' is not a number"),
        ("12.5 ms", r"(\d+) ms", "'5' is only part of the number"),
        ("1,234 ms", r"(\d+) ms", "only part"),
        ("= 12.5", r"= (\d+)", "only part"),
        ("1,50 tok/s", r"([0-9.]+) tok/s", "only part"),
        ("at -3 dB", r"(\d+) dB", "only part"),
        ('{"ms": 1}\n{"ms": 9', "$.ms", "the JSON is malformed"),
    ],
)
def test_a_match_is_a_whole_number_or_there_is_no_figure(printed, pattern, expected):
    found = read(printed, pattern)
    assert expected in found if isinstance(expected, str) else found == expected


def run(bench, script, *scenarios, **subject):
    (bench.folder / "subject.sh").write_text(f"#!/bin/sh\n{script}\n")
    binary = str(bench.folder / "subject.sh")
    return bench.run(*scenarios, binary=binary, **{"metrics": SPEED} | subject)


def scenario(kind="latency", limit="20 tokens/s", **keys):
    usual = {"latency": {"repeat": 1, "warmup": 0}, "soak": {"count": 5}, "startup": {"runs": 2}}
    limits = {"speed": limit} if limit else {}
    keys = {"kind": kind, "requests": "requests.txt", "limits": limits} | usual.get(kind, {}) | keys
    return {key: value for key, value in keys.items() if value is not None}


def samples(result):
    return sorted(result.scenario["samples"][series_of("speed")])


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_each_line_counts_once_wherever_it_is_printed(bench, target):
    script = """echo speed 31; printf READY; sleep 0.05; echo ' speed 32'
        while read -r x; do echo '# speed 33'; echo speed 34 >&2; echo speed 35; done
        printf 'speed 36' >&2"""
    result = run(bench, script, scenario(), ignore="^#|^ speed", target=target)
    assert samples(result) == [31, 32, *[33] * 5, *[34] * 5, *[35] * 5, 36]
    assert (result.code, result.value("speed")) == (0, 31), result.output
    assert ("self-reported, emulated" in result.output) == (target != "local")


def test_a_bad_figure_fails_though_the_logs_leave_it_out(bench):
    script = "{ echo speed 50; seq 9000; echo speed 5; seq 9000; echo speed 50; } >&2"
    result = run(bench, script, scenario("memory", requests=None), ready=None)
    assert "speed 5\n" not in next(result.folder.rglob("stderr.log")).read_text()
    assert result.code == 1
    assert "5 tokens/s (self-reported), under the limit of 20 tokens/s" in result.output


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo sped 50", "matched nothing that the subject printed"),
        ("echo speed 50; echo speed inf", "'inf' is not a number"),
        pytest.param(
            "echo speed 50; yes $(seq 200) | head -c 17000000",
            "more than the limit of 16 MiB",
            marks=pytest.mark.slow,
        ),
    ],
)
@pytest.mark.slow
def test_a_figure_that_cannot_be_read_passes_no_limit(bench, script, reason):
    limited, unlimited = (scenario("startup", limit, requests=None, runs=1) for limit in (20, None))
    result = run(bench, script, limited, unlimited, ready=None)
    assert (result.code, result["s1"]["verdict"], result["s2"]["verdict"]) == (4, "skipped", "pass")
    assert reason in result["s1"]["reason"]
    assert reason in "".join(result["s2"]["details"]["notes"])


@pytest.mark.slow
def test_every_kind_reads_the_runs_that_it_judges(bench):
    (bench.folder / "cases.csv").write_text("input,expected\na,a\n")
    script = "echo READY; while read -r x; do echo speed $(wc -c < model.bin) >&2; echo $x; done"
    scenarios = [scenario(kind) for kind in ("startup", "latency", "memory", "soak")]
    scenarios.append({"kind": "accuracy", "dataset": "cases.csv"})
    scenarios.append(scenario("fault", fault="truncated-before-start", file="model.bin"))
    result = run(bench, script, *scenarios)
    figures = [each["measurements"]["speed"] for each in result.record["scenarios"]]
    assert [figure["sample_count"] for figure in figures] == [2, 5, 5, 5, 1, 5]
    assert [figure["value"] for figure in figures] == [65536] * 5 + [32768]


def test_only_untraced_runs_are_read_where_the_kind_times_them(bench):
    script = "echo speed $(awk '/TracerPid/ {print $2 ? 1 : 50}' /proc/$$/status)"
    assert samples(run(bench, script, scenario("startup", requests=None), ready=None)) == [50, 50]


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("printf 'speed 30'", {"args": "{input}"}),
        ('echo speed 30 > "$1"', {"args": "{output}"}),
        (r"echo READY; while read -r x; do printf '\10\0speed 30'; done", {"reply_size": 10}),
        (
            r"printf '> '; while read -r x; do printf 'speed 30\n> '; done",
            {
                "ready": "^> $",
                "reply_end": "^> $",
                "metrics": {"speed": {"pattern": "^speed (.*)"}},
            },
        ),
    ],
)
def test_a_reply_of_any_form_counts_once(bench, script, settings):
    assert samples(run(bench, script, scenario(limit=None), **settings)) == [30] * 5


@pytest.mark.parametrize(
    ("statistic", "value"), [("worst", 1), ("median", 4), ("max", 9), ("last", 4), ("sum", 14)]
)
def test_the_statistic_may_be_chosen(statistic, value):
    keys = {"statistic": statistic, "better": "higher"}
    metric = ReportedMetric(pattern="x", **keys).metric("x")
    assert metric.statistic(read("= 1\n= 9\n= 4", **keys)) == value


@pytest.mark.slow
def test_it_is_marked_in_each_report_and_in_a_comparison_and_is_verified(bench):
    def qualify(speed):
        script = f"echo READY; while read -r x; do echo speed {speed}; done"
        return run(bench, script, scenario("memory", repeat=4))

    old = shutil.move(qualify(60).folder, bench.folder / "old")
    result = qualify(30)
    for name in ("report.html", "junit.xml", "summary.md", "measurements.csv", "result.txt"):
        assert "self-reported" in (result.folder / name).read_text(), name
    code, output = in_process("compare", old, result.folder)
    assert code == 1
    assert "speed (self-reported): 60 tokens/s to 30 tokens/s" in output

    assert in_process("verify", result.folder)[0] == 0
    record = result.record
    record["scenarios"][0]["measurements"]["speed"]["self_reported"] = None
    (result.folder / "record.json").write_text(json.dumps(record))
    assert "speed is not marked as self-reported" in in_process("verify", result.folder)[1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"limits": {"sped": 1}}, "did you mean 'speed'?"),
        ({"limits": {"peak_rss": "1 MiB"}}, "it belongs to `kind: memory`"),
        ({"metrics": {"throughput": {"pattern": "x"}}}, "`kind: latency` measures this itself"),
        ({"metrics": {"speed": {"pattern": "x", "unit": "tokens/s"}}}, "add `better: higher`"),
        ({"metrics": {"speed": {"pattern": "("}}}, "pattern: not a regular expression"),
        ({"metrics": {"<b>": {"pattern": "x"}}}, "cannot name a metric"),
        ({"reported_metrics": {}}, "unknown key; did you mean 'metrics'?"),
    ],
)
def test_a_mistake_is_refused_with_its_line(bench, keys, message):
    result = run(bench, "", scenario() | keys)
    assert result.code == 2
    assert "suite.yaml:" in result.output
    assert message in result.output


def test_the_schema_takes_a_limit_on_a_metric_only_if_there_are_any():
    validator = jsonschema.Draft202012Validator(schema_of("suite"))

    def is_valid(subject, own):
        scenarios = [
            {"name": "a", "kind": "latency", "requests": "r", "limits": {"speed": 1}} | own
        ]
        subject = {"name": "a", "binary": "a"} | subject
        return validator.is_valid({"subject": subject, "scenarios": scenarios})

    assert is_valid({"metrics": SPEED}, {})
    assert is_valid({}, {"metrics": SPEED})
    assert not is_valid({}, {})
    assert not is_valid({"metrics": {"speed": {"unit": "ms"}}}, {})
