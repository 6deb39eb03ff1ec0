# Sentences from an ontology: one custom pattern, two relation templates enabled, and one SPARQL template.
kind: onto2sen
ontologies: [builtin:heart-extended]
templates:
  is_a: "{X} is a kind of {Y}"
  part_of: true
  located_in: true
  signs:
    query: |
      PREFIX heart: <https://w3id.org/bioinfuse/heart#>
      SELECT ?finding ?disease WHERE {
        ?finding rdfs:subClassOf [ owl:onProperty heart:signOf ; owl:someValuesFrom ?disease ]
      }
    template: "{finding} points to {disease}"
