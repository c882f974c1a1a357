"""Metrics, plots and threshold tuning. Only `comparison` imports torch."""
