"""Starts this host's workers, keeps them running, and knows whether all is well."""

import collections
import logging
import os
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from prometheus_client import CollectorRegistry, Counter, Gauge, multiprocess

from broker.config.settings import Settings
from broker.errors import TransientError
from broker.stream.cluster import Cluster
from broker.stream.slot import Slot
from broker.stream.worker import ROLES, Job, Role

_TEND_S = 0.1
_PROBE_S = 2
_GRACE_S = 20


class Supervisor:
    """A context manager. On leaving, each worker finishes its batch."""

    def __init__(
        self, settings: Settings, roles: Collection[Role] = ROLES, log_level: int = logging.INFO
    ) -> None:
        self.roles = tuple(roles)
        self.registry = CollectorRegistry()
        self._settings, self._log_level = settings, log_level
        self._folder = TemporaryDirectory(prefix="bnn-broker-")
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._unreachable: dict[str, str | None] = {}
        self._tender = threading.Thread(target=self._guarded, args=[self._tend], daemon=True)

        multiprocess.MultiProcessCollector(self.registry, self._folder.name)
        stage, registry = ["survey", "stage"], self.registry
        self._kafka_up = Gauge(
            "broker_kafka_up", "Whether a cluster answers.", ["cluster"], registry=registry
        )
        self._working = Gauge(
            "broker_workers", "Workers that are making progress.", stage, registry=registry
        )
        self._restarts = Counter(
            "broker_restarts", "Workers that died or stuck.", stage, registry=registry
        )
        self._slots = self._make_slots()

    def __enter__(self) -> Self:
        clusters = {"ours": Cluster.ours(self._settings)}
        for survey, source in self._settings.surveys.items():
            if source.bootstrap and "ingest" in self.roles:
                clusters[survey] = Cluster.of_survey(self._settings, survey)
        self._unreachable = {
            name: f"Kafka at {it.bootstrap}: connecting" for name, it in clusters.items()
        }
        self._probes = [
            threading.Thread(target=self._guarded, args=[partial(self._probe, *each)], daemon=True)
            for each in clusters.items()
        ]
        for thread in (self._tender, *self._probes):
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._tender.join()
        processes = [slot.process for slot in self._slots if slot.process]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + (0 if self._failure else _GRACE_S)
        for process in processes:
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()  # as safe as a crash
                process.wait()
        for probe in self._probes:
            probe.join()
        self._folder.cleanup()

    def wait(self, seconds: float) -> None:
        """Sleep, unless or until something is wrong that a restart cannot mend: raise that."""
        self._stopping.wait(seconds)
        if self._failure:
            raise self._failure

    @property
    def pids(self) -> dict[str, int]:
        """Of the running workers, by name."""
        return {slot.name: process.pid for slot in self._slots if (process := slot.process)}

    def ended(self, survey: str | None = None) -> collections.Counter[str]:
        """How many alerts have ended in each way."""
        counts = collections.Counter[str]()
        for family in self.registry.collect():
            for name, labels, value, *_ in family.samples:
                if name == "broker_alerts_total" and survey in (None, labels["survey"]):
                    counts[labels["status"]] += int(value)
        return +counts

    def unhealthy(self) -> list[str]:
        """What restarting the whole broker might mend. An outage or a halt is not among it."""
        causes = [f"{slot.name} keeps dying" for slot in self._slots if slot.hopeless]
        return [*causes, str(self._failure)] if self._failure else causes

    def unready(self) -> list[str]:
        workers = [f"{slot.name}: {cause}" for slot in self._slots if (cause := slot.cause)]
        return [*filter(None, self._unreachable.values()), *workers]

    def _make_slots(self) -> list[Slot]:
        slots, run = [], uuid.uuid4().hex[:12]
        for survey, source in self._settings.surveys.items():
            for role in self.roles:
                count = source.ingest_workers if role == "ingest" else source.classify_workers
                for number in range(count):
                    name = f"{survey} {role} {number}"
                    pulse = Path(self._folder.name, f"{name}.pulse")
                    identity = (f"{run}-{number}", pulse, os.getpid(), self._log_level)
                    job = Job(self._settings, role, survey, *identity)
                    slots.append(Slot(job, name, self._restarts.labels(survey, role).inc))
        return slots

    def _guarded(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception as error:
            self._failure = self._failure or error
            self._stopping.set()

    def _tend(self) -> None:
        while not self._stopping.is_set():
            working = dict.fromkeys(((slot.job.survey, slot.job.role) for slot in self._slots), 0)
            for slot in self._slots:
                if ended := slot.tend():
                    multiprocess.mark_process_dead(ended, self._folder.name)
                working[slot.job.survey, slot.job.role] += slot.cause is None
            for labels, count in working.items():
                self._working.labels(*labels).set(count)
            self._stopping.wait(_TEND_S)

    def _probe(self, name: str, cluster: Cluster) -> None:
        while not self._stopping.is_set():
            try:
                cluster.metadata()
                self._unreachable[name] = None
            except TransientError as error:
                self._unreachable[name] = str(error)
            self._kafka_up.labels(name).set(self._unreachable[name] is None)
            self._stopping.wait(_PROBE_S)
