"""Our topics, read by other brokers' clients as they come from PyPI, all kept on loopback."""

import json
from itertools import islice

import fastavro
import gcn_kafka
import hop
import pytest
from astropy.utils import iers
from fink_client.consumer import AlertConsumer
from fink_client.handlers import display_alerts_as_table

from broker.enriched.record import records
from broker.enriched.schema import SCHEMA_FILE
from tests.support.enriched import enriched_batch, publish
from tests.support.streams import stream_settings, unique_name

TOPICS = {
    "as_json": {"encoding": "json"},
    "as_fink": {"encoding": "fink"},
    "with_curve": {"curve": True},
}
BATCHES = {survey: enriched_batch({}, {}, survey=survey) for survey in ("ztf", "rubin")}
EXPECTED = records(BATCHES["ztf"])


@pytest.fixture(scope="module")
def settings(kafka, tmp_path_factory):
    settings = stream_settings(kafka, tmp_path_factory.mktemp("state"), topics=TOPICS)
    for batch in BATCHES.values():
        publish(
            kafka, settings, enriched_batch({"ra": 0.0}, survey=batch.alerts.survey), commit=False
        )
        publish(kafka, settings, batch)
    return settings


def in_order(found):
    return sorted(found, key=lambda record: record["alert_id"])


@pytest.mark.parametrize("topic", ["all", "as_json", "with_curve"])
def test_hop_client_reads_containers_and_json(settings, topic):
    stream = hop.Stream(auth=False, start_at=hop.io.StartPosition.EARLIEST, until_eos=True)
    with stream.open(f"kafka://{settings.kafka.bootstrap}/{settings.name}.ztf.{topic}") as messages:
        found = in_order(message.content for message in islice(messages, 2))
    if topic == "with_curve":
        assert [record.pop("curve")["band"] for record in found] == [["r", "g"]] * 2
    assert found == EXPECTED


def test_gcn_kafka_reads_json_keyed_by_object(settings):
    loopback = {"bootstrap.servers": settings.kafka.bootstrap, "security.protocol": "plaintext"}
    consumer = gcn_kafka.Consumer({**loopback, "auto.offset.reset": "earliest"})
    consumer.subscribe([f"{settings.name}.ztf.as_json"])
    messages = consumer.consume(2, timeout=60)
    consumer.close()
    assert in_order(json.loads(message.value()) for message in messages) == EXPECTED
    assert sorted(message.key() for message in messages) == [b"ZTF0", b"ZTF1"]


@pytest.mark.parametrize(("survey", "finks_name"), [("ztf", "ztf"), ("rubin", "lsst")])
def test_fink_client_reads_shows_and_saves_its_framing(
    settings, survey, finks_name, tmp_path, capsys
):
    topic = f"{settings.name}.{survey}.as_fink"
    config = {"bootstrap.servers": settings.kafka.bootstrap, "group.id": unique_name()}
    with AlertConsumer([topic], config, finks_name, schema_path=str(SCHEMA_FILE)) as consumer:
        found = in_order(consumer.poll_and_write(tmp_path, timeout=60)[1] for _ in range(2))
    expected = records(BATCHES[survey])
    assert [{name: alert[name] for name in expected[0]} for alert in found] == expected

    saved = min(tmp_path.iterdir())
    assert saved.name.endswith("1642404680815015001.avro")
    with saved.open("rb") as file:
        assert list(fastavro.reader(file)) == found[:1]

    # Or astropy might fetch leap seconds to turn TAI into UTC.
    with iers.conf.set_temp("auto_download", False):
        display_alerts_as_table(finks_name, topic, found[0])
    shown = capsys.readouterr().out
    assert "ZTF0" in shown
    assert "2023-03-07 00:00:" in shown
