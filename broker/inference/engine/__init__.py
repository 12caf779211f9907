"""Many fixed LSTMs, one for each draw of a posterior, run at the speed of the vector unit."""
