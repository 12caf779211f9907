"""Classifying a request's body, just as the command classifies a file."""

import os
import pickle
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import orjson

from broker.api.classifier import Classifier
from broker.config.settings import Settings
from broker.enriched.record import records
from broker.enriched.schema import Record
from broker.errors import ConfigError, InputError
from broker.service.children.models import offered

MAX_RESULTS = 10_000
MAX_PARQUET_ROWS = 1_000_000


def classify(settings: Settings, path: Path, model: str | None, zp: float | None) -> bytes:
    """A Classified, as JSON."""
    models = offered(settings)
    if model is not None and model not in models:
        raise InputError(f"no model {model!r}: choose one of {', '.join(models)}.")
    if path.suffix == ".parquet":
        _check_rows(path)
    classifier = _classifier(pickle.dumps(settings), model and models[model])
    results: list[Record] = []
    notes: list[str] = []
    try:
        for part in classifier.parts(path if path.suffix else path.read_bytes(), zp, notes.append):
            results += records(part.batch)
            if len(results) > MAX_RESULTS:
                raise InputError(f"it holds more than {MAX_RESULTS:,} objects: split it.")
    except (ConfigError, InputError) as error:
        raise InputError(_for_the_web(str(error), path)) from None
    duplicates = 0 if path.suffix else classifier.duplicates
    notes = [_for_the_web(note, path) for note in notes]
    return orjson.dumps({"results": results, "duplicates": duplicates, "notes": notes})


@lru_cache(4)
def _classifier(settings: bytes, model: str | None) -> Classifier:
    """The settings come pickled because they cannot be hashed."""
    return Classifier(model, config=pickle.loads(settings))


def _check_rows(path: Path) -> None:
    """A small Parquet file can hold any number of rows. Its footer says how many."""
    import polars as pl

    with suppress(pl.exceptions.PolarsError):  # the reader will say what is wrong
        if pl.scan_parquet(path).select(pl.len()).collect().item() > MAX_PARQUET_ROWS:
            raise InputError(f"it holds more than {MAX_PARQUET_ROWS:,} rows: split it.")


def _for_the_web(message: str, path: Path) -> str:
    """The readers speak of files and of the command's flags."""
    message = message.replace(f"{path.parent}{os.sep}", "").replace(", or a model folder", "")
    return re.sub(r"--(model|zp)\b", r"?\1=", message)
