"""Simulated objects with their true classes, in memory and as a pair of Parquet tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from broker.curves.curve import BANDS, NJY_ZERO_POINT, POINT, Curves, Indices, Kind, offsets_of


@dataclass(frozen=True)
class Catalogue:
    """Row `i` of `objects` is the truth about curve `i`: `object_id`, `class`, `redshift`, ..."""

    objects: pl.DataFrame
    curves: Curves

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        objects = pl.concat([part.objects for part in parts], how="diagonal")
        return cls(objects, Curves.joined([part.curves for part in parts]))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """What `write` wrote."""
        photometry = pl.read_parquet(folder / "photometry.parquet")
        points = np.empty(len(photometry), POINT)
        points["mjd"] = photometry["mjd"]
        points["flux_njy"], points["flux_err_njy"] = photometry["flux"], photometry["flux_err"]
        points["band"] = photometry["band"].cast(pl.Enum(BANDS)).to_physical()
        points["kind"] = np.where(photometry["is_detection"], Kind.DETECTION, Kind.FORCED)
        offsets = offsets_of(photometry["object_id"].rle().struct["len"].to_numpy())
        return cls(pl.read_parquet(folder / "objects.parquet"), Curves(points, offsets))

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def classes(self) -> NDArray[np.str_]:
        return self.objects["class"].to_numpy().astype(str)

    def take(self, which: Indices) -> Self:
        return type(self)(self.objects[which], self.curves.take(which))

    def write(self, folder: Path) -> None:
        """`objects.parquet` and `photometry.parquet`, which `train` and `classify` read."""
        points = self.curves.points
        photometry = pl.DataFrame(
            {
                "object_id": self.objects["object_id"].gather(self.curves.owners),
                "mjd": points["mjd"],
                "band": pl.Series(BANDS).gather(points["band"]),
                "flux": points["flux_njy"],
                "flux_err": points["flux_err_njy"],
                "is_detection": points["kind"] == Kind.DETECTION,
            }
        ).with_columns(zp=NJY_ZERO_POINT)
        self.objects.write_parquet(folder / "objects.parquet")
        photometry.write_parquet(folder / "photometry.parquet")
