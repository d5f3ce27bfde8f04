"""One contract, over every transport."""

import contextlib
import shlex

import pytest
import yaml

from hilbench._run.execute import execute
from hilbench._targets import find_target
from hilbench_base.processes import background_program, run_program
from support.adb_stand_ins import adb_device, debian_adbd, old_adbd
from support.bench import MIB, SCRIPTS, eventually, specimen
from support.servers import scripted_server
from support.stand_ins import OWN_NAMESPACES, QUIET, console, free_port, is_listening, ser2net, sshd

ECHO = {"requests": "requests.txt", "args": "load=model.bin say=READY serve echo"}
FOUR_KINDS = [
    ECHO | {"kind": "startup", "runs": 2, "limits": {"startup_p95": "20 s"}},
    ECHO | {"kind": "memory", "limits": {"peak_rss": "1 MiB", "growth": "16 KiB"}},
    ECHO | {"kind": "fault", "fault": "truncated-after-ready", "file": "model.bin"},
    {
        "kind": "accuracy",
        "dataset": "cases.csv",
        "args": "say=READY serve echo",
        "limits": {"accuracy": "100 %"},
    },
]
TOO_LARGE = ECHO | {
    "kind": "memory",
    "args": f"spike={2 * MIB} say=READY serve echo",
    "limits": {"peak_rss": "1 MiB"},
}
# Each sets up a stand-in, which lasts as long as `stack`, and returns its settings for a lab file.
BOARDS = {}


def board(name):
    def register(set_up):
        BOARDS[name] = set_up
        return set_up

    return register


@board("paramiko")
def ssh_by_paramiko(folder, stack):
    return {"ssh": stack.enter_context(sshd(folder / "sshd")) | {"client": "paramiko"}}


@board("system")
def ssh_by_the_system_client(folder, stack):
    return {"ssh": stack.enter_context(sshd(folder / "sshd")) | {"client": "system"}}


@board("tty")
def serial_device(folder, stack):
    return {"serial": start_console(stack)}


@board("rfc2217")
def serial_port_over_telnet(folder, stack):
    url = f"rfc2217://127.0.0.1:{start_console_server(stack, 'rfc2217')}"
    return {"serial": {"device": url, "baud": 1500000}}


@board("command")
def serial_command(folder, stack):
    return {"serial": {"command": shlex.join([*OWN_NAMESPACES, "busybox", "ash", "-i"])}}


@board("adb")
def adb_to_debians_daemon(folder, stack):
    return {"adb": stack.enter_context(adb_device(debian_adbd()))}


@board("old-adb")
def adb_to_a_daemon_that_has_only_a_terminal(folder, stack):
    return {"adb": stack.enter_context(adb_device(old_adbd()))}


@board("labgrid-ssh")
def labgrid_ssh(folder, stack):
    ssh = stack.enter_context(sshd(folder / "sshd"))
    service = {"address": ssh["host"], "port": ssh["port"], "username": ssh["user"]}
    drivers = {"SSHDriver": {"keyfile": ssh["key"]}}
    return labgrid_environment(folder, {"NetworkService": service}, drivers)


@board("labgrid-serial")
def labgrid_serial(folder, stack):
    return labgrid_environment(folder, labgrid_serial_port(stack, "rfc2217"), {"SerialDriver": {}})


@board("labgrid-place")
def labgrid_place(folder, stack):
    (folder / "exporter.yaml").write_text(yaml.safe_dump({"group": labgrid_serial_port(stack)}))
    port = free_port()
    address = f"127.0.0.1:{port}"

    def start(program, *arguments):
        command = [SCRIPTS / program, *arguments]
        stack.enter_context(background_program(command, cwd=folder, **QUIET))

    def client_succeeds(*arguments):
        command = [SCRIPTS / "labgrid-client", "-x", address, "-p", "desk", *arguments]
        return run_program(command, 120).exit_code == 0

    start("labgrid-coordinator", "-l", address)
    eventually(lambda: is_listening(port), 60)
    start("labgrid-exporter", "-c", address, "--hostname", "127.0.0.1", "exporter.yaml")
    assert client_succeeds("create")
    assert client_succeeds("add-match", "*/group/*")
    eventually(lambda: client_succeeds("acquire"), 60)
    return {"labgrid": {"place": "desk", "coordinator": address}}


def start_console(stack):
    return stack.enter_context(console("exec busybox ash -i"))


def start_console_server(stack, protocol="raw"):
    return stack.enter_context(ser2net(start_console(stack), protocol))


