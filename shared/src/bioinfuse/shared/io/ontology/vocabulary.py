"""The statement type, and the standard RDF, OWL and OBO namespaces and IRIs."""

import re
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode

# Subject, predicate, object. A string is an IRI, or a blank node when it starts with "_:".
type Statement = tuple[str, str, str | Literal]

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
DCTERMS = "http://purl.org/dc/terms/"
OBO = "http://purl.obolibrary.org/obo/"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
PREFIXES = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "xsd": XSD, "skos": SKOS, "oboInOwl": OBO_IN_OWL}
DEFAULT_BASE_IRI = "https://w3id.org/bioinfuse/local/"  # for relative IRIs in a file that states no base

TYPE = RDF + "type"
LABEL = RDFS + "label"
SUBCLASS_OF = RDFS + "subClassOf"
DEFINITION = OBO + "IAO_0000115"
DEPRECATED = OWL + "deprecated"
ALTERNATIVE_ID = OBO_IN_OWL + "hasAlternativeId"
REPLACED_BY = OBO + "IAO_0100001"
INTERACTS_WITH = OBO + "RO_0002434"


def get_local_name(iri: str) -> str:
    return iri[max(iri.rfind("#"), iri.rfind("/")) + 1 :]


def to_node(name: str) -> NamedNode | BlankNode:
    """Convert `name` to a pyoxigraph node, percent-encoding invalid characters (spaces, a second `#`)."""
    if name.startswith("_:"):
        return BlankNode(re.sub(r"\W", "_", name[2:]))
    try:
        return NamedNode(name)
    except ValueError:
        pass
    prefix, separator, fragment = name.partition("#")
    escaped = quote(prefix, safe=":/?=&") + separator + quote(fragment, safe=":/?=&")
    try:
        return NamedNode(escaped)
    except ValueError:
        return NamedNode(DEFAULT_BASE_IRI + quote(name, safe=""))
