from collections import defaultdict

import pytest

from broker.alerts.batch import Rejection
from broker.config.settings import Settings
from broker.enriched.decoding import decode
from broker.enriched.routing import Router
from tests.support.enriched import enriched_batch

OLD = [(59900.0, 5e4, 5e3, 2, 0)]


def messages(batch, **topics):
    return list(Router(Settings(topics=topics), "ztf", defaultdict(lambda: 5)).messages(batch))


def routed(batch, **topics):
    """The alerts of each topic, by their rows in the batch."""
    rows = defaultdict(list)
    for message in messages(batch, **topics):
        rows[message.topic.removeprefix("bnn.ztf.")].append(int(message.key[3:]))
    return rows


def test_the_default_topics_hold_what_their_names_say():
    batch = enriched_batch(
        {},
        {"points": OLD, "previous_label": "SNIa"},
        {"draws": (0.01, 0.9), "label": "SNII", "previous_label": "SNIa", "points": OLD},
        {"reason": "bogus"},
        {"rejection": Rejection("empty", "it is empty", "ZTF4", None)},
    )
    assert routed(batch) == {
        "all": [0, 1, 2, 3],
        "snia": [0, 1],
        "early_snia": [0],
        "unfamiliar": [2],
        "changes": [0, 2],
        "rejected": [4],
    }


@pytest.mark.parametrize(
    ("where", "inside", "outside"),
    [
        ({"label": "snii"}, {"label": "SNII"}, {}),
        ({"label_changed": False}, {"previous_label": "SNIa"}, {}),
        ({"probability": {"snii": {"min": 0.5}}}, {"draws": (0.5, 0.5)}, {"draws": (0.5, 0.51)}),
        ({"std": {"SNIa": {"max": 0.1}}}, {}, {"draws": (0.7, 0.9)}),
        ({"entropy": {"min": 0.6}}, {"draws": (0.5, 0.5)}, {}),
        ({"mutual_information": {"min": 0.1}}, {"draws": (0.1, 0.9)}, {"draws": (0.5, 0.5)}),
        ({"age_days": {"min": 1, "max": 5}}, {}, {"points": OLD}),
        ({"mag": {"max": 19}}, {}, {"flux_njy": 5e4}),
        ({"mag": {"max": 19}}, {}, {"flux_njy": -1e6}),
        ({"n_points": {"min": 2}}, {}, {"points": OLD}),
        ({"status": "skipped"}, {"reason": "star"}, {}),
        ({}, {}, {"reason": "star"}),
        ({"mag": {"max": 19}, "label": ["SNIa"]}, {}, {"label": "SNII"}),
        ({"cone": {"ra": 0.1, "dec": 2, "radius_deg": 0.3}}, {"ra": 359.9}, {"ra": 0.5}),
        (
            {"cone": {"ra": 10, "dec": 60, "radius_deg": 1 / 3600}},
            {"ra": 10 + 1.99 / 3600, "dec": 60},
            {"ra": 10 + 2.01 / 3600, "dec": 60},
        ),
    ],
)
def test_a_condition_admits_only_what_meets_it(where, inside, outside):
    assert routed(enriched_batch(outside, inside), mine={"where": where})["mine"] == [1]


def test_a_class_that_this_surveys_model_lacks_never_matches():
    where = {"probability": {"KN": {"max": 1}}}
    assert "mine" not in routed(enriched_batch({}), mine={"where": where})


def test_an_alert_has_the_same_bytes_in_any_batch_and_from_any_router():
    alone = messages(enriched_batch({}))
    beside = [m for m in messages(enriched_batch({}, {"reason": "star"})) if m.key == b"ZTF0"]
    assert alone == beside
    assert len({id(message.value) for message in alone}) == 1


def test_finks_constant_key_still_keeps_an_object_in_one_partition():
    batch = enriched_batch(*[{"object_id": f"ZTF{row % 20}"} for row in range(60)])
    partitions = defaultdict(set)
    for message in messages(batch, mine={"encoding": "fink"}):
        if message.topic == "bnn.ztf.mine":
            partitions[decode(message.key, message.value)["object_id"]].add(message.partition)
    assert [len(each) for each in partitions.values()] == [1] * 20
    assert set().union(*partitions.values()) == set(range(5))


def test_an_empty_batch_has_no_messages():
    assert messages(enriched_batch()) == []
