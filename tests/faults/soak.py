"""Memory behind a long backlog, and throughput as the store grows."""

import argparse
import logging
import re
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from broker.alerts.decoder import Decoder, Packet
from broker.config.settings import Settings
from broker.curves.memory import Places
from broker.curves.store import Store, sqlite_path
from broker.inference.model import Model
from broker.pipeline.enrich import Pipeline, warm_up
from broker.simulation.nights import simulated_nights
from broker.stream.logs import configure_logs
from broker.stream.supervisor import Supervisor
from tests.support.kafka import Kafka
from tests.support.streams import feed, stream_settings

ROUNDS = 50


def memory(folder, alerts, samples):
    """The whole backlog is waiting before the broker starts."""
    with Kafka(folder / "kafka", quick_start=False) as kafka:
        settings = stream_settings(kafka, folder, samples=samples)
        stream = simulated_nights("ztf", alerts, cutouts=False, objects=alerts // 40)
        while payloads := [each.payload for each in islice(stream, 20_000)]:
            feed(kafka, f"{settings.name}_ztf", payloads)
        with Supervisor(settings, log_level=logging.WARNING) as supervisor:
            for tenth in range(1, 11):
                while supervisor.ended().total() < alerts * tenth // 10:
                    supervisor.wait(0.5)
                used = {name: _megabytes(pid) for name, pid in supervisor.pids.items()}
                print(f"{alerts * tenth // 10:>9,} alerts: MB now and at most {used}", flush=True)


def _megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return [int(re.search(rf"{key}:\s+(\d+)", status)[1]) // 1000 for key in ("VmRSS", "VmHWM")]


def growth(folder, objects, samples):
    """The pipeline on objects picked at random, in a small and a large store by turns."""
    rng, model = np.random.default_rng(0), Model.load("ztf", samples)
    stream = simulated_nights("ztf", 1000, cutouts=False, classifiable_only=True)
    [alerts] = Decoder(Settings()).decode(Packet(each.payload, "") for each in stream).batches
    rows, sizes = np.arange(len(alerts)), (objects // 10, objects)
    settings = {size: Settings(state=folder, name=str(size)) for size in sizes}
    stores, seconds = {size: Store.open(settings[size]) for size in sizes}, dict.fromkeys(sizes, 0)
    warm_up(model)

    def rename(numbers):
        alerts.object_ids[:] = [f"ZTF{number:09}" for number in numbers.tolist()]
        alerts.triggers["alert_id"] += 2**30
        return Places("log", 0 * rows, rows)

    for size, store in stores.items():
        for first in range(0, size, len(alerts)):
            memory = store.recall("ztf", alerts.object_ids, rename(first + rows))
            memory.admit(alerts.triggers["alert_id"], alerts.triggers["mjd"])
            memory.merge(alerts.curves, alerts.triggers["mjd"])
            store.commit(memory)
    for _ in range(ROUNDS):
        for size, store in stores.items():
            places, started = rename(rng.integers(size, size=len(alerts))), time.perf_counter()
            Pipeline(model, store, settings[size].gate).enrich(alerts, places)
            seconds[size] += time.perf_counter() - started
    for size in sizes:
        rate, stored = ROUNDS * len(alerts) / seconds[size], sqlite_path(settings[size]).stat()
        print(f"{size:>9,} objects, {stored.st_size / 1e9:.1f} GB: {rate:,.0f} alerts a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=2_000_000)
    parser.add_argument("--objects", type=int, default=5_000_000)
    parser.add_argument("--samples", type=int, default=50)
    options = parser.parse_args()
    configure_logs(logging.WARNING)
    for trial, size in ((memory, options.alerts), (growth, options.objects)):
        if size:
            with TemporaryDirectory() as temporary:
                trial(Path(temporary), size, options.samples)
