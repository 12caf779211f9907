"""`bnn-broker simulate`: labelled light curves, as tables or as alert packets."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from broker.cli.extras import requires
from broker.errors import ConfigError


class Output(StrEnum):
    PARQUET = "parquet"
    AVRO = "avro"


def simulate(
    survey: Annotated[str, typer.Argument(help="ztf, rubin, rubin-deep or des.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    objects: Annotated[
        int, typer.Option("--objects", "-n", min=1, max=200_000, help="How many to detect.")
    ] = 1000,
    output_format: Annotated[
        Output, typer.Option("--format", help="Light curves as a table, or a packet a detection.")
    ] = Output.PARQUET,
    classes: Annotated[
        str | None,
        typer.Option(help="Classes and their shares, as SNIa=2,SNII,AGN.", show_default="all"),
    ] = None,
    faintest: Annotated[
        float | None,
        typer.Option(help="The faintest peak magnitude.", show_default="the survey's limit"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same objects.")] = 0,
    templates: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="A folder of templates, in place of downloads."
        ),
    ] = None,
    cutouts: Annotated[bool, typer.Option(help="Give packets their real size.")] = True,
) -> None:
    """Simulate labelled light curves, as tables or as alert packets."""
    with requires("train"):
        from broker.simulation.population import CLASS_SHARES
        from broker.simulation.simulator import Simulator
    from broker.simulation.packets.archive import write_packets

    shares = CLASS_SHARES if classes is None else _shares(classes)
    if output_format is Output.AVRO and survey == "des":
        raise ConfigError("DES sends no alert packets: leave out --format avro.")
    try:
        if output.exists() and any(output.iterdir()):
            raise ConfigError(f"{output} is not empty: choose a new folder.")
        simulator = Simulator(survey, templates)
        catalogue = simulator.simulate(objects, seed=seed, shares=shares, faintest_mag=faintest)
        output.mkdir(parents=True, exist_ok=True)
        if output_format is Output.AVRO:
            packets = write_packets(survey.removesuffix("-deep"), catalogue, output, seed, cutouts)
            contents = f"{packets:,} packets"
        else:
            catalogue.write(output)
            contents = f"{len(catalogue.curves.points):,} points"
    except OSError as error:
        raise ConfigError(f"cannot write to {output}: {error}") from error
    print(f"Wrote {objects:,} objects, {contents}, to {output}", file=sys.stderr)


def _shares(classes: str) -> dict[str, float]:
    pairs = (item.partition("=") for item in classes.split(",") if item.strip())
    try:
        return {name.strip(): float(share or 1) for name, _, share in pairs}
    except ValueError:
        raise ConfigError(f"--classes should read like SNIa=2,SNII,AGN, not {classes}.") from None
