import importlib
import os
import pkgutil

import hypothesis
import pytest

import hilbench
from hilbench_base.cache import cache_root
from support.bench import Bench, in_process
from support.needs import link_basic_programs, mark_evident_needs

# pytester moves HOME, and the cache would move with it.
os.environ["HILBENCH_CACHE"] = str(cache_root())
# Its threads would spin while another test has the other core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before -m is applied
def pytest_collection_modifyitems(items):
    for item in items:
        mark_evident_needs(item)
        if "pytester" in item.fixturenames:  # it starts another pytest
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def _basic_programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    link_basic_programs(folder)
    return folder


@pytest.fixture(autouse=True)
def _hide_unmarked_needs(request, monkeypatch, _basic_programs):
    """So that a test which lacks its mark fails here, and not only on a bare machine."""
    if not request.node.get_closest_marker("needs"):
        monkeypatch.setenv("PATH", str(_basic_programs))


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
