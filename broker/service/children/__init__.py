"""What the child processes run. Only they import these modules, and Numba with them."""
