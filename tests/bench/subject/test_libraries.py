"""A program that brings its own libraries and loader. The sysroot is copied from this host."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.bench import ROOT, in_process
from support.user_files import put

pytestmark = pytest.mark.needs("apt")
OURS = "/subject/hilbench-libraries/"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dynamic")
    sources = {"word.c": "int word;", "plug.c": "extern int word; int *use = &word;"}
    put(folder, sources | {"sysroot/real/.keep": "", "tools/.keep": ""})
    build = f"""
        gcc {ROOT}/tests/specimens/dynamic.c -o app -pthread -ldl && cp app tools/helper
        gcc -shared -fPIC word.c -o sysroot/real/libword.so.1 -Wl,-soname,libword.so
        gcc -shared -fPIC plug.c sysroot/real/libword.so.1 -o plug.so
        ldd app
        gcc -print-file-name=libgcc_s.so.1
    """
    listing = subprocess.check_output(["sh", "-ec", build], cwd=folder, text=True)
    for path in re.findall(r"/\S+", listing):
        shutil.copy(path, folder / "sysroot" / Path(path).name)
    (folder / "sysroot/libword.so").symlink_to("/real/libword.so.1")
    return folder


def run(built, binary, *args, files=()):
    options = [f"--file={built / name}" for name in files]
    options += ["--target=local", f"--library={built}/sysroot"]
    code, output = in_process("exec", "--json", *options, "--", built / binary, *args)
    assert code == 0, output
    result = json.loads(output)
    assert result["exit_code"] == 0, result
    return result["stdout"].splitlines()


def test_the_program_keeps_its_own_path_and_can_run_itself_again(built):
    before = (built / "app").read_bytes()
    first, libc, loader, second = run(built, "app", "self", "maps=libc.", "maps=-ld", "again")
    assert first.endswith("/subject/app")
    assert second == first
    assert OURS in libc
    assert "/subject/" in loader
    assert (built / "app").read_bytes() == before


def test_what_glibc_opens_at_run_time_comes_too(built):
    joined, unwinder = run(built, "app", "thread", "maps=libgcc_s")
    assert (joined, OURS in unwinder) == ("joined", True)


def test_what_a_plug_in_needs_comes_too_even_through_an_absolute_link(built):
    assert run(built, "app", "open=plug.so", files=["plug.so"]) == ["opened"]


def test_the_targets_own_programs_keep_their_own_libraries(built):
    (libc,) = run(built, "app", "run=grep -m1 libc.so /proc/self/maps")
    assert OURS not in libc


def test_a_wrapper_script_starts_a_program_among_the_files(built):
    put(built, {"start": "#!/bin/sh\ncd tools\nexec ./helper self maps=libc.\n"})
    path, libc = run(built, "start", files=["tools"])
    assert path.endswith("/subject/tools/helper")
    assert OURS in libc


def test_the_users_search_path_comes_after_them(built, bench):
    scenario = {"kind": "memory", "limits": {"peak_rss": "20 MiB"}}
    subject = {"binary": str(built / "app"), "libraries": str(built / "sysroot"), "ready": OURS}
    args = ["run=test ${LD_LIBRARY_PATH##*:} = /mine", "maps=libc."]
    result = bench.run(scenario, args=args, env={"LD_LIBRARY_PATH": "/mine"}, **subject)
    assert result.code == 0, result.output
