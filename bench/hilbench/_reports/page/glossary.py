"""What the page says of the kinds and measurements that it knows. Others go by their own names."""

from collections.abc import Sequence

from hilbench._record import PYTHON_KIND, Record, ScenarioResult, Unit
from hilbench._record.target_info import Clock
from hilbench._reports.basis import Basis
from hilbench._reports.conditions import describe_fault
from hilbench._reports.requirements import Requirement

MEASUREMENTS = {
    "completion": "Runs to its end",
    "outcome": "Outcome under the fault",
    "startup_median": "Start-up, median",
    "startup_p95": "Start-up, 95th percentile",
    "startup_max": "Start-up, slowest",
    "startup_instructions": "Start-up, instructions",
    "first_reply_median": "First reply, median",
    "first_reply_p95": "First reply, 95th percentile",
    "latency_p50": "Latency, median",
    "latency_p95": "Latency, 95th percentile",
    "latency_p99": "Latency, 99th percentile",
    "latency_max": "Latency, slowest",
    "first_byte_p50": "First byte, median",
    "first_byte_p95": "First byte, 95th percentile",
    "first_body_byte_p50": "First byte of the body, median",
    "first_body_byte_p95": "First byte of the body, 95th percentile",
    "longest_gap": "Longest gap within a reply",
    "throughput": "Requests a second",
    "request_instructions": "Instructions a request, mean",
    "request_instructions_max": "Instructions a request, most",
    "peak_rss": "Peak resident memory",
    "steady_rss": "Steady resident memory",
    "pss": "Proportional set size",
    "anonymous": "Anonymous memory",
    "file_backed": "File-backed memory",
    "growth": "Memory growth",
    "files_size": "Size of the files",
    "minor_faults": "Minor faults after ready",
    "major_faults": "Major faults after ready",
    "allocation_calls": "Allocation calls after ready",
    "populated": "Mapped and resident",
    "unpopulated": "Mapped but not resident",
    "idle_cpu": "CPU use while idle",
    "written_bytes": "Bytes written to files",
    "shutdown_time": "Shutdown time",
    "smallest_cap": "Smallest memory cap",
    "accuracy": "Accuracy",
    "top_k": "Top-k accuracy",
    "out_of_scope_recall": "Out-of-scope recall",
    "agreement": "Agreement with the reference",
    "word_error_rate": "Word error rate",
    "character_error_rate": "Character error rate",
    "value_f1": "F1 of values",
    "value_precision": "Precision of values",
    "value_recall": "Recall of values",
    "command_accuracy": "Command accuracy",
    "growth_72h": "Memory growth over 72 h",
    "latency_drift": "Latency drift",
    "changed_answers": "Answers that changed",
    "descriptor_growth": "Growth in open descriptors",
    "task_growth": "Growth in tasks, zombies included",
    "address_space_growth": "Growth in address space",
    "disk_growth": "Growth in bytes on disk",
}

# What a soak follows besides memory and latency: the title and the unit of each series.
RESOURCES: dict[str, tuple[str, Unit]] = {
    "descriptors": ("Open descriptors", "count"),
    "tasks": ("Tasks, zombies included", "count"),
    "address_space": ("Address space", "bytes"),
    "disk": ("Bytes on disk", "bytes"),
}

# The series whose spread is worth a chart: the title and the unit of each.
DISTRIBUTIONS: dict[str, tuple[str, Unit]] = {
    "startup": ("Time from exec to ready", "s"),
    "latency": ("Time from request to reply", "s"),
    "first_byte": ("Time from request to first byte", "s"),
    "request_instructions": ("Instructions for each request", "count"),
}

CLOCKS: dict[Clock, str] = {
    "board": "Times are from the target's own clock.",
    "host": (
        "Times are from the clock of the machine that ran the bench, and depend on its speed and "
        "load."
    ),
    "instructions": (
        "Times are from the instruction clock, on which one instruction is a nanosecond. They "
        "repeat from run to run, but instructions are not cycles."
    ),
    "simulated": (
        "Times are simulated: a model of the CPU, its caches, its memory and its storage priced "
        "the work that an emulator did. They come from no physical board."
    ),
}

# What the time of each series is the time of.
TIMED_SERIES = {
    "startup": "Start-up",
    "first_reply": "First reply",
    "latency": "A request",
    "first_byte": "First byte",
    "first_body_byte": "First byte of the body",
    "reply_interval": "Between replies",
    "shutdown": "Shutdown",
}

