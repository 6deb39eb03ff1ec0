# The paper's comparison for a CPU, with the data of docs/bioontobert.md: three trainings of 15 minutes each.
# `context: false` gives the two figures without retrieval, and reuses the pre-training.
# `seeds: [0, 1, 2]` gives the ontology effect an interval across seeds, in three times as long.
kind: bioontobert
ontologies: [doid.obo.gz, hp.obo.gz, ohd.owl, symp.owl, fma-jaws-teeth_import.owl]
base_model: sentence-transformers/all-MiniLM-L6-v2
pretraining: {max_minutes: 15, masking: terms, learning_rate: 1.0e-4, held_out_terms: 300}
train: medmcqa_train_part.jsonl.gz
test: medmcqa_dev.jsonl
context: true
max_minutes: 15
max_tokens: 128
learning_rate: 1.0e-4
