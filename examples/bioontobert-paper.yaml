# The paper's whole recipe and its table, for a GPU. On two cores it would take weeks.
#
# Put the nine ontologies in a directory `ontologies` beside this file, each with the files it imports. The paper
# gives their names but no versions. BioPortal is bioportal.bioontology.org; OBO is purl.obolibrary.org/obo.
#
#   Foundational Model of Anatomy            BioPortal, FMA
#   BioAssay Ontology                        GitHub, BioAssayOntology/BAO: bao_complete.owl and the other bao_*.owl
#   Dental Ontology                          OBO, ohd.owl (Oral Health and Disease) is the closest match
#   Gene Ontology                            OBO, go.owl
#   Precision Medicine Ontology              search BioPortal for the name
#   Disease Ontology                         OBO, doid.owl
#   Paediatrics Ontology                     search BioPortal for "pediatric terminology"
#   Human Physiology Simulation Ontology     Fraunhofer SCAI's bioinformatics downloads, HuPSON
#   Mental Disease Ontology                  GitHub, jannahastings/mental-functioning-ontology: MFOMD.owl and its imports
#
# The questions are MedMCQA's train.json and dev.json (GitHub, medmcqa/medmcqa).
kind: bioontobert
ontologies: ontologies
base_model: google-bert/bert-base-uncased
pretraining: {epochs: 3, batch_size: 8, max_tokens: 128, masking: tokens, held_out_terms: 500}
train: medmcqa/train.json
test: medmcqa/dev.json
context: false # true adds retrieval, which the paper does not have
layout: per-option
max_tokens: 50
epochs: 1
learning_rate: 5.0e-5
baselines: # BERT itself is always compared
  - dmis-lab/biobert-base-cased-v1.2
  - allenai/scibert_scivocab_uncased
  - microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext # PubMedBERT's current name
