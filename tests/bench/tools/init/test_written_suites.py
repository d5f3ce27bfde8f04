"""The suites that `hilbench init` writes pass a sound program, and never one that only errs."""

import json
import re

import pytest
import yaml

from support.bench import ROOT, Result
from support.servers import python_script
from support.stand_ins import free_port

STRANGER = (ROOT / "tests/specimens/stranger.py").read_text()
COPY = "import shutil, sys; shutil.copy(*sys.argv[1:])"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def scenarios(here):
    return {
        each["kind"]: each
        for each in yaml.safe_load((here / "suite.yaml").read_text())["scenarios"]
    }


@pytest.mark.slow
def test_an_http_service_with_a_data_set(cli, here):
    (here / "cases.csv").write_text("input,expected\nGET /ok,/ok\n")
    port = free_port()
    options = ["--dataset", "cases.csv", "--answer", "$.path"]
    code, output = cli("init", python_script(here, STRANGER), *options, "--", f"http={port}")
    assert code == 0, output
    assert f"TCP port {port}, and speaks HTTP" in output
    assert re.search(r"^peak_rss +[0-9.]+ MiB +[0-9.]+ MiB$", output, re.MULTILINE)
    written = scenarios(here)
    assert list(written) == ["startup", "memory", "latency", "service", "accuracy"]
    assert list(written["service"]["limits"]) == ["idle_cpu", "written_bytes", "shutdown_time"]
    assert written["accuracy"]["limits"] == {"accuracy": "98 %"}
    assert cli("run", "suite.yaml", "--target", "local", "-k", "answers")[0] == 0


@pytest.mark.slow
def test_a_server_that_answers_403_gets_no_limits_and_fails(cli, here):
    program = python_script(here, STRANGER)
    code, output = cli("init", program, "--request", "GET /", "--", "http=a.sock")
    assert (code, "HTTP 403 Forbidden" in output) == (1, True), output
    assert not any("limits" in each for each in scenarios(here).values())
    assert cli("run", "suite.yaml", "--target", "local", "-k", "footprint")[0] == 1


@pytest.mark.slow
def test_a_server_that_listens_before_it_can_answer(cli, here):
    args = ["http=a.sock", "load=0.5", "say=READY"]
    code, output = cli("init", python_script(here, STRANGER), "--request", "GET /ok", "--", *args)
    assert code == 0, output


@pytest.mark.slow
def test_an_interpreter_that_echoes_a_request_and_complains_gets_no_limits(cli, here):
    script = "import sys\nprint(end='> ', flush=True)\nfor line in sys.stdin:\n"
    script += "    print('No such symbol', file=sys.stderr); print(line, end='> ', flush=True)"
    code, output = cli("init", python_script(here, script), "--request", "x")
    assert (code, "'No such symbol' on standard error" in output) == (1, True), output
    assert not any("limits" in each for each in scenarios(here).values())
    assert "echo: true" in (here / "suite.yaml").read_text()


@pytest.mark.slow
def test_replies_that_look_like_errors_fail_the_suite_and_show_no_password(cli, here):
    script = "import os\nprint('Error: bad key', os.environ['KEY'])"
    options = ["--env", "KEY=no: #secret", "--request", "a", "--", "{input}"]
    code, output = cli("init", python_script(here, script), *options)
    assert (code, "looks like an error" in output, "secret" in output) == (1, True, False), output
    assert yaml.safe_load((here / "suite.yaml").read_text())["subject"]["env"] == {
        "KEY": "no: #secret"
    }
    assert cli("run", "suite.yaml", "--target", "local", "-k", "footprint")[0] == 1


@pytest.mark.slow
def test_files_in_and_out_get_error_rates(cli, here):
    (here / "pages").mkdir()
    for number in range(21):
        (here / f"pages/{number}.page").write_text("one two three four")
        (here / f"pages/{number}.txt").write_text("one two three for")
    options = ["--dataset", "pages", "--set", "sample=2", "--", "{input}", "{output}"]
    code, output = cli("init", python_script(here, COPY), *options)
    assert code == 0, output
    written = scenarios(here)
    assert "service" not in written
    assert written["accuracy"]["limits"]["word_error_rate"] == "32 %"
    assert len(list((here / written["latency"]["requests"]).iterdir())) <= 10
    assert cli("run", "suite.yaml", "--target", "local", "-k", "answers")[0] == 0
    result = Result(None, "", here / "hil-results/local")
    assert result["answers"]["measurements"]["word_error_rate"]["value"] == 0.25


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "said"), [([], "--answer picks"), (["--answer", "[ab]"], "nothing in 1 of the 3")]
)
def test_no_limit_rests_on_wrong_or_missing_answers(cli, here, options, said):
    (here / "cases.jsonl").write_text(
        "\n".join(json.dumps({"input": text, "expected": text}) for text in "abc")
    )
    program = python_script(here, "import sys; print('<', sys.argv[1])")
    code, output = cli("init", program, "--dataset", "cases.jsonl", *options, "--", "{input}")
    assert (code, said in output) == (1, True), output
    assert scenarios(here)["accuracy"]["limits"] == {"accuracy": "100 %"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--env", "hunter2"], "--env: give a name, then '='"),
        (["--set", "redy=x"], "did you mean 'ready'?"),
        (["--request", "a", "--ready", "("], "hilbench: ready: not a regular expression"),
        (["--request", "a", "--socket", "99999"], "hilbench: socket: a port is from"),
        (["--timeout", "5"], "hilbench: timeout: '5' has no unit"),
        (["--answer", "x"], "add --dataset"),
        (["--request", "a\nb"], "one line"),
        (["--dataset", "none.csv"], "none.csv"),
        (["--root", "none"], "none: no such folder"),
        (["--", "{input}"], "add --request"),
        (["--", "\udc80"], "UTF-8"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing(cli, here, options, said):
    code, output = cli("init", "/bin/true", *options)
    assert (code, said in output, "hunter2" in output) == (2, True, False), output
    assert not list(here.iterdir())


def test_a_file_of_requests_is_not_replaced(cli, here):
    (here / "suite-requests.txt").write_text("mine\n")
    code, output = cli("init", "/bin/true", "--request", "a")
    assert (code, "suite-requests.txt: exists" in output) == (2, True)
    assert (here / "suite-requests.txt").read_text() == "mine\n"
