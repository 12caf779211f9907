"""A catalogue as files: every packet in one tar archive, and the truth about each object."""

import io
import tarfile
from pathlib import Path

import polars as pl

from broker.simulation.catalogue import Catalogue
from broker.simulation.packets.alerts import AlertWriter


def write_packets(survey: str, catalogue: Catalogue, folder: Path, seed: int, cutouts: bool) -> int:
    """Write `alerts.tar`, in time order, and `objects.parquet`. Return the number of packets."""
    writer, written = AlertWriter(survey, catalogue, seed, cutouts), 0
    with tarfile.open(folder / "alerts.tar", "w") as archive:
        for alert in writer.every_alert():
            member = tarfile.TarInfo(f"{alert.alert_id}.avro")
            member.size = len(alert.payload)
            archive.addfile(member, io.BytesIO(alert.payload))
            written += 1
    objects = catalogue.objects.with_columns(object_id=pl.Series(writer.object_ids()))
    objects.write_parquet(folder / "objects.parquet")
    return written
