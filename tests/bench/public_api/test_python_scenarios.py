import json
import os

import pytest

from support.bench import MIB, run_suite, specimen

KIND = """
from hilbench.kinds import Kind, Metric

class ReplyLength(Kind):
    metrics = {"longest_reply": Metric("count", "lengths", max)}
    question: str = "hello"

    def measure(self, subject):
        for reply in subject.ask([self.question]):
            subject.add("lengths", len(reply.text))
"""


def test_a_test_s_measurements_and_verdicts_go_in_the_record(pytester):
    pytester.makepyfile(f"""
        import pytest
        BINARY = {str(specimen())!r}

        @pytest.mark.parametrize("size", [{MIB}, {8 * MIB}])
        def test_size(hil_target, size):
            hil_target.deploy(BINARY)
            done = hil_target.run(f"spike={{size}}", "serve", "echo", stdin="你好\\n")
            assert (done.exit_code, done.stdout) == (0, "你好\\n")
            hil_target.record("peak_rss", done.peak_rss, "bytes", limit="4 MiB")

        def test_assertion(hil_target):
            assert hil_target.exec(BINARY, "raise=7").signal is None

        def test_swallowed_trouble(hil_target):
            with pytest.raises(Exception):
                hil_target.deploy("missing")
    """)
    pytester.runpytest_subprocess("--hil-target", "local", "--hil-out", "out").assert_outcomes(
        passed=1, failed=3
    )
    scenarios = json.loads((pytester.path / "out/record.json").read_text())["scenarios"]
    assert [scenario["verdict"] for scenario in scenarios] == ["pass", "fail", "fail", "error"]
    assert scenarios[1]["measurements"]["peak_rss"]["value"] == pytest.approx(8 * MIB, rel=0.02)
    assert "SIGBUS" in scenarios[2]["reason"]


def test_every_crash_is_in_the_record_and_a_run_leaves_its_files_once(pytester):
    pytester.makepyfile(f"""
        def test_it(hil_target):
            hil_target.deploy({str(specimen())!r})
            for size in (4096, 8192):
                hil_target.run("file=log", "write=4096", "maps=500")
                assert hil_target.run("load=log", "fill", "sum").stdout == f"{{size // 4096}}\\n"
            crash = hil_target.run("in-child", "segv").crash
            assert (crash.signal, crash.address, crash.in_child) == ("SIGSEGV", 8, True)
            assert hil_target.run("catch=0", "segv=16").crash.handler_exit_code == 0
            assert hil_target.run("catch=jump", "segv").crash is None
    """)
    pytester.runpytest_subprocess("--hil-target", "local", "--hil-out", "out").assert_outcomes(
        passed=1
    )
    (scenario,) = json.loads((pytester.path / "out/record.json").read_text())["scenarios"]
    assert [
        crash["address"]
        for crash in (scenario["details"]["crash"], *scenario["details"]["more_crashes"])
    ] == [
        8,
        24,
    ]


def test_another_package_adds_a_kind(bench):
    (bench.folder / "my_kinds.py").write_text(KIND)
    (info := bench.folder / "my_kinds-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-kinds\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[hilbench.kinds]\nreply-length = my_kinds:ReplyLength\nbad = no:X\n"
    )
    scenario = {"kind": "reply-length", "limits": {"longest_reply": "5"}}
    scenarios = scenario, scenario | {"question": "too long"}, scenario | {"args": "say=READY segv"}
    suite = bench.write(*scenarios, args="say=READY serve echo")
    result = run_suite(
        suite, "local", bench.folder / "out", env=os.environ | {"PYTHONPATH": str(bench.folder)}
    )
    assert [scenario["verdict"] for scenario in result.record["scenarios"]] == [
        "pass",
        "fail",
        "fail",
    ]
    assert result["s2"]["reason"] == "longest_reply is 8, over the limit of 5"
