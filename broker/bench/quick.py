"""A few seconds' benchmark that needs no Kafka, no torch and no outside data."""

from collections.abc import Sequence

from broker.bench.models import time_curves
from broker.bench.results import Rate, rate_of
from broker.bench.stages import time_steps
from broker.bench.workloads import Workload
from broker.config.kafka import SurveySettings
from broker.config.settings import Settings
from broker.inference.model import Model

_CURVES = 200
_MOST_ALERTS = 5000


def run(samples: Sequence[int], *, model: str = "ztf", seconds: float = 1.0) -> list[Rate]:
    """For each sample count, about `seconds` of the model and as long of the whole path."""
    bands = Model.load(model, 1).spec.features.bands
    workload = Workload.named("ztf" if set(bands) <= set("gri") else "rubin", Settings())
    settings = Settings(surveys={workload.survey: SurveySettings(model=model)})
    curves = workload.curves(settings, _CURVES, _CURVES)
    rates = []
    for count in samples:
        loaded = Model.load(model, count)
        timing = time_curves(loaded, curves, seconds)
        rates.append(rate_of("curves", workload.name, loaded.id, loaded.samples, timing))
        alerts = min(max(round(timing.per_second * seconds / 2), 10), _MOST_ALERTS)
        steps = time_steps(settings.model_copy(update={"samples": count}), workload, alerts)
        rates.append(rate_of("stages", workload.name, "all", loaded.samples, steps["all"]))
    return rates
