"""A program for `hilbench init` to work out. Its arguments are steps, which it takes in order.

PROTOCOL=ADDRESS  listens: on PORT, HOST,PORT or a path. Each protocol is a function below
fork              becomes a daemon
sleep=SECONDS
load=SECONDS      the same, while HTTP answers 503
say=TEXT          with strftime's fields, and {random} for a word that differs at each start
"""

import os
import random
import socket
import sys
import threading
import time

state = {"is_loading": False}


def http(connection, stream):
    path = stream.readline().split()[1]
    while stream.readline().strip():
        pass
    status = b"200 OK" if path == b"/ok" else b"403 Forbidden"
    if state["is_loading"]:
        status = b"503 Service Unavailable"
    connection.sendall(b'HTTP/1.0 %s\r\n\r\n{"path": "%s"}' % (status, path))


def resp(connection, stream):
    for line in stream:
        connection.sendall(b"+PONG\r\n" if line == b"PING\r\n" else b"-ERR unknown command\r\n")


def echo(connection, stream):
    for line in stream:
        connection.sendall(line)


def console(connection, stream):
    connection.sendall(b"Welcome\ndev> ")
    for line in stream:
        connection.sendall(line + b"dev> ")


def bind(address):
    host, _, port = address.rpartition(",")
    if not port.isdigit():
        path = address.replace("~", os.environ["HOME"]).replace("@", "\0")
        return socket.create_server(path, family=socket.AF_UNIX)
    if ":" in host:
        family = socket.AF_INET6
        return socket.create_server((host, int(port)), family=family, dualstack_ipv6=host == "::")
    return socket.create_server((host or "127.0.0.1", int(port)))


def serve(server, protocol):
    while True:
        try:
            with server.accept()[0] as connection, connection.makefile("rb") as stream:
                protocol(connection, stream)
        except (OSError, IndexError):
            pass


for step in sys.argv[1:]:
    name, _, value = step.partition("=")
    if name == "fork":
        if os.fork():
            os._exit(0)
        os.setsid()
    elif name == "sleep":
        time.sleep(float(value))
    elif name == "load":
        state["is_loading"] = True
        time.sleep(float(value))
        state["is_loading"] = False
    elif name == "say":
        word = "".join(random.choices("bcdfghklmnpqrstvwxz", k=12))
        print(time.strftime(value).format(random=word), flush=True)
    else:
        threading.Thread(target=serve, args=[bind(value), globals()[name]], daemon=True).start()
threading.Event().wait()
