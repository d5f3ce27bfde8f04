"""Invented backtraces and profiles, in the results of made_up.py."""

from hilbench._record.backtrace import Backtrace, Frame, Thread
from hilbench._record.crash import Crash
from hilbench._record.profile import Function, Profile, Stack
from support import made_up

AWKWARD_NAME = (
    'std::map<a, b>::at("x")</code><script>document.title=1</script>;\n\x1b模型' + "W" * 150
)
REGISTERS = {f"r{number}": 0xBEEF0000 + number for number in range(13)} | {"pc": 0x10A3C}


def crashed():
    frames = (
        Frame(0x10A3C, "app", "store", "src/decode.c", 32, is_inlined=True),
        Frame(0x10A3C, "app", AWKWARD_NAME, f"src/{'long/' * 30}decode.c", 39),
        Frame(0x2D4, "libeach.so"),
    )
    backtrace = Backtrace(frames, "its stack is damaged", ("libeach.so has no symbols.",))
    result = made_up.fault("crashes")
    result.details.crash = Crash("SIGSEGV", thread=Thread("app", 7, 7, backtrace, REGISTERS))
    return result


def hung():
    def thread(name, number, function, doing):
        backtrace = Backtrace((Frame(0x100, "app", function, "queue.c", 41),))
        return Thread(name, 100, number, backtrace, REGISTERS, doing)

    result = made_up.fault("hangs")
    result.name = "stuck"
    result.details.crash = None
    result.details.hang = [thread("app", 100, "next_job", "waits in read, on standard input")]
    result.details.hang += [thread("worker", 101 + n, "lock", "waits in futex") for n in range(6)]
    return result


def profiled():
    names = ["main", "infer", "multiply", AWKWARD_NAME]
    functions = [Function("app"), *(Function(name, "app") for name in names), Function("[kernel]")]
    stacks = [Stack((0, 1, 2, 3), 0.06), Stack((0, 1, 2, 4), 0.02), Stack((0, 1, 5), 0.02)]
    result = made_up.startup([0.1, 0.11, 0.12])
    result.details.profile = Profile(
        per="start", source="invented", sample_count=1000, functions=functions, stacks=stacks
    )
    return result
