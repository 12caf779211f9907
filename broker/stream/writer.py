"""A producer outside any transaction, whose failures cannot go unnoticed."""

from confluent_kafka import KafkaError, Message

from broker.stream.clients import explain, explained
from broker.stream.cluster import Cluster


class Writer:
    """librdkafka's own flush reports success even for messages that have timed out."""

    def __init__(self, cluster: Cluster, max_message_bytes: int = 1_000_000) -> None:
        self._where = cluster.bootstrap
        self._failures = failures = list[KafkaError]()

        # Not a method: the reference cycle would keep a discarded producer sending.
        def note(error: KafkaError | None, _: Message) -> None:
            if error:
                failures.append(error)

        settings = {"on_delivery": note, "message.max.bytes": max_message_bytes}
        with explained(self._where):
            self.producer = cluster.producer(None, **settings)

    def confirm(self) -> None:
        """Return once Kafka has everything that was produced, or raise."""
        self.producer.flush()
        if self._failures:
            raise explain(self._failures[0], self._where)
