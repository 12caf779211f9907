"""The service on a real socket, in front of workers whose state a test sets."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx
from prometheus_client import CollectorRegistry

from broker.config.settings import Settings
from broker.service.server import serving

TOKEN = "open-sesame"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}


@dataclass
class StillWorkers:
    roles: tuple = ("ingest", "classify")
    registry: CollectorRegistry = field(default_factory=CollectorRegistry)
    deaths: list = field(default_factory=list)
    outages: list = field(default_factory=list)

    def unhealthy(self):
        return self.deaths

    def unready(self):
        return self.outages


def service_settings(state, token=TOKEN, **more):
    return Settings(state=state, service={"port": 0, "token": token}, **more)


@contextmanager
def served(settings, workers=None):
    with (
        serving(settings, workers or StillWorkers()) as url,
        httpx.Client(base_url=url, timeout=150, trust_env=False) as client,
    ):
        yield client
