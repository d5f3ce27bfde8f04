"""adb servers and devices of a test's own.

adbd is a root shell with no authentication, and listens on every address. So on this host it runs
in a network namespace that has only loopback, with its server, which the bench reaches by a socket
file in a private folder.
"""

import contextlib
import os
import shlex
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from unittest import mock

from hilbench_base.architectures import ARCHITECTURES
from hilbench_base.cache import cached, content_key
from hilbench_base.processes import background_program
from hilbench_images.debian import unpack
from hilbench_images.recipe import Packages
from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH, eventually
from support.stand_ins import OWN_NAMESPACES, QUIET

# With these, a server looks for no device: not by mDNS, not among emulators, and not on USB.
NO_SEARCH = {
    "ADB_MDNS": "0",
    "ADB_MDNS_AUTO_CONNECT": "0",
    "ADB_EMU": "0",
    "ADB_LOCAL_TRANSPORT_MAX_PORT": "1",
    "ADB_USB": "0",
}
PORT = 5555  # in the namespace
DEVICE = f"127.0.0.1:{PORT}"
HERE = Path(__file__).parent


def adbd_files(arch):
    """A folder with Debian 13's adbd, its libraries, and their loader as ld.so."""
    wanted = Packages(arch=ARCHITECTURES[arch].debian, packages=["adbd"])

    def make(folder):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "root")
            unpack("trixie", wanted, root)
            (libraries,) = root.glob("usr/lib/*-linux-*/")
            (loader,) = libraries.glob("ld-linux*")
            shutil.copy(loader, folder / "ld.so")
            shutil.copy(root / "usr/lib/android-sdk/platform-tools/adbd", folder)
            for library in (*libraries.glob("lib*.so.*"), *libraries.glob("android/*.so.*")):
                if "." not in library.name.partition(".so.")[2]:  # as programs name it
                    shutil.copy(library, folder)

    return cached("debian", content_key("adbd of trixie", wanted.model_dump_json()), make)


def confined(call, *command):
    return [compile_static("confine", [HERE / "confine.c"], HOST_ARCH), call, *command]


def _adbd_in(files):
    return [f"{files}/ld.so", "--library-path", files, f"{files}/adbd"]


def debian_adbd():
    return confined("vsock", *_adbd_in(adbd_files(HOST_ARCH)))


def old_adbd(*mode):
    return [sys.executable, "-IS", HERE / "old_adbd.py", PORT, *mode]


def android_adbd(folder, workdir):
    """Debian's adbd on a system laid out as Android's, with only mksh and toybox.

    All is read-only but /data/local/tmp, which is `workdir`, and no hard link can be made.
    """
    root = folder / "android"
    for name in ("system/bin", "data/local/tmp", "apex", "proc", "sys", "dev", "usr/lib"):
        (root / name).mkdir(parents=True)
    for program in ("mksh", "toybox"):
        shutil.copy(shutil.which(program), root / "system/bin")
    links = {"bin": "system/bin", "lib": "usr/lib", "system/bin/sh": "mksh"}
    links |= {f"system/bin/{name}": "toybox" for name in ("printf", "chmod", "rm", "uname", "cat")}
    for name, target in links.items():
        (root / name).symlink_to(target)
    mounts = {"apex": adbd_files(HOST_ARCH), "data/local/tmp": workdir}
    mounts |= {name: f"/{name}" for name in ("proc", "sys", "dev", "usr/lib")}
    if Path("/lib64").exists():
        (root / "lib64").mkdir()
        mounts["lib64"] = "/lib64"
    script = f"set -e; mount --bind -o ro {root} {root}; "
    script += "".join(f"mount --rbind {source} {root}/{name}; " for name, source in mounts.items())
    script += f"exec env -i PATH=/system/bin HOME=/ $(command -v unshare) --root={root} "
    return confined("vsock", *confined("link", "sh", "-c", script + shlex.join(_adbd_in("/apex"))))


def _accepts(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def server_environment(keys):
    """For a server that keeps its key and its log in that folder."""
    folders = dict.fromkeys(("HOME", "ANDROID_SDK_HOME", "ANDROID_USER_HOME", "TMPDIR"), str(keys))
    return NO_SEARCH | folders | {"ADB_VENDOR_KEYS": ""}


@contextlib.contextmanager
def adb_server(wrapper=()):
    """A server that the bench will take for the user's. `wrapper` is a command that runs it."""
    with tempfile.TemporaryDirectory() as private:  # the path of a socket must be short
        path = Path(private, "socket")
        spec = f"localfilesystem:{path}"
        command = [*wrapper, "adb", "-L", spec, "nodaemon", "server"]
        with (
            background_program(command, env=os.environ | server_environment(private), **QUIET),
            mock.patch.dict(os.environ, ADB_SERVER_SOCKET=spec),
        ):
            eventually(lambda: _accepts(path), 60)
            yield


@contextlib.contextmanager
def adb_device(daemon):
    """Runs that adbd and a server, and yields the device's address. It needs `busybox`."""
    script = f"""
        busybox ip link set lo up
        env --default-signal HOME=/ {shlex.join(map(str, daemon))} &
        until grep -q ':{PORT:04X} 0*:0000 0A' /proc/net/tcp*; do sleep 0.02; done
        exec "$@"
    """
    with adb_server([*OWN_NAMESPACES, "sh", "-c", script, "sh"]):
        yield DEVICE
