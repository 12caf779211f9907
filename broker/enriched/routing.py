"""From a batch of enriched alerts to the messages of one survey's topics."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from broker.config.settings import Settings
from broker.config.topics import Conditions
from broker.enriched.batch import EnrichedBatch
from broker.enriched.conditions import matching
from broker.enriched.encodings import Forms, Headers, Shape, encoding_of

BY_KEY = -1


class Message(NamedTuple):
    topic: str
    key: bytes
    value: bytes
    headers: Headers
    """Shared between messages: copy it to add to it."""
    partition: int


class Router:
    """The same batch always gives the same bytes, and each alert is encoded once per shape."""

    def __init__(self, settings: Settings, survey: str, partitions: Mapping[str, int]) -> None:
        """`partitions` has the partition count of each topic, by its full name."""
        self._partitions = partitions
        self._topics: defaultdict[Shape, dict[str, Conditions]] = defaultdict(dict)
        for name, topic in settings.topics.items():
            shape = Shape(topic.encoding, topic.curve, topic.fields)
            self._topics[shape][settings.output_topic(survey, name)] = topic.where
        self._encodings = {shape: encoding_of(shape, survey) for shape in self._topics}

    def messages(self, batch: EnrichedBatch) -> Iterator[Message]:
        """In the batch's order within each topic. An object's alerts share a partition."""
        forms = Forms(batch)
        ids = [object_id.encode() for object_id in batch.alerts.object_ids]
        for shape, topics in self._topics.items():
            encode, headers, fixed_key = self._encodings[shape]
            chosen = {t: matching(where, forms.columns).tolist() for t, where in topics.items()}
            values = {row: encode(forms, row) for row in set().union(*chosen.values())}
            for topic, rows in chosen.items():
                for row in rows:
                    key = ids[row]
                    partition = zlib.crc32(key) % self._partitions[topic] if fixed_key else BY_KEY
                    yield Message(topic, fixed_key or key, values[row], headers, partition)
