"""Users' containers as arrays, the target, and the predictions that are kept."""
