"""Probes to which the kernel seems to lack things. tests/bench/probe/old_kernel.c has the keys."""

from hilbench._probe.program import probe_sources
from hilbench_toolchain.compiler import compile_static
from support.bench import ROOT

# What later kernels have added, of that which the probe uses.
LINUX_3_8 = {
    "MISSING": "smaps_rollup children map_files schedstat setgroups",
    "HIDDEN": "RssAnon RssShmem RssFile SwapPss Pss_ oom_kill",
    "QUIRKS": "no-seccomp rounds-up no-deferred-remove",
}


def old_probe(arch):
    stand_ins = [ROOT / "tests/bench/probe" / name for name in ("old_kernel.c", "old_ptrace.c")]
    return compile_static("old-probe", [*probe_sources(), *stand_ins], arch)


def lack_here(monkeypatch, **settings):
    """For the target `local`."""
    monkeypatch.setattr("hilbench._targets.local.probe_program", old_probe)
    for name, words in settings.items():
        monkeypatch.setenv(name, words)


def lack_in_guests(monkeypatch, **settings):
    """Returns the `setup` command that the subject then needs."""
    monkeypatch.setattr("hilbench._targets.qemu.probe_program", old_probe)
    writes = [f"echo {words} >/run/old-kernel/{name}" for name, words in settings.items()]
    return "; ".join(["mkdir -p /run/old-kernel", *writes])
