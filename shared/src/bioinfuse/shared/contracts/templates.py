"""Onto2Sen's sentence templates, which the gateway validates and corpus-gen applies."""

import re
from difflib import get_close_matches
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bioinfuse.shared.contracts.base import StrictModel

PLACEHOLDER = re.compile(r"\{\??(\w+)\}")


class BuiltInTemplate(NamedTuple):
    pattern: str
    enabled: bool = False
    # Predicates that the template applies to, matched by IRI local name or by label.
    relations: tuple[str, ...] = ()


BUILT_IN_TEMPLATES = {
    "is_a": BuiltInTemplate("{X} is a {Y}", enabled=True),
    "synonym": BuiltInTemplate("{X} has synonym {Y}", enabled=True),
    "definition": BuiltInTemplate("{X} is defined as {Y}", enabled=True),
    "interacts_with": BuiltInTemplate("{X} interacts with {Y}", enabled=True, relations=("RO_0002434",)),
    "activates": BuiltInTemplate("{X} activates {Y}", enabled=True, relations=("RO_0002450",)),
    "inhibits": BuiltInTemplate("{X} inhibits {Y}", enabled=True, relations=("RO_0002449",)),
    "binds": BuiltInTemplate("{X} binds {Y}", enabled=True, relations=("RO_0002436",)),
    "acts_on": BuiltInTemplate("{X} acts on {Y}", enabled=True, relations=("RO_0002448",)),
    "part_of": BuiltInTemplate(
        "{X} is part of {Y}", relations=("BFO_0000050", "regional part of", "constitutional part of")
    ),
    "has_part": BuiltInTemplate("{X} has part {Y}", relations=("BFO_0000051",)),
    "located_in": BuiltInTemplate(
        "{X} is located in {Y}", relations=("RO_0001025", "RO_0004026", "363698007")
    ),
    "develops_from": BuiltInTemplate("{X} develops from {Y}", relations=("RO_0002202",)),
    "regulates": BuiltInTemplate("{X} regulates {Y}", relations=("RO_0002211",)),
    "positively_regulates": BuiltInTemplate("{X} positively regulates {Y}", relations=("RO_0002213",)),
    "negatively_regulates": BuiltInTemplate("{X} negatively regulates {Y}", relations=("RO_0002212",)),
    "has_symptom": BuiltInTemplate("{X} has symptom {Y}", relations=("RO_0002452",)),
    "caused_by": BuiltInTemplate("{X} is caused by {Y}", relations=("RO_0002404", "42752001")),
}

TemplateText = Annotated[str, Field(max_length=500)]


class SparqlTemplate(StrictModel):
    query: str = Field(max_length=20_000, description="A SPARQL SELECT query over all the job's ontologies.")
    template: TemplateText = Field(description="A sentence for each row, with variables in braces: {name}.")

    @model_validator(mode="after")
    def _validate_query(self) -> Self:
        # Also matches inside string literals: a narrower check would need the query engine's own parser.
        if re.search(r"service|\\u", self.query, re.I):
            raise ValueError(
                r"a query may not contain SERVICE, which calls another server, nor \u escapes. "
                'For that word in a text, write CONCAT("ser", "vice")'
            )
        if not PLACEHOLDER.search(self.template):
            raise ValueError(
                "the template uses no variable. Write them in braces, as in {drug} treats {disease}"
            )
        return self


def _validate_templates(
    templates: dict[str, bool | str | SparqlTemplate],
) -> dict[str, bool | str | SparqlTemplate]:
    for name, setting in templates.items():
        if isinstance(setting, SparqlTemplate):
            if name in BUILT_IN_TEMPLATES or name in ("words", "sentences", "sources", "absent_imports"):
                raise ValueError(f'the name "{name}" is reserved. Rename the query template')
        elif name not in BUILT_IN_TEMPLATES:
            suggestions = get_close_matches(name.lower(), BUILT_IN_TEMPLATES, 1) or BUILT_IN_TEMPLATES
            raise ValueError(
                f'"{name}" is not a built-in template. Did you mean {" or ".join(suggestions)}? '
                'A template of your own needs a "query" and a "template"'
            )
        elif isinstance(setting, str) and {*PLACEHOLDER.findall(setting.upper())} != {"X", "Y"}:
            raise ValueError(
                f'the pattern of {name} must use {{X}} and {{Y}}, as in "{BUILT_IN_TEMPLATES[name].pattern}"'
            )
    return templates


def _parse_sparql_templates(templates: object) -> object:
    """Validate queries first, so that an invalid query gives one error and not one per union member."""
    if not isinstance(templates, dict):
        return templates
    return {
        name: SparqlTemplate.model_validate(value) if isinstance(value, dict) else value
        for name, value in templates.items()
    }


Templates = Annotated[
    dict[Annotated[str, Field(max_length=100)], bool | TemplateText | SparqlTemplate],
    Field(max_length=100),
    BeforeValidator(_parse_sparql_templates),
    AfterValidator(_validate_templates),
]
