"""Records as the rows of one table, with a column for each class's score."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from broker.enriched.schema import ALWAYS, FIELDS, Record

if TYPE_CHECKING:
    import polars as pl

_SPREAD = ("probability", "std", "fields")


class Flattener:
    """Surveys and models differ in their classes, so the columns are known only at the end."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[str, str]] = {field: {} for field in _SPREAD}
        self._types: dict[str, set[type]] = {}
        self._curves = False

    def expect(self, classes: Sequence[str]) -> None:
        """Give these classes their columns even if every alert is skipped."""
        for field in ("probability", "std"):
            self._parts[field] |= {name: f"{field}_{name}" for name in classes}

    def row(self, record: Record) -> dict[str, Any]:
        """`probability` becomes `probability_SNIa` and so on; likewise `std` and `fields`."""
        row = dict(record)
        self._curves |= "curve" in row
        for field, columns in self._parts.items():
            parts: Any = row.pop(field, None) or {}
            for part, value in parts.items():
                column = columns.get(part) or columns.setdefault(part, f"{field}_{part}")
                row[column] = value
                if field == "fields" and value is not None:
                    self._types.setdefault(column, set()).add(type(value))
        return row

    @property
    def columns(self) -> list[str]:
        """Of all the rows so far."""
        fields = [*ALWAYS, *["curve"] * self._curves, "fields"]
        return [name for f in fields for name in self._parts.get(f, {f: f}).values()]

    @property
    def polars_schema(self) -> "pl.Schema":
        import polars as pl

        def of_avro(kind: Any) -> Any:
            if isinstance(kind, list):
                return of_avro(kind[1])
            if isinstance(kind, str):
                return {"string": pl.String, "int": pl.Int64}.get(kind, pl.Float64)
            if "items" in kind:
                return pl.List(of_avro(kind["items"]))
            return pl.Struct({field["name"]: of_avro(field["type"]) for field in kind["fields"]})

        def of_column(name: str) -> Any:
            if name in FIELDS:
                return of_avro(FIELDS[name]["type"])
            seen = self._types.get(name, {float})
            widest = next(kind for kind in (str, float, int, bool) if kind in seen)
            return {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}[widest]

        return pl.Schema({name: of_column(name) for name in self.columns})
