"""Ontology-informed classifiers for patient tables."""
