"""A damaged C library is never linked, and a broken compiler or cache is the bench's trouble."""

import shutil

import pytest

from hilbench_base.errors import BenchError
from hilbench_toolchain import compiler_cache
from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH
from support.user_files import put, with_tmpfs


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))


def test_a_damaged_c_library_is_never_linked(empty_cache):
    library = compiler_cache.scratch().parent / "o/1/libc.a"
    with compiler_cache.environment():
        put(library.parent, {library.name: "sound"})
    with compiler_cache.environment():
        assert library.exists()
    library.write_text("s0und")
    with compiler_cache.environment():
        assert not library.exists()


def test_a_compiler_that_can_build_nothing_is_not_the_users_mistake(
    empty_cache, tmp_path, monkeypatch
):
    put(tmp_path, {"main.c": "int main(void) { return 0; }"})
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    with pytest.raises(BenchError, match="trivial program"):
        compile_static("program", [tmp_path / "main.c"], HOST_ARCH)


@pytest.mark.parametrize("options", ["size=16k", "nr_inodes=14", "ro"])
def test_a_full_or_unwritable_cache_stops_the_compiler_with_a_bench_error(tmp_path, options):
    put(tmp_path, {"main.c": "int main(void) { return 0; }", "small/.keep": ""})
    cache = tmp_path / "small"
    arguments = ["--arch", HOST_ARCH, "--out", tmp_path / "program", tmp_path / "main.c"]
    code, output = with_tmpfs(
        cache, options, "clawtool", "cc", *arguments, HILBENCH_CACHE=str(cache)
    )
    assert code == 3, output
    assert "cannot use the cache" in output


def test_a_build_step_is_a_bench_error_only_if_our_own_command_says_so(bench):
    scenario = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
    build = f"HILBENCH_CACHE=model.bin clawtool build --arch {HOST_ARCH} --out b || exit 2"
    result = bench.run(scenario, build=build)
    assert result.code == 3, result.output
    assert "cannot use the cache" in result.record["error"]
    assert bench.run(scenario, build="exit 3").code == 2
