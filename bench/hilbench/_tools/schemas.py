"""JSON Schemas: of the record as it is written, and of suite and lab files as they are typed."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from hilbench._record import Record, Unit
from hilbench._scenarios.faults import faults
from hilbench._scenarios.kinds import kinds
from hilbench._scenarios.kinds.base import Scenario
from hilbench._scenarios.kinds.fault import FaultScenario
from hilbench._suite.suite import SuiteFile
from hilbench._targets.lab import Lab
from hilbench_base.config import any_case, one_or_many

# An editor's YAML reader types scalars. Ours leaves them as text, so any scalar will do wherever text is wanted.
_SCALAR: JsonSchemaValue = {"type": ["string", "number", "boolean"]}
_WITH_UNIT: JsonSchemaValue = {
    "type": "string",
    "pattern": r"^\s*[0-9.,]+([eE][-+]?[0-9]+)?\s*[^0-9.,\s]",
}
_EXAMPLES: dict[Unit, str] = {"s": "800 ms", "bytes": "10 MiB", "ratio": "90 %", "count": "0"}


def _in_any_case(words: list[str]) -> JsonSchemaValue:
    """The list is for completion, and the pattern for validation."""
    spelt = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word) for word in words)
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({'|'.join(spelt)})$"}]}


class _AsTyped(GenerateJsonSchema):
    """Pydantic describes a value as it is after our validators. This describes it before them."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | _SCALAR

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [{"type": "boolean"}, _in_any_case(["yes", "no", "on", "off"])]}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        inner, function = super().function_before_schema(schema), schema["function"]["function"]
        if function is any_case.func:
            return _in_any_case(inner["enum"]) if "enum" in inner else inner
        if function is one_or_many.func:
            return {"anyOf": [inner, inner["items"], {"type": "null"}]}
        if inner.get("type") in ("number", "integer"):
            return dict(_WITH_UNIT)
        if inner.get("type") == "array":
            return {"anyOf": [inner, _SCALAR]}
        if (
            inner.get("type") == "object" and "properties" not in inner
        ):  # one value may stand for all the keys
            return {"anyOf": [inner, inner["additionalProperties"]]}
        return inner

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(
            schema["schema"]
        )  # an editor would offer the default without its unit

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _as_typed(model: type[BaseModel]) -> JsonSchemaValue:
    return model.model_json_schema(schema_generator=_AsTyped)


def _limit(unit: Unit, better: str) -> JsonSchemaValue:
    bound = "least" if better == "higher" else "most"
    return (_SCALAR if unit == "count" else _WITH_UNIT) | {
        "description": f"At {bound}, such as {_EXAMPLES[unit]}."
    }


def _of_kind(kind: type[Scenario], definitions: dict[str, Any]) -> JsonSchemaValue:
    schema = _as_typed(kind)
    definitions |= schema.pop("$defs", {})
    if kind is FaultScenario:
        schema["additionalProperties"] = False
        for fault in map(_as_typed, faults().values()):
            schema["properties"] |= fault["properties"]
            definitions |= fault.get("$defs", {})
    limits = {name: _limit(metric.unit, metric.better) for name, metric in kind.metrics.items()}
    schema["properties"]["limits"] = {
        "type": "object",
        "properties": limits,
        "additionalProperties": False,
    }
    # What every kind has is described once.
    schema["properties"] |= dict.fromkeys(Scenario.model_fields.keys() - {"limits"}, True)
    return schema


def _suite() -> JsonSchemaValue:
    schema = _as_typed(SuiteFile)
    scenario = schema["$defs"]["Scenario"]
    del scenario["additionalProperties"], scenario["properties"]["limits"]
    scenario["properties"]["kind"] = {
        "type": "string",
        "examples": sorted(kinds()),
    }  # a package may add others
    scenario["allOf"] = [
        {
            "if": {"properties": {"kind": _in_any_case([name])}, "required": ["kind"]},
            "then": _of_kind(kind, schema["$defs"]),
        }
        for name, kind in sorted(kinds().items())
    ]
    return schema


def _lab() -> JsonSchemaValue:
    schema = _as_typed(Lab)
    for name in ("Ssh", "Serial", "Labgrid"):  # each has a short form
        schema["$defs"][name] = {"anyOf": [schema["$defs"][name], {"type": "string"}]}
    schema["$defs"]["BoardSettings"]["properties"]["cache"] = _SCALAR
    return schema


def _record() -> JsonSchemaValue:
    schema = Record.model_json_schema()
    return schema | {"required": ["format", "verdict", *schema["required"]]}


SCHEMAS: dict[str, Callable[[], JsonSchemaValue]] = {
    "record": _record,
    "suite": _suite,
    "lab": _lab,
}


def schema_of(name: str) -> JsonSchemaValue:
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **SCHEMAS[name](),
        "title": f"hilbench {name}",
    }
