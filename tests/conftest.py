import os

import hypothesis
import pytest

from hilbench_base.cache import cache_root
from support.bench import Bench, in_process

os.environ["HILBENCH_CACHE"] = str(
    cache_root()
)  # pytester moves HOME, and the cache would move with it
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads spin while another test has the other core

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def cli():
    return in_process
