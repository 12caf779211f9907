"""Simulated light curves, and the alert packets that a survey would send for them."""
