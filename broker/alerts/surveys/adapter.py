"""What an adapter says about a survey's packets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from broker.alerts.avro.program import Layout
from broker.alerts.avro.rows import Rows
from broker.curves.curve import Indices, Points


@dataclass(frozen=True, slots=True)
class Reading:
    """Rows in the broker's own units."""

    object_ids: list[str]
    triggers: NDArray[np.void]
    """All but the trigger's photometry, which is among the points."""
    points: Points
    """One for each row. A row that is no measurement has NaN for its flux."""
    programmes: Indices | None = None
    """One for each row, if some may be private."""


@dataclass(frozen=True, slots=True, eq=False)
class Adapter:
    survey: str
    layout: Layout
    signature: str
    """A column that only this survey's schemas have."""
    read: Callable[[Rows], Reading]
