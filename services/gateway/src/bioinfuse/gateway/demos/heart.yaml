# The heart disease study on the Cleveland table: every feature set and classifier, under two ontologies.
kind: cohort-study
table: builtin:cleveland
mapping: builtin:heart
ontologies: {small: builtin:heart-small, extended: builtin:heart-extended}
