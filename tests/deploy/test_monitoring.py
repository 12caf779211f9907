import json
import re

import pytest
import yaml
from prometheus_client import Counter, Gauge, Histogram

from broker.config.settings import Settings
from broker.stream import metrics
from broker.stream.supervisor import Supervisor

SUFFIXES = {Counter: ["_total"], Gauge: [""], Histogram: ["_bucket", "_count", "_sum"]}


@pytest.fixture
def panels(root):
    dashboard = json.loads((root / "deploy/grafana/dashboard.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


@pytest.fixture
def rules(root):
    (group,) = yaml.safe_load((root / "deploy/prometheus/rules.yml").read_text())["groups"]
    return [rule["expr"] for rule in group["rules"]]


def exported():
    """Each series that /metrics can hold, with its labels."""
    everything = [*vars(metrics).values(), *vars(Supervisor(Settings())).values()]
    return {
        each._name + suffix: {*each._labelnames, *(["le"] if suffix == "_bucket" else [])}
        for each in everything
        for suffix in SUFFIXES.get(type(each), ())
    }


def test_every_metric_and_label_in_the_dashboard_and_the_rules_exists(panels, rules):
    series = exported()
    for query in panels + rules:
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
        selected = re.findall(r"(broker_\w+)(?:\{(.*?)\})?", query)
        assert selected or query.startswith("up{")
        for name, matchers in selected:
            assert grouped | set(re.findall(r"(\w+)[=!]", matchers)) <= series[name], query


def test_prometheus_accepts_its_configuration_and_the_rules_fire_when_they_should(tool):
    assert "SUCCESS" in tool("promtool", "check", "config", "deploy/prometheus/prometheus.yml")
    assert "SUCCESS" in tool("promtool", "test", "rules", "tests/deploy/rules_test.yml")


def test_the_dashboards_queries_are_valid(tool, panels, tmp_path):
    recorded = [
        {"record": f"panel{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(panels)
    ]
    (tmp_path / "panels.yml").write_text(yaml.dump({"groups": [{"name": "a", "rules": recorded}]}))
    assert f"{len(panels)} rules" in tool("promtool", "check", "rules", tmp_path / "panels.yml")
