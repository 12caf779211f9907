"""What one run of `bench` is asked to time on one workload."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from broker.bench.rivals import Rivals
from broker.bench.workloads import Workload
from broker.config.settings import Settings
from broker.curves.curve import Curves
from broker.inference.folder import read_folder


@dataclass(frozen=True)
class Job:
    """The peers, and parts that take one sample count, use the largest: `settings.samples`."""

    settings: Settings
    workload: Workload
    samples: Sequence[int]
    alerts: int
    burst: int
    seconds: float
    scratch: Path
    peers_python: Path | None = None
    kafka_pids: Sequence[int] = ()

    def at(self, samples: int) -> Settings:
        return self.settings.model_copy(update={"samples": samples})

    @cached_property
    def curves(self) -> Curves:
        return self.workload.curves(self.settings, self.alerts, max(self.alerts // 10, 1))

    @cached_property
    def rivals(self) -> Rivals | None:
        if self.peers_python is None:
            return None
        bands = read_folder(self._model)[0].features.bands
        return Rivals(self.peers_python, self.scratch, self.curves, bands, self.settings.samples)

    @property
    def models(self) -> dict[str, str | Path]:
        """What to call each, and where it is."""
        imported = {"imported network": self.rivals.imported} if self.rivals else {}
        return {f"model {Path(self._model).name}": self._model, **imported}

    @property
    def _model(self) -> str:
        return self.settings.model_name(self.workload.survey)
