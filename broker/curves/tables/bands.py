"""Band names as people write them, and the survey that a table's names point to."""

import re
from collections.abc import Collection

import polars as pl

from broker.curves.curve import BANDS

_SURVEYS = {"ztf": "ztf", "lsst": "rubin", "rubin": "rubin", "des": "des", "decam": "des"}
_SYSTEM = "|".join(_SURVEYS)
_NAME = re.compile(
    rf"(?:(?P<before>{_SYSTEM}|z(?=[gri]$))[\W_]*)?(?P<band>[ugrizy])(?:[\W_]*(?P<after>{_SYSTEM}))?",
    re.IGNORECASE,
)
_ZTF_FILTER_IDS = {"1": "ztfg", "2": "ztfr", "3": "ztfi"}


def read_bands(names: Collection[str], column: str) -> tuple[dict[str, int], set[str]]:
    """The index in BANDS of each name that is understood, and the surveys that those name."""
    # Beside B or V, the capitals U, R and I are Johnson's and Cousins' filters, not ours.
    foreign = {"U", "R", "I"} if {"B", "V"} & set(names) else set()
    bands, surveys = {}, set()
    for name in set(names) - foreign:
        spelt = _ZTF_FILTER_IDS.get(name.removesuffix(".0")) if column.lower() == "fid" else None
        if found := _NAME.fullmatch(spelt or name):
            bands[name] = BANDS.index(found["band"].lower())
            if system := found["before"] or found["after"]:
                surveys.add(_SURVEYS.get(system.lower(), "ztf"))
    return bands, surveys


def plain_survey(named: set[str], bands: Collection[str], ids: pl.Series) -> str | None:
    """The survey that a table leaves no doubt about, if any."""
    if named:
        return min(named) if len(named) == 1 else None
    if set(bands) <= set("gri") and ids.str.contains(r"^ZTF\d\d[a-z]{7}$").all():
        return "ztf"
    return "rubin" if set(bands) & set("uy") else None
