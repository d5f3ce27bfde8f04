import shutil

import pytest

from bench_support import Bench

SCENARIOS = [
    {"name": "start", "kind": "startup", "cache": "warm", "runs": 3, "limits": {"startup_p95": "20 s"}},
    {"name": "small", "kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "10 MiB"}},
    {"name": "tiny", "kind": "memory", "limits": {"peak_rss": "1 KiB"}},
    {"name": "cut", "kind": "fault", "fault": "truncated-after-ready", "file": "model.bin", "requests": "requests.txt"},
    {"name": "answers", "kind": "accuracy", "dataset": "cases.csv", "limits": {"accuracy": "50 %"}},
    {"name": "dies", "kind": "memory", "args": "say=READY serve end segv", "limits": {"peak_rss": "10 MiB"}},
]


@pytest.fixture(scope="session")
def real_run_once(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("real"))
    (bench.folder / "cases.csv").write_text("input,expected\na,65536\nb,65536\nc,7\n")
    result = bench.run(*SCENARIOS, args="map=model.bin say=READY serve sum")
    assert [each["verdict"] for each in result.record["scenarios"]] == ["pass", "pass", "fail", "fail", "pass", "fail"]
    return result.folder


@pytest.fixture
def real_run(real_run_once, tmp_path):
    """A copy of the result folder of a run on this machine, in which three scenarios of six fail."""
    return shutil.copytree(real_run_once, tmp_path / "real")
