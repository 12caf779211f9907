import pytest

from broker.config.settings import Settings
from broker.config.topics import DEFAULT_TOPICS, Range, check_classes
from broker.errors import ConfigError


@pytest.fixture
def load(tmp_path):
    def topics(text):
        (tmp_path / "broker.toml").write_text(text)
        return Settings.load(tmp_path / "broker.toml").topics

    return topics


def test_changing_a_defaults_encoding_keeps_its_conditions(load):
    snia = load('[topics.snia]\nencoding = "json"')["snia"]
    assert (snia.encoding, snia.where) == ("json", DEFAULT_TOPICS["snia"].where)


def test_a_variable_adds_a_condition_to_a_default(load, monkeypatch):
    monkeypatch.setenv("BROKER_TOPICS__SNIA__WHERE__MAG__MAX", "19")
    where = load("")["snia"].where
    assert (where.mag, where.probability["SNIa"].min) == (Range(max=19), 0.5)


def test_a_default_can_be_switched_off(load):
    topics = load("topics.changes.enabled = false\n[topics.mine]")
    assert set(topics) == set(DEFAULT_TOPICS) - {"changes"} | {"mine"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("where.magnitude.max = 19", "where.magnitude"),
        ("where.mag = {}", "give min, max or both"),
        ("where.mag = {min = 20, max = 19}", "nothing would match"),
        ("where.mag.max = nan", "finite"),
        ("where.probability.SNIa.min = 80", "less than or equal to 1"),
        ("where.cone = {ra = 1, dec = 95, radius_deg = 1}", "cone.dec"),
        ("where.label = []", "at least 1"),
        ('where = "mag < 19"', "topics.mine.where"),
        ('encoding = "xml"', "'avro', 'json' or 'fink'"),
    ],
)
def test_a_mistake_is_named_at_start_up(load, line, cause):
    with pytest.raises(ConfigError, match=cause):
        load(f"[topics.mine]\n{line}")


@pytest.mark.parametrize(
    "line", ['label = "SNIb"', "probability.SNIb.min = 0.5", "std.SNIb.max = 1"]
)
def test_a_class_that_no_model_has_is_refused(load, line):
    topics = load(f"[topics.mine.where]\n{line}\n[topics.unsure.where]\nlabel = 'uncertain'")
    check_classes(topics, ["SNIa", "snib"])
    with pytest.raises(ConfigError, match=r"topics\.mine names the class 'SNIb'.*SNII, SNIa"):
        check_classes(topics, ["SNIa", "SNII"])
