"""Driving a broker on real Kafka from the outside."""

import io
import time
import uuid
from functools import cache

import fastavro
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import NewTopic

from broker.alerts.decoder import Packet
from broker.config.settings import Settings
from broker.enriched.record import records
from broker.pipeline.offline import Offline

QUICK_GROUPS = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}


def unique_name():
    """Letters only: eight digits would pass for a night's date."""
    return "".join(chr(ord("a") + byte % 26) for byte in uuid.uuid4().bytes[:10])


def stream_settings(kafka, state, survey_kafka=None, surveys=("ztf",), source=None, **more):
    """A broker of its own name, reading the topics NAME_SURVEY..."""
    name = more.pop("name", None) or unique_name()
    where = {"bootstrap": survey_kafka.bootstrap} if survey_kafka else {}
    each = {"client": QUICK_GROUPS, **where, **(source or {})}
    given = {
        "name": name,
        "photometry_name": name,
        "state": state,
        "samples": 5,
        "kafka": {"bootstrap": kafka.bootstrap, "partitions": 3, "client": QUICK_GROUPS},
        "surveys": {survey: {"topics": f"{name}_{survey}.*", **each} for survey in surveys},
        "service": {"port": 0},
    }
    return Settings(**given | more)


@cache
def create_topic(kafka, topic, partitions):
    admin = kafka.admin()
    if topic not in admin.list_topics(timeout=10).topics:
        admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()


@cache
def producer_for(kafka):
    options = {"enable.idempotence": True, "compression.type": "lz4", "log_level": 0}
    return Producer({"bootstrap.servers": kafka.bootstrap, **options})


def feed(kafka, topic, payloads, partitions=3, **message):
    """Unkeyed and spread over the partitions, as surveys publish."""
    create_topic(kafka, topic, partitions)
    producer, errors = producer_for(kafka), []
    message["on_delivery"] = lambda error, _: errors.append(error)
    for number, payload in enumerate(payloads):
        producer.produce(topic, payload, partition=number % partitions, **message)
    producer.flush()
    assert not any(errors)


@cache
def _observer(kafka, group):
    options = {"group.id": group, "isolation.level": "read_uncommitted", "log_level": 0}
    return Consumer({"bootstrap.servers": kafka.bootstrap, "enable.auto.commit": False, **options})


def committed(kafka, group, topic):
    """By partition, with 0 where there is none. It does not wait for open transactions."""
    observer = _observer(kafka, group)
    partitions = observer.list_topics(topic, 10).topics[topic].partitions
    offsets = observer.committed([TopicPartition(topic, number) for number in partitions], 10)
    return {each.partition: max(each.offset, 0) for each in offsets}


def read_topic(kafka, topic):
    """Every committed message that the topic holds now."""
    config = {"group.id": "unused", "enable.auto.commit": False, "enable.partition.eof": True}
    consumer = Consumer({"bootstrap.servers": kafka.bootstrap, "fetch.wait.max.ms": 10, **config})
    unfinished = set(consumer.list_topics(topic, 30).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
    messages, deadline = [], time.monotonic() + 300
    while unfinished:
        assert time.monotonic() < deadline
        for message in consumer.consume(1000, 0.05):
            if not message.error():
                messages.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                unfinished.discard(message.partition())
    consumer.close()
    return messages


def read_records(kafka, topic):
    """Decoded by fastavro alone. Parsing each container's schema would be most of the work."""
    found, header, schema = [], b"none", None
    for message in read_topic(kafka, topic):
        value = message.value()
        stream = io.BytesIO(value)
        if not value.startswith(header):
            schema = fastavro.parse_schema(fastavro.reader(stream).writer_schema)
            header = value[: stream.tell()]
        stream.seek(len(header))
        for _ in ("count", "size"):
            fastavro.schemaless_reader(stream, "long")
        found.append(fastavro.schemaless_reader(stream, schema))
    return found


def classified_offline(settings, payloads):
    packets = (Packet(payload, str(number)) for number, payload in enumerate(payloads))
    return [record for batch in Offline(settings).packets(packets) for record in records(batch)]


def differences(found, expected):
    """The ids of alerts that are missing, extra, or not the same to 1e-6."""
    ours, theirs = ({each["alert_id"]: each for each in side} for side in (found, expected))
    return sorted(key for key in ours | theirs if not _same(ours.get(key), theirs.get(key)))


def _same(one, other):
    if isinstance(one, dict) and isinstance(other, dict):
        # Within a night, alerts come in any order, and that order is what this field reports.
        keys = (one.keys() | other.keys()) - {"previous_label"}
        return all(_same(one.get(key), other.get(key)) for key in keys)
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= 1e-6 * max(1, abs(other))
    return one == other


def metric(supervisor, name):
    families = supervisor.registry.collect()
    return sum(each.value for family in families for each in family.samples if each.name == name)


def wait_for(condition, supervisor=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, supervisor and (
            supervisor.unready(),
            supervisor.ended(),
        )
        (supervisor.wait if supervisor else time.sleep)(0.05)
    return found


def wait_until_ended(supervisor, count):
    wait_for(lambda: supervisor.ended().total() >= count, supervisor)
    return supervisor.ended()
