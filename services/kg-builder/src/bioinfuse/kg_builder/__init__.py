"""Table + mapping + ontology → RDF graph."""
