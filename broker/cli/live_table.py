"""The newest enriched alerts as a table that a terminal keeps redrawing."""

from collections import Counter, deque

from rich import box
from rich.table import Table
from rich.text import Text

from broker.enriched.schema import Record

_WORDS = ("Object", "Verdict")
_NUMBERS = ("Probability", "Entropy", "MJD", "Mag", "Points")


class LiveTable:
    """Show it with `rich.live.Live(table)`, and `add` to it from any thread."""

    def __init__(self, title: str, rows: int = 15) -> None:
        self._title = title
        self._newest: deque[Record] = deque(maxlen=rows)
        self.counts: Counter[str] = Counter()
        """How many have been added, by status."""

    def add(self, record: Record) -> None:
        self._newest.append(record)
        self.counts[record["status"]] += 1

    def __rich__(self) -> Table:
        counted = ", ".join(f"{n:,} {status}" for status, n in sorted(self.counts.copy().items()))
        table = Table(
            title=_text(self._title),
            caption=_text(counted or "waiting for alerts"),
            box=box.SIMPLE_HEAD,
            collapse_padding=True,
            pad_edge=False,
        )
        for name in (*_WORDS, *_NUMBERS):
            table.add_column(name, justify="left" if name in _WORDS else "right", no_wrap=True)
        for record in self._newest.copy():
            style = "bold" if record["label"] == "SNIa" else None if record["label"] else "dim"
            table.add_row(*map(_text, _cells(record)), style=style)
        return table


def _cells(record: Record) -> tuple[str, ...]:
    verdict, probability = record["label"] or record["reason"] or "", ""
    if scores := record["probability"]:
        shown = verdict if verdict in scores else max(scores, key=scores.__getitem__)
        spread = f" \N{PLUS-MINUS SIGN} {record['std'][shown]:.2f}" if record["std"] else ""
        probability = f"{scores[shown]:.2f}{spread}"
        verdict = verdict if verdict == shown else f"{shown}?"
    return (
        (record["object_id"] or record["source"] or "")[-28:],
        verdict,
        probability,
        _number(record["entropy"], 2),
        _number(record["mjd"], 3),
        f"{_number(record['mag'], 1)} {record['band'] or ''}",
        str(record["n_points"]),
    )


def _number(value: float | None, places: int) -> str:
    return "" if value is None else f"{value:.{places}f}"


def _text(value: str) -> Text:
    """A packet's text must be neither Rich's markup nor the terminal's control codes."""
    return Text("".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in value))
