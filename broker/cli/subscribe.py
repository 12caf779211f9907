"""`bnn-broker subscribe`: read enriched topics, on screen or into a file."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from broker.enriched.schema import Record

_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"]


def subscribe(
    topics: Annotated[list[str], typer.Argument(metavar="TOPIC...", help="As in bnn.ztf.snia.")],
    bootstrap: Annotated[str | None, typer.Option(help="Kafka, as host:port.")] = None,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the oldest alert, not the next.")
    ] = False,
    since: Annotated[
        datetime | None, typer.Option(formats=_TIMES, metavar="TIME", help="Begin here, in UTC.")
    ] = None,
    last: Annotated[int | None, typer.Option(min=1, help="Begin with the newest few.")] = None,
    follow: Annotated[bool, typer.Option(help="Wait for more, or read what is there.")] = True,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="Stop after this many seconds without an alert.")
    ] = None,
    file_format: Annotated[
        Literal["table", "jsonl", "csv", "parquet"] | None,
        typer.Option("--format", help="Default: table on a terminal, else by name or jsonl."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Written when the reading ends.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Settings, for Kafka's credentials.")
    ] = None,
) -> None:
    """Read enriched alerts from Kafka until Ctrl-C: a live table, JSON lines, CSV or Parquet."""
    from broker.config.settings import Settings
    from broker.errors import BrokerError, ConfigError
    from broker.stream.subscribe import THE_START, deliveries

    if from_start + (since is not None) + (last is not None) > 1:
        raise ConfigError("give only one of --from-start, --since and --last.")
    if file_format == "table" and output:
        raise ConfigError("the table is for the screen: choose another --format for a file.")
    start = THE_START if from_start else since and since.replace(tzinfo=UTC)
    kafka, stop = Settings.load(config, kafka={"bootstrap": bootstrap}).kafka, Event()
    read = deliveries(
        kafka, topics, since=start, last=last, follow=follow, timeout=timeout, stop=stop
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if follow and not (start or last):
        print("Waiting for new alerts. --from-start or --last reads older ones.", file=sys.stderr)
    failures: list[BrokerError] = []

    def records() -> Iterator["Record"]:
        """A failure ends the reading, but what was read before it is still written."""
        try:
            yield from (delivery.record for delivery in islice(read, count))
        except BrokerError as error:
            failures.append(error)

    with closing(read):
        if file_format == "table" or not (file_format or output or not sys.stdout.isatty()):
            _show(records(), ", ".join(topics))
        else:
            _write(records(), file_format, output)
    if failures:
        raise failures[0]


def _show(records: Iterable["Record"], title: str) -> None:
    from rich.live import Live

    from broker.cli.live_table import LiveTable

    table = LiveTable(title)
    with Live(table):
        for record in records:
            table.add(record)


def _write(records: Iterable["Record"], file_format: str | None, output: Path | None) -> None:
    from broker.cli.results import destination, format_of
    from broker.enriched.writers import write_records

    with destination(output) as file:

        def promptly() -> Iterator["Record"]:
            for record in records:
                yield record
                file.flush()

        write_records(promptly(), file, format_of(file_format, output))
