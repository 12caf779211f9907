"""Serving the application from a thread of the supervisor's process."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

from broker.config.settings import ServiceSettings, Settings
from broker.errors import ConfigError
from broker.service.app import create_app
from broker.service.context import Workers


@contextmanager
def serving(settings: Settings, workers: Workers) -> Iterator[str]:
    """Answer requests until the block ends, and yield the base URL."""
    config = uvicorn.Config(
        create_app(settings, workers),
        lifespan="on",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listen(settings.service) as listener:
        host, port = listener.getsockname()[:2]
        thread = Thread(target=server.run, args=([listener],), name="service", daemon=True)
        thread.start()
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            server.should_exit = True
            thread.join()


def _listen(service: ServiceSettings) -> socket.socket:
    """Bind here and not in the thread, so that a failure reaches the caller."""
    family = socket.AF_INET6 if ":" in service.host else socket.AF_INET
    try:
        listener = socket.create_server((service.host, service.port), family=family)
    except OSError as error:
        raise ConfigError(
            f"cannot serve on {service.host}:{service.port}: {error.strerror}. "
            "Set service.host and service.port (0 picks a free port)."
        ) from None
    # asyncio does this only for sockets of its own making. Without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
