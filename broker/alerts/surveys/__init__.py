"""One adapter for each survey's packets."""
