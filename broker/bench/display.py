"""A report as tables for the terminal, and the machine that it was made on."""

import os
import platform
from collections.abc import Iterator
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name
from rich import box
from rich.table import Table
from rich.text import Text

from broker.bench.results import Report
from broker.inference.engine.tiles import LANES


def this_machine() -> dict[str, str]:
    return {
        "processor": f"{get_host_cpu_name()} ({platform.machine()})",
        "cores": str(os.cpu_count()),
        "vector bits": str(32 * LANES),
        "python": platform.python_version(),
        **{name: version(name) for name in ("bnn-broker", "numba", "confluent-kafka")},
    }


def tables(report: Report) -> Iterator[Table]:
    """One for each part and workload, then one of the ratios to the peers."""
    for section, workload in dict.fromkeys((it.section, it.workload) for it in report.rates):
        columns = ("draws", "classified", "per CPU s", "CPU µs each", "wall s")
        table = _table(f"{section}: {workload}", [""], columns)
        table.add_column("")
        for it in report.rates:
            if (it.section, it.workload) == (section, workload):
                each = f"{1e6 / it.per_second:,.1f}" if it.items else "-"
                figures = (f"{it.samples}", f"{it.items:,}", f"{it.per_second:,.0f}", each)
                details = ", ".join(f"{name} {value:.4g}" for name, value in it.details.items())
                table.add_row(Text(it.subject), *figures, f"{it.wall_s:.1f}", details)
        yield table
    if ratios := report.ratios():
        table = _table("against the peers, per core", ["", "ours", "peer"], ("times as fast",))
        for ratio in ratios:
            sides = (Text(f"{it.subject} ({it.samples})") for it in ratio)
            where = Text(f"{ratio.ours.section}: {ratio.ours.workload}")
            table.add_row(where, *sides, f"{ratio.times:.1f}")
        yield table


def _table(title: str, names: list[str], figures: tuple[str, ...]) -> Table:
    table = Table(*names, title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table
