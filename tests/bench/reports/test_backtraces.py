"""Backtraces and profiles as text. test_page.py has them in Chromium and in the PDF."""

import pytest

from hilbench._record.backtrace import Backtrace, Frame, Thread
from hilbench._record.details import Details
from hilbench._reports import formats
from hilbench._reports.backtraces import backtrace_lines
from hilbench_base.errors import UsageError
from support import made_up
from support.made_up_failures import AWKWARD_NAME, crashed, hung, profiled


def lines_of(*functions, most_frames=64):
    frames = tuple(Frame(0x10, "app", function) for function in functions)
    details = Details(hang=[Thread("app", 1, 1, Backtrace(frames))])
    return [line.strip().split(" in ")[0] for line in backtrace_lines(details, most_frames)[1:]]


def test_a_recursion_is_shown_once_and_the_frames_keep_their_numbers():
    assert lines_of("a", *"bc" * 4, "main") == [
        *("#0  a", "#1  b", "#2  c", "... those 2 calls, 3 more times", "#9  main")
    ]
    assert lines_of(*"aab") == ["#0  a", "#1  a", "#2  b"]
    assert lines_of(*"abcde", most_frames=2) == ["#0  a", "#1  b", "... and 3 more frames"]


def test_threads_at_one_place_are_shown_once_and_no_name_breaks_a_line():
    lines = backtrace_lines(hung().details)
    assert sum("waits in futex" in line for line in lines) == 1
    assert "worker (104), and 2 more: waits in futex" in "\n".join(lines)
    assert all(line.isprintable() for line in backtrace_lines(crashed().details))


def test_folded_stacks_have_a_line_for_each_chain_and_say_that_they_are_emulated():
    text = formats()[".folded"].render([made_up.record(profiled())]).decode()
    stacks = dict(line.rsplit(" ", 1) for line in text.splitlines())
    assert stacks["stand-in (emulated);cold-start;app;main;infer;multiply"] == "60000000"
    assert sum(map(int, stacks.values())) == 100_000_000
    assert max(stack.count(";") for stack in stacks) == 5
    assert AWKWARD_NAME[:20] in text


def test_results_with_no_profile_give_no_empty_file_of_stacks():
    with pytest.raises(UsageError, match="profile: true"):
        formats()[".folded"].render([made_up.record(made_up.memory())])
