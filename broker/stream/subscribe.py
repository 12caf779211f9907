"""Reading output topics: only what was committed, in any encoding, from any point."""

import heapq
import logging
import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from threading import Event
from typing import NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import ClusterMetadata

from broker.config.kafka import KafkaSettings
from broker.enriched.decoding import decode
from broker.enriched.schema import Record
from broker.errors import BrokerError, ConfigError, InputError, TransientError
from broker.stream.clients import client_config, consumer_config, explain, explained

THE_START = datetime.fromtimestamp(0, UTC)
PATIENCE_S = 10.0
_POLL_S = 0.2

_log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    topic: str
    published: float
    """Unix seconds."""
    record: Record


def deliveries(
    kafka: KafkaSettings,
    topics: Sequence[str],
    *,
    since: datetime | None = None,
    last: int | None = None,
    follow: bool = True,
    timeout: float | None = None,
    stop: Event | None = None,
    patience_s: float = PATIENCE_S,
) -> Generator[Delivery, None, None]:
    """What is published from this call on, after what was published `since` or the `last` few.

    It ends after `timeout` seconds without an alert, when `stop` is set, or, unless it is to
    `follow`, where the topics end now. Kafka has `patience_s` to answer.
    """
    if since is not None and last is not None:
        raise ConfigError("choose where to start by a time or by a count, not both.")
    if since is None and last is None and not follow:
        since = THE_START
    reader = _Reader(kafka, stop or Event(), patience_s)
    try:
        reader.open(topics, since, last or 0)
    except BrokerError:
        reader.close()
        raise

    def read() -> Generator[Delivery, None, None]:
        with closing(reader):
            backlog = reader.backlog()
            newest = backlog if last is None else heapq.nlargest(last, backlog, _order)[::-1]
            yield from map(_delivery, newest)
            if follow:
                yield from map(_delivery, reader.news(math.inf if timeout is None else timeout))

    return read()


class _Reader:
    """A consumer that is in no group, so that every subscriber sees every partition."""

    def __init__(self, kafka: KafkaSettings, stop: Event, patience_s: float) -> None:
        self._where, self._stop, self._patience_s = kafka.bootstrap, stop, patience_s
        self._errors: list[KafkaError] = []
        self._ends: list[TopicPartition] = []
        self._behind: dict[tuple[str | None, int | None], int] = {}
        config = client_config(kafka.bootstrap, kafka.client)
        config = consumer_config(config, config.get("group.id", "bnn-broker-subscriber"))
        config |= {"auto.offset.reset": "earliest", "fetch.wait.max.ms": 100}
        with explained(self._where):
            self._consumer = Consumer({**config, "error_cb": self._errors.append})

    def close(self) -> None:
        self._consumer.close()

    def open(self, topics: Sequence[str], since: datetime | None, last: int) -> None:
        try:
            partitions = self._partitions(topics)
            self._ends = starts = self._offsets(partitions, OFFSET_END)
            if since is not None:
                at_ms = round(since.timestamp() * 1000)
                starts = self._offsets(partitions, at_ms if at_ms > 0 else OFFSET_BEGINNING)
        except KafkaException as exception:
            raise self._failure(exception) from None
        # Each alert may be followed by its transaction's marker, which takes an offset too.
        starts = [
            TopicPartition(start.topic, start.partition, max(start.offset - 2 * last, 0))
            for start in starts
            if start.offset >= 0
        ]
        ends = {(end.topic, end.partition): end.offset for end in self._ends}
        starts = [start for start in starts if start.offset < ends[start.topic, start.partition]]
        self._behind = {(s.topic, s.partition): ends[s.topic, s.partition] for s in starts}
        self._consumer.assign(starts)

    def backlog(self) -> Iterator[Message]:
        """From the start up to where the topics ended when they were opened."""
        heard = time.monotonic()
        while self._behind and not self._stop.is_set():
            if (message := self._poll()) is None:
                if time.monotonic() - heard > self._patience_s:
                    raise TransientError(f"Kafka at {self._where} has stopped answering.")
                continue
            partition, offset = (message.topic(), message.partition()), message.offset() or 0
            if partition in self._behind:
                if message.error() or offset >= self._behind[partition]:
                    del self._behind[partition]
                else:
                    yield message
            heard = time.monotonic()

    def news(self, timeout: float) -> Iterator[Message]:
        """From those ends on."""
        self._consumer.assign(self._ends)
        heard = time.monotonic()
        while not self._stop.is_set():
            if (message := self._poll()) is not None and not message.error():
                yield message
                heard = time.monotonic()
            elif time.monotonic() - heard > timeout:
                return

    def _partitions(self, topics: Sequence[str]) -> list[tuple[str, int]]:
        there = self._metadata().topics
        if missing := [topic for topic in topics if topic not in there]:
            ours = sorted(name for name in there if name.count(".") == 2)
            raise ConfigError(
                f"Kafka at {self._where} has no topic {missing[0]!r}. "
                + (f"It has {', '.join(ours[:50])}." if ours else "Start the broker first.")
            )
        return [(topic, n) for topic in dict.fromkeys(topics) for n in there[topic].partitions]

    def _metadata(self) -> ClusterMetadata:
        """Asked for in growing waits, so that a refused credential is told at once."""
        ask: Callable[..., ClusterMetadata] = self._consumer.list_topics
        for share in (0.1, 0.3):
            try:
                return ask(timeout=share * self._patience_s)
            except KafkaException as exception:
                if not isinstance(cause := self._failure(exception), TransientError):
                    raise cause from None
        return ask(timeout=0.6 * self._patience_s)

    def _offsets(self, partitions: list[tuple[str, int]], at_ms: int) -> list[TopicPartition]:
        asked = [TopicPartition(*partition, at_ms) for partition in partitions]
        found = self._consumer.offsets_for_times(asked, timeout=self._patience_s)
        if failure := next((each.error for each in found if each.error), None):
            raise KafkaException(failure)
        return found

    def _poll(self) -> Message | None:
        """A message, the end of a partition, or nothing."""
        message = self._consumer.poll(_POLL_S)
        error = message.error() if message is not None else None
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            self._errors.append(error)
            message = None
        if self._errors:
            if not isinstance(cause := self._cause(), TransientError):
                raise cause
            _log.warning("%s; trying again", cause)
            self._errors.clear()
        return message

    def _failure(self, exception: KafkaException) -> BrokerError:
        """A refused credential shows only as an event, while the call itself times out."""
        self._consumer.poll(0)
        return self._cause(exception.args[0])

    def _cause(self, *more: KafkaError) -> BrokerError:
        causes = [explain(each, self._where) for each in (*self._errors, *more)]
        return min(causes, key=lambda cause: isinstance(cause, TransientError))


def _order(message: Message) -> tuple[int, int]:
    return message.timestamp()[1], message.offset() or 0


def _delivery(message: Message) -> Delivery:
    try:
        record = decode(message.key(), message.value() or b"")
    except InputError as error:
        where = f"{message.topic()}, partition {message.partition()}, offset {message.offset()}"
        raise InputError(f"cannot read {where}: {error}.") from None
    return Delivery(str(message.topic()), message.timestamp()[1] / 1000, record)
