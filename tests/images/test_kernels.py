"""The kernels that a guest can boot."""

import lzma

import pytest

from hilbench_base.errors import BenchError
from hilbench_images.kernels import minimal, packaged
from hilbench_images.kernels.layer import MissingModule
from hilbench_images.recipe import Kernel
from support.bench import hilbench
from support.user_files import put

LOOK_AROUND = """#!/bin/sh
uname -r
head -1 /proc/meminfo
grep Features /proc/cpuinfo
cat /proc/self/status /proc/mounts
ls /proc/self /proc/self/ns/
"""


@pytest.fixture
def run_on(tmp_path):
    def run(target, script=LOOK_AROUND):
        put(tmp_path, {"lab.yaml": f"targets:\n  guest: {target}\n", "script": script})
        done = hilbench("exec", "--target", "guest", "./script", cwd=tmp_path)
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.needs("qemu")
def test_the_minimal_kernel_lacks_what_a_vendors_does(run_on):
    _, whole = run_on("{qemu: {like: qemu-a7}}")
    code, cut_down = run_on("{qemu: {like: qemu-a7-minimal}}")
    assert code == 0, cut_down
    for sign in ("Seccomp:", "schedstat", "\nuts\n", " cgroup2 "):
        assert (sign in whole, sign in cut_down) == (True, False), sign
    assert "5.10." in cut_down
    assert 64 << 10 < int(cut_down.partition("MemTotal:")[2].split()[0]) < 82 << 10


@pytest.mark.needs("qemu")
def test_a_lab_file_chooses_one_of_debians_kernels(run_on):
    code, output = run_on("{qemu: {linux: 5.10}}", "#!/bin/sh\nuname -r\n")
    assert (code, "5.10.0-" in output) == (0, True), output


@pytest.mark.needs("qemu")
def test_a_kernel_that_the_architecture_lacks_is_refused(run_on):
    code, output = run_on("{qemu: {like: qemu-a53, linux: minimal}}")
    assert (code, "for aarch64; choose from 6.1, 5.10, 6.12" in output) == (2, True), output


def test_the_missing_tools_for_the_minimal_kernel_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BenchError, match=r"apt-get install gcc-arm-linux-gnueabihf .* flex bison"):
        minimal.minimal_kernel()


def test_modules_come_uncompressed_and_after_those_that_they_need(monkeypatch, tmp_path):
    def unpack(release, wanted, root):
        modules = root / "usr/lib/modules/6.12"
        put(root, {"boot/vmlinux-6.12": "kernel"})
        put(
            modules,
            {"modules.builtin": "kernel/fs/ext4.ko\n", "kernel/nls-base.ko": "\0depends=\0"},
        )
        (modules / "kernel/fat.ko.xz").write_bytes(lzma.compress(b"\0depends=nls-base\0"))
        (modules / "kernel/vfat.ko.xz").write_bytes(lzma.compress(b"\0depends=fat,nls-base\0"))
        return []

    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(packaged.debian, "unpack", unpack)
    wanted = Kernel(arch="armhf", packages=[], modules=["ext4"], spare_modules=["vfat", "ubifs"])
    kernel = packaged.packaged_kernel("trixie", wanted)
    files = kernel.modules(["ext4", "vfat", "fat"])
    assert [file.name for file in files] == ["nls_base.ko", "fat.ko", "vfat.ko"]
    assert files[1].read_bytes() == b"\0depends=nls-base\0"
    with pytest.raises(MissingModule, match="ubifs"):
        kernel.modules(["ubifs"])
