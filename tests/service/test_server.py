import subprocess
import sys

import pytest
from prometheus_client import Counter

from broker.config.settings import Settings
from broker.errors import ConfigError
from tests.support.kafka import free_port
from tests.support.service import AUTHORISED, TOKEN, StillWorkers, served, service_settings


def test_an_outage_fails_readiness_with_its_cause_but_not_health(tmp_path):
    workers = StillWorkers()
    with served(service_settings(tmp_path), workers) as client:
        assert client.get("/ready").json() == {"ok": True, "causes": []}
        workers.outages.append("Kafka is down")
        ready = client.get("/ready")
        assert (ready.status_code, ready.json()["causes"]) == (503, ["Kafka is down"])
        assert client.get("/health").status_code == 200
        workers.deaths.append("a worker keeps dying")
        assert client.get("/health").status_code == 503


def test_metrics_are_those_of_the_workers(tmp_path):
    workers = StillWorkers()
    Counter("broker_packets", "", ["survey"], registry=workers.registry).labels("ztf").inc(7)
    with served(service_settings(tmp_path), workers) as client:
        assert 'broker_packets_total{survey="ztf"} 7.0' in client.get("/metrics").text


def test_it_listens_on_loopback_and_says_so_if_the_port_is_taken(client):
    assert client.base_url.host == "127.0.0.1"
    taken = Settings(service={"port": client.base_url.port})
    with pytest.raises(ConfigError, match="already in use"), served(taken):
        pass


@pytest.mark.parametrize("unset", [None, "", " \n"])
def test_without_a_token_nothing_can_start_work(tmp_path, unset):
    with served(service_settings(tmp_path, token=unset)) as client:
        for path in ("/classify", "/benchmarks"):
            refusal = client.post(path)
            assert refusal.status_code == 403
            assert "BROKER_SERVICE__TOKEN" in refusal.json()["detail"]


@pytest.mark.parametrize("path", ["/classify", "/benchmarks"])
@pytest.mark.parametrize("sent", ["", "Bearer", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"])
def test_a_wrong_token_is_refused(client, path, sent):
    assert client.post(path, headers={"Authorization": sent.encode()}).status_code == 401


def test_a_token_from_a_file_may_end_in_a_newline(tmp_path):
    with served(service_settings(tmp_path, token=f"{TOKEN}\n")) as client:
        assert client.post("/classify", headers=AUTHORISED).status_code == 415


def test_no_answer_holds_a_secret(tmp_path, monkeypatch):
    monkeypatch.setattr("broker.service.newest._PATIENCE_S", 0.2)
    nobody = f"127.0.0.1:{free_port()}"
    settings = service_settings(
        tmp_path,
        token="hunter2",
        kafka={"bootstrap": nobody, "client": {"sasl.password": "hunter2"}},
        store={"postgres": f"postgresql://broker:hunter2@{nobody}/curves"},
    )
    with served(settings) as client:
        failing = [client.get(path) for path in ("/objects/a", "/topics/bnn.ztf.all/newest")]
        others = [client.get(path) for path in ("/topics", "/benchmarks", "/openapi.json")]
    assert [answer.status_code for answer in failing] == [503, 503]
    assert not any("hunter2" in answer.text for answer in failing + others)


def test_every_answer_is_typed_and_the_docs_need_no_other_site(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/classify", "/objects/{object_id}", "/topics", "/models"} < paths.keys()
    for operations in paths.values():
        for operation in operations.values():
            for response in operation["responses"].values():
                assert all(body["schema"] for body in response.get("content", {}).values())
    assert "://" not in client.get("/docs").text


def test_the_supervisors_process_loads_neither_numba_nor_polars():
    probe = "import sys, broker.service.server; print({'numba', 'polars'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
