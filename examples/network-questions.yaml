# Literature → language model. A mined network becomes sentences, and each answer in predictions.csv cites the
# abstracts behind its sentence: by PMID for PubMed's, by file and number for these made-up ones.
# For your own network, give the output of a `predict` job: job:ID/graph.ttl.
kind: bioontobert
ontologies: [data/mined-network.ttl, builtin:heart-extended]
base_model: google/bert_uncased_L-2_H-128_A-2
train: builtin:made-up-questions-train
test: data/network-questions.csv
