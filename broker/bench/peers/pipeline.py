"""The pipeline that a capable user would write: confluent-kafka, fastavro and SuperNNova.

Like Fink's, it reads only the detections in each packet and keeps no store. It delivers at least
once, parses each schema once, and has our consumer's tuning.
"""

import io
import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
import pandas as pd
import torch
from confluent_kafka import Consumer
from supernnova.validation.validate_onthefly import classify_lcs

from broker.alerts.schemas import Schemas
from broker.config.settings import Settings
from broker.inference.supernnova import NJY_PER_COUNT
from broker.stream.clients import consumer_config
from broker.stream.cluster import Cluster

Row = tuple[str, float, str, float, float]
COLUMNS = ["SNID", "MJD", "FLT", "FLUXCAL", "FLUXCALERR"]


def run(settings: Settings, checkpoint: Path, bands: Sequence[str], batch: int) -> None:
    [(survey, source)] = settings.surveys.items()
    group = source.group_prefix + settings.name
    config = consumer_config(Cluster.of_survey(settings, survey).config, group)
    consumer = Consumer(config | {"auto.offset.reset": "earliest", "enable.partition.eof": False})
    consumer.subscribe([str(source.topics)])
    producer = Cluster.ours(settings).producer()
    reader, topic = _Reader(settings), settings.output_topic(survey, "all")
    torch.set_grad_enabled(False)
    while True:
        payloads = [m.value() or b"" for m in consumer.consume(batch, 0.5) if not m.error()]
        if not payloads:
            continue
        rows = [row for payload in payloads for row in _rows(reader.read(payload))]
        frame = pd.DataFrame(rows, columns=COLUMNS).dropna()
        ids, draws = classify_lcs(frame[frame["FLT"].isin(bands)].copy(), str(checkpoint), "cpu")
        summaries = np.stack([draws.mean(axis=1), draws.std(axis=1)], axis=1)
        scores = dict(zip(ids, summaries.tolist(), strict=True))
        for alert_id in frame["SNID"].unique():
            status = "classified" if alert_id in scores else "skipped"
            result = {"alert_id": alert_id, "status": status, "scores": scores.get(alert_id)}
            producer.produce(topic, json.dumps(result).encode())
        producer.flush()
        consumer.commit(
            offsets=[at for at in consumer.position(consumer.assignment()) if at.offset >= 0]
        )


class _Reader:
    def __init__(self, settings: Settings) -> None:
        schemas = Schemas(settings.schemas, settings.state, 0)
        self._by_id = cache(lambda number: fastavro.parse_schema(json.loads(schemas.find(number))))
        self._by_header: dict[bytes, Any] = {}

    def read(self, payload: bytes) -> Any:
        stream = io.BytesIO(payload)
        if payload[0] == 0:
            return fastavro.schemaless_reader(stream, self._by_id(int.from_bytes(stream.read(5))))
        # A container's header and its one block both end with the same 16 bytes.
        header = stream.read(payload.index(payload[-16:]))
        if header not in self._by_header:
            schema = fastavro.reader(io.BytesIO(payload)).writer_schema
            self._by_header[header] = fastavro.parse_schema(schema)
        stream.read(16)
        for _ in ("count", "size"):
            fastavro.schemaless_reader(stream, "long")
        return fastavro.schemaless_reader(stream, self._by_header[header])


def _rows(alert: Any) -> Iterator[Row]:
    if "candidate" in alert:
        name = str(alert["candid"])
        for it in (*(alert["prv_candidates"] or ()), alert["candidate"]):
            if it["magpsf"] is not None:
                flux = 10 ** (0.4 * (27.5 - it["magpsf"]))
                band, error = "gri"[it["fid"] - 1], 0.921 * flux * it["sigmapsf"]
                yield name, it["jd"] - 2_400_000.5, band, flux, error
    else:
        name = str(alert["diaSource"]["diaSourceId"])
        for it in (*(alert["prvDiaSources"] or ()), alert["diaSource"]):
            if it["psfFlux"] is not None and it["psfFluxErr"] is not None:
                flux, error = it["psfFlux"] / NJY_PER_COUNT, it["psfFluxErr"] / NJY_PER_COUNT
                yield name, it["midpointMjdTai"], it["band"], flux, error
