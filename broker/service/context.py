"""What the endpoints share, and who may start work."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Protocol, cast

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CollectorRegistry

from broker.config.settings import Settings
from broker.service.lanes import Lane
from broker.service.live import Meter
from broker.service.newest import Newest
from broker.service.runs import Runs
from broker.service.shapes import problems


class Workers(Protocol):
    """What the service sees of the supervisor."""

    @property
    def roles(self) -> Collection[str]: ...

    @property
    def registry(self) -> CollectorRegistry: ...

    def unhealthy(self) -> list[str]: ...

    def unready(self) -> list[str]: ...


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    workers: Workers
    meter: Meter
    runs: Runs
    newest: dict[str, Newest]
    """By the topic's full name."""
    queries: Lane
    uploads: Lane


async def _context(request: Request) -> Context:
    return cast(Context, request.state.context)


Shared = Annotated[Context, Depends(_context)]

_bearer = HTTPBearer(auto_error=False, description="The value of the setting `service.token`.")


async def require_token(
    context: Shared, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> None:
    secret = context.settings.service.token
    token = secret.get_secret_value().strip() if secret else ""
    if not token:
        raise HTTPException(403, "this endpoint is off: set BROKER_SERVICE__TOKEN to turn it on")
    # Headers arrive as Latin-1, so this compares the very bytes that the client sent.
    sent = given.credentials.encode("latin-1") if given else b""
    if not secrets.compare_digest(sent, token.encode()):
        raise HTTPException(
            401,
            "send the service's token in the header 'Authorization: Bearer TOKEN'",
            {"WWW-Authenticate": "Bearer"},
        )


TOKEN_PROBLEMS = problems({401: "The token is missing or wrong.", 403: "No token is set."})
