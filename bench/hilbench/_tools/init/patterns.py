"""Patterns for a ready line and a prompt, which must hold on another day and another machine.

Two starts a second apart agree on the month and the host, so a pattern keeps only plain words, and
drops those that are known to change.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

_MOST_WORDS = 8
_MOST_LINES = 200  # that are tried as the ready line
_LONGEST_LINE = 1000  # characters that are looked at
_LONGEST_PROMPT = 200
_LONGEST_TEXT = 60  # of a word, or of what stands between two

# These take the place of each character that is masked, so positions stay as they were.
_CHANGING = "\0"  # part of a word
_INVISIBLE = "\x1f"  # parts two words

_ESCAPE_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*\a?)")
_TOKEN = re.compile(r"""[^\s"'`,;=()\[\]{}<>|]+""")
_PLAIN_WORD = re.compile(r"[-*#:.!?$%+]*(?P<letters>[^\W\d]+(-[^\W\d]+)*)[-*#:.!?$%+…。！]*")
_CALENDAR_WORD = re.compile(
    r"""jan(uary)? | feb(ruary)? | mar(ch)? | apr(il)? | may | june? | july? | aug(ust)?
      | sep(t|tember)? | oct(ober)? | nov(ember)? | dec(ember)?
      | (mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?
      | morning | afternoon | evening | night | utc | gmt | [ap]m | (星期|周). | [上下]午""",
    re.VERBOSE | re.IGNORECASE,
)
# Words that change with the numbers beside them.
_CHANGING_PHRASES = [
    # A date in any language: Mi 30. Dez 2026, Dez 30 08:15.
    re.compile(
        r"\b([^\W\d]{2,3}\.?,? +){0,2}\d\d?\.?,? +([^\W\d]{3,10}\.?,? +)?(\d{4}\b|\d\d?:\d\d)"
    ),
    re.compile(r"\d:\d\d([.,]\d+)? +([AP]M +)?([A-Z]{2,4}T|MSK|Z)\b"),  # a time zone
    re.compile(r"\d +([nµμum]?s|secs?|(milli)?seconds?|min(ute)?s?|[kmg]i?b|bytes?)\b", re.I),
    re.compile(r"""\b(host|user)(name)?["']?[=:] ?["']?[^\s"',]+""", re.IGNORECASE),
]
_NAMES_OF_ANY_MACHINE = ("localhost", "root", "nobody")
_SAYS_READY = re.compile(r"(?<!not )\b(ready|listening)\b", re.IGNORECASE)
PLAINLY_READY = re.compile(r"\^?ready\$?", re.IGNORECASE)  # as a line, or as its pattern
_PROMPT_END = re.compile(r"[>$#%:?\])»❯][\s\x1f]*$")


@dataclass(frozen=True)
class Vocabulary:
    """Which words may stand in a pattern."""

    excluded: Sequence[str] = ()  # the host's name, and the user's arguments and variables
    other_output: str | None = None  # of another start, which must have each word too

    def mask(self, line: str) -> str:
        """The line, with what is known to change blotted out."""
        line = _ESCAPE_SEQUENCE.sub(lambda match: _INVISIBLE * len(match[0]), line)
        texts = [text for text in (*self.excluded, *_NAMES_OF_ANY_MACHINE) if text.strip()]
        phrases = [re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])") for text in texts]
        masked = list(line)
        for phrase in (*phrases, *_CHANGING_PHRASES):
            for match in phrase.finditer(line):
                masked[match.start() : match.end()] = _CHANGING * len(match[0])
        return "".join(masked)

    def is_lasting(self, token: str) -> bool:
        word = _PLAIN_WORD.fullmatch(token)
        if not word or len(token) > _LONGEST_TEXT:
            return False
        if any(_CALENDAR_WORD.fullmatch(part) for part in re.split("[-_]", word["letters"])):
            return False
        return self.other_output is None or token in self.other_output

    def split(self, masked: str) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
        """The words that last, and the tokens that may change. Bare punctuation is neither."""
        tokens = [each for each in _TOKEN.finditer(masked) if re.search(r"[\w\0/~]", each[0])]
        lasting = [token for token in tokens if self.is_lasting(token[0])]
        return lasting, [token for token in tokens if token not in lasting]


