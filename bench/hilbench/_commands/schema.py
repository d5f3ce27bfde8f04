"""`hilbench schema`."""

from typing import Annotated

import typer

from hilbench_toolchain._errors import UsageError


def schema(name: Annotated[str, typer.Argument(metavar="[record|suite|lab]")] = "record") -> None:
    """Print the JSON Schema of record.json, or of suite or lab files."""
    import json

    from hilbench._schemas import SCHEMAS, schema_of
    from hilbench_toolchain._config import nearest

    if name not in SCHEMAS:
        raise UsageError(f"there is no schema of {name!r}; {nearest(name, SCHEMAS)}")
    print(json.dumps(schema_of(name), indent=1))


COMMANDS = {"schema": schema}
