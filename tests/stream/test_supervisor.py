import os
import signal

from broker.config.settings import Settings
from broker.stream.supervisor import Supervisor
from tests.support.kafka import free_port
from tests.support.packets import ztf_packet
from tests.support.streams import feed, metric, stream_settings, wait_for, wait_until_ended


def test_a_stuck_worker_is_killed_and_its_successor_does_the_work(kafka, tmp_path):
    settings = stream_settings(kafka, tmp_path, workers={"stuck_s": 6})
    with Supervisor(settings) as supervisor:
        wait_for(lambda: not supervisor.unready(), supervisor)
        os.kill(stuck := supervisor.pids["ztf classify 0"], signal.SIGSTOP)
        feed(kafka, f"{settings.name}_ztf", [ztf_packet()])
        wait_for(lambda: "classify 0: no progress" in str(supervisor.unready()), supervisor)
        wait_until_ended(supervisor, 1)
        assert supervisor.pids["ztf classify 0"] != stuck
        assert metric(supervisor, "broker_restarts_total") >= 1


def test_an_outage_is_unready_but_a_worker_that_keeps_dying_is_unhealthy(tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    settings = Settings(state=tmp_path, kafka={"bootstrap": nowhere}, surveys={"ztf": {}})
    with Supervisor(settings, ["ingest"]) as supervisor:
        wait_for(lambda: "refused" in str(supervisor.unready()), supervisor)
        assert supervisor.unhealthy() == []
        for _ in range(5):
            [pid] = wait_for(lambda: supervisor.pids, supervisor).values()
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda pid=pid: pid not in supervisor.pids.values(), supervisor)
        assert wait_for(supervisor.unhealthy) == ["ztf ingest 0 keeps dying"]
