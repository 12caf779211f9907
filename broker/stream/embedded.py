"""librdkafka's mock cluster, for the demo.

It speaks Kafka's protocol but keeps 5 MiB a partition, in memory, and its transactions mean
nothing. Nothing falls back on it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

PARTITION_BYTES = 5 * 2**20


@contextmanager
def embedded_cluster() -> Iterator[str]:
    """Yields its address, on loopback. It lives in this client's memory."""
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [server] = host.list_topics(timeout=10).brokers.values()
    yield f"{server.host}:{server.port}"
