"""Metrics: their declarations, a file of kernels for each family, and users' callables."""
