from tests.faults.audit import audit
from tests.faults.chaos import Chaos


def test_nothing_is_lost_or_published_twice_through_kills_a_freeze_and_a_lost_store(
    kafka, survey_kafka, tmp_path
):
    chaos = Chaos(kafka, survey_kafka, None, tmp_path, alerts=3000, seed=1)
    chaos.run(
        [
            Chaos.kill_ingest,
            Chaos.kill_classify_between_its_commits,
            Chaos.freeze_classify_through_a_rebalance,
            Chaos.delete_the_store,
        ]
    )
    counts = audit(kafka, chaos, alerts=3000, seed=1)
    assert counts == dict.fromkeys(counts, 0)
