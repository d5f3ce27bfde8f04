"""What the tests have in place of boards. The bench knows each only by its entry in a lab file."""

import contextlib
import getpass
import os
import pty
import random
import re
import select
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import threading
import tty
from pathlib import Path

import paramiko
import pexpect

import hilbench_images
from hilbench_base.architectures import EMULATIONS
from hilbench_base.processes import background_program, tool_output
from hilbench_images import cpio
from hilbench_images.image import build_image, make_disk
from hilbench_images.qemu import running_qemu
from hilbench_images.recipe import shipped_recipe
from support.bench import eventually, heed_ctrl_c

QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
KERNEL_MESSAGE = b"[   12.345678] usb 1-1: new device\r\n"
QUICK_BOOT = (
    "audit=0 lsm=capability init_on_alloc=0 hardened_usercopy=off cryptomgr.notests"
    " initcall_blacklist=tracer_init_tracefs"
)
# A board's lock lives in its network namespace, so each stand-in on this host is given its own.
OWN_NAMESPACES = ["unshare", "--net", "--mount"]
if os.getuid() != 0:
    OWN_NAMESPACES.append("--map-root-user")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    """On 127.0.0.1. It reads the kernel's tables, so the server sees no connection."""
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    return bool(re.search(f"0100007F:{port:04X} 0+:0000 0A", tables))


def make_key(path, kind="ed25519"):
    path.unlink(missing_ok=True)
    tool_output("ssh-keygen", "openssh-client", ["-q", "-t", kind, "-N", "", "-f", path], 120)
    return path


