"""Splits in, predictions out: clone, seed, route, cache and run. It knows no metric."""
