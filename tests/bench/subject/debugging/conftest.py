import functools

import pytest

from hilbench._tools.debian_root import unpack_into


@pytest.fixture(scope="session")
def glibc(tmp_path_factory):
    """Gives a root with Debian's C library and, for ARMv7, its Lua. Each has its debug package."""

    @functools.cache
    def root(arch):
        folder = tmp_path_factory.mktemp("glibc")
        lua = ["lua5.4", "liblua5.4-0-dbg"] if arch == "armv7" else []
        unpack_into(folder, "bookworm", arch, ["libc6-dbg", *lua], bare=True)
        return folder

    return root
