"""Predictions, metrics and the report for test questions."""
