# The five-year risk of death under censoring. The patients are simulated, by data/simulate_cohorts.py.
kind: cohort-study
table: data/simulated-survival.csv
mapping: data/simulated-survival-mapping.yaml
horizon: 60
subgroups: [stage]
features: [table, knowledge]
