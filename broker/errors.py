"""The errors that the broker raises on purpose, split by whether trying again can help."""


class BrokerError(Exception):
    """A failure whose message says what happened, where, and what to do."""


class TransientError(BrokerError):
    """Something outside is unavailable for now. Nothing is lost by waiting and trying again."""


class PermanentError(BrokerError):
    """Trying again cannot help until a person changes something."""


class ConfigError(PermanentError):
    """A setting, an option or a credential is unusable."""


class InputError(PermanentError):
    """A file, a table or a request cannot be read."""


class ModelError(PermanentError):
    """A model folder is missing, damaged or of an unsupported kind."""


class StoreError(PermanentError):
    """The store is damaged, full, or not ours to use."""


class PacketError(InputError):
    """One packet cannot be read. `reason` is a short code, fit to be a metric's label."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class HaltError(PermanentError):
    """Going on would discard alerts, so a stage stops where it is and waits for a person."""
