"""`hilbench schema`."""

from typing import Annotated

from hilbench._cli.shared import argument
from hilbench_base.errors import UsageError


def schema(name: Annotated[str, argument("[record|suite|lab]")] = "record") -> None:
    """Print the JSON Schema of record.json, or of suite or lab files."""
    import json

    from hilbench._tools.schemas import SCHEMAS, schema_of
    from hilbench_base.config import suggest

    if name not in SCHEMAS:
        raise UsageError(f"there is no schema of {name!r}; {suggest(name, SCHEMAS)}")
    print(json.dumps(schema_of(name), indent=1))


COMMANDS = {"schema": schema}
