# Made-up pathways as a graph, which a cohort study takes as an ontology. KGML files go in the same way.
kind: gene-network
knowledge: builtin:made-up-pathways
