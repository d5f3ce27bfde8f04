"""`hilbench debian`, with a stand-in for mmdebstrap that fails in the words of the real one."""

import hashlib
import json
import os
import shutil

import pytest

from support.bench import HOST_ARCH, hilbench
from support.user_files import assert_refused, put

MMDEBSTRAP = r"""#!/bin/sh -e
for word; do
    case $word in
        --include=*) packages=${word#*=} ;;
        --skip=*check/chrootless*) may_be_root=1 ;;
        --setup-hook=*) hook=${word#*=} ;;
    esac
    release=$root root=$word
done
if [ "$REFUSES_ROOT" ] && [ ! "$may_be_root" ]; then
    echo "E: running chrootless mode as root without fakeroot might damage the host system" >&2
    exit 1
fi
mkdir -p "$root/etc/apt" "$root/bin" "$root/lib" "$root/usr/share"
for suite in "$release" "$release-updates" "$release-security"; do
    echo "deb http://mirror.test/debian $suite main"
done >"$root/etc/apt/sources.list"
sh -c "$hook" exec "$root"
if [ "$SECURITY_SAYS" ] && grep -q security "$root/etc/apt/sources.list"; then
    echo "E: Failed to fetch http://mirror.test/debian-security/$SECURITY_SAYS" >&2; exit 1
fi
cut -d' ' -f3 "$root/etc/apt/sources.list" >"$root/usr/share/suites"
echo "$release" >"$root/lib/libc.so.6"
ln -s /lib/libc.so.6 "$root/lib/libc.so"
echo "$release" >"$root/etc/settings"
for package in $(echo "$packages" | tr , ' '); do echo "$release" >"$root/bin/$package"; done
"""


@pytest.fixture
def out(tmp_path, monkeypatch):
    put(tmp_path, {"tools/mmdebstrap": MMDEBSTRAP})
    (tmp_path / "tools/mmdebstrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:{os.environ['PATH']}")
    put(tmp_path, {"keyring.gpg": "no key"})
    monkeypatch.setenv("HILBENCH_DEBIAN_KEYRING", str(tmp_path / "keyring.gpg"))
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "out"


def test_a_newer_mmdebstrap_works_as_root_and_security_updates_are_taken(cli, out, monkeypatch):
    monkeypatch.setenv("REFUSES_ROOT", "1")
    assert cli("debian", "bash", "--out", out)[0] == 0
    assert "bookworm-security" in (out / "usr/share/suites").read_text()


def test_riscv64_comes_from_a_release_that_has_it(cli, out):
    code, output = cli("debian", "bash", "--arch=riscv64", "--release=bookworm", "--out", out)
    assert (code, out.exists()) == (2, False)
    assert "bookworm has no riscv64; use --release trixie" in output
    assert cli("debian", "bash", "--arch=riscv64", "--out", out)[0] == 0
    assert (out / "bin/bash").read_text() == "trixie\n"


@pytest.mark.parametrize(
    "file", ["dists/bullseye-security/main/binary-armhf/Packages", "pool/b/bash_5.1_armhf.deb"]
)
def test_the_security_suite_is_left_out_only_if_it_is_gone(file, cli, out, monkeypatch):
    monkeypatch.setenv("SECURITY_SAYS", f"{file}  503  Service Unavailable")
    assert cli("debian", "bash", "--release", "bullseye", "--out", out)[0] == 3
    monkeypatch.setenv("SECURITY_SAYS", f"{file}  404  Not Found")
    code, output = cli("debian", "bash", "--release", "bullseye", "--out", out)
    assert (code, "no security updates" in output) == (0, True), output
    assert (out / "usr/share/suites").read_text().split() == ["bullseye", "bullseye-updates"]


@pytest.mark.parametrize(
    ("files", "naming"),
    [
        ({"lib/libc.so.6": "the vendor's"}, "lib/libc.so.6"),
        ({"lib/ld-musl.so": "the vendor's", "etc/os-release": "Buildroot"}, "etc"),
        ({"lib": "a file"}, "lib"),
    ],
)
def test_a_sysroot_is_refused(cli, out, files, naming):
    put(out, files)
    assert_refused(cli, "debian", "bash", "--out", out, naming=out / naming, leaving=out)


def test_a_link_does_not_lead_it_out_of_the_folder(cli, out):
    (out / "elsewhere").mkdir(parents=True)
    (out / "tree").mkdir()
    (out / "tree/lib").symlink_to("../elsewhere")
    assert_refused(
        cli, "debian", "bash", "--out", out / "tree", naming=out / "tree/lib", leaving=out
    )


