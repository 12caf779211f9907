"""A survey that publishes night by night, repeats some packets and damages others."""

import random
from collections import deque

import numpy as np

from broker.curves.merge import night_of
from broker.simulation.nights import simulated_nights
from tests.support.streams import create_topic, producer_for

REPEATED, DAMAGED = 0.02, 0.01
PARTITIONS = 4


def sound_alerts(count, seed):
    """Some sixty nights, so that objects outlive their packets' thirty days."""
    return simulated_nights("ztf", count, seed=seed, cutouts=False, objects=max(count // 40, 10))


class NightFeed:
    def __init__(self, kafka, topic, count, seed, between_nights):
        create_topic(kafka, topic, PARTITIONS)
        self.left, self.repeated, self.damaged = count, 0, set()
        self._topic, self._between_nights = topic, between_nights
        self._alerts, self._random = sound_alerts(count, seed), random.Random(seed)
        self._night, self._earlier, self._failures = None, deque(maxlen=5000), []
        self._producer = producer_for(kafka)

    def pour(self, count):
        for _ in range(min(count, self.left)):
            alert = next(self._alerts)
            night = night_of(np.array(alert.mjd))
            if night != self._night:
                self._flush()
                self._between_nights()
                self._night = night
            self._send(alert.payload)
            self._earlier.append(alert.payload)
            self.left -= 1
            if self._random.random() < REPEATED:
                self._send(self._random.choice(self._earlier))
                self.repeated += 1
            if self._random.random() < DAMAGED:
                cut = alert.payload[: self._random.randrange(len(alert.payload))]
                self._send(self._random.choice([cut, cut, b"", b"not Avro"]), damaged=True)
        self._flush()

    def _send(self, payload, damaged=False):
        def note(error, message):
            if error:
                self._failures.append(error)
            elif damaged:
                self.damaged.add(f"{self._topic}/{message.partition()}/{message.offset()}")

        partition = self._random.randrange(PARTITIONS)
        self._producer.produce(self._topic, payload, partition=partition, on_delivery=note)

    def _flush(self):
        self._producer.flush()
        assert not self._failures
