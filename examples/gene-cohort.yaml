# A cohort whose columns are genes, with a gene network as its knowledge. Both are simulated, by
# data/simulate_genes.py. For a real network, give job:ID/graph.ttl, where that job is a `predict` by a gene
# interaction model (a mined network) or a `gene-network` (KEGG pathways, or a table of interactions).
kind: cohort-study
table: data/genes.csv
mapping: data/genes-mapping.yaml
ontologies: {network: data/genes-network.ttl}
features: [table, knowledge]
classifiers: [logistic]
