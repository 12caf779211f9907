"""Looking up an object, and the models that classify it."""

from typing import Annotated, cast

from fastapi import APIRouter, HTTPException, Path, Response

from broker.alerts.limits import MAX_OBJECT_ID_LENGTH
from broker.config.kafka import SurveyName
from broker.service.context import Shared
from broker.service.shapes import ModelCard, Object, problems

router = APIRouter(tags=["alerts"])


@router.get(
    "/objects/{object_id:path}",
    response_model=Object,
    responses=problems({404: "The store has no such object.", 503: "It cannot be read."}),
)
async def stored_object(
    context: Shared,
    object_id: Annotated[str, Path(max_length=MAX_OBJECT_ID_LENGTH)],
    survey: SurveyName | None = None,
) -> Response:
    """An object's light curve, and its probabilities after each night with 68% and 95% bands.

    They are made anew from all that is stored now, so they can differ from those published.
    """
    surveys = [survey] if survey else list(context.settings.surveys)
    found = await context.queries.run(
        "broker.service.children.objects:describe", context.settings, surveys, object_id
    )
    if found is None:
        hint = "" if "classify" in context.workers.roles else " This host only ingests."
        raise HTTPException(404, f"no light curve is stored for {object_id!r}.{hint}")
    return Response(found, media_type="application/json")


@router.get("/models")
async def models(context: Shared) -> list[ModelCard]:
    """The models of the configured surveys, and the other shipped ones."""
    cards = await context.queries.run("broker.service.children.models:cards", context.settings)
    return cast(list[ModelCard], cards)
