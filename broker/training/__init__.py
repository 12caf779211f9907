"""Fitting and evaluating models. Only this package uses torch."""