# What the method says of a simulated board, by heading.
SIMULATION = {
    "Bands": (
        "A simulated figure is a prediction, and its band is the range in which a board's figure "
        "is expected. The band comes from the model's errors against times published for real "
        "boards, and is wider for work of a kind that was not checked in that way. A requirement "
        "passes only if the whole band is within the limit, and fails only if all of it is past. "
        "Otherwise it is undecided: only a board can tell, so the scenario is recorded as skipped. "
        "A margin is measured from the end of the band that is nearer to the limit."
    ),
    "Simulation": (
        "The simulated board has one core, so work that a board would share among its cores takes "
        "turns. It has no heat, so it is never throttled. A program that reads the clock itself "
        "sees the instruction clock, on which an instruction is a nanosecond. So a time that the "
        "subject reports is not the board's, and only a board can hold it to a limit. It is marked "
        "as emulated, as is a count of instructions. A prediction is no better than its "
        "profile, so the band is wider where memory or storage is assumed."
    ),
}

# The method of each kind.
KINDS = {
    "startup": (
        "The subject is started and timed from exec until it is ready, run after run. A warm-up "
        "run is not counted. For a cold start its files are evicted from the page cache before "
        "each run, and the eviction is confirmed. Percentiles are by nearest rank, so each is a "
        "time that was really seen, and with fewer than 20 runs the 95th is just the slowest."
    ),
    "latency": (
        "After a warm-up, each client sends requests one at a time, and each is timed until the "
        "end of its reply. There is one client, unless a figure says otherwise. Percentiles are by "
        "nearest rank, so with fewer than 100 requests the 99th is just the slowest."
    ),
    "memory": (
        "The peak is the most memory resident at one moment in the subject's whole process tree, "
        "with a page that is shared within the tree counted once. Growth is the rise in anonymous "
        "and shared memory from after the first reply to after the last, so file pages that are "
        "touched late are not taken for a leak."
    ),
    "memory-floor": (
        "The subject is run under one memory cap after another, with no swap, to find the smallest "
        "under which it still answers as it does with none."
    ),
    "fault": (
        "Each fault acts on a copy of the subject, beside a control run with no fault. If the "
        "control fails, there is no outcome. Otherwise the subject crashes (dies of a signal), is "
        "killed (for want of memory), hangs (misses its deadline), corrupts (gives a wrong reply "
        "or output file, or leaves work undone in silence), refuses (exits with an error before it "
        "is ready), stops (reports an error later) or survives (answers as the control did)."
    ),
    "power-cut": (
        "The subject serves its requests, the power is cut, and it is started again on what had "
        "reached the disk. It must become ready, give no error, and give the answers that are "
        "expected. An emulated cut is rebuilt from a log of the disk's writes: those before the "
        "last flush are kept, and later ones may be lost, torn or out of order. The log is taken "
        "with the kernel writing back early, late and file by file. A real cut switches the board "
        "off at a seeded time. A control run has no cut, and a subject that keeps nothing on the "
        "disk is skipped. A file system that does not mount is an error, and not the subject's."
    ),
    "accuracy": (
        "Each case is sent as a request, and the answer is compared with its label. A missing or "
        "malformed reply counts as wrong. Where only some cases are used, they are a seeded sample "
        "that keeps each label's share. The interval of a share is Wilson's."
    ),
    "soak": (
        "The subject serves requests for a long stretch while the memory that it holds is sampled. "
        "The trend of those samples is projected to 72 hours. Its latency and its answers are "
        "watched for drift."
    ),
    "service": (
        "The subject is started, left idle, sent its requests, left idle again, and sent SIGTERM. "
        "Idle CPU is the share of one core that its whole process tree takes in the busiest idle "
        "spell; a thread that never sleeps counts as a whole core. Shutdown is timed from the "
        "signal to the end of its last process. Those runs are not traced. One traced run counts "
        "the bytes that it writes to files, in whole pages, and again after each sync."
    ),
    "python": (
        "A test written for this subject took these measurements. Each figure is the worst of its "
        "samples."
    ),
}
OTHER_KIND = "This kind comes from another package, whose manual gives its method."

