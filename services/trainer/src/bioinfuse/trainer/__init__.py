"""Cohort classifiers (CPU queue) and BERT models (GPU queue)."""
