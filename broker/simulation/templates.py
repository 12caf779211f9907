"""Spectral templates and filters: by name from sncosmo, or from a folder, with no network."""

import csv
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import sncosmo
from astropy import units
from astropy.io import fits

from broker.errors import InputError
from broker.simulation.surveys import Survey

SALT3, FAINT_IA = "SN Ia", "SN Ia-91bg"

_BANDPASS_FILES = {
    "ztfg": "ztf/P48_g.dat", "ztfr": "ztf/P48_R.dat", "ztfi": "ztf/P48_I.dat",
    **{f"lsst{band}": f"lsst/total_{band}.dat" for band in "ugrizy"},
    **{f"des{band}": f"des/des_{band}.dat" for band in "griz"},
}  # fmt: skip


@dataclass(frozen=True)
class Templates:
    sources: list[tuple[str, sncosmo.Source]]
    """Each with its spectroscopic type, in sncosmo's words."""
    bandpasses: dict[str, sncosmo.Bandpass]

    @classmethod
    def by_name(cls, survey: Survey) -> Self:
        """sncosmo downloads each file once and keeps it in its cache."""
        names = {"salt3": SALT3, "nugent-sn91bg": FAINT_IA} | {
            entry["name"]: entry["type"]
            for entry in sncosmo.models._SOURCES.get_loaders_metadata()
            if entry["name"].startswith(("s11-", "snana-")) or entry["name"].endswith("-corr")
        }
        try:
            return cls(
                [(kind, sncosmo.get_source(name)) for name, kind in names.items()],
                {b: sncosmo.get_bandpass(survey.bandpass_prefix + b) for b in survey.depths},
            )
        except OSError as error:
            raise InputError(
                f"sncosmo could not fetch its templates ({error}): "
                "without a network, pass a folder of them with --templates."
            ) from error

    @classmethod
    def from_folder(cls, survey: Survey, folder: Path) -> Self:
        try:
            return cls(
                [(SALT3, _salt3(folder)), (FAINT_IA, _faint_ia(folder)), *_indexed(folder)],
                {b: _bandpass(folder, survey.bandpass_prefix + b) for b in survey.depths},
            )
        except (OSError, KeyError, ValueError, tarfile.TarError) as error:
            raise InputError(
                f"{folder} is not a usable folder of templates ({error}): "
                "docs/simulation.md gives the layout."
            ) from error


def _salt3(folder: Path) -> sncosmo.Source:
    with (
        tarfile.open(folder / "sncosmo_data/models/salt3/salt3-f22.tar.gz") as archive,
        tempfile.TemporaryDirectory() as unpacked,
    ):
        archive.extractall(unpacked, filter="data")
        return sncosmo.SALT3Source(modeldir=str(Path(unpacked) / "salt3-f22"))


def _faint_ia(folder: Path) -> sncosmo.Source:
    flux = fits.getdata(folder / "nugent_91bg/Nugent_91bg_SED.fits").astype(float)
    days, columns = flux.shape
    return sncosmo.TimeSeriesSource(np.arange(days) - 13.0, 1000 + 10.0 * np.arange(columns), flux)


def _indexed(folder: Path) -> list[tuple[str, sncosmo.Source]]:
    sources = []
    for row in csv.DictReader((folder / "INDEX.csv").read_text("utf-8-sig").splitlines()):
        if row["type"].startswith("SN"):
            with np.load(folder / row["file"]) as grid:
                source = sncosmo.TimeSeriesSource(grid["phase"], grid["wave"], grid["flux"])
            sources.append((row["type"], source))
    return sources


def _bandpass(folder: Path, name: str) -> sncosmo.Bandpass:
    path = folder / "sncosmo_data/bandpasses" / _BANDPASS_FILES[name]
    unit = units.nm if name.startswith("lsst") else units.AA
    return sncosmo.read_bandpass(str(path), wave_unit=unit, trim_level=0.001)
