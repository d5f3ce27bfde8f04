"""A record fits the schema that `hilbench schema record` prints."""

import json

import jsonschema


def test_a_real_record_fits_the_schema_and_a_wrong_one_does_not(cli, real_run):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema", "record")[1]))
    validator.check_schema(validator.schema)
    record = json.loads((real_run / "record.json").read_text())
    validator.validate(record)
    assert not validator.is_valid(record | {"verdict": "fine"})
    assert not validator.is_valid({key: value for key, value in record.items() if key != "verdict"})
