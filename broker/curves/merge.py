"""The merge rule: which version of a point stays, and which points an alert may see.

Every choice here depends on the points alone, never on the order of their arrival, so a repeat
or a replay changes nothing.
"""

import numpy as np
from numpy.typing import NDArray

from broker.curves.curve import BANDS, POINT, Curves, Floats, Indices, Points, offsets_of
from broker.jit import kernel

HISTORY_DAYS = 365
"""An alert's curve reaches back this far."""

MAX_POINTS = 4000
"""An alert's curve holds at most this many points: the newest."""

KEPT_DAYS = HISTORY_DAYS + 35
MAX_KEPT_POINTS = 5 * MAX_POINTS
"""More is kept than is read, so that a store that has run ahead still answers the same."""

KEPT_POINT = np.dtype([("first_seen_night", "<i4"), *POINT.descr])

_BAND_COUNT = len(BANDS)


def night_of(mjd: Floats) -> Indices:
    """Nights change at 18:00 UTC, which is daytime at Palomar and at Cerro Pachón."""
    return np.asarray(np.floor(mjd + 0.25), np.int64)


def assemble(points: Points, owners: NDArray[np.integer], count: int) -> Curves:
    """Make `count` curves from loose rows: usable ones only, in time order, one per exposure."""
    owners = owners.astype(np.int64, copy=False)
    order = np.lexsort((_exposures(points), owners))
    best, lengths = _best_of_each_exposure(points, owners, order, count)
    return Curves(best, offsets_of(lengths))


def merge(
    kept: Curves, horizons: Indices, packets: Curves, objects: Indices, mjd: Floats
) -> tuple[Curves, Curves]:
    """Return the curve of each alert, and what to keep of each object afterwards.

    Alert `i` was issued at `mjd[i]`, carries `packets[i]` and belongs to `kept[objects[i]]`. Its
    curve is its own points, plus those first carried on earlier nights. An object's horizon is
    the earliest night that may yet be asked about: what that night cannot see is forgotten.
    """
    carried = np.bincount(objects, packets.lengths, len(kept)).astype(np.int64)
    most = kept.lengths + carried
    seen = Curves(
        np.empty(np.minimum(most[objects], MAX_POINTS).sum(), POINT),
        np.zeros(len(objects) + 1, np.int64),
    )
    after = Curves(np.empty(most.sum(), KEPT_POINT), np.zeros(len(kept) + 1, np.int64))
    order = np.lexsort((mjd, objects))
    _merge(
        (kept.points, kept.offsets, horizons),
        (packets.points, packets.offsets, objects, mjd, night_of(mjd), order),
        (seen.points, seen.offsets),
        (after.points, after.offsets),
    )
    return seen.take(np.argsort(order)), Curves(after.points[: after.offsets[-1]], after.offsets)


@kernel
def _merge(
    before: tuple[Points, Indices, Indices],
    alerts: tuple[Points, Indices, Indices, Floats, Indices, Indices],
    seen: tuple[Points, Indices],
    after: tuple[Points, Indices],
) -> None:
    kept, kept_offsets, horizons = before
    carried, carried_offsets, objects, mjd, nights, order = alerts
    seen_points, seen_offsets = seen
    after_points, after_offsets = after
    turn = 0
    for index in range(len(horizons)):
        known = kept[kept_offsets[index] : kept_offsets[index + 1]]
        while turn < len(order) and objects[order[turn]] == index:
            alert = order[turn]
            own = np.empty(carried_offsets[alert + 1] - carried_offsets[alert], KEPT_POINT)
            for row in range(len(own)):
                _copy(carried[carried_offsets[alert] + row], own[row])
                own[row]["first_seen_night"] = nights[alert]
            curve = _union(_visible(known, nights[alert], mjd[alert]), own, False)[-MAX_POINTS:]
            seen_offsets[turn + 1] = seen_offsets[turn] + len(curve)
            for row in range(len(curve)):
                _copy(curve[row], seen_points[seen_offsets[turn] + row])
            known = _union(known, own, True)
            turn += 1
        end = after_offsets[index]
        for point in known[-MAX_KEPT_POINTS:]:
            if point["mjd"] >= horizons[index] - KEPT_DAYS:
                after_points[end] = point
                end += 1
        after_offsets[index + 1] = end


@kernel
def _visible(known: Points, night: int, mjd: float) -> Points:
    visible, count = np.empty(len(known), KEPT_POINT), 0
    for point in known:
        if point["first_seen_night"] < night and mjd - HISTORY_DAYS <= point["mjd"] <= mjd:
            visible[count] = point
            count += 1
    return visible[:count]


@kernel
def _union(left: Points, right: Points, each_kind: bool) -> Points:
    """Join two ordered curves, keeping the best point of each exposure, or of each kind in it.

    The store keeps each kind: a detection that comes later must not displace the forced flux
    that an earlier night's alert was entitled to see.
    """
    joined = np.empty(len(left) + len(right), KEPT_POINT)
    i = j = count = 0
    while i < len(left) or j < len(right):
        if j == len(right) or (i < len(left) and _precedes(left[i], right[j])):
            point, i = left[i], i + 1
        else:
            point, j = right[j], j + 1
        last = joined[max(count - 1, 0)]
        if (
            count == 0
            or _exposure(point) != _exposure(last)
            or (each_kind and point["kind"] != last["kind"])
        ):
            joined[count] = point
            count += 1
    return joined[:count]


@kernel
def _precedes(a: np.void, b: np.void) -> bool:
    if _exposure(a) != _exposure(b):
        return _exposure(a) < _exposure(b)
    if a["kind"] == b["kind"] and a["first_seen_night"] != b["first_seen_night"]:
        return bool(a["first_seen_night"] < b["first_seen_night"])
    return _is_better(a, b)


@kernel
def _is_better(a: np.void, b: np.void) -> bool:
    """One image can give several detections of one object, so ties break on the values."""
    return bool(
        (a["kind"], a["flux_err_njy"], -a["flux_njy"], a["mjd"])
        < (b["kind"], b["flux_err_njy"], -b["flux_njy"], b["mjd"])
    )


@kernel
def _exposure(point: np.void) -> float:
    """A number that orders exposures, and is equal for one band within one second."""
    return float(np.rint(point["mjd"] * 86400.0) * _BAND_COUNT + point["band"])


@kernel
def _exposures(points: Points) -> Floats:
    exposures = np.empty(len(points))
    for row in range(len(points)):
        exposures[row] = _exposure(points[row])
    return exposures


@kernel
def _best_of_each_exposure(
    points: Points, owners: Indices, order: Indices, count: int
) -> tuple[Points, Indices]:
    best, lengths, end = np.empty(len(points), POINT), np.zeros(count, np.int64), 0
    for row in order:
        point, owner = points[row], owners[row]
        finite = np.isfinite(point["mjd"] + point["flux_njy"] + point["flux_err_njy"])
        if not (finite and point["flux_err_njy"] > 0 and point["band"] < _BAND_COUNT):
            continue
        if lengths[owner] == 0 or _exposure(point) != _exposure(best[end - 1]):
            best[end] = point
            lengths[owner] += 1
            end += 1
        elif _is_better(point, best[end - 1]):
            best[end - 1] = point
    return best[:end], lengths


@kernel
def _copy(source: np.void, target: np.void) -> None:
    target["mjd"] = source["mjd"]
    target["flux_njy"] = source["flux_njy"]
    target["flux_err_njy"] = source["flux_err_njy"]
    target["band"] = source["band"]
    target["kind"] = source["kind"]
