"""The backtrace of a crash, from the probe's capture to the record."""

import json
import shutil

import pytest

from support.bench import Bench, hilbench, in_process
from support.crashers import SECRET, ask_gdb, calls, crasher, gdb_calls, own_calls

pytestmark = pytest.mark.needs("apt")
TO_THE_FAULT = ("store", "decode", "for_each", "work")
TARGETS = {"aarch64": ("aarch64", "qemu-a53"), "riscv64": ("riscv64", "qemu-riscv64")}


def run(bench, binary, *ways, target="local", **subject):
    """Each way to crash is a scenario of that name."""
    scenarios = [{"name": way, "kind": "memory", "args": [way]} for way in ways]
    result = bench.run(*scenarios, target=target, binary=str(binary), ready=None, **subject)
    assert result.code == 1, result.output
    return result


def thread_of(scenario):
    assert scenario["verdict"] == "fail"
    return scenario["details"]["crash"]["thread"]


def all_calls(thread):
    return [(frame["function"], frame["line"]) for frame in thread["backtrace"]["frames"]]


@pytest.mark.needs("qemu")
@pytest.mark.parametrize(
    ("build", "ways"),
    [
        ("arm", "plain child abort"),
        ("thumb", "thread abort"),
        ("aarch64", "plain thread"),
        ("riscv64", "thread abort"),
        ("arm-dynamic", "thread"),
        ("thumb-dynamic", "child"),
        ("aarch64-dynamic", "child abort"),
    ],
)
def test_each_call_has_its_function_and_line_as_gdb_has_them(bench, glibc, build, ways):
    arch, target = TARGETS.get(build.removesuffix("-dynamic"), ("armv7", "qemu-a7"))
    folder = crasher(build)
    subject = {"symbols": str(folder / "crasher"), "keep_core": True}
    paths = {}
    if build.endswith("dynamic"):
        subject |= {"root": str(glibc(arch)), "files": str(folder / "libeach.so")}
        paths = {"sysroot": glibc(arch), "library_path": folder}
    shutil.copy(folder / "stripped/crasher", bench.folder)
    result = run(bench, "crasher", *ways.split(), target=target, **subject)

    expected = {
        "plain": calls(*TO_THE_FAULT, "main"),
        "child": calls(*TO_THE_FAULT, "main"),
        "thread": calls(*TO_THE_FAULT, "in_thread"),
        "abort": calls("give_up"),
    }
    for way in ways.split():
        crash, own = result[way]["details"]["crash"], expected[way]
        assert (crash["in_thread"], crash["in_child"]) == (way == "thread", way == "child")
        thread = thread_of(result[way])
        assert own_calls(thread)[: len(own)] == own, way
        core = result.folder / result[way]["logs"] / "core"
        from_gdb = gdb_calls(folder / "crasher", core, **paths)
        last = from_gdb.index(own[-1]) + 1
        assert all_calls(thread)[:last] == from_gdb[:last], way


@pytest.mark.needs("qemu")
def test_an_armv7_crash_under_a_64_bit_kernel_has_its_calls_and_its_core(bench):
    program = crasher("thumb") / "crasher"
    result = run(bench, program, "thread", "array", target="qemu-a53/armv7", keep_core=True)
    thread = thread_of(result["thread"])
    assert own_calls(thread) == calls(*TO_THE_FAULT, "in_thread")
    assert thread["registers"]["cpsr"] & 0x20
    beyond_array = [function for function, _ in own_calls(thread_of(result["array"]))]
    assert beyond_array == [*TO_THE_FAULT, "with_large_array", "main"]
    core = result.folder / result["thread"]["logs"] / "core"
    commands = ("print heap_text", "thread apply all backtrace", "print $fpscr", "print $d0")
    printed = ask_gdb(program, core, *commands)
    for text in ('"on the heap"', " in main (", " in in_thread (", "$3 = "):
        assert text in printed
    assert "unavailable" not in printed


@pytest.mark.needs("qemu")
def test_one_of_debians_programs_is_named_by_its_debug_package(tmp_path, glibc):
    root, core = glibc("armv7"), tmp_path / "core"
    lua = ["/usr/bin/lua5.4", "-e", 'package.loadlib("libc.so.6", "abort")()']
    options = ["--json", "--target=qemu-a7", f"--root={root}", f"--core={core}"]
    _, output = in_process("exec", *options, "--", *lua)
    thread = json.loads(output.splitlines()[-1])["crash"]["thread"]
    assert all_calls(thread) == gdb_calls(root / "usr/bin/lua5.4", core, sysroot=root)
    frames = thread["backtrace"]["frames"]
    assert (frames[0]["module"], frames[-1]["module"]) == ("libc.so.6", "lua5.4")
    assert {"luaV_execute", "main"} < {frame["function"] for frame in frames}
    assert all(frame["line"] for frame in frames)


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    ways = ("plain", "handler", "array", "recurse", "smash")
    return run(Bench(tmp_path_factory.mktemp("crashes")), crasher("host") / "crasher", *ways)


