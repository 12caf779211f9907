"""Gathering one survey's records into a table, and turning the table into checked alerts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from broker.alerts.avro.container import Block
from broker.alerts.avro.program import Layout, Program
from broker.alerts.avro.rows import Rows, empty_cells, scalar
from broker.alerts.batch import AlertBatch, Scalar
from broker.alerts.limits import MAX_HISTORY_ROWS, MAX_OBJECT_ID_LENGTH, MJD_RANGE
from broker.alerts.surveys.adapter import Adapter, Reading
from broker.curves.curve import Curves, Mask
from broker.curves.merge import HISTORY_DAYS, MAX_POINTS, assemble
from broker.errors import PacketError

_FLUSH_ROWS = 8192
"""Few enough to stay in the processor's cache, enough to hide the cost of each NumPy call."""

_MAX_FLUX_NJY = 1e13
"""Brighter than Sirius."""


class Packet(NamedTuple):
    payload: bytes
    source: str
    """Where it is: a file, or a topic, partition and offset."""


class Refusal(NamedTuple):
    packet: Packet
    reason: str
    detail: str


class _Record(NamedTuple):
    packet: Packet
    body: bytes
    fields: dict[str, Scalar] | None


class Collector:
    def __init__(
        self, adapter: Adapter, fields: Sequence[str], programmes: frozenset[int] | None
    ) -> None:
        self.adapter = adapter
        self.fields_layout = Layout(adapter.layout.trigger, (), dict.fromkeys(fields))
        self._programmes = programmes
        self._cells = empty_cells(adapter.layout, _FLUSH_ROWS + MAX_HISTORY_ROWS + 1)
        self._field_cells = empty_cells(self.fields_layout, 1)
        self.clear()

    def clear(self) -> None:
        self.batches: list[AlertBatch] = []
        self.refusals: list[Refusal] = []
        self.private = 0
        self._records: list[_Record] = []
        self._free_row = 0

    def read(
        self, packet: Packet, blocks: Iterable[Block], program: Program, of_fields: Program | None
    ) -> None:
        """Add the packet's records. If one is damaged, those before it are kept."""
        number = 0
        for records, body, start, end in blocks:
            for left in reversed(range(records)):
                after, free_row = program.read(body, start, end, self._cells, self._free_row)
                if not left and after != end:
                    raise PacketError("malformed", "bytes are left over after its record")
                fields = self._fields(of_fields, body, start, end) if of_fields else None
                number += 1
                named = (
                    packet if number == 1 else packet._replace(source=f"{packet.source}#{number}")
                )
                self._records.append(_Record(named, body, fields))
                start, self._free_row = after, free_row
                if free_row >= _FLUSH_ROWS:
                    self.flush()

    def flush(self) -> None:
        """Turn what has been read into a batch, refusals and a count of private alerts."""
        records, cells = self._records, self._cells[: self._free_row]
        self._records, self._free_row = [], 0
        if not records:
            return
        rows = Rows(self.adapter.layout, cells, [record.body for record in records])
        # Damaged numbers overflow, and then fail the range checks.
        with np.errstate(all="ignore"):
            reading = self.adapter.read(rows)
            public = self._public(reading)
            curves = _curves(reading, rows.is_trigger, public)

        keep = public[rows.is_trigger]
        self.private += int((~keep).sum())
        for detail, faulty in _faults(reading).items():
            for row in np.flatnonzero(faulty & keep):
                self.refusals.append(Refusal(records[row].packet, "invalid_value", detail))
            keep &= ~faulty
        alerts = AlertBatch(
            self.adapter.survey,
            reading.object_ids,
            reading.triggers,
            curves,
            [record.fields for record in records],
            [None] * len(records),
        )
        if keep.any():
            self.batches.append(alerts if keep.all() else alerts.take(np.flatnonzero(keep)))

    def _public(self, reading: Reading) -> Mask:
        if self._programmes is None or reading.programmes is None:
            return np.ones(len(reading.points), np.bool_)
        return np.isin(reading.programmes, list(self._programmes))

    def _fields(self, program: Program, body: bytes, start: int, end: int) -> dict[str, Scalar]:
        program.read(body, start, end, self._field_cells, 0)
        values = zip(self.fields_layout.columns, self._field_cells[0], strict=False)
        return {name: scalar(value, program.found.get(name), body) for name, value in values}


def _curves(reading: Reading, is_trigger: Mask, public: Mask) -> Curves:
    """Complete the triggers with their photometry, and keep the history that an alert may see."""
    points, triggers = reading.points, reading.triggers
    flux, error = points["flux_njy"], points["flux_err_njy"]
    unsound = ~((np.abs(flux) < _MAX_FLUX_NJY) & (error > 0) & (error < _MAX_FLUX_NJY))
    flux[unsound] = error[unsound] = np.nan
    for name in ("mjd", "band", "flux_njy", "flux_err_njy"):
        triggers[name] = points[name][is_trigger]

    owners = np.cumsum(is_trigger) - 1
    age_days = triggers["mjd"][owners] - points["mjd"]
    flux[~(public & (age_days >= 0) & (age_days <= HISTORY_DAYS))] = np.nan
    curves = assemble(points, owners, len(triggers))
    if curves.lengths.max() <= MAX_POINTS:
        return curves
    from_end = curves.offsets[1:][curves.owners] - np.arange(len(curves.points))
    return curves.where(from_end <= MAX_POINTS)


def _faults(reading: Reading) -> dict[str, Mask]:
    """Most damaged bytes decode without complaint, so the values are checked too."""
    mjd, ra, dec = (reading.triggers[name] for name in ("mjd", "ra", "dec"))
    named = [
        0 < len(name) <= MAX_OBJECT_ID_LENGTH and name.isprintable() and "\ufffd" not in name
        for name in reading.object_ids
    ]
    return {
        "it has no alert id": reading.triggers["alert_id"] == 0,
        "its object id is missing, too long or not text": ~np.array(named),
        f"its time is not within MJD {MJD_RANGE[0]} to {MJD_RANGE[1]}": ~(
            (mjd >= MJD_RANGE[0]) & (mjd <= MJD_RANGE[1])
        ),
        "its position is not on the sky": (ra < 0) | (ra > 360) | (np.abs(dec) > 90),
    }
