"""Metrics, confidence intervals and data splitters."""
