import io

import fastavro
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.simulation.packets import rubin, ztf
from broker.simulation.packets.rows import RowFormat

FIELDS = [
    {"name": "id", "type": ["null", "long"]},
    {"name": "absent", "type": ["null", "float"]},
    {"name": "band", "type": ["null", "string"]},
    {"name": "flux", "type": "float"},
    {"name": "mjd", "type": ["null", "double"]},
    {"name": "negative", "type": ["null", "boolean"]},
]
RECORDS = st.fixed_dictionaries(
    {
        "id": st.integers(2**55, 2**62 - 1),
        "absent": st.none(),
        "band": st.sampled_from("ugrizy"),
        "flux": st.floats(width=32, allow_nan=False),
        "mjd": st.floats(allow_nan=False),
        "negative": st.booleans(),
    }
)


@given(RECORDS, st.lists(RECORDS, min_size=1, max_size=5))
def test_patched_rows_are_the_bytes_that_fastavro_writes(example, records):
    columns = {name: np.array([r[name] for r in records]) for name in example if name != "absent"}
    rows = RowFormat(FIELDS, example)(**columns | {"band": columns["band"].astype("S")})
    for row, record in zip(rows, records, strict=True):
        expected = io.BytesIO()
        fastavro.schemaless_writer(
            expected, {"type": "record", "name": "r", "fields": FIELDS}, record
        )
        assert row == expected.getvalue()


def layout(schema):
    """Field names and types, in order, without namespaces or documentation."""
    if isinstance(schema, list):
        return [layout(branch) for branch in schema]
    if isinstance(schema, str):
        return schema.rpartition(".")[2]
    if schema["type"] == "record":
        return [(field["name"], layout(field["type"])) for field in schema["fields"]]
    return [layout(schema["items"])] if schema["type"] == "array" else schema["type"]


@pytest.mark.parametrize("survey", ["ztf", "rubin"])
def test_our_schemas_have_the_surveys_layouts(real_data, survey):
    if survey == "ztf":
        names = ["candidate", "prv_candidate", "fp_hist", "cutout", "alert"]
        paths = [str(real_data / f"schemas/ztf/{name}.avsc") for name in names]
        ours, theirs = ztf.SCHEMA, fastavro.schema.load_schema_ordered(paths)
    else:
        path = real_data / "schemas/lsst/11/0/lsst.v11_0.alert.avsc"
        ours, theirs = rubin.SCHEMA, fastavro.schema.load_schema(str(path))
    assert layout(ours) == layout(theirs)