def labgrid_serial_port(stack, protocol="raw"):
    port = start_console_server(stack, protocol)
    return {"NetworkSerialPort": {"host": "127.0.0.1", "port": port, "protocol": protocol}}


def labgrid_environment(folder, resources, drivers):
    path = folder / "labgrid.yaml"
    target = {"resources": resources, "drivers": drivers}
    path.write_text(yaml.safe_dump({"targets": {"main": target}}))
    return {"labgrid": {"env": str(path)}}


@pytest.fixture(autouse=True)
def _cases(bench):
    (bench.folder / "cases.csv").write_text(
        "input,expected\none,one\n你好 $(x) `y`,你好 $(x) `y`\n"
    )


def check_endings_and_output(target):
    def run(*arguments, timeout=60):
        execution, _ = execute(target, specimen(), arguments, timeout)
        return execution

    killed = run("raise=7")
    assert (killed.signal, killed.exit_code) == ("SIGBUS", None)
    exited = run("exit=135")
    assert (exited.signal, exited.exit_code) == (None, 135)
    hung = run("daemon", "hang", timeout=0.5)
    assert hung.timed_out
    assert any(thread.backtrace.frames for thread in hung.hang)

    shell_syntax = "'\"; $(echo expanded) `echo too` 你好\\"
    long_argument = "x" * 20_000
    printed = run(f"say={shell_syntax}", f"say={long_argument}", "long=100000").stdout
    assert printed == f"{shell_syntax}\n{long_argument}\n{'x':>100000}\n"


@pytest.mark.usefixtures("busybox")
@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
@pytest.mark.parametrize("name", BOARDS)
@pytest.mark.needs("server")
def test_the_contract(lab, name):
    with contextlib.ExitStack() as stack:
        lab.on_host(**BOARDS[name](lab.folder, stack))
        result = lab.run(*FOUR_KINDS, TOO_LARGE)
        verdicts = [scenario["verdict"] for scenario in result.record["scenarios"]]
        assert verdicts == ["pass", "pass", "pass", "pass", "fail"], result.output
        assert result.record["target"]["emulated"] is not False
        assert lab.leftovers() == []
        # A process has one session with a coordinator, so this process is kept out of it.
        if name == "labgrid-place":
            return
        with contextlib.closing(find_target("board", lab.path)) as target:
            check_endings_and_output(target)
        assert lab.leftovers() == []


@pytest.mark.usefixtures("busybox")
@pytest.mark.parametrize("name", ["paramiko", "tty"])
@pytest.mark.needs("server")
def test_an_http_service_on_a_reliable_link_and_on_a_lossy_one(lab, name):
    for label in ("cat", "dog"):
        (lab.folder / "pets" / label).mkdir(parents=True)
        (lab.folder / "pets" / label / "1.dat").write_text(label)
    (lab.folder / "requests.txt").write_text("GET /chunked/chunk/last\nPOST /echo took 7 ms\n")
    (lab.folder / "missing.txt").write_text("GET /missing/body\n")
    asked = {"requests": "requests.txt"}
    own_figure = {"took": {"pattern": r"took (\d+) ms", "unit": "ms"}}
    upload = {"dataset": "pets", "request_format": "POST /echo @{input}"}
    scenarios = [
        asked
        | {"kind": "latency", "clients": 3, "metrics": own_figure, "limits": {"took": "7 ms"}},
        upload | {"kind": "accuracy", "limits": {"accuracy": "100 %"}},
        asked | {"kind": "service", "idle": "200 ms", "settle": "0 s", "outputs": ["model.bin"]},
        asked | {"kind": "fault", "fault": "killed-and-restarted"},
        {"kind": "memory", "requests": "missing.txt"},
    ]
    server = scripted_server(lab.folder, "http") | {"via": "http"}
    with contextlib.ExitStack() as stack:
        lab.on_host(**BOARDS[name](lab.folder, stack))
        if name == "tty":  # this stand-in has a network of its own, which nothing has brought up
            unreachable = lab.run(scenarios[-1] | {"timeout": "1 s"}, **server)
            assert (unreachable.code, "loopback interface" in unreachable.output) == (4, True)
            server["setup"] = "busybox ip link set lo up"
        result = lab.run(*scenarios, **server)
    verdicts = [scenario["verdict"] for scenario in result.record["scenarios"]]
    assert verdicts == ["pass", "pass", "pass", "pass", "fail"], result.output
    assert lab.leftovers() == []
