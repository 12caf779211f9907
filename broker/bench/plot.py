"""A report as a picture: the rate of one core against the number of draws."""

from pathlib import Path

from matplotlib.figure import Figure

from broker.bench.results import Rate, Report


def write_plot(report: Report, path: Path) -> None:
    """A panel for each part and workload. The peers are crosses."""
    panels: dict[str, dict[str, list[Rate]]] = {}
    by_draws = [rate for rate in report.rates if rate.section in ("curves", "stages", "kafka")]
    for rate in by_draws or report.rates:
        lines = panels.setdefault(f"{rate.section}: {rate.workload}", {})
        lines.setdefault(rate.subject, []).append(rate)
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure((5 * columns, 4 * rows), layout="constrained")
    for place, (title, lines) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, place, xscale="log", yscale="log")
        for subject, rates in lines.items():
            draws, speeds = zip(*sorted((it.samples, it.per_second) for it in rates), strict=True)
            axes.plot(draws, speeds, "x--" if rates[0].peer else "o-", label=subject)
        ticks = sorted({it.samples for rates in lines.values() for it in rates})
        axes.set_xticks(ticks, map(str, ticks))
        axes.set_xticks([], minor=True)
        axes.set(xlabel="draws", ylabel="classified per CPU second")
        axes.set_title(title, parse_math=False)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3, which="both")
        axes.legend(fontsize="x-small")
    figure.savefig(path)
