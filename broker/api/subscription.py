"""Reading enriched topics from Python."""

from collections.abc import Generator, Mapping
from datetime import datetime
from pathlib import Path

from broker.config.settings import Settings
from broker.enriched.schema import Record
from broker.stream.subscribe import deliveries


def subscribe(
    *topics: str,
    bootstrap: str | None = None,
    client: Mapping[str, str] | None = None,
    config: Path | str | None = None,
    since: datetime | None = None,
    last: int | None = None,
    follow: bool = True,
    timeout: float | None = None,
) -> Generator[Record, None, None]:
    """The alerts published from now on, after those published `since` a time or the `last` few.

    It ends after `timeout` seconds without an alert. Without `follow` it reads what the topics
    hold now. `client` takes any librdkafka setting, and `config` the broker's settings file.
    """
    flags = {"bootstrap": bootstrap, "client": dict(client or {})}
    kafka = Settings.load(Path(config) if config else None, kafka=flags).kafka
    read = deliveries(kafka, topics, since=since, last=last, follow=follow, timeout=timeout)
    return (delivery.record for delivery in read)
