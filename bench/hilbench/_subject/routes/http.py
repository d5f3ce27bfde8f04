"""Requests and replies in HTTP/1.1, on a TCP port or a Unix socket."""

import json
import mimetypes
import re
import urllib.parse
from pathlib import Path
from typing import NamedTuple

from hilbench._probe.script import Script
from hilbench._subject.routes.base import INPUT, Route
from hilbench._subject.routes.encoding import Unsendable, from_escaped, from_file, from_hex
from hilbench_base.config import NestedError
from hilbench_base.text import quote

# A line may be copied from a log or a browser, with an address before it and a version after it.
_REQUEST = re.compile(
    r"""\s* (?: (?P<method>[A-Za-z]+) \s+ )?
    (?: http://[^/\s]+ )? (?P<path>/\S*)
    (?: \s+ HTTP/1\.[01] )? (?: \s+ (?P<body>.*) )?""",
    re.VERBOSE | re.DOTALL,
)
_FORM = re.compile(rb"[\w.%+-]+=[^&\s]*(&[\w.%+-]+=[^&\s]*)*")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_PATH_CHARACTERS = "!#$%&'()*+,/:;=?@[]~"  # besides letters and digits, those that are not encoded
_OWN_HEADERS = ("content-length", "transfer-encoding")
_BODILESS_METHODS = ("GET", "HEAD")


def check_headers(headers: dict[str, str]) -> dict[str, str]:
    """A message never quotes a value, which may be a password."""
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a header's name is one word, as in `Accept: application/json`")
        if name.lower() in _OWN_HEADERS:
            raise NestedError((name,), "the bench sets this header itself; remove it")
        if re.search(r"[\r\n]", value.strip()):
            raise NestedError((name,), "a header's value must be one line")
    return headers


class _Request(NamedTuple):
    """A request line, taken apart."""

    method: str
    path: str
    body: str
    file: str | None  # whose content is sent in place of the body


def _split(line: str) -> _Request | None:
    match = _REQUEST.fullmatch(line)
    if not match:
        return None
    method, path, body = (match["method"] or "GET").upper(), match["path"], match["body"] or ""
    if body.startswith("@") and not body.startswith("@@"):
        return _Request(method, path, "", body[1:].strip())
    return _Request(method, path, body.removeprefix("@"), None)


def _fill_path(template: str, text: str) -> str:
    before, mark, query = template.partition("?")
    # At the very start of the path, the text may be all of it, with a query of its own.
    is_whole = before in (INPUT, f"/{INPUT}") and not mark
    path = before.replace(INPUT, urllib.parse.quote(text, _PATH_CHARACTERS if is_whole else "/"))
    return path + mark + query.replace(INPUT, urllib.parse.quote(text, safe=""))


def _fill_body(template: str, text: str) -> str:
    """The text stays text, within a JSON string or a form's field."""
    if _FORM.fullmatch(template.encode()):
        return template.replace(INPUT, urllib.parse.quote_plus(text))
    before = template.partition(INPUT)[0]
    if _looks_like_json(before) and '"' in _JSON_STRING.sub("", before):
        text = json.dumps(text, ensure_ascii=False)[1:-1]
    return template.replace(INPUT, text)


def _looks_like_json(body: str) -> bool:
    return body.startswith(("{", "["))


class HttpRoute(Route):
    """A request is a line such as `POST /path BODY`, and its reply is the body (framing_http.c)."""

    has_connections = True

    def check_settings(self) -> None:
        if not self.settings.socket:
            raise NestedError(("via",), "needs `socket`: the TCP port on which the subject listens")

    def check_framing(self) -> None:
        """The response says where it ends."""
        if self.settings.request_encoding == "file":
            raise NestedError(("request_encoding",), "in HTTP, send a file as `POST /path @file`")

    def before_start(self, script: Script) -> None:
        is_reused = self.settings.connection == "lasting"
        script.add("use-socket", "renewed" if is_reused else "per-request", False)

    def select_framing(self, script: Script) -> None:
        script.add("use-http")

    @property
    def attaches_input(self) -> bool:
        return f"@{INPUT}" in self.settings.request_format

    def attached_file(self, request: str) -> Path | None:
        file = self._parse(request).file
        return None if file is None else self.settings.request_folder / file

    def _parse(self, request: str) -> _Request:
        template = _split(self.settings.request_format)
        if template:
            file = template.file and template.file.replace(INPUT, request)
            path, body = _fill_path(template.path, request), _fill_body(template.body, request)
            return _Request(template.method, path, body, file)
        line = self.settings.format_request(request)
        parsed = _split(line)
        if not parsed:
            forms = "`GET /path`, `POST /path BODY` or `POST /path @file`"
            raise Unsendable(f"{quote(line)} is not an HTTP request, such as {forms}")
        return parsed

    def _body(self, request: _Request) -> tuple[bytes, str]:
        """Its bytes, and their media type."""
        if request.file is not None:
            media_type = mimetypes.MimeTypes().guess_type(request.file)[0]
            content = from_file(self.settings.request_folder / request.file)
            return content, media_type or "application/octet-stream"
        if self.settings.request_encoding == "hex":
            return from_hex(request.body), "application/octet-stream"
        is_escaped = self.settings.request_encoding == "escaped"
        content = from_escaped(request.body) if is_escaped else request.body.encode()
        if _looks_like_json(request.body):
            return content, "application/json"
        if _FORM.fullmatch(content):
            return content, "application/x-www-form-urlencoded"
        return content, "text/plain; charset=utf-8"

    def frame(self, request: str) -> bytes:
        parsed = self._parse(request)
        body, media_type = self._body(parsed)
        if body and parsed.method in _BODILESS_METHODS:
            raise Unsendable(
                f"{quote(request)}: {parsed.method} takes no body; write a space in a path as %20"
            )
        socket = str(self.settings.socket)
        headers = {"Host": f"127.0.0.1:{socket}" if socket.isdigit() else "localhost"}
        if self.settings.connection == "per-request":
            headers["Connection"] = "close"
        if body:
            headers["Content-Type"] = media_type
        if parsed.method not in _BODILESS_METHODS:
            headers["Content-Length"] = str(len(body))
        fields = {
            name.lower(): f"{name}: {value.strip()}"
            for name, value in [*headers.items(), *self.settings.headers.items()]
        }
        path = urllib.parse.quote(parsed.path, _PATH_CHARACTERS)
        lines = [f"{parsed.method} {path} HTTP/1.1", *fields.values(), "", ""]
        return "\r\n".join(lines).encode() + body


ROUTES = {"http": HttpRoute}
