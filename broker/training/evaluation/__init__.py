"""Measuring models: the scoring protocol, the studies, and the report that holds them."""
