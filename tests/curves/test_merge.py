import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from broker.curves.curve import POINT, Curves, Kind
from broker.curves.merge import KEPT_POINT, MAX_POINTS, assemble, merge, night_of

NIGHT = 60_000
NOTHING = Curves(np.empty(0, KEPT_POINT), np.zeros(2, np.int64))


def packet(rows):
    return assemble(np.array(rows, POINT), np.zeros(len(rows), np.int64), 1)[0]


def take_in(kept, packets, horizon=0):
    """Each packet is issued at its last point."""
    mjd = np.array([each["mjd"][-1] for each in packets])
    return merge(
        kept, np.array([horizon]), Curves.of(packets), np.zeros(len(packets), np.int64), mjd
    )


def one_by_one(packets):
    kept, curves = NOTHING, []
    for each in packets:
        seen, kept = take_in(kept, [each])
        curves.append(seen[0].tolist())
    return curves, kept


def plainly(alert, others):
    """The rule, written the slow way."""
    night = night_of(alert["mjd"][-1])
    carried = [(night, alert), *((night_of(each["mjd"][-1]), each) for each in others)]
    best = {}
    for first_night, points in carried:
        for mjd, flux, error, band, kind in points.tolist():
            if points is alert or (first_night < night and mjd <= alert["mjd"][-1]):
                best.setdefault((mjd, band), []).append((kind, first_night, error, -flux))
    chosen = ((mjd, band, min(versions)) for (mjd, band), versions in sorted(best.items()))
    return [(mjd, -flux, error, band, kind) for mjd, band, (kind, _, error, flux) in chosen]


small = st.integers(1, 2)
times = st.integers(0, 9).map(lambda half_days: NIGHT + half_days / 2)
rows = st.tuples(times, small, small, small, st.sampled_from(Kind))
packets = st.lists(st.lists(rows, min_size=1, max_size=6).map(packet), min_size=1, max_size=6)


@given(packets, st.data())
def test_any_order_and_any_repeats_leave_the_same_store(sent, data):
    repeats = data.draw(st.lists(st.sampled_from(sent), max_size=4))
    shuffled = data.draw(st.permutations(sent + repeats))
    assert one_by_one(shuffled)[1].points.tolist() == take_in(NOTHING, sent)[1].points.tolist()


@given(packets)
def test_an_alert_sees_the_same_alone_in_a_batch_or_in_a_store_that_has_run_ahead(sent):
    sent.sort(key=lambda each: night_of(each["mjd"][-1]))
    expected = [plainly(each, sent) for each in sent]
    curves, ahead = one_by_one(sent)
    assert curves == expected
    for kept in (NOTHING, ahead):
        seen, _ = take_in(kept, sent)
        assert [seen[row].tolist() for row in range(len(sent))] == expected


def test_an_epoch_sent_again_with_slightly_different_values_keeps_its_first_version():
    first = packet([(NIGHT, 100, 5, 1, 0)])
    again = packet([(NIGHT + 1e-7, 101, 4, 1, 0), (NIGHT + 1, 200, 5, 1, 0)])
    assert [flux for _, flux, *_ in one_by_one([first, again])[0][1]] == [100, 200]


def test_nights_change_in_the_daytime_of_both_sites():
    assert night_of(np.array([NIGHT + 0.74, NIGHT + 0.76, NIGHT + 1.5])).tolist() == [
        NIGHT,
        NIGHT + 1,
        NIGHT + 1,
    ]


def test_a_curve_reaches_back_a_year_and_the_store_a_little_further():
    _, kept = one_by_one([packet([(NIGHT - days, 1, 1, 1, 0)]) for days in (410, 370, 360)])
    seen, kept = take_in(kept, [packet([(NIGHT, 1, 1, 1, 0)])], horizon=NIGHT)
    assert (NIGHT - seen.points["mjd"]).tolist() == [360, 0]
    assert (NIGHT - kept.points["mjd"]).tolist() == [370, 360, 0]


def test_a_curve_and_the_store_hold_a_bounded_number_of_points_the_newest():
    nights = [
        packet([(NIGHT + night + row / 8000, 1, 1, 1, 0) for row in range(3000)])
        for night in range(9)
    ]
    seen, kept = take_in(NOTHING, nights)
    assert (len(seen[8]), len(kept.points)) == (MAX_POINTS, 5 * MAX_POINTS)
    assert seen[8]["mjd"][-1] == kept.points["mjd"][-1] == nights[8]["mjd"][-1]
