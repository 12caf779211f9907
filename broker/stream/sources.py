"""Which of a survey's topics to read now."""

import re
from collections.abc import Collection, Mapping
from datetime import date

from broker.config.kafka import SurveyName, SurveySettings
from broker.stream.cluster import TIMEOUT_S, Cluster
from broker.stream.reader import Reader

_NIGHT = re.compile(r"(?<!\d)20\d{6}(?!\d)")


def replay_topic(survey: str) -> str:
    return f"{survey}_replay"


def topic_pattern(survey: SurveyName, source: SurveySettings) -> str:
    programmes = "|".join(map(str, sorted(source.programmes)))
    usual = {
        "ztf": rf"ztf_\d{{8}}_programid({programmes})",
        "rubin": r"lsst-alerts(-v[\d.]+)?",
        "elasticc": r"elasticc.*",
    }
    return source.topics or f"{usual[survey]}|{replay_topic(survey)}"


def night_in(topic: str) -> str | None:
    """The date in a nightly topic's name, as YYYYMMDD."""
    found = _NIGHT.search(topic)
    return found[0] if found else None


def topics_to_read(
    cluster: Cluster, reader: Reader, pattern: str, start: date | None
) -> tuple[list[str], bool]:
    """The topics, and whether later nights are waiting their turn.

    A night is held back until the whole group has finished the earlier ones, since an alert's
    curve includes what earlier nights carried. ZTF goes on listing topics that have expired.
    """
    first = f"{start:%Y%m%d}" if start else ""
    topics = {
        name: topic
        for name, topic in cluster.metadata(TIMEOUT_S).topics.items()
        if re.fullmatch(pattern, name) and (night_in(name) or first) >= first
    }
    nightly = [
        (name, number)
        for name, topic in topics.items()
        for number, partition in topic.partitions.items()
        if night_in(name) and partition.leader >= 0
    ]
    done = reader.committed(nightly)
    unread = {
        at[0]
        for at, (low, high) in cluster.spans(nightly).items()
        if (low if (offset := done[at]) is None else offset) < high
    }
    nights = {name: night_in(name) for name, _ in nightly}
    chosen = _in_turn(nights, unread) | {name for name in topics if not night_in(name)}
    return sorted(chosen), not unread <= chosen


def _in_turn(nights: Mapping[str, str | None], unread: Collection[str]) -> set[str]:
    """The oldest unfinished night, and the two newest if finished, since either may be live."""
    unfinished = sorted({nights[name] or "" for name in unread})
    newest = sorted({night or "" for night in nights.values()})[-2:]
    wanted = (set(newest) - set(unfinished)) | set(unfinished[:1])
    return {name for name, night in nights.items() if night in wanted}
