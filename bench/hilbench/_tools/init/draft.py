"""A suite that is being put together, and its text in YAML."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from hilbench._suite.suite import Suite, load_suite
from hilbench_base.errors import UsageError
from hilbench_base.output import write_output
from hilbench_base.text import printable

# A Path is on the host, and is written relative to the suite.
Value = str | int | Path | Sequence[str] | Sequence[Path] | Mapping[str, str]

_COMMENT_COLUMN = 30
_PLAIN = re.compile(r"[\w./][\w./-]*|[0-9.]+ (%|\w+)")


@dataclass
class Section:
    """The subject, or one scenario. Comments are the bench's own words, never the user's."""

    keys: dict[str, Value]
    limits: dict[str, str] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)  # beside a key or a limit
    hints: list[str] = field(default_factory=list)  # lines that are commented out, at its end


@dataclass
class Draft:
    """A whole suite."""

    path: Path
    subject: Section
    scenarios: list[Section]
    heading: Sequence[str] = ()
    suggestions: Sequence[Section] = ()  # scenarios that are commented out

    def text(self) -> str:
        lines = [f"# {_one_line(line)}" for line in self.heading]
        lines += ["subject:", *(f"  {line}" for line in self._lines(self.subject))]
        lines += ["", "scenarios:"]
        for scenario in self.scenarios:
            lines += [*(f"  {line}" for line in self._item(scenario)), ""]
        for scenario in self.suggestions:
            lines += [*(f"  # {line}" for line in self._item(scenario)), ""]
        return "\n".join(lines)

    def write(self) -> None:
        write_output(self.path, self.text().encode())

    def load(self) -> Suite:
        """It is read from beside its place, for its paths. An error names the key at fault."""
        copy = self.path.with_name(f".{self.path.name}.{os.getpid()}.trial")
        try:
            write_output(copy, self.text().encode())
            return load_suite(copy)
        except UsageError as error:
            raise without_position(error) from None
        finally:
            if copy.exists():
                copy.unlink()

    def _item(self, section: Section) -> list[str]:
        first, *rest = self._lines(section)
        return [f"- {first}", *(f"  {line}" for line in rest)]

    def _lines(self, section: Section) -> Iterator[str]:
        def line(key: str, value: Value, indent: str = "") -> str:
            text = f"{indent}{key}: {self._as_yaml(value)}"
            if key not in section.comments:
                return text
            return f"{text.ljust(_COMMENT_COLUMN)}  # {_one_line(section.comments[key])}"

        for key, value in section.keys.items():
            yield line(key, value)
        if section.limits:
            yield "limits:"
        for name, limit in section.limits.items():
            yield line(name, limit, "  ")
        for hint in section.hints:
            yield f"# {_one_line(hint)}"

    def _as_yaml(self, value: Value) -> str:
        """On one line."""
        if isinstance(value, int):
            return str(value).lower()
        if isinstance(value, Path):
            return _scalar(self._relative(value))
        if isinstance(value, str):
            return _scalar(value)
        if isinstance(value, Mapping):
            pairs = (f"{_scalar(name)}: {_scalar(text)}" for name, text in value.items())
            return f"{{{', '.join(pairs)}}}"
        return f"[{', '.join(map(self._as_yaml, value))}]"

    def _relative(self, path: Path) -> str:
        """Its last part is kept, since a program may act on the name of a link to it."""
        whole = path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
        relative = os.path.relpath(whole, self.path.parent.resolve())
        return f"./{relative}" if relative.startswith("~") else relative


def without_position(error: UsageError) -> UsageError:
    """The file and line of a draft mean nothing to the user."""
    return UsageError(re.sub(r"^.*?\.[0-9]+\.trial(:[0-9]+)?: ", "", str(error), flags=re.DOTALL))


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def _scalar(text: str) -> str:
    """Quoted where any reader of YAML would take it for something else, as `no` or `007`."""
    style = "'" if text.isprintable() else '"'
    if _PLAIN.fullmatch(text):
        style = ""
    dumped = yaml.safe_dump(text, default_style=style, allow_unicode=True, width=math.inf)
    return dumped.removesuffix("\n...\n").removesuffix("\n")
