import math
from collections import defaultdict

import numpy as np
import pytest

from broker.alerts.files import read_packets
from broker.curves.curve import BANDS, Kind
from tests.support.decoding import alerts_of, decode
from tests.support.packets import read_ztf, ztf_packet

JD = 2_461_000.75
MAG_19_NJY = 91_201.08


def curve_with(**histories):
    """The history alone, of a trigger at JD."""
    curve = alerts_of(ztf_packet(candidate={"jd": JD}, **histories)).curves[0]
    assert curve["mjd"][-1] == 61_000.25
    return curve[:-1]


@pytest.mark.parametrize(("written", "sign"), [("t", 1), ("1", 1), ("f", -1), ("0", -1)])
def test_every_spelling_of_isdiffpos_gives_the_flux_its_sign(written, sign):
    values = {"isdiffpos": written, "magpsf": 19.0, "sigmapsf": 0.1}
    packet = ztf_packet(candidate={"jd": JD, **values}, prv_candidates=[{"jd": JD - 1, **values}])
    curve = alerts_of(packet).curves[0]
    assert curve["flux_njy"] == pytest.approx([sign * MAG_19_NJY] * 2)
    assert curve["flux_err_njy"] == pytest.approx([8399.93] * 2)


def test_time_is_the_surveys_own_and_also_mid_exposure_tai():
    [trigger] = alerts_of(ztf_packet(candidate={"jd": JD, "exptime": 60.0})).triggers
    assert trigger["mjd"] == 61_000.25
    assert (trigger["mjd_tai"] - trigger["mjd"]) * 86_400 == pytest.approx(30 + 37, abs=1e-4)


def test_an_id_above_two_to_the_53_is_exact():
    assert alerts_of(ztf_packet(candid=2**60 + 1)).triggers["alert_id"].tolist() == [2**60 + 1]


def test_an_upper_limit_is_noise_and_no_measurement():
    [limit] = curve_with(prv_candidates=[{"jd": JD - 1, "magpsf": None, "diffmaglim": 19.0}])
    assert (limit["kind"], limit["flux_njy"]) == (Kind.LIMIT, 0)
    assert limit["flux_err_njy"] == pytest.approx(MAG_19_NJY / 5)


def test_forced_flux_uses_its_own_rows_zero_point():
    row = {"jd": JD - 1, "forcediffimflux": -50.0, "forcediffimfluxunc": 10.0, "magzpsci": 26.4}
    [forced] = curve_with(fp_hists=[row])
    assert forced["kind"] == Kind.FORCED
    assert (forced["flux_njy"], forced["flux_err_njy"]) == pytest.approx((-5000, 1000))


@pytest.mark.parametrize(
    "fault",
    [
        {"forcediffimflux": -99999.0},
        {"forcediffimfluxunc": -99999.0},
        {"forcediffimflux": None},
        {"forcediffimflux": math.nan},
        {"forcediffimfluxunc": 0.0},
        {"magzpsci": None},
        {"procstatus": "56"},
        {"procstatus": "57,61"},
    ],
)
def test_a_failed_forced_measurement_is_dropped_and_not_made_a_limit(fault):
    assert len(curve_with(fp_hists=[{"jd": JD - 1, **fault}])) == 0


def test_forced_flux_without_a_reference_source_is_kept():
    assert len(curve_with(fp_hists=[{"jd": JD - 1, "procstatus": "57"}])) == 1


@pytest.mark.parametrize(
    "fault", [{"sigmapsf": 0.0}, {"sigmapsf": None}, {"isdiffpos": None}, {"fid": 9}]
)
def test_an_unusable_earlier_detection_is_dropped(fault):
    assert len(curve_with(prv_candidates=[{"jd": JD - 1, **fault}])) == 0


