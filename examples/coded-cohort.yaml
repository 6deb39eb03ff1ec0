# Six diagnoses from lists of ontology codes. Patients and ontology are simulated, by data/simulate_cohorts.py.
kind: cohort-study
table: data/simulated-coded.csv
mapping: data/simulated-coded-mapping.yaml
ontologies: {signs: data/simulated-signs.obo}
