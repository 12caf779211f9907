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
    """The pipeline alone, on alerts of objects picked at random from all that are stored."""
    settings, rng = Settings(state=folder), np.random.default_rng(0)
    stream = simulated_nights("ztf", 1000, cutouts=False, classifiable_only=True)
    [alerts] = Decoder(settings).decode(Packet(each.payload, "") for each in stream).batches
    model, rows, stored = Model.load("ztf", samples), np.arange(len(alerts)), 0
    warm_up(model)

    def rename(numbers):
        alerts.object_ids[:] = [f"ZTF{number:09}" for number in numbers.tolist()]
        alerts.triggers["alert_id"] += len(alerts) * 2**20
        return Places("log", 0 * rows, rows)

    with Store.open(settings) as store:
        for size in (objects // 10, objects):
            for first in range(stored, size, len(alerts)):
                memory = store.recall("ztf", alerts.object_ids, rename(first + rows))
                memory.admit(alerts.triggers["alert_id"], alerts.triggers["mjd"])
                memory.merge(alerts.curves, alerts.triggers["mjd"])
                store.commit(memory)
            stored, pipeline = size, Pipeline(model, store, settings.gate)
            started = time.perf_counter()
            for _ in range(50):
                pipeline.enrich(alerts, rename(rng.integers(size, size=len(alerts))))
            rate = 50 * len(alerts) / (time.perf_counter() - started)
            gigabytes = sqlite_path(settings).stat().st_size / 1e9
            print(
                f"{size:>9,} objects, {gigabytes:.1f} GB: {rate:,.0f} alerts a second", flush=True
            )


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