def test_a_detection_beats_forced_flux_which_beats_a_limit():
    earlier = [{"jd": JD - 2, "fid": 1}, {"jd": JD - 1, "fid": 1, "magpsf": None}]
    forced = [{"jd": JD - 1, "fid": 1}, {"jd": JD - 2, "fid": 1}]
    curve = curve_with(prv_candidates=earlier, fp_hists=forced)
    assert curve["kind"].tolist() == [Kind.DETECTION, Kind.FORCED]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_detections_in_one_image_the_more_precise_stays(order):
    rows = [{"jd": JD - 1, "magpsf": 19.0, "sigmapsf": error} for error in (0.1, 0.2)]
    assert curve_with(prv_candidates=rows[::order])["flux_err_njy"] == pytest.approx([8399.93])


def test_rows_are_sorted_and_hold_neither_the_future_nor_years_past():
    rows = [{"jd": JD + days, "fid": fid} for days, fid in [(-1, 3), (1, 1), (-3, 2), (-400, 1)]]
    curve = curve_with(prv_candidates=rows)
    assert curve["mjd"].tolist() == [60_997.25, 60_999.25]
    assert [BANDS[band] for band in curve["band"]] == ["r", "i"]


def test_a_null_history_leaves_a_single_detection():
    assert len(curve_with(prv_candidates=None, fp_hists=None)) == 0


def test_private_triggers_and_rows_stop_at_a_stream_but_not_in_files():
    rows = [{"jd": JD - 2, "programid": 2}, {"jd": JD - 1, "programid": 1}]
    mixed = ztf_packet(
        candidate={"jd": JD}, prv_candidates=rows, fp_hists=[{"jd": JD - 3, "programid": 3}]
    )
    private = ztf_packet(candid=5, candidate={"programid": 2})

    stream = decode(mixed, private, survey="ztf")
    assert stream.private == 1
    assert stream.batches[0].curves.points["mjd"].tolist() == [60_999.25, 61_000.25]
    assert alerts_of(mixed, private).curves.lengths.tolist() == [4, 1]
    widened = alerts_of(mixed, private, survey="ztf", surveys={"ztf": {"programmes": [1, 2]}})
    assert widened.curves.lengths.tolist() == [3, 1]


def test_a_topics_named_fields_are_taken_from_the_trigger():
    packet = ztf_packet(
        candidate={"fwhm": 2.5, "ndethist": 7, "isdiffpos": "t", "magnr": None, "sky": math.nan},
        prv_candidates=[{"fwhm": 9.0}],
    )
    wanted = {"fwhm": 2.5, "ndethist": 7, "isdiffpos": "t", "magnr": None, "sky": None, "nil": None}
    assert alerts_of(packet, topics={"mine": {"fields": list(wanted)}}).fields == [wanted]


def test_real_packets_of_every_schema_agree_with_fastavro(real_data):
    payloads = [each.payload for each in read_packets(real_data.glob("alerts/ztf_*/*.tar.xz"))]
    alerts, kinds = alerts_of(*payloads), set()
    assert len(alerts) == 582
    for row, record in enumerate(map(read_ztf, payloads)):
        curve, rows = alerts.curves[row], [record["candidate"], *(record["prv_candidates"] or [])]
        assert alerts.object_ids[row] == record["objectId"]
        assert alerts.triggers["alert_id"][row] == record["candid"]
        expected = defaultdict(list)
        for each in rows:
            if each.get("magpsf") and each["jd"] <= rows[0]["jd"]:
                sign = 1 if each["isdiffpos"] in "t1" else -1
                exposure = (each["jd"] - 2_400_000.5, each["fid"])
                expected[exposure].append(sign * 10 ** (12.56 - 0.4 * each["magpsf"]))
        detected = curve[curve["kind"] == Kind.DETECTION].tolist()
        assert [(mjd, band) for mjd, _, _, band, _ in detected] == sorted(expected)
        for mjd, flux, _, band, _ in detected:
            assert np.isclose(expected[mjd, band], flux).any()
        kinds |= {(record.get("schemavsn"), kind) for kind in curve["kind"]}
    assert {("3.5", Kind.FORCED), ("4.02", Kind.FORCED), (None, Kind.LIMIT)} <= kinds
