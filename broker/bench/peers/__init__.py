"""The programs that we are timed against. These modules run in the peers' own Python."""