def test_the_record_has_the_registers_of_the_fault(on_host):
    thread = thread_of(on_host["plain"])
    assert thread["name"] == "crasher"
    assert 0x10 in thread["registers"].values()
    assert thread["backtrace"]["frames"][0]["offset"] in thread["registers"].values()
    assert not thread["backtrace"]["cut_short"]
    assert "store at " in on_host.output


def test_a_crash_that_is_caught_is_shown_at_its_fault_and_not_in_its_handler(on_host):
    assert own_calls(thread_of(on_host["handler"])) == calls(*TO_THE_FAULT, "main")


def test_a_large_local_array_does_not_end_the_backtrace(on_host):
    functions = [function for function, _ in own_calls(thread_of(on_host["array"]))]
    assert functions == [*TO_THE_FAULT, "with_large_array", "main"]


def test_endless_recursion_and_a_smashed_stack_give_a_short_backtrace_that_says_why(on_host):
    recursion = thread_of(on_host["recurse"])["backtrace"]
    assert {frame["function"] for frame in recursion["frames"]} == {"recurse"}
    assert "recurse" in recursion["cut_short"]
    smashed = thread_of(on_host["smash"])
    assert own_calls(smashed) == calls("store", "smash")
    assert "stack" in smashed["backtrace"]["cut_short"]


def test_no_memory_is_stored_unless_a_core_is_asked_for(on_host, bench):
    def holding_the_secret(result):
        files = [path for path in result.folder.rglob("*") if path.is_file()]
        forms = (SECRET, SECRET.hex().encode())
        return [path.name for path in files if any(form in path.read_bytes() for form in forms)]

    assert holding_the_secret(on_host) == []
    kept = run(bench, crasher("host") / "crasher", "plain", keep_core=True)
    assert holding_the_secret(kept) == ["core"]
    core = kept.folder / kept.scenario["logs"] / "core"
    assert core.stat().st_mode & 0o077 == 0
    assert "any secrets" in kept.scenario["details"]["notes"][0]
    assert in_process("verify", kept.folder)[0] == 0


def test_gdb_reads_the_heap_and_every_thread_from_a_core(tmp_path):
    program, core = crasher("host") / "crasher", tmp_path / "core"
    command = ("exec", "--target=local", f"--core={core}", "--", program, "thread")
    done = hilbench(*command)
    assert done.returncode == 139
    assert "#1  decode at " in done.stderr
    printed = ask_gdb(program, core, "print heap_text", "thread apply all backtrace")
    for text in ("SIGSEGV", '"on the heap"', " in main (", " in in_thread ("):
        assert text in printed
    kept = core.read_bytes()
    assert in_process(*command)[0] == 2
    assert core.read_bytes() == kept


def test_without_the_right_symbols_there_are_modules_and_offsets_and_the_same_verdict(
    on_host, bench
):
    named = thread_of(on_host["plain"])["backtrace"]["frames"]
    other_build = crasher("host", build_id="0x55667788") / "crasher"
    result = run(bench, crasher("host") / "stripped/crasher", "plain", symbols=str(other_build))
    backtrace = thread_of(result.scenario)["backtrace"]
    assert result.scenario["reason"] == on_host["plain"]["reason"]
    assert not any(frame["function"] for frame in backtrace["frames"])
    places = [(frame["module"], frame["offset"]) for frame in backtrace["frames"]]
    assert places[: len(named)] == [("crasher", frame["offset"]) for frame in named]
    assert "build id" in " ".join(backtrace["notes"])


def test_symbols_that_do_not_exist_are_refused_before_the_run(bench):
    result = bench.run({"kind": "memory"}, symbols="app.debug")
    assert result.code == 2
    assert "app.debug: no such file" in result.output


def test_a_file_that_setup_has_replaced_is_not_named_by_the_hosts_copy(bench):
    shutil.copy(crasher("host") / "crasher", bench.folder / "newer")
    shutil.copy(crasher("host", build_id="0x55667788") / "stripped/crasher", bench.folder / "app")
    result = run(bench, "app", "plain", files="newer", setup="cp newer app")
    assert own_calls(thread_of(result.scenario)) == calls(*TO_THE_FAULT, "main")


def test_a_backtrace_passes_through_a_library_that_only_the_target_has():
    code, output = in_process(
        "exec", "--json", "--target=local", "--", shutil.which("sh"), "-c", "kill -SEGV $$"
    )
    assert code == 0
    frames = json.loads(output)["crash"]["thread"]["backtrace"]["frames"]
    assert frames[0]["module"] == "libc.so.6"
    assert "kill" in frames[0]["function"]
    assert len(frames) > 3
