# The whole chain in miniature: our heart ontology → sentences → DistilBERT → 24 test questions.
# The questions are made up: a language model wrote them from that ontology. The scores measure nothing.
kind: bioontobert
ontologies: [builtin:heart-extended]
base_model: distilbert/distilbert-base-uncased
train: builtin:made-up-questions-train
test: builtin:made-up-questions-test
batch_size: 6
pretraining: {epochs: 2, batch_size: 16, masking: terms}