def _literal(text: str) -> str:
    """re.escape would also escape spaces and dashes, which are easier to read as they are."""
    escaped = re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in escaped)


def _between_words(gap: str) -> str:
    if re.fullmatch(" [0-9]+ ", gap):
        return " [0-9]+ "
    if re.search(r"[\w/~]|  ", gap) or not gap.isprintable() or len(gap) > _LONGEST_TEXT:
        return ".*"
    return _literal(gap)


def _patterns_for(line: str, vocabulary: Vocabulary) -> list[str]:
    """The plainest first."""
    masked = vocabulary.mask(line[:_LONGEST_LINE])
    words = vocabulary.split(masked)[0][:_MOST_WORDS]
    if not any(len(word[0]) > 1 for word in words):
        return []
    pattern = _literal(words[0][0])
    for before, word in pairwise(words):
        pattern += _between_words(masked[before.end() : word.start()]) + _literal(word[0])
    anchored = f"^{pattern}" if words[0].start() == 0 else pattern
    whole = f"{anchored}$" if words[-1].end() == len(line) else anchored
    # One word alone would also match `NOT READY`.
    return [anchored, whole] if len(words) == 1 else [pattern, anchored, whole]


def _last_new_line(lines: Sequence[str], others: Sequence[str], vocabulary: Vocabulary) -> str:
    """The pattern for the last line that no earlier one resembles, or else nothing."""
    for index in list(reversed(range(len(lines))))[:_MOST_LINES]:
        for pattern in _patterns_for(lines[index], vocabulary):
            if not any(re.search(pattern, line) for line in (*lines[:index], *others)):
                return pattern
    return ""


def _whole_lines(output: str) -> list[str]:
    return [line.removesuffix("\r") for line in output.split("\n")[:-1]]


def ready_pattern(stdout: str, stderr: str, vocabulary: Vocabulary) -> str | None:
    """For the line after which a program waited, given all that it had printed by then."""
    output, errors = _whole_lines(stdout), _whole_lines(stderr)
    for line in (*output, *errors):
        if PLAINLY_READY.fullmatch(line):
            return f"^{_literal(line)}"
    # The order of lines on two streams is not known. A program may also log each line to both.
    found = [
        _last_new_line(output, errors, vocabulary),
        _last_new_line(errors, output, vocabulary),
        _last_new_line(output, (), vocabulary),
    ]
    return _first(filter(_SAYS_READY.search, found)) or _first(found)


def _first(patterns: Iterable[str]) -> str | None:
    return next(filter(None, patterns), None)


def unfinished_line(output: str) -> str:
    return output.rpartition("\n")[2]


def looks_like_prompt(line: str) -> bool:
    """By its last mark, unless it is a progress bar."""
    visible = Vocabulary().mask(line)
    is_progress = "\r" in line or bool(re.search(r"[0-9] ?%", visible))
    return len(line) <= _LONGEST_PROMPT and not is_progress and bool(_PROMPT_END.search(visible))


def prompt_pattern(prompt: str, vocabulary: Vocabulary) -> str | None:
    """All of a prompt that never changes, or else the punctuation that ends it."""
    if not prompt.strip() or len(prompt) > _LONGEST_PROMPT:
        return None
    masked = vocabulary.mask(prompt)
    if not vocabulary.split(masked)[1]:
        return f"^{_literal(prompt)}$"
    ending = re.search(r"[^\w\0/~]*$", masked)
    if not ending or not ending[0].strip():
        return None
    return f"{_literal(prompt[ending.start() :])}$"
