"""Simulated objects and surveys, as labelled tables or alert packets."""
