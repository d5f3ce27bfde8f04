"""Finding the processes of a subject that is not traced."""

import subprocess

import pytest

from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH, ROOT


@pytest.mark.parametrize("arguments", [[], ["no-children"]], ids=["listed", "searched for"])
def test_a_daemon_is_found_though_its_parent_ends_during_the_search(arguments):
    probe = ROOT / "bench/probe"
    sources = [ROOT / "tests/bench/probe/orphan_driver.c"]
    sources += [probe / name for name in ("descendants.c", "descendants.h", "base.c", "base.h")]
    driver = compile_static("orphan-driver", sources, HOST_ARCH)
    assert subprocess.run([driver, *arguments], timeout=60).returncode == 0
