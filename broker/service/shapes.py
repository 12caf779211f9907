"""What the bodies of requests and responses have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    """The line under each field describes it in the OpenAPI document."""

    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid", frozen=True)


class Problem(Shape):
    detail: str
    """What went wrong, and what to do."""


def problems(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    """Describe an endpoint's error statuses."""
    return {status: {"model": Problem, "description": text} for status, text in meanings.items()}
