"""How fast the broker is: now, on the stream, and in runs made on request."""

from fastapi import APIRouter

from broker.service.context import Shared
from broker.service.live import Live
from broker.service.shapes import Shape

router = APIRouter(tags=["benchmarks"])


class Benchmarks(Shape):
    live: Live


@router.get("/benchmarks")
async def benchmarks(context: Shared) -> Benchmarks:
    """Live throughput and latency by stage, and the runs made so far."""
    return Benchmarks(live=context.meter.live())
