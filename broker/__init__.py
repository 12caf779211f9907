"""An alert broker for ZTF and Rubin that classifies with Bayesian neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from broker.api.classifier import Classifier, classify
    from broker.api.history import History
    from broker.api.results import Results
    from broker.api.subscription import subscribe
    from broker.enriched.schema import Record
    from broker.errors import BrokerError

__all__ = ["BrokerError", "Classifier", "History", "Record", "Results", "classify", "subscribe"]

_HOMES = {
    "BrokerError": "errors",
    "Classifier": "api.classifier",
    "History": "api.history",
    "Record": "enriched.schema",
    "Results": "api.results",
    "classify": "api.classifier",
    "subscribe": "api.subscription",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that no command or worker pays for what it does not need."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
