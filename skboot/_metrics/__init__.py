"""Score: weighted metric kernels, and the table of metric names."""
