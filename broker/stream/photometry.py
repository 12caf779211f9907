"""The record on the photometry topic: an alert with its cutouts and unused fields dropped.

    "BNP", format version (1 byte), size of the points (4 bytes), trigger, points, JSON

The trigger and the points are the little-endian TRIGGER and POINT. The JSON is the array
[object id, named fields, rejection].
"""

import struct
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import orjson

from broker.alerts.batch import TRIGGER, AlertBatch, Rejection, blank_triggers
from broker.curves.curve import POINT, Curves, offsets_of
from broker.errors import PermanentError

FORMAT_VERSION = 1

_MAGIC = b"BNP"
_HEAD = struct.Struct("<3sBI")
_POINTS_START = _HEAD.size + TRIGGER.itemsize


def encode(alerts: AlertBatch) -> Iterator[bytes]:
    triggers, points = alerts.triggers.tobytes(), alerts.curves.points.tobytes()
    bounds = (alerts.curves.offsets * POINT.itemsize).tolist()
    for row, rejection in enumerate(alerts.rejections):
        start, end = bounds[row], bounds[row + 1]
        rest = (alerts.object_ids[row], alerts.fields[row], rejection and tuple(rejection))
        yield b"".join(
            (
                _HEAD.pack(_MAGIC, FORMAT_VERSION, end - start),
                triggers[row * TRIGGER.itemsize : (row + 1) * TRIGGER.itemsize],
                points[start:end],
                orjson.dumps(rest),
            )
        )


def decode(survey: str, records: Sequence[bytes], sources: Sequence[str]) -> AlertBatch:
    """What someone else has put on the topic becomes a rejection, found at its source."""
    triggers, points, sizes = bytearray(), bytearray(), []
    object_ids, all_fields, rejections = [], [], []
    for record, source in zip(records, sources, strict=True):
        try:
            magic, version, size = _HEAD.unpack_from(record)
            if magic == _MAGIC and version > FORMAT_VERSION:
                raise PermanentError(
                    f"{source} has photometry format {version} and this release reads "
                    f"{FORMAT_VERSION}: upgrade classify before ingest."
                )
            if magic != _MAGIC or size % POINT.itemsize:
                raise ValueError(magic)
            object_id, fields, rejection = orjson.loads(record[_POINTS_START + size :])
            triggers += record[_HEAD.size : _POINTS_START]
        except (struct.error, ValueError, TypeError):
            object_id, fields, size = source, None, 0
            rejection = ("malformed", "it is no photometry record", source, None)
            foreign = blank_triggers(1)
            foreign["alert_id"] = zlib.crc32(record)
            triggers += foreign.tobytes()
        points += record[_POINTS_START : _POINTS_START + size]
        sizes.append(size // POINT.itemsize)
        object_ids.append(object_id)
        all_fields.append(fields)
        rejections.append(rejection and Rejection(*rejection))
    curves = Curves(np.frombuffer(points, POINT), offsets_of(sizes))
    return AlertBatch(
        survey, object_ids, np.frombuffer(triggers, TRIGGER), curves, all_fields, rejections
    )
