"""Onto2Sen: sentence generation from ontologies."""
