"""Gives commands to a QEMU monitor: power_switch.py SOCKET COMMAND...

It waits for the prompt after each, since QEMU drops what it has not read when the line is hung up.
"""

import socket
import sys

from pexpect.socket_pexpect import SocketSpawn

path, *commands = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(path)
    monitor = SocketSpawn(connection, timeout=50)
    monitor.expect_exact("(qemu) ")
    for command in commands:
        monitor.sendline(command)
        monitor.expect_exact("(qemu) ")
