"""Turning a missing optional library into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from broker.errors import ConfigError


@contextmanager
def requires(extra: str) -> Iterator[None]:
    """Wrap the imports that need one of the distribution's extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"this needs {error.name}, which comes with the '{extra}' extra: "
            f"run pip install '.[{extra}]' in a clone of bnn-broker."
        ) from None
