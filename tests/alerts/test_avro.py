"""Our reader against fastavro, on schemas of any shape."""

import itertools
import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.alerts.avro.program import Layout, Schema, compile_program
from broker.alerts.avro.rows import empty_cells, scalar
from tests.support.decoding import bare

SCALARS = {
    "boolean": st.booleans(),
    "int": st.integers(-(2**31), 2**31 - 1),
    "long": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(width=32, allow_nan=False, allow_infinity=False),
    "double": st.floats(allow_nan=False, allow_infinity=False),
    "string": st.text(max_size=20),
}
_names = (f"n{number}" for number in itertools.count())


def record(fields):
    """Each of these gives a schema, and a strategy for its values."""
    listed = [{"name": name, "type": schema} for name, (schema, _) in fields.items()]
    values = st.fixed_dictionaries({name: values for name, (_, values) in fields.items()})
    return {"type": "record", "name": next(_names), "fields": listed}, values


def array(item):
    return {"type": "array", "items": item[0]}, st.lists(item[1], max_size=3)


def mapping(item):
    return {"type": "map", "values": item[0]}, st.dictionaries(
        st.text(max_size=3), item[1], max_size=2
    )


def optional(item, null_first):
    if isinstance(item[0], list) or item[0] == "null":
        return item
    return (["null", item[0]] if null_first else [item[0], "null"]), st.none() | item[1]


def fixed(size):
    return {"type": "fixed", "name": next(_names), "size": size}, st.binary(
        min_size=size, max_size=size
    )


def enum():
    return {"type": "enum", "name": next(_names), "symbols": ["a", "b"]}, st.sampled_from("ab")


scalars = st.sampled_from(list(SCALARS.items()))
wanted = scalars | st.builds(optional, scalars, st.booleans())
anything = st.recursive(
    scalars
    | st.just(("null", st.none()))
    | st.just(("bytes", st.binary(max_size=200)))
    | st.just((["string", "null", "long"], st.text(max_size=3) | st.none() | SCALARS["long"]))
    | st.builds(fixed, st.integers(1, 5))
    | st.builds(enum),
    lambda inner: st.one_of(
        inner.map(array),
        inner.map(mapping),
        st.builds(optional, inner, st.booleans()),
        st.dictionaries(st.sampled_from("abc"), inner).map(record),
    ),
    max_leaves=4,
)


@settings(max_examples=100)
@given(st.data(), wanted, st.lists(anything, min_size=5, max_size=5))
def test_wanted_fields_are_read_as_fastavro_wrote_them_whatever_surrounds_them(data, field, noise):
    trigger = record({"before": noise[0], "x": field, "after": noise[1]})
    history = optional(array(record({"before": noise[2], "x": field})), null_first=True)
    schema, values = record({"a": noise[3], "past": history, "b": noise[4], "now": trigger})
    value = data.draw(values)
    body = bare(schema, value)

    layout = Layout("now", ("past",), {"x": None})
    program = compile_program(Schema.parse(json.dumps(schema).encode()), layout)
    cells = empty_cells(layout, 10)
    end, rows = program.read(body, 0, len(body), cells, 0)

    assert end == len(body)
    read = [scalar(cell, program.found["x"], body) for cell in cells[:rows, 0]]
    assert read == [value["now"]["x"], *(row["x"] for row in value["past"] or [])]


def test_an_array_written_in_sized_blocks_is_read():
    schema, _ = record({"past": array(record({"x": ("long", st.none())}))})
    layout = Layout("now", ("past",), {"x": None})
    body = bytes([3, 4, 2, 4, 2, 6, 0])  # -2 items in 2 bytes: 1, 2; then 1 item: 3
    cells = np.zeros((4, 2), np.int64)
    program = compile_program(Schema.parse(json.dumps(schema).encode()), layout)
    assert program.read(body, 0, len(body), cells, 0) == (7, 4)
    assert cells[1:, 0].tolist() == [1, 2, 3]
