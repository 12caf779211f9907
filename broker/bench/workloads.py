"""What is timed: simulated full-size packets, or the user's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self, cast

import numpy as np

from broker.alerts.decoder import Decoder, Packet
from broker.alerts.files import read_packets
from broker.config.kafka import SurveyName
from broker.config.settings import Settings
from broker.curves.curve import Curves
from broker.errors import InputError
from broker.pipeline.offline import Offline
from broker.simulation.nights import simulated_nights

SIMULATED: tuple[SurveyName, ...] = ("ztf", "rubin")


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    survey: SurveyName
    path: Path | None = None
    """The user's packets. Without them, nights in which every alert can be classified."""

    @classmethod
    def named(cls, name: str, settings: Settings) -> Self:
        """`ztf`, `rubin`, or the path of packets of one of those surveys."""
        if name in SIMULATED:
            return cls(name, name)
        decoded = Decoder(settings).decode(islice(read_packets([Path(name)]), 100))
        surveys = {batch.survey for batch in decoded.batches if not all(batch.rejections)}
        if len(surveys) != 1 or not surveys <= set(SIMULATED):
            faults = [each.detail for batch in decoded.batches for each in batch.rejections if each]
            cause = f" One is rejected: {faults[0]}." if faults else ""
            raise InputError(f"{name} must hold packets of either ZTF or Rubin.{cause}")
        return cls(Path(name).name, cast(SurveyName, surveys.pop()), Path(name))

    def packets(self, most: int, seed: int = 0) -> Iterator[Packet]:
        """Each seed gives other simulated objects."""
        if self.path:
            return islice(read_packets([self.path]), most)
        nights = simulated_nights(self.survey, most, seed=seed, classifiable_only=True)
        return (Packet(alert.payload, self.name) for alert in nights)

    def count_results(self, settings: Settings, most: int) -> int:
        """The user's packets may be repeats, private or unreadable, and those are not published."""
        if not self.path:
            return most
        batches = Decoder(settings, self.survey).decode(self.packets(most)).batches
        sound = [it.triggers["alert_id"][[not each for each in it.rejections]] for it in batches]
        if not (alert_ids := set().union(*sound)):
            raise InputError(f"no packet of {self.name} is public, so none would be published.")
        return len(alert_ids)

    def curves(self, settings: Settings, alerts: int, count: int) -> Curves:
        """So many of the curves that the broker classifies in these alerts, repeated if too few."""
        offline = Offline(settings.model_copy(update={"samples": 1}))
        classified = [
            batch.curves[row]
            for batch in offline.packets(self.packets(alerts))
            for row, status in enumerate(batch.statuses)
            if status == "classified"
        ]
        if not classified:
            raise InputError(
                f"no alert of {self.name} passes the gate, so there is nothing to time."
            )
        chosen = np.resize(np.random.default_rng(0).permutation(len(classified)), count)
        return Curves.of([classified[row] for row in chosen])
