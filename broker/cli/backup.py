"""`bnn-broker backup`: copy the store while the broker runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from broker.errors import ConfigError


def backup(
    target: Annotated[Path, Argument(help="The new file.")],
    config: Annotated[Path | None, Option("--config", "-c", help="A TOML settings file.")] = None,
) -> None:
    """Write a consistent copy of the SQLite store. The broker need not stop."""
    from broker.config.settings import Settings
    from broker.curves.store import Store, sqlite_path

    settings = Settings.load(config)
    if not Store.exists(settings):
        raise ConfigError(f"there is no store at {sqlite_path(settings)}: check the setting state.")
    if target.exists() or not target.parent.is_dir():
        raise ConfigError(f"{target} must be a new file in a folder that exists.")
    with Store.open(settings) as store:
        store.backup(target)
