import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._suite.suite import load_suite
from hilbench_base.errors import UsageError

SUITE = """\
subject:
  name: app
  binary: app
  ready: ^READY
scenarios:
  - name: start
    kind: startup
    limits: {startup_p95: 800 ms}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("suites") / "suite.yaml"

    def load(text):
        path.write_bytes(text.encode())
        return load_suite(path)

    return load


def test_values_are_what_the_person_typed(load):
    typed = ["1e-3", "012345", "no", "2222:22", "5.10", "null", "~"]
    assert load(SUITE + f"    args: [{', '.join(typed)}]\n").scenarios[0].args == typed


def test_a_file_saved_on_windows_reads_the_same(load):
    saved = "\ufeff" + SUITE.replace("startup\n", "Startup\n\n").replace("800 ms", "0.8S").replace(
        "\n", "\r\n"
    )
    assert load(saved).scenarios == load(SUITE).scenarios


def test_a_scenario_overrides_the_subject_and_adds_to_its_environment(load):
    text = (
        SUITE.replace("  ready:", "  args: a 'b c'\n  env: {A: 1, B: 2}\n  ready:")
        + "    ready: UP\n    env: {B: 3}\n"
    )
    (scenario,) = load(text).scenarios
    assert (scenario.args, scenario.ready, scenario.env) == (
        ["a", "b c"],
        "UP",
        {"A": "1", "B": "3"},
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  binary", "  binnary", ":3: binnary: unknown key; did you mean 'binary'?"),
        ("  binary: app\n", "", ":1: binary: is required"),
        (
            "binary: app",
            "binary: {arm7: app}",
            ":3: arm7: unknown architecture; did you mean 'armv7'?",
        ),
        ("startup\n", "start-up\n", ":7: kind: unknown kind 'start-up'; did you mean 'startup'?"),
        ("startup\n", "startup\n    runs: 0\n", ":8: runs: must be greater than or equal to 1"),
        ("startup\n", "startup\n    cache: hot\n", ":8: cache: must be 'cold' or 'warm'"),
        ("startup\n", "startup\n    limits: {}\n", ":9: limits: is given twice"),
        (
            "startup_p95",
            "startup_p96",
            ":8: startup_p96: this kind has no such measurement; did you mean",
        ),
        ("startup_p95", "first_reply_p95", ":8: first_reply_p95: is measured over requests"),
        ("800 ms", "800", ":8: startup_p95: '800' has no unit"),
        ("800 ms", "10 MiB", ":8: startup_p95: '10 MiB' is not understood; give a time"),
        ("800 ms", "", ":8: startup_p95: '' is not understood"),
        ("800 ms", "'1,500 ms'", "may mark thousands or decimals"),
        ("^READY", "(READY", ":4: ready: not a regular expression"),
        ("^READY", r"(a)\1", ":4: ready: the target cannot match back-references"),
        ("^READY", "[READY]", ":4: ready: must be text; quote it"),
        ("  ready", "\tready", ":4: not valid YAML"),
        ("ready: ", "ready:\xa0", "no-break space"),
        (
            "scenarios:\n",
            "scenarios:\n  - {name: start, kind: memory}\n",
            ":7: name: 'start' is used twice",
        ),
        (
            "scenarios:\n",
            "scenarios:\n  - {name: f, kind: fault, fault: truncated-after-ready}\n",
            ":6: file: is required",
        ),
        (
            "scenarios:\n",
            "scenarios:\n  - {name: f, kind: fault, fault: tmpfs-full, expect: dies}\n",
            ":6: expect: must be",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, message):
    with pytest.raises(UsageError) as refusal:
        load(SUITE.replace(old, new))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 5000,
        "a: &a [*a]",
        "a0: &a0 [x, x]\n"
        + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30)),
        "# " + "x" * (1 << 20),
    ],
    ids=["deep", "cyclic", "explosive", "large"],
)
def test_an_oversized_file_is_refused(load, text):
    with pytest.raises(UsageError, match="limit of"):
        load(text)


@given(
    st.integers(0, len(SUITE)), st.integers(0, 12), st.text(":-[]{}&*!?<#'\"\n\t a1", max_size=6)
)
def test_any_edit_gives_a_suite_or_a_message(load, at, removed, inserted):
    with contextlib.suppress(UsageError):
        assert load(SUITE[:at] + inserted + SUITE[at + removed :]).scenarios
