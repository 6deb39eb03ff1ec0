# A vector for each class of an ontology. `graph` may also be your own RDF file or edge list.
kind: kg-embed
graph: builtin:heart-extended
method: rdf2vec
dimensions: 100
