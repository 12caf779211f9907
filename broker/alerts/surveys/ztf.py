"""ZTF: magnitudes with a separate sign, upper limits, and forced photometry in counts."""

import numpy as np

from broker.alerts.avro.program import Cell, Layout
from broker.alerts.avro.rows import Rows
from broker.alerts.batch import NO_BAND, blank_triggers
from broker.alerts.surveys.adapter import Adapter, Reading
from broker.curves.curve import (
    BANDS,
    JD_OF_MJD_ZERO,
    POINT,
    Floats,
    Kind,
    Points,
    njy_error_from_magnitude,
    njy_from_magnitude,
    njy_noise_from_limit,
)

_NUMBERS = (
    *("jd", "magpsf", "sigmapsf", "diffmaglim"),
    *("forcediffimflux", "forcediffimfluxunc", "magzpsci"),
    *("ra", "dec", "exptime", "drb", "rb", "sgscore1", "distpsnr1", "ssdistnr"),
)
_LAYOUT = Layout(
    trigger="candidate",
    histories=("prv_candidates", "fp_hists"),
    columns={
        "/objectId": Cell.TEXT,
        **dict.fromkeys(("/candid", "fid", "programid", "rfid"), Cell.INTEGER),
        **dict.fromkeys(("isdiffpos", "procstatus"), Cell.CODE),
        **dict.fromkeys(_NUMBERS, Cell.NUMBER),
    },
)

_BAND_OF_FID = np.array([NO_BAND, *map(BANDS.index, "gri"), NO_BAND], np.uint8)
_TAI_AHEAD_S = 37
_USUAL_EXPOSURE_S = 30
_MISSING_COUNTS = -99_999


def _read(rows: Rows) -> Reading:
    points, candidate = _points(rows), rows.triggers
    exposure_s = np.nan_to_num(_within(candidate.number("exptime"), 0, 3600), nan=_USUAL_EXPOSURE_S)
    triggers = blank_triggers(len(rows.bodies))
    triggers["alert_id"] = candidate.integer("/candid")
    triggers["mjd_tai"] = points["mjd"][rows.is_trigger] + (exposure_s / 2 + _TAI_AHEAD_S) / 86_400
    triggers["ra"], triggers["dec"] = candidate.number("ra"), candidate.number("dec")
    # "No match" is written as -999, while a distance of 0 is a real match.
    triggers["drb"] = _within(candidate.number("drb"), 0, 1)
    triggers["rb"] = _within(candidate.number("rb"), 0, 1)
    triggers["star_score"] = _within(candidate.number("sgscore1"), 0, 1)
    triggers["star_arcsec"] = _within(candidate.number("distpsnr1"), 0, np.inf)
    triggers["asteroid_arcsec"] = _within(candidate.number("ssdistnr"), 0, np.inf)
    return Reading(rows.text("/objectId"), triggers, points, rows.integer("programid"))


def _points(rows: Rows) -> Points:
    magnitude = _within(rows.number("magpsf"), 1, 40)
    # Schema 3.5 puts forced rows among the earlier candidates. Only they name a reference image.
    forced = rows.is_from("fp_hists") | (rows.is_from("prv_candidates") & rows.has("rfid"))
    limit = ~forced & ~rows.is_trigger & np.isnan(magnitude)

    signs = [rows.is_one_of("isdiffpos", "t", "1"), rows.is_one_of("isdiffpos", "f", "0")]
    detected_njy = np.select(signs, [1, -1], np.nan) * njy_from_magnitude(magnitude)
    detected_err_njy = njy_error_from_magnitude(magnitude, rows.number("sigmapsf"))

    counts = rows.number("forcediffimflux")
    # 57 is "no reference source nearby", which is true of every hostless transient.
    clean = rows.is_one_of("procstatus", "0", "57") | ~rows.has("procstatus")
    njy_per_count = njy_from_magnitude(_within(rows.number("magzpsci"), 1, 40))
    forced_njy = np.where(clean & (counts != _MISSING_COUNTS), counts * njy_per_count, np.nan)
    forced_err_njy = rows.number("forcediffimfluxunc") * njy_per_count

    noise_njy = njy_noise_from_limit(_within(rows.number("diffmaglim"), 1, 40))

    points = np.empty(len(magnitude), POINT)
    points["mjd"] = rows.number("jd") - JD_OF_MJD_ZERO
    points["band"] = _BAND_OF_FID.take(rows.integer("fid"), mode="clip")
    points["kind"] = np.select([forced, limit], [Kind.FORCED, Kind.LIMIT], Kind.DETECTION)
    points["flux_njy"] = np.select([forced, limit], [forced_njy, 0], detected_njy)
    points["flux_err_njy"] = np.select(
        [forced, limit], [forced_err_njy, noise_njy], detected_err_njy
    )
    return points


def _within(values: Floats, low: float, high: float) -> Floats:
    return np.where((values >= low) & (values <= high), values, np.nan)


ZTF = Adapter("ztf", _LAYOUT, "magpsf", _read)
