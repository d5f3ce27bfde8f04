"""What a file of examples says, in any of its formats, before that is checked."""

from dataclasses import dataclass, field
from pathlib import Path

from hilbench_base.errors import UsageError
from hilbench_base.tables import Row

_MAX_ROWS = 100_000


@dataclass
class ExampleRows:
    """Texts and replies are apart, since in YAML each has a line of its own for errors to cite."""

    texts: list[Row] = field(default_factory=list)  # with the cells `text` and `intent`
    replies: list[Row] = field(default_factory=list)  # with the cells `reply` and `intent`
    warnings: list[str] = field(default_factory=list)

    def add_text(self, line: int, intent: str, text: str) -> None:
        self.texts.append(Row(line, {"text": text, "intent": intent}))

    def add_reply(self, line: int, intent: str, reply: str) -> None:
        """A blank one is no reply."""
        if reply.strip():
            self.replies.append(Row(line, {"reply": reply, "intent": intent}))

    def check_size(self, path: Path, line: int) -> None:
        """A YAML alias can repeat a long list many times in a small file."""
        if len(self.texts) + len(self.warnings) > _MAX_ROWS:
            raise UsageError(f"{path}:{line}: more than {_MAX_ROWS:,} rows; take a sample")
