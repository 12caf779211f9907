"""Surveys as they are: secured, read-only, nightly, and forgetful."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from broker.errors import ConfigError
from broker.stream import photometry
from broker.stream.supervisor import Supervisor
from tests.support.kafka import PASSWORD, USER
from tests.support.packets import ztf_packet
from tests.support.streams import committed, feed, metric, read_topic, stream_settings, wait_for


def packets(*ids):
    return [ztf_packet(candid=number) for number in ids]


def ingest(settings, count):
    with Supervisor(settings, ["ingest"]) as supervisor:
        wait_for(lambda: metric(supervisor, "broker_packets_total") >= count, supervisor)
        return metric(supervisor, "broker_expired_offsets_total")


def ingested_ids(kafka, settings):
    """In order, since all are of one object."""
    records = [each.value() for each in read_topic(kafka, settings.photometry_topic("ztf"))]
    return photometry.decode("ztf", records, [""] * len(records)).triggers["alert_id"].tolist()


def expire(kafka, topic, before):
    admin = kafka.admin()
    for deleted in admin.delete_records([TopicPartition(topic, 0, before)]).values():
        deleted.result()


@pytest.fixture
def account(survey_kafka):
    """May read topics and use groups that start with its name, and nothing else."""
    admin, allow = (
        survey_kafka.admin(),
        (f"User:{USER}", "*", AclOperation.READ, AclPermissionType.ALLOW),
    )
    rights = [
        AclBinding(ResourceType.TOPIC, "*", ResourcePatternType.LITERAL, *allow),
        AclBinding(ResourceType.GROUP, f"{USER}-", ResourcePatternType.PREFIXED, *allow),
    ]
    for created in admin.create_acls(rights).values():
        created.result()
    client = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(survey_kafka.certificate),
        "sasl": {"mechanism": "SCRAM-SHA-512", "username": USER, "password": PASSWORD},
    }
    return {
        "bootstrap": survey_kafka.secure_bootstrap,
        "client": client,
        "group_prefix": f"{USER}-",
    }


def test_a_read_only_account_works_over_scram_and_tls(kafka, survey_kafka, account, tmp_path):
    settings = stream_settings(kafka, tmp_path, source=account)
    feed(survey_kafka, f"{settings.name}_ztf", packets(1, 2), partitions=1)
    ingest(settings, 2)
    assert ingested_ids(kafka, settings) == [1, 2]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda it: it["client"]["sasl"].update(password="hunter2"), "Authentication failed"),
        (lambda it: it["client"].pop("ssl.ca.location"), "certificate verify failed"),
        (lambda it: it.pop("group_prefix"), "(?i)group authorization failed"),
        (lambda it: it["client"].update({"sasl.pasword": "hunter2"}), "sasl.pasword"),
        (lambda it: it["client"].update({"enable.auto.commit": True}), "delivery guarantee"),
    ],
    ids=["password", "certificate", "group", "spelling", "auto-commit"],
)
def test_a_credential_or_client_mistake_ends_the_run_with_its_cause_and_no_secret(
    kafka, survey_kafka, account, tmp_path, capfd, mistake, cause
):
    mistake(account)
    settings = stream_settings(kafka, tmp_path, source=account)
    feed(survey_kafka, f"{settings.name}_ztf", packets(1))
    with pytest.raises(ConfigError, match=cause) as error:
        ingest(settings, 1)
    shown = str(error.value) + "".join(capfd.readouterr())
    assert "hunter2" not in shown
    assert PASSWORD not in shown


def test_nights_are_read_oldest_first_from_a_date_and_as_they_appear(kafka, survey_kafka, tmp_path):
    settings = stream_settings(kafka, tmp_path, survey_kafka, source={"start": "2026-03-02"})

    def night(day, *ids):
        topic = f"{settings.name}_ztf_202603{day:02}_programid1"
        feed(survey_kafka, topic, packets(*ids), partitions=1)
        return topic

    night(5, 51, 52)
    night(1, 11)
    night(4, 41, 42)
    expire(survey_kafka, night(2, 21), before=1)
    night(3, 31, 32)
    with Supervisor(settings, ["ingest"]) as supervisor:
        wait_for(lambda: metric(supervisor, "broker_packets_total") == 6, supervisor)
        night(6, 61)
        wait_for(lambda: metric(supervisor, "broker_packets_total") == 7, supervisor)
    assert ingested_ids(kafka, settings) == [31, 32, 41, 42, 51, 52, 61]


def test_a_start_date_passes_over_older_messages(kafka, survey_kafka, tmp_path):
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    settings = stream_settings(kafka, tmp_path, survey_kafka, source={"start": yesterday})
    topic, old_ms = f"{settings.name}_ztf", int(time.time() - 3 * 86_400) * 1000
    feed(survey_kafka, topic, packets(1, 2), partitions=2, timestamp=old_ms)
    feed(survey_kafka, topic, packets(3), partitions=2)
    ingest(settings, 1)
    assert ingested_ids(kafka, settings) == [3]


@pytest.mark.parametrize("suffix", ["", "_20260301_programid1"])
def test_alerts_that_expired_unread_are_counted_once(kafka, survey_kafka, tmp_path, suffix):
    settings = stream_settings(kafka, tmp_path, survey_kafka)
    topic, group = f"{settings.name}_ztf{suffix}", f"{settings.name}.ztf.ingest"
    feed(survey_kafka, topic, packets(1), partitions=1)
    assert ingest(settings, 1) == 0
    feed(survey_kafka, topic, packets(2, 3, 4), partitions=1)
    expire(survey_kafka, topic, before=4)
    for day in (2, 3):
        feed(
            survey_kafka,
            f"{settings.name}_ztf_2026030{day}_programid1",
            packets(10 * day),
            partitions=1,
        )
    assert ingest(settings, 2) == 3
    assert committed(survey_kafka, group, topic) == {0: 4}


def test_a_flood_of_rejections_halts_ingest_short_of_the_rest(kafka, survey_kafka, tmp_path):
    settings = stream_settings(kafka, tmp_path, survey_kafka)
    topic = f"{settings.name}_ztf"
    feed(survey_kafka, topic, [b"a format we do not know"] * 3000, partitions=1)
    with Supervisor(settings, ["ingest"]) as supervisor:
        wait_for(lambda: "halted" in str(supervisor.unready()), supervisor)
        assert supervisor.unhealthy() == []
    done = committed(survey_kafka, f"{settings.name}.ztf.ingest", topic)
    assert done[0] <= len(ingested_ids(kafka, settings)) <= 500
