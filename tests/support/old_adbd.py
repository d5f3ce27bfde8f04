"""A stand-in for the adbd of a cheap board, which dates from Android 4.

    old_adbd.py PORT [unauthorised | mute | SHELL]

It has no features, and no service but `shell:`, which is a terminal with the kernel's defaults. A
packet holds at most 4 KiB and has a checksum, and each write waits for its acknowledgement.
"""

import contextlib
import os
import pty
import select
import socket
import struct
import sys

HEADER = struct.Struct("<4s5I")  # command, two arguments, length, checksum, inverted command
VERSION = 0x01000000
PAYLOAD = 4096
AUTH_TOKEN = 1
AUTH_SIGNATURE = 2


class Connection:
    """One adb server's. A shell's id is the descriptor of its terminal."""

    def __init__(self, link, mode):
        self._link = link
        self._mode = mode
        self._peers = {}  # the server's id for each shell
        self._untyped = {}
        self._acknowledged = set()

    def serve(self):
        try:
            while True:
                readable, writable, _ = select.select(
                    [self._link, *self._acknowledged], self._untyped, []
                )
                for shell in writable:
                    self._type(shell)
                for shell in self._acknowledged.intersection(readable):
                    self._show(shell)
                if self._link in readable:
                    self._receive()
        finally:
            for shell in list(self._peers):
                self._close(shell)

    def _send(self, command, first, second, data=b""):
        inverted = int.from_bytes(command, "little") ^ 0xFFFFFFFF
        self._link.sendall(
            HEADER.pack(command, first, second, len(data), sum(data), inverted) + data
        )

    def _receive(self):
        header = self._link.recv(HEADER.size, socket.MSG_WAITALL)
        command, peer, shell, size, checksum, _ = HEADER.unpack(header)
        data = self._link.recv(size, socket.MSG_WAITALL) if size else b""
        if size > PAYLOAD or checksum != sum(data):
            raise ConnectionError
        if self._mode == "mute":
            return
        if self._mode == "unauthorised":  # it knows no key, and nobody accepts the one offered
            if command == b"CNXN" or (command, peer) == (b"AUTH", AUTH_SIGNATURE):
                self._send(b"AUTH", AUTH_TOKEN, 0, os.urandom(20))
        elif command == b"CNXN":
            self._send(b"CNXN", VERSION, PAYLOAD, b"device::\0")
        elif command == b"OPEN":
            self._open(peer, data.rstrip(b"\0"))
        elif self._peers.get(shell) != peer:
            return
        elif command == b"WRTE":
            self._untyped[shell] = self._untyped.get(shell, b"") + data
        elif command == b"OKAY":
            self._acknowledged.add(shell)
        elif command == b"CLSE":
            self._close(shell)

    def _open(self, peer, service):
        if not service.startswith(b"shell:"):
            self._send(b"CLSE", 0, peer)
            return
        pid, shell = pty.fork()
        if not pid:
            os.execlp(self._mode, "sh", "-c", service.removeprefix(b"shell:"))
        os.set_blocking(shell, False)
        os.set_inheritable(shell, False)
        self._peers[shell] = peer
        self._acknowledged.add(shell)
        self._send(b"OKAY", shell, peer)

    def _type(self, shell):
        data = self._untyped.pop(shell)
        with contextlib.suppress(OSError):
            data = data[os.write(shell, data) :]
        if data:
            self._untyped[shell] = data
        else:
            self._send(b"OKAY", shell, self._peers[shell])

    def _show(self, shell):
        try:
            data = os.read(shell, PAYLOAD)
        except BlockingIOError:
            return
        except OSError:
            self._send(b"CLSE", shell, self._peers[shell])
            self._close(shell)
            return
        self._acknowledged.remove(shell)
        self._send(b"WRTE", shell, self._peers[shell], data)

    def _close(self, shell):
        del self._peers[shell]
        self._untyped.pop(shell, None)
        self._acknowledged.discard(shell)
        os.close(shell)


def main(port, mode="sh"):
    with socket.create_server(("127.0.0.1", int(port))) as server:
        while True:
            link, _ = server.accept()
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with link, contextlib.suppress(OSError, struct.error):
                Connection(link, mode).serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
