"""A mirror and a keyring of the user's own, with the real mmdebstrap and apt."""

import pytest

from support.debian_mirror import PASSWORD, serving_mirror

pytestmark = pytest.mark.needs("apt")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    with serving_mirror(*map(tmp_path_factory.mktemp, ("mirror", "keys"))) as mirror:
        yield mirror


@pytest.fixture(autouse=True)
def _chosen(mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HILBENCH_DEBIAN_MIRROR", mirror.url)
    monkeypatch.setenv("HILBENCH_DEBIAN_KEYRING", str(mirror.keyring))


@pytest.fixture
def fetch(cli, tmp_path):
    return lambda: cli("debian", "greeter", "--bare", "--out", tmp_path / "out")


def signature_line(doctor_output):
    (line,) = [line for line in doctor_output.splitlines() if "signature of Debian's" in line]
    return line


def test_packages_come_from_the_mirror_and_its_password_is_kept_nowhere(fetch, tmp_path):
    code, output = fetch()
    assert (code, "greeter 1.0" in output) == (0, True), output
    assert (tmp_path / "out/usr/share/greeting").read_text() == "hello"
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_a_folder_with_an_armoured_keyring_is_the_mirror_of_one_release(mirror, fetch, monkeypatch):
    monkeypatch.setenv("HILBENCH_DEBIAN_MIRROR", f"{mirror.url}/elsewhere")
    monkeypatch.setenv("HILBENCH_DEBIAN_MIRROR_BOOKWORM", f" FILE://{mirror.folder} ")
    monkeypatch.setenv("HILBENCH_DEBIAN_KEYRING", str(mirror.armoured_keyring))
    code, output = fetch()
    assert (code, "greeter 1.0" in output) == (0, True), output


def test_a_release_that_the_keyring_cannot_verify_is_refused(mirror, fetch, cli, monkeypatch):
    assert signature_line(cli("doctor")[1]).startswith("ok")
    monkeypatch.setenv("HILBENCH_DEBIAN_KEYRING", str(mirror.other_keyring))
    code, output = fetch()
    assert (code, "other.pgp cannot verify Debian's bookworm" in output) == (3, True), output
    code, output = cli("doctor")
    assert (code, signature_line(output).split()[0]) == (3, "PROBLEM")


def test_a_mirror_without_the_release_is_named_without_its_password(
    mirror, fetch, cli, monkeypatch
):
    monkeypatch.setenv("HILBENCH_DEBIAN_MIRROR", f"{mirror.url}/elsewhere")
    code, output = fetch()
    assert (code, "/elsewhere" in output, PASSWORD in output) == (3, True, False), output
    assert "keyring" not in output
    line = signature_line(cli("doctor")[1])
    assert (line.split()[0], "not checked" in line, PASSWORD in line) == ("note", True, False)


@pytest.mark.parametrize(
    ("variable", "value", "naming"),
    [
        ("MIRROR", f"me:{PASSWORD}@mirror.test/debian", "must be one URL"),
        ("MIRROR", "http://mirror.test/debian bookworm main", "must be one URL"),
        ("MIRROR", f"http://me:a/{PASSWORD}@mirror.test/debian", "write / as %2F"),
        ("KEYRING", "/no/such/keyring.gpg", "not a file"),
    ],
)
def test_a_bad_setting_is_named(variable, value, naming, fetch, monkeypatch):
    monkeypatch.setenv(f"HILBENCH_DEBIAN_{variable}", value)
    code, output = fetch()
    assert (code, naming in output, PASSWORD in output) == (2, True, False), output
    assert f"HILBENCH_DEBIAN_{variable}" in output
