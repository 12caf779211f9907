"""What is published where, and the newest of it."""

from fastapi import APIRouter, HTTPException

from broker.config.topics import TopicSettings
from broker.enriched.schema import Record
from broker.service.context import Shared
from broker.service.newest import COUNT, FRESH_S
from broker.service.shapes import Alert, problems

router = APIRouter(tags=["alerts"])


class Topic(TopicSettings):
    """An output topic of one survey, with the conditions that choose its alerts."""

    topic: str
    """The name to subscribe to."""
    survey: str
    name: str


@router.get("/topics", response_model_exclude_none=True)
async def topics(context: Shared) -> list[Topic]:
    """Every topic that the broker publishes."""
    settings = context.settings
    return [
        Topic(topic=settings.output_topic(survey, name), survey=survey, name=name, **dict(topic))
        for survey in settings.surveys
        for name, topic in settings.topics.items()
    ]


@router.get(
    "/topics/{topic}/newest",
    description=f"A topic's last {COUNT} alerts, newest first, as of at most {FRESH_S:g} s ago.",
    response_model=list[Alert],
    response_model_exclude_unset=True,
    responses=problems({404: "No such topic.", 503: "Kafka cannot be read."}),
)
def newest(context: Shared, topic: str) -> list[Record]:
    if topic not in context.newest:
        raise HTTPException(404, "no such topic: GET /topics lists them.")
    return context.newest[topic].records()
