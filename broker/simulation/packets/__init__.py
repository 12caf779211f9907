"""Avro packets shaped like ZTF's and Rubin's. Nothing here needs sncosmo."""

from pathlib import Path

SCHEMAS = Path(__file__).parent / "schemas" / "rubin"
"""The schema of simulated Rubin packets, laid out as `--schemas` expects."""

RUBIN_SCHEMA_ID = 9900
"""Version 99.0, which Rubin does not use."""
