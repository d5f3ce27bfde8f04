"""A signed Debian mirror with one package, served on loopback behind a password."""

import base64
import contextlib
import functools
import hashlib
import http.server
import subprocess
import threading
from pathlib import Path
from typing import NamedTuple

from support.user_files import put

CONTROL = "Package: greeter\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: test\n"
PASSWORD = "s3cret"


class Mirror(NamedTuple):
    folder: Path
    url: str
    keyring: Path
    armoured_keyring: Path
    other_keyring: Path


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {login}":
            return self.send_error(401)
        return super().do_GET()

    def log_message(self, *_):
        pass


def _gpg(home, *arguments):
    command = ["gpg", "--homedir", home, "--batch", "--passphrase", "", *arguments]
    return subprocess.run(command, check=True, capture_output=True).stdout


def _publish(folder):
    put(folder, {"greeter/DEBIAN/control": CONTROL, "greeter/usr/share/greeting": "hello"})
    package = folder / "greeter_1.0_all.deb"
    subprocess.run(
        ["dpkg-deb", "--root-owner-group", "-b", folder / "greeter", package], check=True
    )
    content = package.read_bytes()
    index = (
        f"{CONTROL}Filename: {package.name}\nSize: {len(content)}\n"
        f"SHA256: {hashlib.sha256(content).hexdigest()}\n"
    )
    release = (
        "Suite: stable\nCodename: bookworm\nDate: Sat, 10 Jun 2023 00:00:00 UTC\n"
        "Architectures: armhf\nComponents: main\nSHA256:\n"
        f" {hashlib.sha256(index.encode()).hexdigest()} {len(index)} main/binary-armhf/Packages\n"
    )
    put(folder / "dists/bookworm", {"main/binary-armhf/Packages": index, "Release": release})
    return folder / "dists/bookworm/Release"


@contextlib.contextmanager
def serving_mirror(folder, keys):
    release = _publish(folder)
    try:
        for name in ("ours", "other"):
            _gpg(keys, "--quick-generate-key", name, "ed25519", "sign", "never")
            (keys / f"{name}.pgp").write_bytes(_gpg(keys, "--export", name))
        (keys / "ours.txt").write_bytes(_gpg(keys, "--armor", "--export", "ours"))
        _gpg(keys, "-u", "ours", "-o", release.with_name("InRelease"), "--clearsign", release)
    finally:
        subprocess.run(["gpgconf", "--homedir", keys, "--kill", "gpg-agent"], check=False)
    handler = functools.partial(_Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}"
        yield Mirror(folder, url, keys / "ours.pgp", keys / "ours.txt", keys / "other.pgp")
        server.shutdown()
