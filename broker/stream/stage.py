"""What the two stages share."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import AbstractContextManager

from confluent_kafka import Message

from broker.config.kafka import SurveyName
from broker.config.settings import Settings
from broker.stream import metrics
from broker.stream.cluster import Cluster


class Stage(ABC):
    """After any outage a stage starts over, with new clients, from its committed offsets."""

    def __init__(self, settings: Settings, survey: SurveyName, worker_id: str) -> None:
        self._settings, self._survey, self._worker_id = settings, survey, worker_id
        self._photometry_topic = settings.photometry_topic(survey)

    @abstractmethod
    def run(self) -> Generator[bool]:
        """Connect, then work for ever. After each batch, yield whether the group is joined."""

    def _timed(self, step: str) -> AbstractContextManager[object]:
        return metrics.STEP.labels(self._survey, step).time()

    def _ensure_photometry_topic(self, cluster: Cluster) -> None:
        kafka = self._settings.kafka
        days = kafka.photometry_retention_days
        cluster.ensure_topics([self._photometry_topic], kafka.partitions, kafka.replication, days)


def position_of(message: Message) -> str:
    return f"{message.topic()}/{message.partition()}/{message.offset()}"
