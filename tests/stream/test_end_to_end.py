from collections import Counter, defaultdict
from itertools import groupby

import numpy as np
import pytest

from broker.alerts.decoder import Decoder
from broker.alerts.files import read_packets
from broker.curves.merge import night_of
from broker.simulation.nights import simulated_nights
from broker.stream.supervisor import Supervisor
from tests.support.packets import read_ztf, ztf_packet
from tests.support.streams import (
    classified_offline,
    differences,
    feed,
    read_records,
    read_topic,
    stream_settings,
    wait_for,
    wait_until_ended,
)


def nights_of(survey, count):
    alerts = simulated_nights(survey, count, cutouts=False, objects=count // 4)
    nights = groupby(alerts, lambda alert: night_of(np.array(alert.mjd)))
    return [[alert.payload for alert in night] for _, night in nights]


@pytest.mark.parametrize("workers", [1, 3])
def test_any_number_of_workers_gives_the_results_of_classify(
    kafka, survey_kafka, tmp_path, workers
):
    source = {"classify_workers": workers, "ingest_workers": min(workers, 2)}
    settings = stream_settings(kafka, tmp_path, survey_kafka, source=source)
    nights, sent = nights_of("ztf", 600), 0
    with Supervisor(settings) as supervisor:
        for night in nights:
            feed(survey_kafka, f"{settings.name}_ztf", night)
            wait_until_ended(supervisor, sent := sent + len(night))
        assert not supervisor.unready()

    expected = classified_offline(settings, [payload for night in nights for payload in night])
    found = read_records(kafka, settings.output_topic("ztf", "all"))
    assert len(found) == 600
    assert sum(record["status"] == "classified" for record in found) > 100
    assert differences(found, expected) == []
    snia = [record for record in found if (record["probability"] or {}).get("SNIa", 0) >= 0.5]
    assert differences(read_records(kafka, settings.output_topic("ztf", "snia")), snia) == []


def test_each_bad_message_is_one_rejection_and_the_stream_goes_on(kafka, survey_kafka, tmp_path):
    settings = stream_settings(kafka, tmp_path, survey_kafka)
    topic, good = f"{settings.name}_ztf", ztf_packet()
    private = ztf_packet(candid=77, objectId="ZTF20private", candidate={"programid": 2})
    feed(survey_kafka, topic, [good[:-40], b"", None, b"hello", private, good, good], partitions=1)
    with Supervisor(settings) as supervisor:
        wait_until_ended(supervisor, 7)
        feed(kafka, settings.photometry_topic("ztf"), [b"put here by hand"], partitions=1)
        counts = wait_until_ended(supervisor, 8)

    assert (counts["rejected"], counts["private"], counts["duplicate"]) == (5, 1, 1)
    rejected = read_records(kafka, settings.output_topic("ztf", "rejected"))
    assert {each["source"]: each["reason"] for each in rejected if topic in each["source"]} == {
        f"{topic}/0/0": "truncated",
        f"{topic}/0/1": "empty",
        f"{topic}/0/2": "empty",
        f"{topic}/0/3": "not_avro",
    }
    assert [each["excerpt"] for each in rejected] == [None] * 5
    assert len(read_records(kafka, settings.output_topic("ztf", "all"))) == 1
    photometry = read_topic(kafka, settings.photometry_topic("ztf"))
    assert not any(b"ZTF20private" in message.value() for message in photometry)


def test_every_real_packet_is_accounted_for_as_by_classify(
    kafka, survey_kafka, tmp_path, real_data
):
    schemas = {"folder": real_data / "schemas" / "lsst"}
    settings = stream_settings(
        kafka, tmp_path, survey_kafka, ("ztf", "rubin"), schemas=schemas, workers={"wait_s": 0.005}
    )
    nights, decoder = defaultdict(list), Decoder(settings)
    for packet in read_packets(sorted(real_data.glob("alerts/[zl]*/*.tar.xz"))):
        [alerts] = decoder.decode([packet]).batches
        night = int(night_of(np.nan_to_num(alerts.triggers["mjd"]))[0])
        # The fake packets share one id but differ, so their order decides which is published.
        alone = packet.source if alerts.triggers["alert_id"][0] == 281323062375219200 else ""
        nights[night, alone, alerts.survey].append(packet.payload)

    sent, public = Counter(), []
    with Supervisor(settings) as supervisor:
        for survey in settings.surveys:
            feed(survey_kafka, f"{settings.name}_{survey}", [])
        wait_for(lambda: not supervisor.unready(), supervisor)
        for (*_, survey), payloads in sorted(nights.items()):
            feed(survey_kafka, f"{settings.name}_{survey}", payloads)
            sent[survey] += len(payloads)
            counts = wait_until_ended(supervisor, sent.total())
            public += [
                it
                for it in payloads
                if survey != "ztf" or read_ztf(it)["candidate"]["programid"] == 1
            ]

    assert sent == {"ztf": 582, "rubin": 204}
    assert counts.total() == 786
    assert (counts["private"], counts["rejected"]) == (4, 5)  # five fakes are dated MJD 1480360995
    found = [
        each for name in sent for each in read_records(kafka, settings.output_topic(name, "all"))
    ]
    expected = [
        each for each in classified_offline(settings, public) if each["status"] != "rejected"
    ]
    assert len(found) == counts["classified"] + counts["skipped"]
    assert differences(found, expected) == []
