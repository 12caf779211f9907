"""Run with `python -m examples.luxe` from the root of the repository."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from examples.luxe.report import draw_entropies, efficiency_table, rule_table
from examples.luxe.study import run_study


def main(
    clusters: Annotated[
        int, typer.Option(min=500, help="In each of the training, validation and test sets.")
    ] = 120_000,
    epochs: Annotated[int, typer.Option(min=1)] = 30,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    plot: Annotated[Path, typer.Option(help="Where to draw the histograms.")] = Path("entropy.png"),
) -> None:
    """Count the particles in simulated pixel clusters."""
    results = list(run_study(clusters, epochs, seed))
    Console(width=100).print(efficiency_table(results), rule_table(results))
    draw_entropies(results, plot)


if __name__ == "__main__":
    typer.run(main)
