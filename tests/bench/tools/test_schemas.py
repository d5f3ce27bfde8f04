import json

import jsonschema
import yaml

from hilbench._targets.lab import load_lab
from support.bench import ROOT


def test_the_schemas_take_our_own_files_and_refuse_mistakes(cli):
    suites, labs = (
        jsonschema.Draft202012Validator(json.loads(cli("schema", name)[1]))
        for name in ("suite", "lab")
    )
    for path in (*ROOT.glob("scenarios/*.yaml"), *ROOT.glob("examples/*/suite.yaml")):
        suites.validate(yaml.safe_load(path.read_text()))
    lab = yaml.load((ROOT / "examples/lab.yaml").read_text(), yaml.BaseLoader)
    labs.validate(
        json.loads(
            json.dumps(lab), object_hook=lambda keys: {k: as_an_editor(v) for k, v in keys.items()}
        )
    )
    assert len(load_lab(ROOT / "examples/lab.yaml", ())) == len(lab["targets"])
    subject = {"name": "a", "binary": "a"}
    for mistake in (
        {"limits": {"peak_rss": 10}},
        {"limits": {"startup_p95": "1 s"}},
        {"reqests": "x"},
    ):
        assert not suites.is_valid(
            {"subject": subject, "scenarios": [{"name": "a", "kind": "memory"} | mistake]}
        )
    assert not labs.is_valid({"targets": {"a": {"ssh": {"hots": "a"}}}})


def as_an_editor(value):
    """As an editor's YAML reader would type it."""
    if isinstance(value, str) and value.isdigit():
        return int(value)
    return True if value == "true" else value


def test_the_suite_schema_has_the_keys_that_faults_declare(cli):
    suites = jsonschema.Draft202012Validator(json.loads(cli("schema", "suite")[1]))

    def is_valid(**keys):
        scenario = {"name": "a", "kind": "fault", "fault": "memory-cap"} | keys
        return suites.is_valid({"subject": {"name": "a", "binary": "a"}, "scenarios": [scenario]})

    assert is_valid(cap="8 MiB")
    assert not is_valid(cap=8)
    assert not is_valid(cape="8 MiB")
