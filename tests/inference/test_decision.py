import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.inference.decision import DecisionRule, check_rules, decide, tune
from broker.inference.uncertainty import summarise

CLASSES = ("one", "two", "three")


def summary_of(probabilities):
    return summarise(np.array(probabilities, float).reshape(-1, 1, 3))


def test_only_doubtful_predictions_within_the_group_fall_back():
    summary = summary_of([[0, 0.02, 0.98], [0.1, 0.4, 0.5], [0.4, 0.3, 0.3]])
    rule = DecisionRule(group=("two", "three"), fallback="two", threshold=0.5)
    assert decide(summary, CLASSES, []) == ["three", "three", "one"]
    assert decide(summary, CLASSES, [rule]) == ["three", "two", "one"]


def test_one_rule_never_acts_on_the_fallback_of_another():
    rules = [
        DecisionRule(group=("three",), fallback="two", threshold=0),
        DecisionRule(group=("two",), threshold=0),
    ]
    summary = summary_of([[0, 0, 1], [0, 1, 0]])
    assert decide(summary, CLASSES, rules) == ["two", "uncertain"]


def test_no_objects_get_no_labels():
    assert decide(summary_of([]), CLASSES, [DecisionRule(group=CLASSES, threshold=0)]) == []


@given(st.integers(0, 10**6), st.integers(0, 40), st.sampled_from(["two", "uncertain"]))
def test_no_threshold_beats_the_tuned_one(seed, count, fallback):
    random = np.random.default_rng(seed)
    # Coarse probabilities, so that entropies tie.
    summary = summary_of(random.multinomial(6, [0.2, 0.4, 0.4], count) / 6)
    truth, weights = random.choice(CLASSES, count), random.random(count)
    rule = DecisionRule(group=("two", "three"), fallback=fallback, least_accuracy=0.3)

    def worth(rule):
        labels = np.array(decide(summary, CLASSES, [rule]), str)
        return weights @ np.where(labels == "uncertain", 0.3, labels == truth)

    best = max(worth(rule.model_copy(update={"threshold": h})) for h in [None, *summary.entropy])
    assert worth(tune(rule, summary, CLASSES, truth, weights)) == pytest.approx(best)


def test_a_rule_that_cannot_help_stays_off():
    rule = DecisionRule(group=("three",), fallback="two", threshold=0.1)
    assert tune(rule, summary_of([[0.2, 0.3, 0.5]]), CLASSES, ["three"]).threshold is None


def test_overlapping_groups_are_refused():
    with pytest.raises(ValueError, match="only one"):
        check_rules([DecisionRule(group=CLASSES), DecisionRule(group=("two",))], CLASSES)
