"""Infer: arrays in, limits and p-values out. Knows no estimator."""
