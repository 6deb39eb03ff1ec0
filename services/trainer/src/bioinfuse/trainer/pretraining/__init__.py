"""Masked language model pre-training on ontology sentences."""
