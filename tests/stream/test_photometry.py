import struct

import pytest

from broker.alerts.batch import Rejection
from broker.errors import PermanentError
from broker.stream import photometry
from tests.support.decoding import alerts_of
from tests.support.packets import rubin_packet

FORMAT_1 = b"".join(
    (
        b"BNP\x01" + struct.pack("<I", 18),
        struct.pack("<q4d8fB?", 7, 61000.25, 61000.5, 10, -5, 900, 30, 1, 1, 1, 0, 9, 99, 2, False),
        struct.pack("<d2f2B", 61000.25, 900, 30, 2, 0),
        b'["ZTF27a",{"fwhm":2.5},null]',
    )
)


def test_a_record_of_format_1_is_read_and_written_as_documented():
    alerts = photometry.decode("ztf", [FORMAT_1], ["here"])
    assert (alerts.object_ids, alerts.fields) == (["ZTF27a"], [{"fwhm": 2.5}])
    assert alerts.triggers[["alert_id", "dec", "asteroid_arcsec"]].tolist() == [(7, -5, 99)]
    assert alerts.curves[0].tolist() == [(61000.25, 900, 30, 2, 0)]
    assert list(photometry.encode(alerts)) == [FORMAT_1]


def test_a_rejection_travels_beside_alerts():
    sent = alerts_of(rubin_packet(prvDiaSources=[{}]), b"?", survey="rubin")
    got = photometry.decode("rubin", list(photometry.encode(sent)), ["", ""])
    assert got.rejections == [
        None,
        Rejection("not_avro", sent.rejections[1].detail, "packet 1", "Pw=="),
    ]
    assert got.curves.points.tobytes() == sent.curves.points.tobytes()


def test_a_later_format_stops_the_stage_and_is_not_rejected():
    with pytest.raises(PermanentError, match="upgrade"):
        photometry.decode("ztf", [b"BNP\x02" + FORMAT_1[4:]], ["here"])
