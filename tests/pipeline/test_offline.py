import random

from broker.alerts.files import read_packets
from broker.config.settings import Settings
from broker.simulation.nights import simulated_nights
from tests.support.packets import ztf_packet
from tests.support.streams import classified_offline, differences

SETTINGS = Settings(samples=10)


def test_a_result_is_the_same_alone_or_in_any_batch_and_any_order():
    for survey in ("ztf", "rubin"):
        payloads = [each.payload for each in simulated_nights(survey, 300, cutouts=False)]
        together = classified_offline(SETTINGS, payloads)
        random.Random(0).shuffle(payloads)
        alone = classified_offline(Settings(samples=10, workers={"batch": 1}), payloads)
        assert sum(record["status"] == "classified" for record in together) > 50
        assert differences(alone, together) == []


def test_a_rise_still_counts_after_the_packets_have_dropped_it():
    def packet(day):
        earlier = [{"jd": 2_461_000.8 + past} for past in range(max(0, day - 30), day, 10)]
        return ztf_packet(
            candid=day + 1, candidate={"jd": 2_461_000.8 + day}, prv_candidates=earlier
        )

    packets = [packet(day) for day in range(0, 70, 10)]
    assert [each["n_points"] for each in classified_offline(SETTINGS, packets)] == [
        1,
        2,
        3,
        4,
        5,
        6,
        7,
    ]
    assert classified_offline(SETTINGS, packets[-1:])[0]["n_points"] == 4


def test_a_real_supernovas_curve_grows_through_all_its_alerts(real_data):
    archive = real_data / "alerts" / "ztf_pittgoogle" / "ZTF21abiuvdk_v3.3.tar.xz"
    payloads = [each.payload for each in read_packets([archive])]
    results = classified_offline(SETTINGS, payloads)
    n_points = [record["n_points"] for record in results]
    assert len(results) == 34
    assert n_points == sorted(n_points)
    assert n_points[-1] >= 34 > classified_offline(SETTINGS, payloads[-1:])[0]["n_points"]
