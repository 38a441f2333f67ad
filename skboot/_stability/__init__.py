"""Coefficients, features and predictions across fits."""
