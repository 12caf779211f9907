"""SuperNNova's default network, and its `classify_lcs` on our curves."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import torch
from supernnova.utils.training_utils import get_model
from supernnova.validation.validate_onthefly import classify_lcs

from broker.bench.results import Timing, timed
from broker.curves.curve import BANDS, Curves, Kind
from broker.inference.supernnova import NJY_PER_COUNT, combinations_by_bits

BATCH_SIZES = (128, 400, 1000)

_DEFAULTS = {
    "layer_type": "lstm", "hidden_dim": 32, "num_layers": 2, "bidirectional": True,
    "rnn_output_option": "mean", "dropout": 0.05, "nb_classes": 2, "norm": "global",
    "redshift": "none", "seed": 0, "use_cuda": False, "no_dump": True, "weight_decay": 0.0,
    "pi": 0.75, "log_sigma1": -1.0, "log_sigma2": -7.0, "log_sigma1_output": -1.0,
    "log_sigma2_output": -7.0, "rho_scale_lower": 4.0, "rho_scale_upper": 3.0,
    "rho_scale_lower_output": 4.0, "rho_scale_upper_output": 3.0, "sntypes": {"101": "Ia"},
    "photo_window_var": "PKMJDINI",
}  # fmt: skip


def write_checkpoint(folder: Path, kind: str, bands: Sequence[str], samples: int) -> None:
    """With the weights that training would start from: the time taken does not depend on them."""
    measured = [f"{part}_{band}" for part in ("FLUXCAL", "FLUXCALERR") for band in bands]
    measured.append("delta_time")
    combinations = sorted(combinations_by_bits(bands)[1:])
    arguments = _DEFAULTS | {
        "model": kind,
        "pytorch_model_name": kind,
        "num_inference_samples": samples,
        "fits_dir": str(folder / "none"),
        "preprocessed_dir": str(folder / "none"),
        "list_filters": list(bands),
        "list_filters_combination": combinations,
        "all_features": measured + combinations,
        "training_features": measured + combinations,
        "training_features_to_normalize": measured,
    }
    scales = {name: {"min": 0.0, "mean": 1.0, "std": 5.0} for name in measured}
    scales |= {f"FLUXCAL_{band}": {"min": -2000.0, "mean": 7.6, "std": 0.5} for band in bands}
    folder.mkdir()
    (folder / "cli_args.json").write_text(json.dumps(arguments))
    (folder / "data_norm.json").write_text(json.dumps(scales))
    torch.manual_seed(0)
    network = get_model(SimpleNamespace(**arguments), len(measured) + len(combinations))
    torch.save(network.state_dict(), folder / "model.pt")


def time_classify(checkpoint: Path, bands: Sequence[str], curves: Curves) -> tuple[Timing, int]:
    """The best of several batch sizes, and which it was. Making the tables is not timed."""
    points = curves.points
    frame = pd.DataFrame(
        {
            "SNID": curves.owners,
            "MJD": points["mjd"],
            "FLT": np.array(BANDS)[points["band"]],
            "FLUXCAL": points["flux_njy"] / NJY_PER_COUNT,
            "FLUXCALERR": points["flux_err_njy"] / NJY_PER_COUNT,
        }
    )
    frame = frame[(points["kind"] != Kind.LIMIT) & frame["FLT"].isin(bands)]

    def classify(batches: list[Any]) -> None:
        # SuperNNova leaves autograd on, which a careful user would not.
        with torch.inference_mode():
            for batch in batches:
                classify_lcs(batch, str(checkpoint), "cpu")

    classify([frame.head(50).copy()])
    timings = []
    for size in BATCH_SIZES:
        batches = [batch.copy() for _, batch in frame.groupby(frame["SNID"] // size)]
        timings.append((timed(partial(classify, batches), frame["SNID"].nunique()), size))
    return max(timings, key=lambda each: each[0].per_second)
