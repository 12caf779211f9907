"""What an output topic holds."""

from pydantic import BaseModel


class TopicSettings(BaseModel):
    fields: tuple[str, ...] = ()


DEFAULT_TOPICS: dict[str, TopicSettings] = {}
