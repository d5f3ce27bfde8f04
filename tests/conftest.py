import importlib
import os
import pkgutil

import hypothesis
import pytest

import hilbench
from hilbench_base.cache import cache_root
from support.bench import Bench, in_process

# pytester moves HOME, and the cache would move with it.
os.environ["HILBENCH_CACHE"] = str(cache_root())
# Its threads would spin while another test has the other core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _whole_bench_imported():
    """pytester forgets the modules that a test imports, so a later test would get second copies."""
    for module in pkgutil.walk_packages(hilbench.__path__, "hilbench."):
        importlib.import_module(module.name)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def cli():
    return in_process
