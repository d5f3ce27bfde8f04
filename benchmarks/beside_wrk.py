"""HTTP latency as the bench measures it on `local`, beside wrk's on the same server.

It needs Debian's wrk. The two take turns, so that the host's drift falls on both alike.
"""

import re
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from _common import Row, figures, progress, run_parts, run_suite, write_suite

from hilbench._tools.debian_root import unpack_into
from hilbench_base.processes import background_program, run_program
from hilbench_base.units import parse_quantity

_ROUNDS = 5
_CLIENTS = (1, 8)
_SECONDS = 2  # of each turn, roughly
_LIGHTTPD_CONFIG = """server.document-root = "{folder}"
server.bind = "127.0.0.1"
server.port = {port}
mimetype.assign = (".json" => "application/json")
"""
# Stands for a model: each request takes a millisecond of work, on the server's one thread.
_WORKER = """import asyncio, sys, time
REPLY = b"HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\n{}"
class Worker(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport
    def data_received(self, data):
        end = time.perf_counter() + 0.001
        while time.perf_counter() < end:
            pass
        self.transport.write(REPLY)
loop = asyncio.new_event_loop()
loop.run_until_complete(loop.create_server(Worker, "127.0.0.1", int(sys.argv[1])))
loop.run_forever()
"""


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _await_port(port: int) -> None:
    for _ in range(1000):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    sys.exit("the server did not start")


def _wrk(script: Path, port: int, clients: int) -> tuple[float, float]:
    """Its median latency, and its requests a second."""
    options = ["--latency", "-t1", f"-c{clients}", f"-d{_SECONDS}s"]
    with background_program([script]):
        _await_port(port)
        output = run_program(["wrk", *options, f"http://127.0.0.1:{port}/status.json"], 60).stdout
    found = re.search(r"50%\s+(\S+).*Requests/sec:\s+(\S+)", output, re.DOTALL)
    if not found or "Non-2xx" in output:
        sys.exit(output)
    return parse_quantity(found[1], "s"), float(found[2])


def _bench(script: Path, port: int, clients: int, count: int) -> tuple[float, float]:
    subject = {"binary": str(script), "via": "http", "socket": port}
    scenario = {"kind": "latency", "requests": "requests.txt", "clients": clients, "repeat": count}
    record = run_suite(write_suite(script.parent, subject, [scenario]), "local")
    return figures(record, "latency_p50")[0], figures(record, "throughput")[0]


def _compare(folder: Path, command: str, port: int) -> Iterator[Row]:
    if not shutil.which("wrk"):
        sys.exit("this needs wrk: apt-get install wrk")
    script = folder / "server.sh"
    script.write_text(f"#!/bin/sh\nexec {command} 2>/dev/null\n")
    script.chmod(0o755)
    (folder / "requests.txt").write_text("GET /status.json\n")
    yield "clients", "wrk µs", "bench µs", "difference", "wrk /s", "bench /s"
    for clients in _CLIENTS:
        theirs, ours = [], []
        for number in range(1, _ROUNDS + 1):
            progress(f"{clients} clients: round {number} of {_ROUNDS}")
            theirs.append(_wrk(script, port, clients))
            count = min(round(theirs[-1][1] * _SECONDS), 50_000)
            ours.append(_bench(script, port, clients, count))
        their_time, their_rate = map(median, zip(*theirs, strict=True))
        our_time, our_rate = map(median, zip(*ours, strict=True))
        difference = f"{(our_time - their_time) * 1e6:+.0f} µs, {our_time / their_time - 1:+.1%}"
        times = round(their_time * 1e6), round(our_time * 1e6)
        yield clients, *times, difference, round(their_rate), round(our_rate)


def lighttpd(folder: Path) -> Iterator[Row]:
    """Debian's, serving a small file."""
    port, tree = _free_port(), folder / "debian"
    unpack_into(tree, "bookworm", "x86_64", ["lighttpd"])
    (folder / "status.json").write_text('{"status": "ok"}')
    (folder / "lighttpd.conf").write_text(_LIGHTTPD_CONFIG.format(folder=folder, port=port))
    libraries = tree / "usr/lib/x86_64-linux-gnu"
    loader = next(tree.rglob("ld-linux-x86-64.so.2"))
    search = f"{libraries}:{tree}/lib/x86_64-linux-gnu"
    options = f"-D -f {folder}/lighttpd.conf -m {tree}/usr/lib/lighttpd"
    command = f"{loader} --library-path {search} {tree}/usr/sbin/lighttpd {options}"
    return _compare(folder, command, port)


def worker(folder: Path) -> Iterator[Row]:
    port = _free_port()
    (folder / "worker.py").write_text(_WORKER)
    return _compare(folder, f"{sys.executable} {folder}/worker.py {port}", port)


if __name__ == "__main__":
    run_parts([lighttpd, worker])
