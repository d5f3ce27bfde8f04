"""Builds of specimens/crasher.c, and the calls that their backtraces should hold."""

import functools
import json
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from support.bench import ROOT

SOURCE = ROOT / "tests/specimens/crasher.c"
SECRET = b"hunter2-is-the-password"  # it is on the stack at the crash, and in no file
_ARM, _AARCH64 = "arm-linux-gnueabihf-", "aarch64-linux-gnu-"
# The prefix of each one's tools, and its flags. They are Debian's GCC, as most users have it.
_BUILDS = {
    "host": ("", "-static"),
    "arm": (_ARM, "-static -marm"),
    "thumb": (_ARM, "-static -mthumb"),
    "aarch64": (_AARCH64, "-static"),
    "riscv64": ("riscv64-linux-gnu-", "-static"),
    "arm-dynamic": (_ARM, "-marm"),
    "thumb-dynamic": (_ARM, "-mthumb"),
    "aarch64-dynamic": (_AARCH64, ""),
}
_LIST_FRAMES = """
import json
frame, calls = gdb.newest_frame(), []
while frame:
    if frame.type() != gdb.TAILCALL_FRAME:  # which it infers, since it is not on the stack
        calls.append((frame.name(), frame.find_sal().line or None))
    frame = frame.older()
print(json.dumps(calls))
"""
_COMMON = "-O2 -g -fomit-frame-pointer -fno-stack-protector -Wall -Werror"
_FOLDER = tempfile.TemporaryDirectory(prefix="crashers-")


@functools.cache
def crasher(build, build_id="0x11223344"):
    """A folder with `crasher`, its stripped copy `stripped/crasher`, and libeach.so if dynamic."""
    prefix, flags = _BUILDS[build]
    compile_ = f"{prefix}gcc {_COMMON} {flags} {shlex.quote(str(SOURCE))}"
    script = ["mkdir stripped"]
    if build.endswith("dynamic"):
        script.append(f"{compile_} -DLIBRARY_ONLY -shared -fPIC -o libeach.so")
        compile_ += " -DWITHOUT_LIBRARY -L. -leach -Wl,-rpath,'$ORIGIN'"
    script.append(f"{compile_} -Wl,--build-id={build_id} -o crasher")
    script.append(f"{prefix}strip crasher -o stripped/crasher")
    folder = Path(tempfile.mkdtemp(dir=_FOLDER.name))
    subprocess.run(["sh", "-ec", "\n".join(script)], cwd=folder, check=True, timeout=300)
    return folder


def calls(*functions):
    """Each function, with the line that has its name as a comment."""
    lines = SOURCE.read_text().splitlines()
    numbers = {
        comment[1]: number
        for number, line in enumerate(lines, 1)
        if (comment := re.search(r"/\* (\w+) \*/$", line))
    }
    return [(function, numbers[function]) for function in functions]


def own_calls(thread):
    """The function and line of each frame that is in crasher.c, from a thread as JSON has it."""
    frames = thread["backtrace"]["frames"]
    own = [frame for frame in frames if (frame["file"] or "").endswith("crasher.c")]
    return [(frame["function"], frame["line"]) for frame in own]


def ask_gdb(program, core, *commands, sysroot=None, library_path=None):
    """What gdb prints for those commands on a core file."""
    settings = ["set debuginfod enabled off", "set width 0"]
    if sysroot:
        settings += [f"set sysroot {sysroot}", f"set debug-file-directory {sysroot}/usr/lib/debug"]
    if library_path:
        settings.append(f"set solib-search-path {library_path}")
    options = [f"-iex={each}" for each in settings] + [f"-ex={each}" for each in commands]
    command = ["gdb-multiarch", "-nx", "-batch", *options, program, core]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout


def gdb_calls(program, core, **paths):
    """The function and line of each frame in gdb's backtrace. Either may be None."""
    printed = ask_gdb(program, core, f"python exec({_LIST_FRAMES!r})", **paths)
    return [tuple(call) for call in json.loads(printed.splitlines()[-1])]
