"""Coverage, error-rate and speed studies. Run each as ``python -m benchmarks.<name>``."""
