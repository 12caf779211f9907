"""The long fault run: `make faults`. It exits with 1 if anything was lost, repeated or changed."""

import argparse
import logging
import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from broker.stream.logs import configure_logs
from tests.faults.audit import audit
from tests.faults.chaos import Chaos
from tests.support.kafka import Kafka
from tests.support.postgres import Postgres


def plan(kills, seed):
    ways = [Chaos.kill_ingest, Chaos.kill_classify, Chaos.kill_classify_between_its_commits]
    faults = [ways[number % len(ways)] for number in range(kills)] + [
        Chaos.freeze_classify_through_a_rebalance,
        Chaos.freeze_ingest_through_a_rebalance,
        Chaos.delete_the_store,
        Chaos.restart_our_kafka,
        Chaos.restart_the_surveys_kafka,
        Chaos.restart_postgres,
    ]
    random.Random(seed).shuffle(faults)
    faults.insert(len(faults) // 2, Chaos.remove_the_host)
    faults.insert(len(faults) // 2 - min(4, len(faults) // 2 - 1), Chaos.join_a_host)
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=200_000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options, started = parser.parse_args(), time.monotonic()
    configure_logs(logging.WARNING)
    faults = plan(options.kills, options.seed)
    with (
        TemporaryDirectory() as folder,
        Kafka(Path(folder, "ours")) as kafka,
        Kafka(Path(folder, "survey")) as survey_kafka,
        Postgres() as postgres,
    ):
        chaos = Chaos(kafka, survey_kafka, postgres, Path(folder), options.alerts, options.seed)
        chaos.run(faults, logging.WARNING)
        counts = audit(kafka, chaos, options.alerts, options.seed)

    report = {
        "sound alerts": options.alerts,
        "repeated upstream": chaos.feed.repeated,
        "damaged": len(chaos.feed.damaged),
        **Counter(fault.__name__.replace("_", " ") for fault in faults),
        "seconds": round(time.monotonic() - started),
        **counts,
    }
    for name, count in report.items():
        print(f"{count:>9,}  {name}")
    return int(any(counts.values()))


if __name__ == "__main__":
    sys.exit(main())
