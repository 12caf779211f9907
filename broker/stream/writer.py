"""A producer outside any transaction, whose failures cannot go unnoticed."""

from confluent_kafka import KafkaError

from broker.stream.clients import explain, explained
from broker.stream.cluster import Cluster


class Writer:
    """librdkafka's own flush reports success even for messages that have timed out."""

    def __init__(self, cluster: Cluster, max_message_bytes: int = 1_000_000) -> None:
        self._where = cluster.bootstrap
        # Not a method of this object: the cycle would keep a discarded producer sending.
        self._failures = failures = list[KafkaError]()
        settings = {"message.max.bytes": max_message_bytes}
        with explained(self._where):
            self.producer = cluster.producer(
                on_delivery=lambda error, _: error and failures.append(error), **settings
            )

    def confirm(self) -> None:
        """Return once Kafka has everything that was produced, or raise."""
        self.producer.flush()
        if self._failures:
            raise explain(self._failures[0], self._where)
