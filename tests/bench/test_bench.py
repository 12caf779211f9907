import json
import os

import numpy as np
import pytest
from typer.testing import CliRunner

from broker.bench import child, quick
from broker.bench.models import DENSE_STEPS, flop_per_curve
from broker.bench.options import bench_settings
from broker.bench.peer_environment import peers_python
from broker.bench.results import Report, Timing, rate_of
from broker.cli.main import app
from broker.errors import BrokerError, ConfigError, ModelError
from broker.inference.model import Model
from broker.inference.steps import Steps
from broker.simulation.nights import simulated_nights
from tests.support.models import random_folder, random_model


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs the command small, and returns its rates."""
    monkeypatch.chdir(tmp_path)
    random_folder(tmp_path / "m")
    small = "--alerts 60 --burst 60 --seconds 0.02 --json out.json --model m"

    def run(words):
        result = CliRunner().invoke(
            app, ["bench", *small.split(), *words.split()], catch_exceptions=False
        )
        assert "per CPU s" in result.stdout
        return Report.model_validate_json((tmp_path / "out.json").read_text()).rates

    return run


def test_the_parts_in_memory_give_a_table_figures_and_a_plot(bench, tmp_path):
    rates = bench("ztf --samples 4,1 --only engine --only stages --only workers --plot out.png")
    assert {it.section for it in rates} == {"engine", "stages", "workers"}
    assert [it.samples for it in rates if it.subject == "all"] == [1, 4]
    one, two = (it for it in rates if it.section == "workers")
    assert 50 < one.items <= 60 < two.items <= 120
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "state").exists()


def test_of_the_users_packets_only_those_classified_are_counted(bench, tmp_path, kafka):
    folder = tmp_path / "mine"
    folder.mkdir()
    for number, alert in enumerate(simulated_nights("ztf", 40)):
        for copy in "ab":
            (folder / f"{number}{copy}.avro").write_bytes(alert.payload)
    (folder / "0c.avro").write_bytes(b"no packet")
    words = ["classify", str(folder), "--model", "m"]
    results = CliRunner().invoke(app, words).stdout.splitlines()
    classified = sum(json.loads(line)["status"] == "classified" for line in results)
    assert 0 < classified < 40

    parts = f"--only stages --only kafka --kafka {kafka.bootstrap}"
    rates = bench(f"mine --samples 2 --alerts 100 --burst 100 {parts}")
    assert {it.items for it in rates} == {classified}
    assert rates[-1].section == "kafka"


def test_latency_is_measured_through_kafka_and_no_topic_is_left(bench, kafka):
    [rate] = bench(f"ztf --samples 2 --only latency --kafka {kafka.bootstrap}")
    assert 80 < rate.items <= 90
    assert 0 < rate.details["p50_s"] <= rate.details["p99_s"] <= rate.details["p100_s"]
    assert not [name for name in kafka.admin().list_topics(timeout=10).topics if "bench" in name]


@pytest.mark.skipif("BNN_BROKER_PEERS" not in os.environ, reason="set BNN_BROKER_PEERS to a folder")
def test_the_peers_are_timed_on_the_same_curves(bench, kafka):
    peers = f"--peers {os.environ['BNN_BROKER_PEERS']} --kafka {kafka.bootstrap}"
    rates = bench(f"ztf --samples 2 --only curves --only engine --only kafka {peers}")
    assert {it.section for it in rates if it.peer and it.items} == {"curves", "engine", "kafka"}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--samples 0", "from 1 to 1000"),
        ("--samples five", "from 1 to 1000"),
        ("--only kafka", "--kafka HOST:PORT"),
        ("--plot out.doc", ".png"),
        ("--json missing/out.json", "cannot write"),
        ("nowhere", "cannot read nowhere"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_timed(bench, words, complaint, tmp_path):
    with pytest.raises(BrokerError, match=complaint):
        bench(words)
    assert not (tmp_path / "out.json").exists()


def test_neither_a_configured_survey_nor_its_credentials_are_used(tmp_path):
    config = tmp_path / "broker.toml"
    config.write_text(
        'kafka = {bootstrap = "127.0.0.1:1", client = {"sasl.password" = "ours"}}\n'
        'surveys.rubin = {bootstrap = "127.0.0.1:2", client = {"sasl.password" = "theirs"}}\n'
    )
    elsewhere = bench_settings(config, 5, None, "127.0.0.1:3", None, None)
    assert elsewhere.surveys["rubin"].bootstrap is None
    assert elsewhere.kafka.client == elsewhere.surveys["rubin"].client == {}
    assert bench_settings(config, 5, None, "127.0.0.1:1", None, None).kafka.client


def test_the_peers_are_not_installed_among_other_files(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(ConfigError, match="is in use"):
        peers_python(tmp_path)


def test_a_ratio_sets_our_most_draws_against_each_peer_in_the_same_job():
    def rate(workload, samples, cpu_s, peer=False):
        return rate_of("curves", workload, "it", samples, Timing(100, cpu_s, 99.0), peer=peer)

    ours = [rate("ztf", 50, 1.0), rate("ztf", 1, 0.1)]
    peers = [rate("ztf", 50, 20.0, True), rate("ztf", 1, 2.0, True), rate("rubin", 1, 7.0, True)]
    assert [ratio.times for ratio in Report(machine={}, rates=ours + peers).ratios()] == [20, 2]


def test_work_that_the_engine_skips_is_not_counted():
    model = Model(*random_model(network={"hidden": 16, "layers": 1}), samples=3)
    values = np.zeros((DENSE_STEPS, model.spec.network.inputs), np.float32)
    values[:, :2] = 1
    steps = Steps(values, np.array([0, DENSE_STEPS]), np.zeros(DENSE_STEPS), np.ones(1))
    assert flop_per_curve(model, steps) == 2 * 3 * 64 * (20 * 2 + 19 * 16)


def test_an_error_in_another_process_keeps_its_words():
    with pytest.raises(ModelError, match="no model 'absent'"):
        child.call("broker.inference.folder:find_folder", "absent")


def test_the_quick_benchmark_times_the_model_and_the_whole_path(tmp_path):
    rates = quick.run([1, 3], model=str(random_folder(tmp_path)), seconds=0.01)
    expected = [("curves", 1), ("stages", 1), ("curves", 3), ("stages", 3)]
    assert [(it.section, it.samples) for it in rates if it.items] == expected
