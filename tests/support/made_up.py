"""Records with seeded, invented samples, judged by the real rules. No target produced them."""

import hashlib
import random
import warnings

from hilbench._judging.findings import Findings
from hilbench._judging.judge import run_verdict
from hilbench._record import RULES, FileInfo, Record, SubjectInfo
from hilbench._record.details import Details, MappingUse
from hilbench._record.target_info import TargetInfo
from hilbench._results.folder import ResultFolder
from hilbench._scenarios.faults import faults
from hilbench._scenarios.kinds import kinds

KIB = 1 << 10
MIB = 1 << 20
HOURS_72 = 72 * 3600  # seconds


def file(name, size=1000):
    return FileInfo(name=name, size=size, sha256=hashlib.sha256(name.encode()).hexdigest())


def scenario(kind, name, limits=None, **settings):
    """Not validated, so it needs no files. A fault on a file strikes model.bin by default."""
    if kind == "fault" and "file" in faults()[settings["fault"]].model_fields:
        settings.setdefault("file", "model.bin")
    return kinds()[kind].model_construct(name=name, kind=kind, limits=limits or {}, **settings)


def judged(planned_scenario, details=None, **findings):
    """The result that the scenario gets for these details and other findings."""
    with warnings.catch_warnings(action="ignore"):
        return planned_scenario.result(Findings(details=Details(**details or {}), **findings))


def planned(planned_scenario, verdict, reason):
    """The result of a scenario that was skipped or met an error before it measured anything."""
    return judged(planned_scenario, {"interruption": {"verdict": verdict, "reason": reason}})


def startup(samples, limit=0.8, name="cold-start"):
    plan = scenario("startup", name, {"startup_p95": limit})
    return judged(plan, samples={"startup": list(samples)})


def _resident_mapping(name, access, size):
    anonymous = size if "w" in access else 0
    return MappingUse(name=name, access=access, size=size, rss=size, pss=size, anonymous=anonymous)


def memory(peak=8 * MIB, name="footprint"):
    timeline = [[step / 20, peak * min(step + 1, 12) // 12, peak // 10] for step in range(30)]
    mappings = [
        _resident_mapping("/data/model.bin", "r--s", peak - MIB),
        _resident_mapping("", "rw-p", 800 * KIB),
    ]
    return judged(
        scenario("memory", name, {"peak_rss": 10 * MIB}),
        samples={"peak_rss": [peak], "rss": [peak - 4096] * 3},
        sources={"peak_rss": "smaps, read before every release of memory"},
        details={"timeline": timeline, "mappings": mappings},
    )


def fault(outcome="stops", message="the model is short", name="model-cut-short"):
    details = {"diagnosis": f"the subject replied with the error {message}"}
    if outcome == "crashes":
        details = {
            "diagnosis": "SIGBUS at offset 0x200000 of model.bin, past the end of the file",
            "crash": {
                "signal": "SIGBUS",
                "si_code": "BUS_ADRERR",
                "address": 0xB6E00000,
                "mapping": "model.bin",
            },
            "excerpt": {"stdout": "READY\nok 1\n", "stderr": message},
            "kernel": ["[   12.50] app[214]: unhandled level 3 translation fault"],
        }
    if outcome == "survives":
        exposure = {
            "met": True,
            "how": "it read 512 KiB of the 512 KiB that were cut off",
            "compared": 5,
        }
        details = {"diagnosis": "the subject answered as the control did", "exposure": exposure}
    plan = scenario("fault", name, fault="truncated-after-ready", file="model.bin")
    return judged(plan, outcome=outcome, details=details)


def accuracy(correct, answer="lights_on"):
    confusions = [{"expected": "lights_off", "answer": answer, "count": 3}]
    confusions += [{"expected": "set_timer", "answer": None, "count": 1}]
    plan = scenario("accuracy", "answers", {"accuracy": 0.85}, dataset="/suite/cases.jsonl")
    return judged(plan, samples={"correct": list(correct)}, details={"confusions": confusions})


def soak(rng, slope=0.0, points=2000):
    """Its memory grows by `slope` bytes a second, and its other resources stay level."""
    elapsed = [HOURS_72 * (step + 1) / points for step in range(points)]
    held = [900 * KIB + int(slope * time) + 4096 * rng.randrange(3) for time in elapsed]
    samples = {
        "elapsed": elapsed,
        "held": held,
        "latency": [rng.gauss(0.02, 0.001) for _ in range(points)],
    }
    level = {"descriptors": 4, "tasks": 1, "address_space": 12 * MIB, "disk": 0}
    return judged(
        scenario("soak", "three-days", {"growth_72h": 100 * KIB}, duration=HOURS_72),
        samples=samples | {series: [value] * points for series, value in level.items()},
        details={"virtual": True, "duration": HOURS_72, "requests": 25920},
    )


def skipped(
    name="no-room", reason="the target lacks the capability 'mounts', needed to fill a tmpfs"
):
    return planned(scenario("fault", name, fault="tmpfs-full"), "skipped", reason)


def record(*scenarios, target="stand-in", emulated=True, clock="host", **fields):
    made = Record(
        rules=RULES,
        started="2026-03-01T09:30:00+00:00",
        finished="2026-03-01T09:31:10+00:00",
        bench_version="0.1.0",
        suite=file("suite.yaml"),
        inputs=[file("cases.jsonl")],
        subject=SubjectInfo(
            name="my-app", files=[file("my-app", 70 * KIB), file("model.bin", 7 * MIB)]
        ),
        target=TargetInfo(
            name=target,
            emulated=emulated,
            clock=clock,
            arch="armv7",
            model="Made-up",
            kernel="6.1.0",
        ),
        scenarios=list(scenarios),
        command=f"hilbench run suite.yaml --target {target}",
    ).model_copy(update=fields)
    made.verdict, made.reason = run_verdict(made)
    return made


def usual(seed=0, slowness=1.0):
    """Scenarios that pass."""
    rng = random.Random(seed)

    def times(typical):
        return [slowness * typical * rng.lognormvariate(0, 0.08) for _ in range(20)]

    return [
        startup(times(0.3)),
        startup(times(0.1), name="warm-start"),
        memory(8 * MIB + 4096 * rng.randrange(20)),
        fault(),
        accuracy(int(index % 18 != 0) for index in range(72)),
    ]


def saved(made, folder):
    """The folder, holding the record as a finished run leaves it."""
    ResultFolder(folder).close(made)
    return folder
