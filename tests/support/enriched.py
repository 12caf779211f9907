"""Enriched batches with chosen values, for tests that need no model."""

import numpy as np
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from broker.alerts.batch import AlertBatch, blank_triggers
from broker.curves.curve import POINT, Curves
from broker.enriched.batch import EnrichedBatch
from broker.enriched.routing import Router
from broker.inference.uncertainty import summarise

CLASSES = ("SNIa", "SNII")
TRIGGER = {
    "mjd": 60010.0,
    "mjd_tai": 60010.0006,
    "ra": 150.0,
    "dec": 2.0,
    "band": 1,
    "flux_njy": 10**5,
    "flux_err_njy": 8400.0,
}
POINTS = [(60005.0, 5e4, 5e3, 2, 0), (60010.0, 1e5, 8400.0, 1, 0)]


def enriched_batch(*alerts, survey="ztf"):
    """Each alert is a dict: trigger fields, `draws` (of SNIa), `reason`, `rejection` and so on."""
    triggers = blank_triggers(len(alerts))
    for row, alert in enumerate(alerts):
        known = {} if "rejection" in alert else TRIGGER
        for name, value in {"alert_id": 1642404680815015001 + row, **known, **alert}.items():
            if name in triggers.dtype.names:
                triggers[name][row] = value

    def each(name, default=None):
        return [alert.get(name, default) for alert in alerts]

    rejections = each("rejection")
    reasons = [no.reason if no else why for no, why in zip(rejections, each("reason"), strict=True)]
    passed = np.array([reason is None for reason in reasons], bool)
    snia = np.array(each("draws", (0.88, 0.92)) or np.empty((0, 2)))[passed]
    curves = Curves.of([np.array(points, POINT) for points in each("points", POINTS)])
    ids = [alert.get("object_id", f"ZTF{row}") for row, alert in enumerate(alerts)]
    return EnrichedBatch(
        alerts=AlertBatch(survey, ids, triggers, curves, each("fields"), rejections),
        curves=curves,
        n_points=curves.lengths,
        reasons=reasons,
        summary=summarise(np.stack([snia, 1 - snia], axis=-1)).spread_over(passed),
        labels=[
            label if ok else None for label, ok in zip(each("label", "SNIa"), passed, strict=True)
        ],
        previous_labels=each("previous_label"),
        classes=CLASSES,
        samples=snia.shape[1],
        model="ztf@3f9c2a71",
    )


def publish(kafka, settings, batch, *, commit=True, while_open=lambda: None):
    """Route a batch to real Kafka in one transaction, as the classify stage does."""
    survey = batch.alerts.survey
    topics = [settings.output_topic(survey, name) for name in settings.topics]
    admin = kafka.admin()
    if topics[0] not in admin.list_topics(timeout=30).topics:
        for created in admin.create_topics([NewTopic(t, 2, 1) for t in topics]).values():
            created.result()
    own = {"transactional.id": settings.name, "log_level": 0, "retry.backoff.ms": 10}
    producer = Producer({"bootstrap.servers": kafka.bootstrap, **own})
    producer.init_transactions(60)
    producer.begin_transaction()
    for message in Router(settings, survey, dict.fromkeys(topics, 2)).messages(batch):
        producer.produce(**message._asdict())
    producer.flush()
    while_open()
    (producer.commit_transaction if commit else producer.abort_transaction)()
    # The call returns before the markers that make the outcome visible have been written.
    # Taking over the transactional id waits for them.
    Producer({"bootstrap.servers": kafka.bootstrap, **own}).init_transactions(60)
