"""Predictions and a metric in; scores and influence values out. It knows no estimator."""