@contextlib.contextmanager
def sshd(folder, *options, port=None, host_key="ed25519"):
    """Debian's OpenSSH server, which admits one key. Yields its `ssh` settings."""
    folder.mkdir(exist_ok=True)
    port = port or free_port()
    key = folder / "key"
    if not key.exists():
        make_key(key)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    settings = [
        *options,
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={make_key(folder / 'host', host_key)}",
        f"AuthorizedKeysFile={key}.pub",
        "StrictModes=no",
        "UsePAM=no",
        "PidFile=none",
        "PasswordAuthentication=no",
        "KbdInteractiveAuthentication=no",
    ]
    command = ["/usr/sbin/sshd", "-D", "-f", os.devnull, *(f"-o{setting}" for setting in settings)]
    with background_program(command, **QUIET):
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
    """Runs `work` in a thread. It is given an event that says when to stop."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(30)


class SerialLine:
    """Carries bytes between two terminals in pieces of any size, with seeded faults."""

    def __init__(self, host, board, loss, chatter):
        self._host = host
        self._board = board
        self._loss = loss
        self._chatter = chatter
        self._random = random.Random(1)
        self._unsent = {host: b"", board: b""}  # by the end that they are for
        for fd in self._unsent:
            os.set_blocking(fd, False)

    def carry(self, stop):
        while not stop.is_set():
            with_output = [fd for fd, data in self._unsent.items() if data]
            readable, writable, _ = select.select([self._host, self._board], with_output, [], 0.05)
            with contextlib.suppress(OSError):
                for fd in writable:
                    written = os.write(fd, self._unsent[fd][: self._random.randint(1, 700)])
                    self._unsent[fd] = self._unsent[fd][written:]
                if self._host in readable:
                    self._unsent[self._board] += self._with_losses(os.read(self._host, 4096))
                if self._board in readable:
                    self._unsent[self._host] += self._with_chatter(os.read(self._board, 4096))

    def _with_losses(self, data):
        return bytes(byte for byte in data if self._random.random() >= self._loss)

    def _with_chatter(self, data):
        cut = self._random.randrange(len(data) + 1)
        if self._random.random() < self._chatter:
            return data[:cut] + KERNEL_MESSAGE + data[cut:]
        return data


@contextlib.contextmanager
def console(script, *, loss=0.0, chatter=0.0):
    """The path of a terminal device that has `script` at its far end.

    `loss` is the chance that a typed byte is lost, and `chatter` the chance that a kernel message
    lands in a piece of output.
    """
    master, device = pty.openpty()
    tty.setraw(device)
    program, *arguments = [*OWN_NAMESPACES, "sh", "-c", script]
    environment = os.environ | {"TERM": "xterm"}
    board = pexpect.spawn(program, arguments, env=environment, preexec_fn=heed_ctrl_c)
    try:
        with in_background(SerialLine(master, board.child_fd, loss, chatter).carry):
            yield os.ttyname(device)
    finally:
        board.close(force=True)
        os.close(master)
        os.close(device)


@contextlib.contextmanager
def ser2net(device, protocol="raw"):
    """Yields the TCP port on which it serves the device."""
    port = free_port()
    telnet = {"raw": "", "telnet": "telnet,", "rfc2217": "telnet(rfc2217),"}[protocol]
    config = [
        "connection: &board",
        f"  accepter: {telnet}tcp(nodelay),127.0.0.1,{port}",
        f"  connector: serialdev(nouucplock),{device},115200n81,local",
        "  options: {chardelay: false}",
    ]
    command = ["/usr/sbin/ser2net", "-n"]
    for line in config:
        command += ["-Y", line]
    with background_program(command, **QUIET):
        eventually(lambda: is_listening(port), 60)
        yield port


class Cable:
    """A TCP relay to a port. Its present connections can be cut or frozen; new ones still work.

    Attributes:
        pause_at: The count of bytes at which it stops carrying, until this is None again.
    """

    def __init__(self, port, *, has_one_client=False, edit=bytes):
        """With `has_one_client`, a new connection ends a frozen one, as a console server may.

        All that it carries goes through `edit`.
        """
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.bytes_carried = 0
        self.pause_at = None
        self._far_port = port
        self._has_one_client = has_one_client
        self._edit = edit
        self._peers = {}  # each socket, and the one that it is joined to
        self._dropped = []
        self._orders = []  # for the thread that runs `carry`

    @property
    def is_paused(self):
        pause_at = self.pause_at
        return pause_at is not None and self.bytes_carried >= pause_at

    def cut(self):
        self._orders.append("cut")

    def freeze(self):
        """The connections neither carry nor close."""
        self._orders.append("freeze")

    def carry(self, stop):
        while not stop.is_set():
            is_paused = self.is_paused
            while self._orders:
                self._drop_connections(close=self._orders.pop(0) == "cut")
            ends = [] if is_paused else [self._server, *self._peers]
            for end in select.select(ends, [], [], 0.02)[0]:
                if end is self._server:
                    self._accept()
                elif end in self._peers:  # unless it has just been closed along with its peer
                    self._forward(end)
        for end in (self._server, *self._peers, *self._dropped):
            end.close()

    def _drop_connections(self, *, close):
        if close:
            for end in self._peers:
                end.close()
        self._dropped += self._peers
        self._peers = {}

    def _accept(self):
        near, _ = self._server.accept()
        if self._has_one_client:
            for end in self._dropped:
                end.close()
        far = socket.create_connection(("127.0.0.1", self._far_port))
        self._peers |= {near: far, far: near}
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _forward(self, end):
        with contextlib.suppress(OSError):
            if data := end.recv(1 << 16):
                self.bytes_carried += len(data)
                self._peers[end].sendall(self._edit(data))
                return
        peer = self._peers.pop(end)
        del self._peers[peer]
        end.close()
        peer.close()


class Guest:
    """An ARMv7 machine with a disk, Dropbear, adbd, a console on a TCP port and a power switch.

    Root has no password. `adbd` is the folder of that daemon's files.
    """

    def __init__(self, folder, adbd):
        self._folder = folder
        self._adbd = adbd
        self._monitor = folder / "monitor"
        self.port = free_port()
        self.console_port = free_port()
        self.adb_port = free_port()
        self.ssh = {"host": "127.0.0.1", "port": self.port, "user": "root", "config": os.devnull}
        script = Path(__file__).with_name("power_switch.py")
        switch = shlex.join([sys.executable, str(script), str(self._monitor)])
        self.power = {
            "off": f"{switch} stop",
            "on": f"{switch} system_reset cont",
            "pause": "0.1 s",
        }

    @contextlib.contextmanager
    def running(self):
        emulation = EMULATIONS["armv7"]
        image = build_image(shipped_recipe("armv7"), {})
        disk = self._folder / "disk"
        shutil.copytree(self._adbd, self._folder / "content/adbd")
        make_disk(disk, 512 << 20, self._folder / "content")
        ports = f"hostfwd=tcp:127.0.0.1:{self.port}-:22,hostfwd=tcp:127.0.0.1:{self.adb_port}-:5555"
        options = [
            *("-M", emulation.machine, "-cpu", "cortex-a7", "-smp", "2", "-m", "512"),
            *("-nodefaults", "-display", "none"),
            *("-kernel", image.kernel, "-initrd", self._initramfs_that_starts_adbd(image)),
            *("-append", f"console={emulation.console} loglevel=5 {QUICK_BOOT}"),
            *("-monitor", f"unix:{self._monitor},server=on,wait=off"),
            *("-serial", f"tcp:127.0.0.1:{self.console_port},server=on,wait=off,nodelay=on"),
            *("-netdev", f"user,id=net,restrict=on,{ports}"),
            *("-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={disk}"),
            *("-device", "virtio-net-device,netdev=net", "-device", "virtio-blk-device,drive=disk"),
        ]
        with (
            (self._folder / "qemu.log").open("wb") as log,
            running_qemu("armv7", options, output=log),
        ):
            yield

    def _initramfs_that_starts_adbd(self, image):
        start = (
            "(until [ -d /data/adbd ]; do sleep 0.3; done;"
            " exec /data/adbd/ld.so --library-path /data/adbd /data/adbd/adbd) >/dev/null 2>&1 &\n"
        )
        rest = Path(hilbench_images.__file__).with_name("overlay") / "etc/board"
        script = cpio.Entry("etc/board", stat.S_IFREG | 0o644, start.encode() + rest.read_bytes())
        path = self._folder / "initramfs"
        path.write_bytes(image.initramfs.read_bytes() + cpio.archive([script]))
        return path

    def sh(self, command):
        """What the command prints, by a way in that owes nothing to the bench."""
        with (
            socket.create_connection(("127.0.0.1", self.port), 30) as connection,
            paramiko.Transport(connection) as session,
        ):
            session.start_client(timeout=30)
            session.auth_none("root")
            channel = session.open_session()
            channel.settimeout(120)
            channel.exec_command(command)
            return channel.makefile().read().decode()

    def is_up(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), 1) as connection:
                return connection.recv(4) == b"SSH-"
        except OSError:
            return False

    def boot_id(self):
        """None while it is down."""
        with contextlib.suppress(OSError, EOFError, paramiko.SSHException):
            return (self.is_up() and self.sh("cat /proc/sys/kernel/random/boot_id")) or None
        return None

    def switch_on(self):
        subprocess.run(self.power["on"], shell=True, check=True, timeout=120)

    def leftovers(self):
        """All that is the bench's, but for its cache."""
        files_and_cgroups = (
            "find /data /var/tmp /root /tmp /run /dev/shm /sys/fs/cgroup"
            " -name 'hilbench-cache-*' -prune -o -name 'hilbench*' -print"
        )
        processes = r"cat /proc/[0-9]*/comm 2>/dev/null | grep 'hilbench\|specimen'"
        disks = "ls /sys/block | grep dm-; losetup -a"
        alignment_mode = "grep 'User faults.*signal' /proc/cpu/alignment"
        return self.sh(f"{files_and_cgroups}; {processes}; {disks}; {alignment_mode}").split()
