# The Cleveland patients and a heart ontology as one RDF graph, without their outcomes.
kind: kg-build
table: builtin:cleveland
mapping: builtin:heart
ontology: builtin:heart-extended
