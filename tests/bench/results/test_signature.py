"""Signing a run, and checking who signed it."""

import pytest

from hilbench._results import signature
from hilbench_base.errors import BenchError
from hilbench_base.processes import ProgramTimeout
from support import made_up
from support.forgery import forge, make_key


@pytest.mark.needs("apt")
def test_a_signature_ties_the_run_to_a_key(cli, bench):
    ours = make_key(bench.folder / "ours")
    theirs = make_key(bench.folder / "theirs")
    scenario = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
    folder = bench.run(scenario, options=["--sign-key", ours]).folder
    trusted = ("--signer", f"{ours}.pub")
    assert "signed by the trusted key" in cli("verify", folder, *trusted)[1]
    assert "could be anyone's" in cli("verify", folder)[1]

    forge(folder, lambda record, _: record["target"].update(emulated=False))
    assert "not a good signature" in cli("verify", folder)[1]
    assert cli("sign", folder, "--key", theirs)[0] == 1
    (folder / "SHA256SUMS.sig").unlink()
    assert cli("verify", folder)[0] == 0  # which is all that an unsigned manifest can tell
    assert cli("verify", folder, *trusted)[0] == 1
    assert cli("sign", folder, "--key", theirs)[0] == 0
    code, output = cli("verify", folder, *trusted)
    assert (code, "not a trusted one" in output) == (1, True)


@pytest.mark.needs("apt")
def test_a_bad_key_is_refused_before_the_last_run_is_moved(cli, bench):
    folder = made_up.saved(made_up.record(made_up.fault()), bench.folder / "out")
    suite = bench.write({"kind": "memory"})
    code, output = cli(
        "run", suite, "--target", "local", "--out", folder, "--sign-key", bench.folder / "model.bin"
    )
    assert (code, "cannot sign with it" in output) == (2, True)
    assert cli("verify", folder)[0] == 0


@pytest.mark.needs("apt")
def test_a_timeout_of_ssh_keygen_names_the_agent(monkeypatch, tmp_path):
    def time_out(command, timeout, **options):
        assert not options.get("start_new_session")  # it may need the terminal for a passphrase
        raise ProgramTimeout(f"ssh-keygen did not finish within {timeout} s")

    monkeypatch.setattr(signature, "run_program", time_out)
    with pytest.raises(BenchError, match="within 60 s; add the key to ssh-agent"):
        signature.signature_of(b"", tmp_path / "key")
