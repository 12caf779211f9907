"""Remake the checkpoints here, and their answers, with SuperNNova itself. Run by the peers' Python.

The curves are a toy: what is tested is that two programs agree, not that either is accurate.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from supernnova import conf
from supernnova.data.make_dataset import make_dataset, resolve_sntypes
from supernnova.training import bayesian_rnn
from supernnova.training.train_rnn import train
from supernnova.validation.validate_onthefly import classify_lcs

HERE = Path(__file__).resolve().parent
DRAWS = 4000
KINDS = {
    "dropout": "--model variational --norm global --dropout 0.1",
    "bbb": "--model bayesian --norm global --rho_scale_lower 8 --rho_scale_upper 6",
    "cosmo": "--model vanilla --norm cosmo",
    "cosmo_quantile": "--model vanilla --norm cosmo_quantile --bidirectional False",
}


def curve(number, random):
    """Odd numbers fade fast. Some points share a night, a band or an instant."""
    days = np.sort(random.integers(0, 30, 24) * 3 + random.choice([0, 0.1, 0.3, 0.4], 24))
    fall = random.uniform(8, 20) if number % 2 else random.uniform(18, 80)
    flux = random.uniform(50, 400) * np.exp((20 - days) / fall) / (1 + np.exp((20 - days) / 3))
    error = random.uniform(3, 15, 24)
    columns = {"MJD": 56000 + days, "FLT": random.choice(list("gri"), 24), "FLUXCALERR": error}
    frame = pd.DataFrame({"SNID": str(number), "FLUXCAL": random.normal(flux, error), **columns})
    return frame.drop_duplicates(["MJD", "FLT"]).sort_values(["MJD", "FLT"], key=_by_wavelength)


def _by_wavelength(column):
    return column.map("gri".index) if column.name == "FLT" else column


def settings(action, options):
    sys.argv = ["snn", *options.split()]
    parsed = conf.get_settings(action)
    resolve_sntypes(parsed)
    return parsed


def main(work, names):
    # On so few curves the full prior would win, and every answer would be one half.
    divergence = bayesian_rnn.compute_KL
    bayesian_rnn.compute_KL = lambda *weights: 0.003 * divergence(*weights)
    random = np.random.default_rng(0)
    points = pd.concat([curve(number, random) for number in range(1000, 1600)]).round(3)
    (work / "raw").mkdir()
    points.to_csv(work / "raw/DES_PHOT.csv", index=False)
    heads = points[["SNID"]].drop_duplicates().assign(PEAKMJD=56020.0)
    heads["SNTYPE"] = np.where(heads.SNID.astype(int) % 2, 101, 120)
    hosts = [f"HOSTGAL_{z}Z{part}" for z in ("PHOTO", "SPEC") for part in ("", "_ERR")]
    heads[[*hosts, "SIM_REDSHIFT_CMB"]] = 0.1
    heads.to_csv(work / "raw/DES_HEAD.csv", index=False)
    common = f'--dump_dir {work} --sntypes {{"101":"Ia","120":"II"}} --list_filters g r i'
    make_dataset(settings("make_data", f"{common} --raw_dir {work}/raw --debug"))

    shown = pd.concat([curve(n, random).head(2 + n) for n in range(10, 22)]).round(3)
    ours = {"SNID": "object_id", "MJD": "mjd", "FLT": "band", "FLUXCAL": "flux"}
    table = shown.rename(columns=ours | {"FLUXCALERR": "flux_err"}).assign(zp=27.5)
    table.to_csv(HERE / "curves.csv", index=False)
    for name in names:
        size = "--hidden_dim 6 --nb_epoch 25 --batch_size 32 --learning_rate 0.01"
        trained = settings(
            "train_rnn", f"{common} {size} {KINDS[name]} --num_inference_samples {DRAWS}"
        )
        train(trained)
        source, folder = Path(trained.rnn_dir), HERE / name
        folder.mkdir(exist_ok=True)
        shutil.copy(source / f"{trained.pytorch_model_name}.pt", folder / "model.pt")
        for file in ("cli_args.json", "data_norm.json"):
            text = (source / file).read_text().replace(str(work), "dump")
            (folder / file).write_text(" ".join(text.split()) + "\n")
        ids, draws = classify_lcs(shown.copy(), str(folder / "model.pt"), "cpu")
        answers = {"p_class0": draws[..., 0].mean(axis=1), "std": draws[..., 0].std(axis=1)}
        pd.DataFrame({"object_id": ids, **answers}).to_csv(folder / "expected.csv", index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(Path(scratch), sys.argv[1:] or KINDS)
