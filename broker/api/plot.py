"""The figure of one object: its light curve above its class probabilities."""

from typing import TYPE_CHECKING

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from broker.curves.curve import BANDS, LIMIT_SIGMAS, Kind, Points

if TYPE_CHECKING:
    from broker.api.history import History

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
_BAND_COLOURS = ("#56b4e9", "#009e73", "#d55e00", "#e69f00", "#cc79a7", "#000000")
_BAND_MARKERS = "Dos^PX"
_SHOWN_FROM = 0.1
"""A class is drawn if its probability ever reaches this."""


def plot_history(history: "History") -> Figure:
    figure, (above, below) = pyplot.subplots(2, sharex=True, figsize=(8, 6), layout="constrained")
    _light_curve(above, history.points)
    _probabilities(below, history)
    above.set_title(f"{history.object_id}, by {history.model}", parse_math=False)
    for axes in (above, below):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _light_curve(axes: Axes, points: Points) -> None:
    for index, (band, colour, marker) in enumerate(
        zip(BANDS, _BAND_COLOURS, _BAND_MARKERS, strict=True)
    ):
        own = points[points["band"] == index]
        limits, measured = own[own["kind"] == Kind.LIMIT], own[own["kind"] != Kind.LIMIT]
        if len(measured):
            flux, error = measured["flux_njy"] / 1000, measured["flux_err_njy"] / 1000
            axes.errorbar(measured["mjd"], flux, error, fmt=marker, ms=4, color=colour, label=band)
        axes.plot(
            limits["mjd"],
            LIMIT_SIGMAS * limits["flux_err_njy"] / 1000,
            "v",
            color=colour,
            alpha=0.3,
        )
    if (points["kind"] == Kind.LIMIT).any():
        axes.plot([], [], "v", color="0.7", label="5-sigma limit")
    axes.axhline(0, color="0.8", linewidth=1, zorder=0)
    axes.set_ylabel("Flux (\N{MICRO SIGN}Jy)")


def _probabilities(axes: Axes, history: "History") -> None:
    for place, (name, mean) in enumerate(history.probability.items()):
        if mean.max() >= _SHOWN_FROM:
            colour = f"C{place}"
            axes.plot(history.mjd, mean, ".-", color=colour, label=name)
            for share in (0.68, 0.95):
                low, high = history.interval(name, share)
                axes.fill_between(history.mjd, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set(xlabel="MJD", ylabel="Probability (68%, 95% bands)", ylim=(-0.02, 1.02))
    axes.ticklabel_format(axis="x", useOffset=False)
