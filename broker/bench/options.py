"""Checking what `bench` is asked for, before minutes are spent on it."""

import os
from collections.abc import Sequence
from pathlib import Path

import psutil

from broker.bench.workloads import SIMULATED
from broker.config.kafka import SurveySettings
from broker.config.settings import MAX_SAMPLES, Settings
from broker.errors import ConfigError

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def sample_counts(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and 1 <= int(word) <= MAX_SAMPLES for word in words):
        raise ConfigError(f"--samples takes numbers from 1 to {MAX_SAMPLES}, such as 1,10,50.")
    return sorted(set(map(int, words)))


def check_options(
    needs_kafka: bool, kafka: str | None, pids: Sequence[int], json: Path | None, plot: Path | None
) -> None:
    if needs_kafka and not kafka:
        raise ConfigError("name a cluster on which topics may be made: --kafka HOST:PORT.")
    if gone := [pid for pid in pids if not psutil.pid_exists(pid)]:
        raise ConfigError(f"--kafka-pid {gone[0]} is no process on this machine.")
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise ConfigError(f"--plot takes a name that ends in {', '.join(_PLOT_SUFFIXES)}.")
    for path in filter(None, (json, plot)):
        if not os.access(path.parent, os.W_OK):
            raise ConfigError(f"cannot write {path}: its folder is missing or read-only.")


def bench_settings(
    config: Path | None,
    samples: int,
    model: str | None,
    kafka: str | None,
    survey_kafka: str | None,
    schemas: Path | None,
) -> Settings:
    """The operator's settings, but only for the clusters named here: never a real survey's."""
    given = Settings.load(config, samples=samples, schemas={"folder": schemas})
    surveys = {}
    for survey in SIMULATED:
        source = given.surveys.get(survey, SurveySettings())
        client = source.client if survey_kafka and survey_kafka == source.bootstrap else {}
        own = {"bootstrap": survey_kafka, "client": client, "model": model or source.model}
        surveys[survey] = source.model_copy(update=own)
    ours = given.kafka
    if kafka and kafka != ours.bootstrap:
        # Credentials go only to the cluster that they were written for.
        ours = ours.model_copy(update={"bootstrap": kafka, "client": {}})
    topics = given.topics | {"all": Settings().topics["all"]}
    return given.model_copy(update={"kafka": ours, "surveys": surveys, "topics": topics})
