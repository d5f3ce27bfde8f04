import json

import pytest

from support.bench import MIB, specimen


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
    ] == [8, 24]


def test_a_measurement_states_its_nature_and_nothing_is_guessed_from_its_name(pytester, cli):
    pytester.makepyfile("""
        from hilbench.fixtures import TargetFixture

        def test_it(hil_target: TargetFixture):
            assert isinstance(hil_target, TargetFixture)
            hil_target.record("frames", 30, "count", limit=20, better="higher", nature="rate")
            hil_target.record("wait", 0.1, "s")
            hil_target.record("instructions_parsed", 12, "count")

        def test_unknown(hil_target):
            hil_target.record("frames", 30, "count", limit=40, nature="speed")
    """)
    pytester.runpytest_subprocess("--hil-target", "local", "--hil-out", "out")
    stated, unknown = json.loads((pytester.path / "out/record.json").read_text())["scenarios"]
    natures = {name: each["nature"] for name, each in stated["measurements"].items()}
    assert natures == {"frames": "rate", "wait": "time", "instructions_parsed": None}
    assert (unknown["verdict"], "`nature` is one of" in unknown["reason"]) == ("error", True)
    code, output = cli("verify", pytester.path / "out")
    assert code == 0, output
