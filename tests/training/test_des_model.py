"""The shipped `des` model, on the fold that it never saw. The bounds leave room for retraining."""

import numpy as np
import pytest

from broker.inference.folder import read_folder
from broker.training.dataset import read_dataset
from broker.training.evaluation import doubt, scores
from broker.training.evaluation.trial import Trial


@pytest.fixture(scope="module")
def trial(real_data):
    data = read_dataset(real_data / "curves" / "snpcc", folds=[0])
    return Trial(*read_folder("des"), data, samples=10)


def test_it_is_accurate_and_calibrated(trial):
    answers = trial.complete
    assert scores.accuracy(answers.probability, answers.truth) > 0.965
    assert scores.ece(answers.probability, answers.truth) <= 0.02


def test_every_distortion_raises_its_entropy(trial):
    assert min(row["gap_nats"]["value"] for row in doubt.entropy_gaps(trial)) >= 0.1


def test_it_withholds_the_labels_that_would_often_be_wrong(trial):
    summary = trial.complete.summary
    withheld = np.array(trial.model.decide(summary)) == "uncertain"
    right = np.array(trial.model.classes)[summary.probability.argmax(axis=1)] == trial.data.classes
    assert 0 < withheld.mean() < 0.1
    assert right[withheld].mean() < 0.7
