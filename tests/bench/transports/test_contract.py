"""One contract, over every transport."""

import contextlib
import json

import pytest
import yaml

from hilbench._run.execute import execute
from hilbench._targets import find_target
from hilbench._transports.base import Attempt
from hilbench._transports.console import ConsoleLog
from hilbench._transports.machine import Machine
from hilbench_base.processes import background_program
from support.bench import MIB, SCRIPTS, eventually, hilbench, specimen
from support.stand_ins import APART, QUIET, console, free_port, is_listening, ser2net, sshd

SHELL = "exec busybox ash -i"
LIMITS = {"requests": "requests.txt", "args": "load=model.bin say=READY serve echo"}
FOUR_KINDS = [
    LIMITS | {"kind": "startup", "runs": 2, "limits": {"startup_p95": "20 s"}},
    LIMITS | {"kind": "memory", "limits": {"peak_rss": "1 MiB", "growth": "16 KiB"}},
    LIMITS | {"kind": "fault", "fault": "truncated-after-ready", "file": "model.bin"},
    {
        "kind": "accuracy",
        "dataset": "cases.csv",
        "args": "say=READY serve echo",
        "limits": {"accuracy": "100 %"},
    },
]
TOO_LARGE = LIMITS | {
    "kind": "memory",
    "args": f"spike={2 * MIB} say=READY serve echo",
    "limits": {"peak_rss": "1 MiB"},
}


def environment(folder, resources, drivers):
    path = folder / "labgrid.yaml"
    path.write_text(
        yaml.safe_dump({"targets": {"main": {"resources": resources, "drivers": drivers}}})
    )
    return {"labgrid": {"env": str(path)}}


def acquired_place(folder, port, stack):
    address = f"127.0.0.1:{free_port()}"
    exported = {
        "group": {"NetworkSerialPort": {"host": "127.0.0.1", "port": port, "protocol": "raw"}}
    }
    (folder / "exporter.yaml").write_text(yaml.safe_dump(exported))
    stack.enter_context(
        background_program([SCRIPTS / "labgrid-coordinator", "-l", address], cwd=folder, **QUIET)
    )
    eventually(lambda: is_listening(int(address.split(":")[1])), 60)
    exporter = [
        SCRIPTS / "labgrid-exporter",
        "-c",
        address,
        "--hostname",
        "127.0.0.1",
        "exporter.yaml",
    ]
    stack.enter_context(background_program(exporter, cwd=folder, **QUIET))

    def client(*words):
        with background_program(
            [SCRIPTS / "labgrid-client", "-x", address, "-p", "desk", *words], **QUIET
        ) as process:
            return process.wait(120) == 0

    assert client("create")
    assert client("add-match", "*/group/*")
    eventually(lambda: client("acquire"), 60)
    return {"labgrid": {"place": "desk", "coordinator": address}}


def wire(way, folder, stack):
    if way in ("paramiko", "system"):
        return {"ssh": stack.enter_context(sshd(folder / "sshd")) | {"client": way}}
    if way == "labgrid-ssh":
        ssh = stack.enter_context(sshd(folder / "sshd"))
        service = {"address": ssh["host"], "port": ssh["port"], "username": ssh["user"]}
        return environment(
            folder, {"NetworkService": service}, {"SSHDriver": {"keyfile": ssh["key"]}}
        )
    if way == "command":
        return {"serial": {"command": f"{' '.join(APART)} busybox ash -i"}}
    device = stack.enter_context(console(SHELL))
    if way == "tty":
        return {"serial": device}
    port = stack.enter_context(ser2net(device))
    if way == "ser2net":
        return {"serial": f"127.0.0.1:{port}"}
    if way == "labgrid-place":
        return acquired_place(folder, port, stack)
    line = {"NetworkSerialPort": {"host": "127.0.0.1", "port": port, "protocol": "raw"}}
    return environment(folder, line, {"SerialDriver": {}})


@pytest.fixture(autouse=True)
def _cases(bench):
    (bench.folder / "cases.csv").write_text(
        "input,expected\none,one\n你好 $(x) `y`,你好 $(x) `y`\n"
    )


@pytest.mark.usefixtures("busybox")
@pytest.mark.parametrize(
    "way",
    [
        "paramiko",
        "system",
        "tty",
        "ser2net",
        "command",
        "labgrid-ssh",
        "labgrid-serial",
        "labgrid-place",
    ],
)
def test_the_contract(lab, way):
    awkward = ["say='\"; $(echo expanded) `echo too` 你好\\", "say=" + "x" * 20_000, "long=100000"]
    with contextlib.ExitStack() as stack:
        lab.on_host(**wire(way, lab.folder, stack))
        result = lab.run(*FOUR_KINDS, TOO_LARGE)
        assert [s["verdict"] for s in result.record["scenarios"]] == ["pass"] * 4 + ["fail"], (
            result.output
        )
        assert result.record["target"]["emulated"] is not False
        assert lab.leftovers() == []
        if (
            way == "labgrid-place"
        ):  # a process has one session with a coordinator, so this one is left out of it
            return
        with contextlib.closing(find_target("board", lab.path)) as target:
            killed, exited, late, said = (
                execute(target, specimen(), args, timeout)[0]
                for args, timeout in (
                    (["raise=7"], 60),
                    (["exit=135"], 60),
                    (["daemon", "hang"], 0.5),
                    (awkward, 60),
                )
            )
        assert (killed.signal, killed.exit_code, exited.signal, exited.exit_code) == (
            "SIGBUS",
            None,
            None,
            135,
        )
        assert late.timed_out
        assert said.stdout == f"{awkward[0][4:]}\n{awkward[1][4:]}\n{'x':>100000}\n"
        assert lab.leftovers() == []


def test_four_kinds_on_an_soc_model_through_its_uart_alone(lab):
    lab.write(board={"qemu": {"machine": "mcimx6ul-evk"}})
    result = lab.run(*FOUR_KINDS, like="qemu-a7")
    assert result.code == 0, result.output
    target = result.record["target"]
    assert (target["emulated"], target["provenance"]["transport"]) == (True, "serial")
    assert "i.MX6" in target["model"]


def test_the_other_soc_model_boots_to_a_shell_on_its_uart():
    attempt = Attempt(300, ConsoleLog(), "a test", may_displace=lambda _: False, was_reached=False)
    with (
        Machine(machine="orangepi-pc").wiring() as wiring,
        wiring.transport.shell(attempt) as shell,
    ):
        assert "Orange Pi PC" in shell.ask("r=$(cat /proc/device-tree/model)")


def test_the_probe_runs_on_aarch64():
    done = hilbench(
        "exec", "--target", "qemu-a53", "--json", specimen("aarch64"), f"spike={MIB}", "raise=7"
    )
    result = json.loads(done.stdout or "{}")
    assert (result.get("signal"), result.get("emulated")) == ("SIGBUS", True), done.stderr
    assert MIB < result["peak_rss"] < 1.2 * MIB


def test_a_stand_in_is_never_recorded_as_physical(lab, guest):
    lab.write(board={"ssh": guest.ssh, "physical": True})
    target = lab.run(FOUR_KINDS[1], like="qemu-a7").record["target"]
    assert (target["emulated"], target["arch"], target["cores"]) == (True, "armv7", 2)
    assert {"neon", "root", "cgroups"} < {*target["cpu_features"], *target["capabilities"]}
