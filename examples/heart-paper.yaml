# The heart study under the paper's own three ontologies. They are not distributed here: copy the three files
# from the authors' repository, MajlindaLlugiqi/Hybrid--inputs-KGEs on GitHub, beside this one, under these names.
kind: cohort-study
table: builtin:cleveland
mapping: builtin:heart
ontologies:
  small: heart_small.owl
  extended: heart_extended.owl
  snomed: heart_snomed.owl
