"""What the tests have in place of boards. The bench knows each only by its entry in a lab file."""

import contextlib
import getpass
import os
import pty
import random
import re
import select
import shlex
import socket
import subprocess
import sys
import threading
import tty
from pathlib import Path

import paramiko
import pexpect

from hilbench_base.processes import background_program
from hilbench_images.image import build_image, make_disk
from hilbench_images.recipe import shipped_recipe
from support.bench import eventually, heed_ctrl_c

QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# A board's lock lives in its network namespace, so each stand-in on this host is given its own.
APART = ["unshare", "--net", "--mount", *["--map-root-user"] * bool(os.getuid())]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    return bool(re.search(f"0100007F:{port:04X} 0+:0000 0A", tables))


def make_key(path, kind="ed25519"):
    path.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path], check=True, timeout=120)
    return path


@contextlib.contextmanager
def sshd(folder, *options, port=None, host_key="ed25519"):
    """Debian's OpenSSH server, which admits one key. Yields its `ssh` settings."""
    folder.mkdir(exist_ok=True)
    port, key = port or free_port(), folder / "key"
    if not key.exists():
        make_key(key)
    if not os.getuid():
        Path("/run/sshd").mkdir(exist_ok=True)
    settings = [
        *options,
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={make_key(folder / 'host', host_key)}",
    ]
    settings += [f"AuthorizedKeysFile={key}.pub", "StrictModes=no", "UsePAM=no", "PidFile=none"]
    settings += ["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]
    with background_program(
        ["/usr/sbin/sshd", "-D", "-f", os.devnull, *(f"-o{each}" for each in settings)], **QUIET
    ):
        eventually(lambda: is_listening(port), 60)
        yield {
            "host": "127.0.0.1",
            "port": port,
            "user": getpass.getuser(),
            "key": str(key),
            "config": os.devnull,
        }


@contextlib.contextmanager
def in_background(work):
    """`work` is given an event that says when to stop."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(30)


@contextlib.contextmanager
def console(script, *, loss=0.0, chatter=0.0):
    """A terminal device with `script` at its far end. It can lose typed bytes, and mix kernel messages into output."""
    near, device = pty.openpty()
    tty.setraw(device)
    command = [*APART[1:], "sh", "-c", script]
    child = pexpect.spawn(
        APART[0], command, env=os.environ | {"TERM": "xterm"}, preexec_fn=heed_ctrl_c
    )
    far, chance = child.child_fd, random.Random(1)
    waiting = {near: b"", far: b""}
    for fd in waiting:
        os.set_blocking(fd, False)

    def carry(stop):
        while not stop.is_set():
            readable, writable, _ = select.select(
                [near, far], [fd for fd in waiting if waiting[fd]], [], 0.05
            )
            with contextlib.suppress(OSError):
                for fd in writable:
                    waiting[fd] = waiting[fd][os.write(fd, waiting[fd][: chance.randint(1, 700)]) :]
                if near in readable:
                    waiting[far] += bytes(
                        byte for byte in os.read(near, 4096) if chance.random() >= loss
                    )
                if far in readable:
                    data = os.read(far, 4096)
                    cut = chance.randrange(len(data) + 1)
                    noise = b"[   12.345678] usb 1-1: new device\r\n" * (chance.random() < chatter)
                    waiting[near] += data[:cut] + noise + data[cut:]

    try:
        with in_background(carry):
            yield os.ttyname(device)
    finally:
        child.close(force=True)
        os.close(near)
        os.close(device)


@contextlib.contextmanager
def ser2net(device):
    port = free_port()
    lines = [
        "connection: &board",
        f"  accepter: tcp(nodelay),127.0.0.1,{port}",
        f"  connector: serialdev(nouucplock),{device},115200n81,local",
        "  options: {chardelay: false}",
    ]
    with background_program(
        ["/usr/sbin/ser2net", "-n", *(word for line in lines for word in ("-Y", line))], **QUIET
    ):
        eventually(lambda: is_listening(port), 60)
        yield port


class Cable:
    """A TCP relay whose present connections can be cut, or frozen so that they neither carry nor close."""

    def __init__(self, port):
        self._server = socket.create_server(("127.0.0.1", 0))
        self._far_port, self.port = port, self._server.getsockname()[1]
        self._peers, self._frozen, self._orders = {}, [], []
        self.carried = 0

    def cut(self):
        self._orders.append("cut")

    def freeze(self):
        self._orders.append("freeze")

    def carry(self, stop):
        while not stop.is_set():
            while self._orders:
                ends, self._peers = list(self._peers), {}
                self._frozen += ends
                for end in ends if self._orders.pop(0) == "cut" else ():
                    end.close()
            for end in select.select([self._server, *self._peers], [], [], 0.02)[0]:
                with contextlib.suppress(KeyError):
                    self._serve(end)
        for end in (self._server, *self._peers, *self._frozen):
            end.close()

    def _serve(self, end):
        if end is self._server:
            near, far = end.accept()[0], socket.create_connection(("127.0.0.1", self._far_port))
            self._peers |= {near: far, far: near}
            for each in (near, far):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return
        with contextlib.suppress(OSError):
            if data := end.recv(1 << 16):
                self.carried += len(data)
                self._peers[end].sendall(data)
                return
        other = self._peers.pop(end)
        del self._peers[other]
        end.close()
        other.close()


class Guest:
    """An ARMv7 machine with a disk, Dropbear, a console on a TCP port and a power switch. Root has no password."""

    def __init__(self, folder):
        self._monitor = folder / "monitor"
        self.port, self.console_port = free_port(), free_port()
        image = build_image(shipped_recipe("armv7"), {})
        make_disk(folder / "disk", 512 << 20)
        self.command = [
            *(
                "qemu-system-arm",
                "-M",
                "virt,highmem=off",
                "-cpu",
                "cortex-a7",
                "-smp",
                "2",
                "-m",
                "512",
            ),
            *(
                "-nodefaults",
                "-display",
                "none",
                "-kernel",
                image.kernel,
                "-initrd",
                image.initramfs,
            ),
            *(
                "-append",
                "console=ttyAMA0 loglevel=5",
                "-monitor",
                f"unix:{self._monitor},server=on,wait=off",
            ),
            *("-serial", f"tcp:127.0.0.1:{self.console_port},server=on,wait=off,nodelay=on"),
            *("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            *("-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={folder / 'disk'}"),
            *("-device", "virtio-net-device,netdev=net", "-device", "virtio-blk-device,drive=disk"),
        ]
        self.ssh = {"host": "127.0.0.1", "port": self.port, "user": "root", "config": os.devnull}
        switch = [
            sys.executable,
            str(Path(__file__).with_name("power_switch.py")),
            str(self._monitor),
        ]
        self.power = {
            "off": shlex.join([*switch, "stop"]),
            "on": shlex.join([*switch, "system_reset", "cont"]),
        }
        self.power["pause"] = "0.1 s"

    def sh(self, command):
        """What it prints, by a way in that owes nothing to the bench."""
        with (
            socket.create_connection(("127.0.0.1", self.port), 30) as line,
            paramiko.Transport(line) as session,
        ):
            session.start_client(timeout=30)
            session.auth_none("root")
            channel = session.open_session()
            channel.settimeout(120)
            channel.exec_command(command)
            return channel.makefile().read().decode()

    def is_up(self):
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port), 1) as line,
        ):
            return line.recv(4) == b"SSH-"

    def leftovers(self):
        """All that is the bench's and not its cache: files, processes, cgroups, disks and the alignment mode."""
        return self.sh(
            "find /data /var/tmp /root /tmp /run /dev/shm /sys/fs/cgroup -name 'hilbench-cache-*' -prune"
            " -o -name 'hilbench*' -print; cat /proc/[0-9]*/comm 2>/dev/null | grep 'hilbench\\|specimen';"
            " ls /sys/block | grep dm-; losetup -a; grep 'User faults.*signal' /proc/cpu/alignment"
        ).split()
