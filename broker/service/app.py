"""The FastAPI application: its endpoints, its background work and its errors."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import anyio
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from broker.config.settings import Settings
from broker.service.context import Context, Workers
from broker.service.live import Meter
from broker.service.routes import benchmarks, health


def create_app(settings: Settings, workers: Workers) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Context]]:
        async with anyio.create_task_group() as background:
            meter = Meter(workers.registry, list(workers.roles))
            background.start_soon(meter.run)
            yield {"context": Context(settings, workers, meter)}
            background.cancel_scope.cancel()

    # FastAPI's own /docs would load its scripts from another site.
    app = FastAPIOffline(
        title="bnn-broker", version=version("bnn-broker"), redoc_url=None, lifespan=lifespan
    )
    for routes in (health, benchmarks):
        app.include_router(routes.router)
    return app
