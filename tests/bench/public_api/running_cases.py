"""Tests as a user would write them, which test_running.py runs on a target.

Each docstring gives the verdict that the test must get, and then a pattern for its reason. Those
named `anywhere` are run on boards and guests too, and those named `guest` or `exact` only in QEMU.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from hilbench.fixtures import SubjectFailure, SubjectTimeout

SPECIMEN = os.environ["SPECIMEN"]
STORE = os.environ["STORE"]
PORT = int(os.environ["PORT"])


@pytest.fixture
def start(hil_target):
    hil_target.deploy(SPECIMEN)
    return lambda args, **settings: hil_target.start(args=args, **{"ready": "^READY"} | settings)


def test_anywhere_a_service_s_life(hil_target, tmp_path):
    """pass"""
    with hil_target.start(binary=STORE, ready="^READY") as store:
        reply = store.ask("你好")
        assert (reply.text, reply.data, reply.status, reply.error) == ("1", b"1", None, None)
        assert 0 < reply.first_byte <= reply.seconds
        store.send("quiet please")
        assert store.ask("third").text == "3"
        assert hil_target.fetch("store") == "你好\nquiet please\nthird\n".encode()
        assert hil_target.exec(SPECIMEN, "load=store", "say=seen").stdout == "seen\n"
        assert store.poll() is None
        store.signal("kill")
        ending = store.wait()
        assert (ending.signal, ending.exit_code, ending.crash) == ("SIGKILL", None, None)
    assert hil_target.start(ready="^READY").ask("fourth").text == "4"
    with hil_target.start("idle", ready="^READY") as other:
        other.signal(signal.SIGHUP)
        assert other.expect(r"^re(\w+)$")[1] == "loaded"
        assert (other.stdout, other.stderr) == ("READY\n", "reloaded\n")
        with pytest.raises(FileNotFoundError):
            hil_target.fetch("state")
        other.signal("SIGTERM")
        ending = other.wait()
        assert ending.exit_code == 3
        assert 0 < ending.since_signal < ending.elapsed
    assert (hil_target.fetch(".", tmp_path / "all") / "state").read_text() == "saved\n"


def test_anywhere_it_is_served_while_the_test_thinks(hil_target, start):
    """pass"""
    subject = start("say=READY long=100000 churn=3 create=done hang")
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            hil_target.fetch("done")
            break
    assert hil_target.fetch("done") == b""
    time.sleep(float(os.environ.get("THINK", 0)))
    assert subject.stdout.splitlines()[1] == f"{'x':>100000}"


def test_anywhere_an_unseen_crash_of_a_child(start):
    """fail: died of SIGSEGV.*never looked"""
    assert start("say=READY serve in-child segv echo").ask("a").text == "a"


def test_anywhere_a_late_reply_is_not_taken_for_the_next(start):
    """pass"""
    subject = start("say=READY serve echo", traced=False)
    subject.signal("STOP")
    with pytest.raises(SubjectTimeout, match=r"did not answer request 1 .* within 100 ms"):
        subject.ask("a", timeout=0.1)
    subject.signal("CONT")
    assert subject.ask("b").text == "b"


def test_anywhere_in_a_root(hil_target, tmp_path):
    """pass"""
    (tmp_path / "opt").mkdir()
    shutil.copy(SPECIMEN, tmp_path / "opt/app")
    steps = "create=/opt/made file=log say=READY serve write=4096 echo"
    with hil_target.start(binary="/opt/app", root=tmp_path, args=steps, ready="^READY") as subject:
        assert subject.ask("a").text == "a"
        assert hil_target.run("load=/opt/made").exit_code == 0
        assert hil_target.exec(SPECIMEN, "load=log").exit_code == 0
        assert (hil_target.fetch("/opt/made"), hil_target.fetch("log")) == (b"", bytes(4096))
    assert hil_target.start("load=/opt/made", "load=log").wait().exit_code == 0
    assert not (tmp_path / "opt/made").exists()


def test_guest_an_unseen_oom_kill(start):
    """fail: ended by the OOM killer"""
    start(f"say=READY serve in-child hold={700 << 20} echo", timeout=300).ask("a")


def test_exact_the_clock_races_only_while_the_test_waits(start):
    """pass"""
    subject = start("say=READY sleep=30000")
    time.sleep(0.3)
    assert subject.poll() is None
    subject.sleep("10 s")
    assert 30 <= subject.wait(60).elapsed < 31


def test_a_crash_after_the_last_reply(start):
    """fail: died of SIGSEGV.*never looked"""
    start("say=READY serve echo segv").ask("a")


def test_a_crash_at_the_end_of_a_with_block(start):
    """fail: died of SIGSEGV.*never looked"""
    with start("say=READY serve echo end segv") as subject:
        subject.ask("a")


def test_a_crash_on_the_test_s_signal_whose_result_is_dropped(start):
    """fail: died of SIGSEGV.*never looked"""
    subject = start("crash-on-term say=READY hang")
    subject.signal("TERM")
    subject.wait()


def test_an_exit_code_does_not_show_a_child_s_crash(start):
    """fail: died of SIGSEGV.*never looked"""
    assert start("say=READY in-child segv").wait().exit_code == 0


def test_a_crash_that_was_looked_at(start):
    """pass"""
    assert start("say=READY segv").wait().crash.address == 8
    assert start("say=READY segv", traced=False).wait().signal == "SIGSEGV"
    with pytest.raises(SubjectFailure, match=r"died of SIGSEGV.* without answering") as failure:
        start("say=READY serve segv").ask("a")
    assert failure.type is SubjectFailure
    assert failure.value.ending.signal == "SIGSEGV"


@pytest.mark.parametrize("traced", [True, False])
def test_the_test_s_own_signals_are_no_crashes(start, traced):
    """pass"""
    for name in ("SIGTERM", "SIGKILL", "SIGSEGV", "SIGABRT", "SIGUSR1"):
        subject = start("say=READY serve echo", traced=traced)
        subject.signal(name)
        assert (subject.wait().signal, subject.wait().crash) == (name, None)
    start("say=READY hang", traced=traced).signal("KILL")
    start("say=READY hang", traced=traced).signal("STOP")


def test_a_real_fault_after_a_sent_one(start):
    """fail: died of SIGSEGV.*never looked"""
    subject = start("deaf=11 say=READY serve echo segv")
    subject.signal("SEGV")
    subject.ask("a")


def test_a_signal_from_elsewhere(start):
    """fail: died of SIGKILL.*never looked"""
    start("say=READY raise=9").wait()


def test_an_unseen_hang(start):
    """fail: did not end within 500 ms of SIGTERM"""
    subject = start("deaf=15 say=READY hang", ready=None, timeout=0.5, traced=False)
    subject.expect("READY", 60)
    with pytest.raises(SubjectTimeout):  # which shows only that it is still up
        subject.wait(0.01)


def test_a_hang_that_was_looked_at(start):
    """pass"""
    assert start("deaf=15 say=READY hang").stop(0.1).timed_out
    subject = start("say=READY hang")
    with pytest.raises(SubjectTimeout, match="did not exit within 50 ms"):
        subject.wait("50 ms")
    with pytest.raises(SubjectTimeout, match="printed nothing that matches 'never'"):
        subject.expect("never", 0.05)
    assert subject.poll() is None


def test_a_wait_that_times_out(start):
    """fail: did not exit within 50 ms"""
    start("say=READY hang").wait(0.05)


def test_output_from_before_a_signal_is_not_expected(start):
    """fail: printed nothing that matches 'READY'"""
    subject = start("deaf=1 say=READY hang", traced=False)
    subject.signal("HUP")
    subject.expect("READY", 0.05)


def test_too_many_threads_while_the_test_thinks(start):
    """fail: more processes and threads than the limit"""
    subject = start("say=READY sleep=100 threads=3000 hang")
    time.sleep(0.5)
    subject.wait(120)


def test_an_unseen_exit_code(start):
    """fail: exited with 4 after it printed 'oh'"""
    start("say=READY warn=oh exit=4").wait()


def test_exit_codes_that_are_allowed_or_read(start):
    """pass"""
    start("say=READY exit=4", exit_codes=[0, 4]).wait()
    assert start("say=READY exit=4").wait().exit_code == 4


def test_an_unread_error_reply(hil_target, start):
    """fail: answered 'a' with the error 'ERROR'"""
    reply = start("say=READY serve say=ERROR", error_reply="^ERROR").ask("a")
    hil_target.record("latency", reply.seconds, "s", limit="100 s")


def test_replies_that_are_out_of_step(start):
    """skipped: cannot be trusted"""
    start("say=READY serve echo echo").ask("a")


def test_a_request_to_a_subject_that_has_ended(start):
    """fail: was ended by a signal before it answered 'a'"""
    subject = start("say=READY serve echo")
    subject.signal("KILL")
    subject.ask("a")


@pytest.fixture
def never_ready(start):
    return start("warn=oh exit=2")


def test_a_fixture_s_subject_that_is_never_ready(never_ready):
    """fail: exited with 2 before it was ready; it last printed 'oh'"""


def test_other_routes(hil_target, start):
    """pass"""
    assert start("listen=s serve echo", ready=None, socket=Path("s")).ask("a").text == "a"
    assert start("say=READY line={serial} serve echo").ask("b").text == "b"
    assert start("serve echo", ready=None, traced=False).ask("c").text == "c"
    sized = start("say=READY serve echo", request_encoding="hex", reply_size=2)
    assert sized.ask(b"\xff\n").data == b"\xff\n"
    with start("say={input}", ready=None) as each:
        assert [each.ask(word).text for word in "de"] == ["d", "e"]


def test_a_daemon(hil_target, tmp_path):
    """pass"""
    script = tmp_path / "daemon.sh"
    script.write_text("""#!/bin/sh
        (
            while kill -0 $$; do sleep 0.01; done
            trap "echo bye; exit" TERM
            sleep 600 &
            touch up
            wait
        ) &
    """)
    daemon = hil_target.start(binary=script, ready_file="up", traced=False)
    with pytest.raises(SubjectTimeout):
        daemon.wait(0.1)
    daemon.signal("TERM")
    daemon.expect("bye")
    daemon.signal("TERM", all_processes=True)
    assert daemon.wait().exit_code == 0


def test_setup_teardown_and_a_run_beside_it(hil_target, start):
    """pass"""
    subject = start("say=READY serve env=A", env={"A": 1}, setup="echo >a", teardown="mv a b")
    assert hil_target.run("load=a", "file=log", "write=4096", "maps=500").exit_code == 0
    assert subject.ask("?").text == "1"
    subject.stop()
    assert (hil_target.fetch("b"), len(hil_target.fetch("log"))) == (b"\n", 4096)


def test_a_breach_that_tracing_may_explain(hil_target, start):
    """error: tracing stopped the subject"""
    reply = start("say=READY serve churn=20").ask("a")
    assert reply.is_upper_bound
    hil_target.record("latency", reply.seconds, "s", limit=reply.seconds * 0.999)


def test_a_breach_that_it_cannot(hil_target, start):
    """fail: latency is .* over the limit"""
    reply = start("say=READY serve churn=20", traced=False).ask("a")
    assert not reply.is_upper_bound
    hil_target.record("latency", reply.seconds, "s", limit=reply.seconds * 0.999)


def test_a_limit_that_a_traced_subject_breaks_by_itself(hil_target, start):
    """fail: latency is .* over the limit"""
    subject = start("say=READY serve 1:churn=20 2:sleep=20 2:echo")
    assert subject.ask("a").is_upper_bound
    subject.sleep(0.05)
    hil_target.record("latency", subject.ask("b").seconds, "s", limit="19 ms")


def test_a_lost_supervisor(start):
    """error: supervisor died"""
    with contextlib.suppress(Exception):
        start("say=READY serve kill-parent hang").ask("a")


def test_a_misspelt_setting(start):
    """error: redy: unknown key; did you mean 'ready'"""
    start("hang", redy="x")


def test_deploying_over_a_running_subject(hil_target, start):
    """error: still running"""
    start("say=READY hang")
    hil_target.deploy(SPECIMEN)


def test_a_link_is_not_fetched(hil_target, start):
    """error: link"""
    start("say=READY", setup="echo >a; ln -s a b")
    hil_target.fetch("b")


def test_python_s_http_server(hil_target, tmp_path):
    """pass"""
    script = tmp_path / "serve"
    script.write_text(f'#!/bin/sh\nexec {sys.executable} -m http.server -b 127.0.0.1 "$@"\n')
    (tmp_path / "logo.bin").write_bytes(bytes(range(256)))
    files = [tmp_path / "logo.bin"]
    server = hil_target.start(PORT, binary=script, files=files, via="http", socket=PORT)
    found, missing = server.ask("GET /logo.bin"), server.ask("GET /none")
    assert (found.status, found.data, found.error) == (200, bytes(range(256)), None)
    assert (missing.status, "404" in missing.error) == (404, True)
    server.expect('"GET /none HTTP/1.1" 404')
    server.signal("INT")
    assert server.wait().exit_code == 0


def test_bash_at_its_prompt(hil_target):
    """pass"""
    settings = {"ready": "^> $", "reply_end": "^> $", "env": {"PS1": "> "}}
    bash = hil_target.start("--norc", "--noediting", "-i", binary="/bin/bash", **settings)
    assert bash.ask("x=6").text == ""
    assert bash.ask("echo $((x * 7)); echo done").text == "42\ndone"
