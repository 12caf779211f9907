"""The report's figures, drawn from the studies' results."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from broker.curves.curve import BANDS, Floats
from broker.training.evaluation.quality import Result

Models = Sequence[Result]


def accuracy(models: Models) -> Figure:
    figure, (phase, points) = _panels(2)
    for model in models:
        days, mean, spread = _columns(model["by_phase"], "days", "accuracy", "spread")
        phase.plot(days, 100 * mean, ".-", label=model["model"])
        phase.fill_between(days, 100 * (mean - spread), 100 * (mean + spread), alpha=0.2)
        counts, mean = _columns(model["by_points"], "points", "accuracy")
        points.plot(counts, 100 * mean, ".-", label=model["model"])
    phase.set(xlabel="rest-frame days from peak", ylabel="accuracy (%)")
    points.set(xlabel="measurements so far", ylabel="accuracy (%)")
    points.legend()
    return figure


def probabilities(models: Models) -> Figure:
    figure, (diagram, curve) = _panels(2)
    diagram.plot([0, 1], [0, 1], ":", color="grey")
    for model in models:
        said, share, objects = _columns(model["reliability"], "probability", "share", "objects")
        error = np.sqrt(said * (1 - said) / objects)
        diagram.errorbar(said, share, error, fmt=".-", elinewidth=0.6)
        purity = np.array(model["purity_curve"]["purity"], float)
        curve.plot(model["purity_curve"]["completeness"], purity, label=model["model"])
    diagram.set(xlabel="probability", ylabel="share that is the target", ylim=(-0.02, 1.02))
    curve.set(xlabel="completeness", ylabel="purity")
    curve.legend()
    return figure


def sampling(models: Models) -> Figure:
    figure, panels = _panels(3)
    labels = {
        "seconds_per_1000": "CPU seconds for 1,000 curves",
        "std_rms_error": "rms error of std",
        "entropy_rms_error": "rms error of entropy (nats)",
    }
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        for model in models:
            axes.plot(*_columns(model["by_draws"], "draws", key), ".-", label=model["model"])
        axes.set(xlabel="draws", ylabel=label, ylim=(0, None))
    panels[0].legend()
    return figure


def surveys(models: Models) -> Figure:
    figure, panels = _panels(2)
    for axes, place in zip(panels, ("here", "elsewhere"), strict=True):
        for model in models:
            counts = np.array(model[f"targets_{place}"]["histogram"])
            edges = np.linspace(0, 1, len(counts) + 1)
            axes.stairs(counts / max(counts.sum(), 1), edges, label=model["model"], linewidth=1.5)
        axes.set(title=place, xlabel="probability", ylabel="share of true targets", ylim=(0, 1))
    panels[0].legend(loc="upper left")
    return figure


def growing_curves(models: Models) -> Figure:
    """A column for each object: its light curve, then each model's probability."""
    examples = models[0]["growing_curves"]
    figure = Figure((10, 1.9 * (1 + len(models))), layout="constrained")
    grid = figure.subplots(1 + len(models), len(examples), sharex="col", squeeze=False)
    for column, example in enumerate(examples):
        start = min(example["points"]["mjd"], default=0.0)
        _light_curve(grid[0, column], example, start)
        for row, model in enumerate(models):
            _bands(grid[row + 1, column], model["growing_curves"][column], start, f"C{row}")
            grid[row + 1, 0].set_ylabel(model["model"].replace("@", "\n"))
        grid[-1, column].set_xlabel("days")
    grid[0, 0].set_ylabel("flux (µJy)")
    grid[0, 0].legend(ncols=2, fontsize="small", handletextpad=0, columnspacing=0.5)
    return figure


def confusion(model: Result) -> Figure:
    table = model["confusion"]
    counts = np.array(table["counts"])
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure = Figure((1.6 + 0.55 * counts.shape[1], 1.5 + 0.45 * len(counts)), layout="constrained")
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(np.arange(counts.shape[1]) + 0.5, table["labelled"], rotation=40, ha="right")
    axes.set_yticks(np.arange(len(counts)) + 0.5, table["true"])
    axes.set(title=model["model"], xlabel="label", ylabel="true class", ylim=(len(counts), 0))
    return figure


def _light_curve(axes: Axes, example: Result, start: float) -> None:
    points = {name: np.array(values) for name, values in example["points"].items()}
    colours = ("purple", "green", "red", "orange", "saddlebrown", "black")
    for band, colour in zip(BANDS, colours, strict=True):
        if (seen := points["band"] == band).any():
            flux, error = points["flux_njy"][seen] / 1e3, points["flux_err_njy"][seen] / 1e3
            days = points["mjd"][seen] - start
            axes.errorbar(days, flux, error, fmt=".", ms=3, lw=0.5, color=colour, label=band)
    axes.set_title(f"{example['object_id']} ({example['class']})")


def _bands(axes: Axes, growing: Result, start: float, colour: str) -> None:
    days = np.array(growing["mjd"]) - start
    axes.plot(days, growing["probability"], color=colour)
    for level in ("68", "95"):
        low, high = growing[f"low{level}"], growing[f"high{level}"]
        axes.fill_between(days, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.set_ylim(-0.03, 1.03)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, 3.4), layout="constrained")
    return figure, list(figure.subplots(1, count))


def _columns(rows: Sequence[Result], *keys: str) -> list[Floats]:
    return [np.array([row.get(key) for row in rows], float) for key in keys]
