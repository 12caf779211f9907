"""Counting the particles in a pixel cluster, with the broker's posteriors and decision rule."""
