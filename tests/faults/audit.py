"""What a `read_committed` subscriber got from a run with faults, against a run with none."""

from tests.faults.night_feed import sound_alerts
from tests.support.streams import classified_offline, differences, read_records


def audit(kafka, chaos, alerts, seed):
    """Counts that must all be 0."""
    settings = chaos.settings
    found, snia, changes, rejected = (
        read_records(kafka, settings.output_topic("ztf", topic))
        for topic in ("all", "snia", "changes", "rejected")
    )
    clean = classified_offline(settings, (each.payload for each in sound_alerts(alerts, seed)))
    assert len(clean) == alerts
    assert chaos.feed.repeated
    assert chaos.feed.damaged

    ids = [record["alert_id"] for record in found + rejected]
    expected = {record["alert_id"] for record in clean} | chaos.feed.damaged
    is_snia = [each for each in found if (each["probability"] or {}).get("SNIa", 0) >= 0.5]
    return {
        "lost": len(expected - set(ids)),
        "duplicated": len(ids) - len(set(ids)),
        "unexpected": len(set(ids) - expected),
        "unlike the clean run": len(differences(found, clean)),
        "wrong in snia": len(differences(snia, is_snia)) + abs(len(snia) - len(is_snia)),
        "wrong in changes": _wrong_changes(found, changes),
    }


def _wrong_changes(found, changes):
    """`all` has each object's alerts in the order in which they were classified."""
    last, expected = {}, []
    for record in found:
        previous = last.get(record["object_id"])
        if record["label"] not in (None, previous):
            expected.append((record["alert_id"], previous, record["label"]))
            last[record["object_id"]] = record["label"]
    published = [(each["alert_id"], each["previous_label"], each["label"]) for each in changes]
    return len(set(expected) ^ set(published)) + abs(len(expected) - len(published))
