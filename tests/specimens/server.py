"""A server whose every reply is spelt out by its request.

    server.py PORT-OR-PATH PROTOCOL [one-at-a-time]

Under `http`, a path is a list of steps such as /head/sleep=0.3/body. Each other protocol is a
function below.
"""

import os
import socket
import struct
import sys
import threading
import time

BODY = b"hello"
FIXED = {
    "head": b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n",
    "old": b"HTTP/1.0 200 OK\r\n\r\n",
    "closing": b"HTTP/1.1 200 OK\r\nconnection: Close\r\nContent-Length: 5\r\n\r\n",
    "chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
    "events": b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: connected\n\n",
    "continue": b"HTTP/1.1 100 Continue\r\n\r\n",
    "missing": b"HTTP/1.1 404 Not Found\r\nContent-Length: 5\r\n\r\n",
    "body": BODY,
    "chunk": b"5\r\nhello\r\n",
    "last": b"0\r\n\r\n",
    "event": b"data: hello\n\n",
    "half-event": b"data: hel",
    "comment": b": still here\n\n",
    "done": b"data: [DONE]\n\n",
}
meeting = {}


def sized(body):
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def http(connection, stream):
    is_first = True
    while head := stream.readline():
        while (line := stream.readline()).strip():
            head += line
        length = head.lower().partition(b"content-length:")[2].split()[:1]
        body = stream.read(int(length[0]) if length else 0)
        for step in head.split()[1].decode().partition("?")[0].split("/")[1:]:
            name, _, value = step.partition("=")
            if name == "close" or (name == "only-first" and not is_first):
                return
            if name != "only-first":
                http_step(connection, name, value, head, body)
        is_first = False


def http_step(connection, name, value, head, body):
    if name == "sleep":
        time.sleep(float(value))
    elif name == "meet":  # goes on only when that many requests are here at once
        meeting.setdefault("all", threading.Barrier(int(value))).wait()
    elif name == "echo":
        connection.sendall(sized(body))
    elif name == "request":
        connection.sendall(sized(head + body))
    elif name == "port":
        connection.sendall(sized(b"%d" % connection.getpeername()[1]))
    elif name == "reset":
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    elif name == "abort":
        os.abort()
    elif name == "forever":
        while True:
            connection.sendall(FIXED[value] * 1000)
    else:
        connection.sendall(FIXED[name])


def once(connection, stream):
    """Answers one line, in two, and closes."""
    connection.sendall(b"you said\n" + stream.readline())


def line(connection, stream):
    """Answers one line, and waits for the client to close."""
    connection.sendall(stream.readline())
    stream.read()


def lines(connection, stream):
    for request in stream:
        connection.sendall(request)


def reverse(connection, stream):
    """Reads to the end of the stream."""
    connection.sendall(stream.read()[::-1])


def sum32(connection, stream):
    """Answers a big-endian length and that many bytes with their sum, framed the same way."""
    while prefix := stream.read(4):
        total = b"%d" % sum(stream.read(int.from_bytes(prefix, "big")))
        connection.sendall(len(total).to_bytes(4, "big") + total)


def pairs(connection, stream):
    while pair := stream.read(2):
        connection.sendall(pair[::-1])


def serve(connection):
    with connection, connection.makefile("rb") as stream:
        globals()[sys.argv[2]](connection, stream)


def main():
    address = sys.argv[1]
    if address.isdigit():
        server = socket.create_server(("127.0.0.1", int(address)))
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        server = socket.create_server(address, family=socket.AF_UNIX, backlog=1)
    while True:
        connection = server.accept()[0]
        if "one-at-a-time" in sys.argv:
            serve(connection)
        else:
            threading.Thread(target=serve, args=[connection], daemon=True).start()


main()
