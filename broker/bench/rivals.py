"""The peers as `bench` sees them: each is a call into their own Python."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from broker.bench import child
from broker.bench.kafka import Subject
from broker.bench.results import Timing
from broker.curves.curve import Curves
from broker.inference.folder import write_folder

_PACKAGE = "broker.bench.peers"


class Contender(NamedTuple):
    """SuperNNova at its best for a sample count."""

    kind: str
    checkpoint: Path
    timing: Timing
    batch: int


class Rivals:
    RUNTIMES = ("torch", "ONNX Runtime")

    def __init__(
        self, python: Path, scratch: Path, curves: Curves, bands: tuple[str, ...], samples: int
    ) -> None:
        self._python, self._scratch = python, scratch
        self._curves, self._bands, self._samples = curves, bands, samples

    @cached_property
    def contenders(self) -> dict[int, Contender]:
        """By sample count: the faster of its two Bayesian kinds, and one plain pass."""
        kinds = {self._samples: ("variational", "bayesian"), 1: ("vanilla",)}
        return {
            samples: max(map(self._time, each), key=lambda it: it.timing.per_second)
            for samples, each in kinds.items()
        }

    @cached_property
    def imported(self) -> Path:
        """SuperNNova's MC-dropout network, as a model folder of ours."""
        from broker.training.supernnova import import_checkpoint  # needs torch

        folder, checkpoint = self._scratch / "imported", self._checkpoint("variational")
        write_folder(folder, *import_checkpoint(checkpoint, ("SNIa", "other"), "supernnova"))
        return folder

    def time_runtime(self, name: str, *job: object) -> Any:
        return self._call("runtimes:time_runtime", name, *job)

    def pipeline(self, contender: Contender) -> Subject:
        job = (contender.checkpoint, self._bands, contender.batch)
        target = f"{_PACKAGE}.pipeline:run"
        return lambda settings: child.started(target, settings, *job, python=self._python)

    def _time(self, kind: str) -> Contender:
        checkpoint = self._checkpoint(kind)
        best = self._call("supernnova:time_classify", checkpoint, self._bands, self._curves)
        return Contender(kind, checkpoint, *best)

    def _checkpoint(self, kind: str) -> Path:
        folder = self._scratch / kind
        if not folder.exists():
            self._call("supernnova:write_checkpoint", folder, kind, self._bands, self._samples)
        return folder / "model.pt"

    def _call(self, target: str, *args: object) -> Any:
        return child.call(f"{_PACKAGE}.{target}", *args, python=self._python)