def test_its_own_tree_is_added_to_and_updated_but_not_over_an_edit(cli, out, tmp_path):
    put(out, {"my-app": "built by another step"})
    for package in ("bash", "bash", "sqlite3"):
        assert cli("debian", package, "--out", out)[0] == 0
    shutil.rmtree(tmp_path / "cache")
    assert cli("debian", "bash", "--release", "trixie", "--out", out)[0] == 0
    assert (out / "lib/libc.so.6").read_text() == "trixie\n"
    put(out, {"bin/bash": "patched"})
    assert_refused(cli, "debian", "bash", "--out", out, naming=out / "usr/bin/bash", leaving=out)


def test_usr_is_merged_and_no_link_leads_to_the_host(cli, out):
    assert cli("debian", "bash", "--out", out)[0] == 0
    assert (out / "lib/libc.so").resolve() == out / "usr/lib/libc.so.6"
    assert (out / "bin/sh").resolve() == out / "usr/bin/dash"
    assert not (out / "etc/apt").exists()
    assert cli("debian", "bash", "--bare", "--out", out.with_name("bare"))[0] == 0
    assert [path.name for path in out.with_name("bare").glob("bin/*")] == ["bash"]


def test_the_users_settings_and_added_files_are_kept(cli, out):
    assert cli("debian", "bash", "--out", out)[0] == 0
    mine = {"etc/settings": "edited", "usr/lib/python3/mine.py": "added"}
    put(out, mine)
    assert cli("debian", "bash", "--release", "trixie", "--out", out)[0] == 0
    assert {name: (out / name).read_text() for name in mine} == mine


def test_a_tree_in_which_bin_and_lib_are_folders_is_brought_up_to_date(cli, out):
    listed = {"unpacked": {"lib/libc.so.6": hashlib.sha256(b"old").hexdigest()}}
    put(out, {"lib/libc.so.6": "old", "bin/mine": "", ".hilbench-debian.json": json.dumps(listed)})
    for _ in range(2):
        assert cli("debian", "bash", "--out", out)[0] == 0
        assert (out / "lib/libc.so.6").read_text() == (out / "bin/sh").read_text() == "bookworm\n"
        assert (out / "bin/mine").exists()


@pytest.mark.needs("apt")
def test_a_real_tree_has_what_maintainer_scripts_would_have_made(tmp_path):
    root = tmp_path / "root"
    packages = ["python3-minimal", "libblas3", "libfakeroot"]
    assert hilbench("debian", *packages, "--arch", HOST_ARCH, "--out", root).returncode == 0
    # Only the loader's cache leads to libfakeroot, and only an alternative to libblas and awk.
    wrapper = """#!/bin/sh -e
        echo "$(dirname "$0") $(getent hosts 127.0.0.1 | awk '{print $2}')"
        LD_PRELOAD='libblas.so.3 libfakeroot-0.so' LD_TRACE_LOADED_OBJECTS=1 sed |
            grep -cE '(blas|fakeroot).* => /'
        python3 -c 'import os, re; print(os.readlink("/proc/self/exe")[:16])'
        find /usr -name '*.pyc' -newer /hilbench/subject | wc -l
        readlink -f /var/run /var/lock
    """
    put(root, {"opt/start": wrapper})
    (root / "opt/start").chmod(0o755)
    done = hilbench("exec", "--target", "local", "--root", root, "--", "/opt/start")
    expected = "/opt localhost\n2\n/usr/bin/python3\n0\n/run\n/run/lock\n"
    assert (done.stderr, done.stdout) == ("", expected)


def test_a_tree_with_no_list_is_known_by_the_cache(cli, out):
    assert cli("debian", "bash", "--out", out)[0] == 0
    for hidden in out.glob(".*"):
        hidden.unlink()
    assert cli("debian", "sqlite3", "--release", "trixie", "--out", out)[0] == 0
    assert (out / "lib/libc.so.6").read_text() == "trixie\n"


def test_a_full_disk_under_mmdebstrap_is_named(cli, out, tmp_path):
    script = "#!/bin/sh\necho 'tar: bin: No space left on device' >&2; exit 1"
    put(tmp_path, {"tools/mmdebstrap": script})
    code, output = cli("debian", "bash", "--out", out)
    assert code == 3, output
    assert "its disk is full" in output
    assert "HILBENCH_CACHE" in output
