"""The enriched alert's shape: its Avro schema, and the same for a type checker."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict

SCHEMA_FILE = Path(__file__).with_name("alert.v1.avsc")

Field = Mapping[str, Any]

_SCHEMA = json.loads(SCHEMA_FILE.read_bytes())
FIELDS: dict[str, Field] = {field["name"]: field for field in _SCHEMA["fields"]}
ALWAYS = tuple(name for name in FIELDS if name not in ("curve", "fields"))
"""The fields of every record. The others come after them, in the topics that ask."""


class Record(TypedDict):
    """One enriched alert. The schema file says what each field means."""

    alert_id: str | None
    object_id: str | None
    survey: str | None
    mjd: float | None
    mjd_tai: float | None
    ra: float | None
    dec: float | None
    band: str | None
    flux: float | None
    flux_err: float | None
    mag: float | None
    status: str
    reason: str | None
    n_points: int
    age_days: float | None
    label: str | None
    previous_label: str | None
    probability: dict[str, float] | None
    std: dict[str, float] | None
    entropy: float | None
    mutual_information: float | None
    samples: int | None
    model: str | None
    detail: str | None
    source: str | None
    excerpt: str | None
    curve: NotRequired[dict[str, list[Any]] | None]
    fields: NotRequired[dict[str, str | int | float | bool | None] | None]


def schema_of(fields: Sequence[Field]) -> dict[str, Any]:
    """A schema that every message repeats, and so without what only people and readers use."""
    return dict(_terse({**_SCHEMA, "fields": list(fields)}))


def _terse(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _terse(value) for key, value in node.items() if key not in ("doc", "default")}
    return [_terse(item) for item in node] if isinstance(node, list) else node