# What the method says only if a run has one of these measurements.
_METHODS_OF_MEASUREMENTS = {
    ("word_error_rate", "character_error_rate"): (
        "An error rate is the fewest substitutions, deletions and insertions that turn the labels "
        "into the answers, over the labels' total length in words or in characters, so it can pass "
        "100%. A missing or error reply counts as all deletions. Any run of white space is one "
        "space, and Unicode is in form NFC; case and punctuation count unless the settings ignore "
        "them. Its interval takes the cases, not the words, as the samples, and allows for one "
        "more case that is wholly wrong."
    ),
    ("value_f1", "value_precision", "value_recall"): (
        "A value is right if its name and its text are exactly those expected, whatever the "
        "answer. Precision is the share of the given values that are right, recall is the share "
        "of the expected ones, and F1 is their harmonic mean, each over all the cases together. A "
        "missing or error reply gives no value. Their intervals take the cases, not the values, as "
        "the samples, and allow for one more case that is wholly wrong."
    ),
    ("command_accuracy",): (
        "A command is right if its answer is, and it has every expected value and no other."
    ),
    ("first_byte_p50", "first_byte_p95", "longest_gap"): (
        "The first byte of a reply is timed from its request; for server-sent events it is that of "
        "the first data. A gap is the time between two parts of one reply."
    ),
    ("first_body_byte_p50", "first_body_byte_p95"): "The body is what follows HTTP's headers.",
}

SELF_REPORTED = (
    "A figure so marked is the subject's own claim. The bench read it from all that the subject "
    "printed and replied, and did not check it. Unless the figure says otherwise, it is the worst "
    "value that was printed. Where a kind times its runs, only those untraced runs are read."
)

_UNTRACED = "Timed runs are not traced; one traced run beside them looks for crashes."
_TRACED = (
    "Timed runs were traced, which slows a subject that creates threads, forks or takes signals."
)

# What each edition of the rules adds to the method of a kind. A record is described by the rules
# that it names.
EDITIONS: dict[int, dict[str, str]] = {
    1: {
        "startup": f"{_TRACED} All runs shared one copy of the subject.",
        "latency": _TRACED,
        "memory": (
            "Memory that the subject held without mapping it, such as a memfd or a tmpfs file, was "
            "not counted."
        ),
        "fault": (
            "A subject that opened the file, or used the folder, was taken to have met the fault."
        ),
    },
    2: {
        "startup": f"Each cold start has a fresh copy of the subject. {_UNTRACED}",
        "latency": _UNTRACED,
        "memory": (
            "The peak and the growth include the RAM that the subject made and still holds, mapped "
            "or not: memfd, SysV and shared anonymous memory, and tmpfs files."
        ),
        "fault": (
            "To survive, it needs evidence that it met the fault, and a result that was compared "
            "with the control's. Without both, the scenario is skipped."
        ),
        "soak": (
            "The memory held includes the memfd, SysV and shared anonymous memory and the tmpfs "
            "files that the subject made. Its descriptors, tasks, address space and bytes on disk "
            "are followed too, and where no limit is set, a steady rise in any of the first three "
            "fails it."
        ),
    },
}


def methods_of_measurements(records: Sequence[Record], kind: str) -> list[str]:
    """What the method of a kind adds for the measurements that these runs have."""
    if kind == PYTHON_KIND or kind not in KINDS:
        return []
    results = [result for record in records for result in record.scenarios if result.kind == kind]
    measured = {
        name
        for result in results
        for name, measurement in result.measurements.items()
        if not measurement.self_reported
    }
    return [text for names, text in _METHODS_OF_MEASUREMENTS.items() if measured & set(names)]


def label(name: str) -> str:
    return MEASUREMENTS.get(name, name)


def _measurement_title(result: ScenarioResult, name: str, basis: Basis) -> str:
    if result.kind == PYTHON_KIND or basis.origin:  # the name means what its author meant
        return name
    if basis.caveat:  # a percentile of too few samples is called what it is
        quantity, _, _ = label(name).partition(", ")
        return f"{quantity}, {basis.rank}"
    return label(name)


def requirement_title(row: Requirement) -> str:
    if row.measurement:
        return _measurement_title(row.result, row.name, row.basis)
    if row.is_outcome:
        return describe_fault(row.result) or label(row.name)
    if row.verdict == "unlimited":
        return "None: measured only"
    return "The test's assertions" if row.result.kind == PYTHON_KIND else label(row.name)
