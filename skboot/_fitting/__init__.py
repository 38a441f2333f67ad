"""Fit and predict: the one loop over splits, and what feeds it."""
