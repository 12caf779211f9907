"""The whole path of an alert but for Kafka, in memory: step by step, and on several workers."""

import multiprocessing
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier

import numpy as np

from broker.alerts.decoder import Decoder, Packet
from broker.bench.results import Timing
from broker.bench.workloads import Workload
from broker.config.settings import Settings, StoreSettings
from broker.curves.memory import Places
from broker.curves.store import Store
from broker.enriched.routing import Router
from broker.inference.model import Model
from broker.pipeline.enrich import Pipeline
from broker.stream import photometry

_WARM_UP_ALERTS, _WARM_UP_SEED = 200, 799


@contextmanager
def scratch_state(settings: Settings) -> Iterator[Settings]:
    """The same settings with a store of their own: a benchmark never touches the operator's."""
    with TemporaryDirectory(prefix="bnn-bench-") as folder:
        yield settings.model_copy(update={"state": Path(folder), "store": StoreSettings()})


def warm_up_packets(workload: Workload, worker: int = 0) -> Iterator[Packet]:
    """Of objects that no timed alert shares."""
    return Workload(workload.survey, workload.survey).packets(
        _WARM_UP_ALERTS, _WARM_UP_SEED - worker
    )


class BothStages:
    """What ingest and classify do to a batch, with a stopwatch on each step."""

    def __init__(
        self, settings: Settings, workload: Workload, store: Store, number: int = 0
    ) -> None:
        self._survey, self._batch = workload.survey, settings.workers.batch
        self._decoder = Decoder(settings, self._survey)
        model = Model.load(settings.model_name(self._survey), settings.samples)
        self._pipeline = Pipeline(model, store, settings.gate, self._timed)
        topics = [settings.output_topic(self._survey, name) for name in settings.topics]
        self._router = Router(settings, self._survey, dict.fromkeys(topics, 1))
        self._partition, self._offset = number, 0
        self._spent: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self.run(warm_up_packets(workload, number))
        self._decoder.decode(workload.packets(_WARM_UP_ALERTS))  # to read its schemas

    def run(self, packets: Iterable[Packet]) -> dict[str, Timing]:
        """The time of each step, and under "all" of them together."""
        self._spent.clear()
        classified, waiting = 0, iter(packets)
        while batch := list(islice(waiting, self._batch)):
            with self._timed("all"):
                classified += self._work(batch)
        steps = sorted(self._spent, key=lambda step: step == "all")
        return {step: Timing(classified, *self._spent[step]) for step in steps}

    def _work(self, packets: list[Packet]) -> int:
        with self._timed("decode"):
            batches = self._decoder.decode(packets).batches
        with self._timed("photometry record"):
            records = [record for alerts in batches for record in photometry.encode(alerts)]
            alerts = photometry.decode(self._survey, records, [""] * len(records))
        if not records:
            return 0
        offsets = self._offset + np.arange(len(records))
        self._offset += len(records)
        places = Places("bench", np.full_like(offsets, self._partition), offsets)
        enriched = self._pipeline.enrich(alerts, places)
        with self._timed("encode"):
            list(self._router.messages(enriched))
        return list(enriched.statuses).count("classified")

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        cpu, wall = time.process_time(), time.perf_counter()
        yield
        self._spent[step][0] += time.process_time() - cpu
        self._spent[step][1] += time.perf_counter() - wall


def time_steps(settings: Settings, workload: Workload, alerts: int) -> dict[str, Timing]:
    with scratch_state(settings) as own, Store.open(own) as store:
        return BothStages(own, workload, store).run(workload.packets(alerts))


def time_workers(settings: Settings, workload: Workload, alerts: int, workers: int) -> Timing:
    """Each worker has so many alerts of its own objects, and all share one store on disk."""
    spawn = multiprocessing.get_context("spawn")
    with (
        scratch_state(settings) as own,
        spawn.Manager() as manager,
        ProcessPoolExecutor(workers, spawn) as pool,
    ):
        start = manager.Barrier(workers, timeout=600)
        jobs = [pool.submit(_worker, own, workload, alerts, n, start) for n in range(workers)]
        items, cpu_s, wall_s = zip(*(job.result() for job in jobs), strict=True)
    return Timing(sum(items), sum(cpu_s), max(wall_s))


def _worker(
    settings: Settings, workload: Workload, alerts: int, number: int, start: Barrier
) -> Timing:
    with Store.open(settings) as store:
        stages = BothStages(settings, workload, store, number)
        packets = list(workload.packets(alerts, seed=number))
        start.wait()
        return stages.run(packets)["all"]
