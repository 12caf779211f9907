"""Mutated packets through the decoder and the pipeline: `python -m tests.alerts.fuzz 1000000`."""

import random
import sys
from collections import Counter

import numpy as np

from broker.alerts.decoder import Decoder, Packet
from broker.config.settings import Settings
from broker.curves.memory import Places
from broker.curves.store import Store
from broker.enriched.routing import Router
from broker.inference.model import Model
from broker.pipeline.enrich import Pipeline
from broker.simulation.nights import simulated_nights
from broker.stream import photometry

BATCH = 500


def mutated(payload, rng):
    """Mostly in the record. A new schema costs a compilation, so fewer fall in the header."""
    data = bytearray(payload)
    first = payload.index(payload[-16:]) if payload[0] and rng.random() < 0.98 else 0
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(first, len(data) - 1), len(data))
        match rng.randrange(8):
            case 0:
                del data[max(at, 1) :]
            case 1:
                data[at:at] = rng.randbytes(rng.randint(1, 9))
            case 2:
                data[at : at + 10] = b"\xff" * 9 + rng.randbytes(1)
            case 3:
                data[at : at + 4] = rng.randbytes(4)
            case _:
                data[at] ^= 1 << rng.randrange(8)
    return bytes(data)


def fuzz(count, seed=0):
    """How each packet ended. Every published score must be finite."""
    rng, settings, ends = random.Random(seed), Settings(), Counter()
    for survey in ("ztf", "rubin"):
        sound = [each.payload for each in simulated_nights(survey, 500, seed=seed, cutouts=False)]
        decoder, router = Decoder(settings, survey), Router(settings, survey, {})
        model = Model.load(survey, samples=2)
        for _ in range(count // 2 // BATCH):
            packets = [Packet(mutated(rng.choice(sound), rng), str(each)) for each in range(BATCH)]
            decoded = decoder.decode(packets)
            [alerts] = decoded.batches
            alerts = photometry.decode(survey, list(photometry.encode(alerts)), alerts.object_ids)
            assert len(alerts) + decoded.private >= BATCH
            rows = np.arange(len(alerts))
            with Store.temporary() as store:
                enriched = Pipeline(model, store, settings.gate).enrich(
                    alerts, Places("", 0 * rows, rows)
                )
            classified = np.array(enriched.statuses) == "classified"
            assert np.isfinite(enriched.summary.probability[classified]).all()
            assert len(list(router.messages(enriched))) >= len(enriched)
            ends.update(enriched.statuses)
            ends.update(private=decoded.private, duplicate=len(alerts) - len(enriched))
    return ends


if __name__ == "__main__":
    print(dict(fuzz(int(sys.argv[1]))))
