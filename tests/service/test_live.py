from unittest.mock import Mock

import anyio
import pytest
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from broker.service import live
from broker.service.live import Meter


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
def latency(registry):
    return Histogram("broker_latency_seconds", "", ["survey"], buckets=(1, 2), registry=registry)


def test_percentiles_cover_all_surveys_but_only_the_window(registry, latency):
    latency.labels("ztf").observe(100)
    meter = Meter(registry, ["classify"])
    assert meter.live().latency is None
    for _ in range(80):
        latency.labels("ztf").observe(0.5)
    for _ in range(20):
        latency.labels("rubin").observe(1.5)
    assert meter.live().latency.model_dump() == pytest.approx(
        {"count": 100, "mean": 0.7, "p50": 50 / 80, "p95": 1.75, "p99": 1.95}
    )


def test_a_time_past_the_last_bucket_is_given_as_that_bucket(registry, latency):
    meter = Meter(registry, ["classify"])
    latency.labels("ztf").observe(100)
    assert meter.live().latency.p99 == 2


def test_each_stage_has_its_own_rate_and_lag(registry):
    meter = Meter(registry, ["ingest", "classify"])
    Counter("broker_packets", "", registry=registry).inc(50)
    alerts = Counter("broker_alerts", "", ["status"], registry=registry)
    alerts.labels("classified").inc(30)
    alerts.labels("private").inc(10)
    Gauge("broker_lag", "", ["stage"], registry=registry).labels("classify").set(20)
    now = meter.live()
    found = {name: (round(it.per_second * now.window_s), it.lag) for name, it in now.stages.items()}
    assert found == {"ingest": (60, 0), "classify": (30, 20)}
    assert now.alerts == {"classified": 30, "private": 10}


def test_a_burst_leaves_the_window_and_stays_in_the_trend(registry, monkeypatch):
    for name, seconds in {"PERIOD_S": 0.01, "WINDOW_S": 0.03}.items():
        monkeypatch.setattr(live, name, seconds)
    meter = Meter(registry, ["ingest"])
    Counter("broker_packets", "", registry=registry).inc(50)

    async def five_readings():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(meter.run)
            while len(meter.live().trend) < 5:
                await anyio.sleep(0.01)
            tasks.cancel_scope.cancel()

    anyio.run(five_readings)
    now = meter.live()
    assert list(now.stages) == ["ingest"]
    assert now.stages["ingest"].per_second == 0
    assert [moment.stages["ingest"].per_second > 0 for moment in now.trend[:2]] == [True, False]


def test_a_reading_that_fails_is_passed_over(registry, monkeypatch):
    monkeypatch.setattr(live, "PERIOD_S", 0.001)
    meter = Meter(registry, ["ingest"])
    monkeypatch.setattr(registry, "collect", Mock(side_effect=[FileNotFoundError, [], EOFError]))
    with pytest.raises(EOFError):
        anyio.run(meter.run)
    monkeypatch.undo()
    assert len(meter.live().trend) == 1
