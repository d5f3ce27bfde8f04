"""What the user said of the program."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hilbench._subject.routes.base import INPUT
from hilbench._subject.settings import LaunchSettings
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError

_SUBJECT_KEYS = LaunchSettings.model_fields.keys() - {"args", "env", "headers"}
_ACCURACY_KEYS = {
    *("answer", "sample", "seed", "tolerance", "candidates", "k", "error_rates"),
    *("ignore_case", "ignore_punctuation", "out_of_scope", "out_of_scope_reply"),
}
_NAMES_A_SECRET = re.compile(r"[-\w]*(pass|pwd|secret|token|key|auth)[-\w]*", re.IGNORECASE)
_SHORTEST_SECRET = 4  # characters; hiding every `1` or `on` would garble a message
_HIDDEN = "***"


@dataclass(frozen=True)
class InitOptions:
    """The command line. `settings` are keys of the subject or of the accuracy scenario, as text."""

    binary: Path
    out: Path
    args: Sequence[str] = ()
    files: Sequence[Path] = ()
    libraries: Sequence[Path] = ()
    root: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    requests: Path | None = None
    request_lines: Sequence[str] = ()
    dataset: Path | None = None
    settings: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_text()
        for key in self.settings:
            if key not in _SUBJECT_KEYS | _ACCURACY_KEYS:
                advice = suggest(key, _SUBJECT_KEYS | _ACCURACY_KEYS)
                raise UsageError(f"--set {key}: unknown key; {advice}")
            if key in _ACCURACY_KEYS and not self.dataset:
                raise UsageError(f"`{key}` is for the answers to a data set; add --dataset")
        if self.requests and self.request_lines:
            raise UsageError("give --request or --requests, not both")
        if any(not line.strip() or len(line.splitlines()) > 1 for line in self.request_lines):
            raise UsageError("--request: a request is one line of text; give the option for each")
        has_requests = self.requests or self.request_lines or self.dataset
        if self.mentions(INPUT) and not has_requests:
            fix = "add --request, --requests or --dataset"
            raise UsageError(f"{INPUT} stands for each request, and there is none; {fix}")

    def _check_text(self) -> None:
        paths = [self.binary, self.root, self.requests, self.dataset, *self.files, *self.libraries]
        values = [*self.env.values(), *self.headers.values(), *self.settings.values()]
        for text in (*map(str, paths), *self.args, *self.request_lines, *values):
            if re.search("[\ud800-\udfff]", text):
                raise UsageError("a suite is UTF-8, and a name or value on this line is not")

    @property
    def subject_settings(self) -> dict[str, str]:
        return {key: text for key, text in self.settings.items() if key in _SUBJECT_KEYS}

    @property
    def accuracy_settings(self) -> dict[str, str]:
        return {key: text for key, text in self.settings.items() if key in _ACCURACY_KEYS}

    def mentions(self, part: str) -> bool:
        """Whether an argument or a variable holds that text."""
        return any(part in text for text in (*self.args, *self.env.values()))

    @property
    def secrets(self) -> list[str]:
        """What may be a password, longest first."""
        found = [*self.env.values(), *self.headers.values()]
        found += [value.rpartition(" ")[2] for value in self.headers.values()]  # after `Bearer`
        for before, argument in zip(["", *self.args], self.args, strict=False):
            name, _, value = argument.partition("=")
            if before.startswith("-") and _NAMES_A_SECRET.fullmatch(before):
                found.append(argument)
            if _NAMES_A_SECRET.fullmatch(name):
                found.append(value)
            found += re.findall(r"://[^/:@]*:([^/]+)@", argument)
        long_enough = {text for text in found if len(text) >= _SHORTEST_SECRET}
        return sorted(long_enough, key=lambda text: (-len(text), text))

    def hide_secrets(self, message: str) -> str:
        """The message may have quoted one, with escapes, and cut it short."""
        for secret in self.secrets:
            for form in (secret, repr(secret)[1:-1], repr(f"{secret}'\"")[1:-4]):
                message = message.replace(form, _HIDDEN)
                for length in range(min(len(form), len(message)), 1, -1):
                    message = message.replace(f"{form[:length]}...", f"{_HIDDEN}...")
        return message


def parse_pairs(option: str, pairs: Sequence[str], separator: str = "=") -> dict[str, str]:
    """Of `NAME=VALUE` or `NAME: VALUE`. A message never quotes one, since it may be a password."""
    parsed = {}
    for pair in pairs:
        name, found, value = pair.partition(separator)
        if not found or not re.fullmatch(r"\w[\w.-]*", name):
            raise UsageError(f"{option}: give a name, then '{separator}', then its value")
        if name in parsed:
            raise UsageError(f"{option} {name}: is given twice; keep one")
        parsed[name] = value.strip() if separator == ":" else value
    return parsed
