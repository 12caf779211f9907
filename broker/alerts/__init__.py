"""From packet bytes to columns."""
