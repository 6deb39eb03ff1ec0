import gzip
import json
from xml.sax.saxutils import escape

import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import read_text
from bioinfuse.shared.io.ontology import detect_syntax, read_ontology, read_statements, read_triples
from bioinfuse.shared.io.ontology.lookup import TermFinder
from bioinfuse.shared.io.ontology.vocabulary import OBO, OWL, RDF, RDFS, SKOS

CHILD, PARENT, PART_OF = OBO + "X_1", OBO + "X_2", OBO + "BFO_0000050"
RDF_XML = f'<rdf:RDF xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}" xmlns:owl="{OWL}">\n%s\n</rdf:RDF>\n'


def serialize_ontologies(label):
    """Return, by syntax, an ontology of one class with `label`, a parent and a relation."""
    quoted = '"' + label.replace("\\", "\\\\").replace('"', '\\"') + '"'
    obo = "".join("\\" + character if character in '\\!{}"' else character for character in label)
    edges = [{"sub": CHILD, "pred": "is_a", "obj": PARENT}, {"sub": CHILD, "pred": PART_OF, "obj": PARENT}]
    return {
        "RDF/XML": RDF_XML
        % f"""<owl:Class rdf:about="{CHILD}"><rdfs:label>{escape(label)}</rdfs:label>
        <rdfs:subClassOf rdf:resource="{PARENT}"/><rdfs:subClassOf><owl:Restriction>
        <owl:onProperty rdf:resource="{PART_OF}"/><owl:someValuesFrom rdf:resource="{PARENT}"/>
        </owl:Restriction></rdfs:subClassOf></owl:Class>""",
        "OWL/XML": f"""<?xml version="1.0"?>\n<Ontology xmlns="{OWL}" xml:base="{OBO}">
        <Prefix name="o" IRI="{OBO}"/>
        <SubClassOf><Class IRI="X_1"/><Class abbreviatedIRI="o:X_2"/></SubClassOf>
        <SubClassOf><Class IRI="{CHILD}"/><ObjectSomeValuesFrom><ObjectProperty IRI="{PART_OF}"/>
        <Class IRI="{PARENT}"/></ObjectSomeValuesFrom></SubClassOf>
        <AnnotationAssertion><AnnotationProperty abbreviatedIRI="rdfs:label"/>
        <IRI>{CHILD}</IRI><Literal xml:lang="en">{escape(label)}</Literal></AnnotationAssertion>
        </Ontology>""",
        "functional syntax": f"""Prefix(:=<{OBO}>)\nOntology( # a comment (
        EquivalentClasses(:X_1 ObjectIntersectionOf(<{PARENT}> ObjectSomeValuesFrom(<{PART_OF}> :X_2)))
        AnnotationAssertion(Annotation(rdfs:comment "x") rdfs:label :X_1 {quoted}^^xsd:string))""",
        "Turtle": f"""# a comment\n<{CHILD}> <{RDFS}label> {quoted} .
        <{CHILD}> <{RDFS}subClassOf> <{PARENT}>, _:r .
        _:r <{OWL}onProperty> <{PART_OF}> ; <{OWL}someValuesFrom> <{PARENT}> .""",
        "OBO": f"""format-version: 1.2\n\n[Term]\nid: X:1\nname: {obo} {{source="a ! b"}}\nis_a: X:2 ! b
relationship: BFO:0000050 X:2""",
        "OBO Graphs JSON": json.dumps(
            {"graphs": [{"nodes": [{"id": CHILD, "lbl": label}], "edges": edges}]}, indent=1
        ),
    }


SYNTAXES = list(serialize_ontologies("a"))
ENCODERS = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: gzip.compress(text.encode()),
]


@pytest.mark.parametrize("syntax", SYNTAXES)
@given(st.text('aβ1 "\\!{}<>&#(=:', min_size=1).map(str.strip).filter(bool), st.sampled_from(ENCODERS))
def test_all_syntaxes_parse_to_equal_terms(tmp_path, syntax, label, encode):
    (path := tmp_path / "o.owl").write_bytes(encode(serialize_ontologies(label)[syntax]))
    ontology = read_ontology(path)
    assert detect_syntax(path) == syntax
    assert (ontology.terms[CHILD].label, ontology.terms[CHILD].parents) == (label, (PARENT,))
    assert ontology.relations == [(CHILD, PART_OF, PARENT)]


@pytest.mark.parametrize("syntax", SYNTAXES)
@given(
    st.integers(0, 700), st.integers(0, 9), st.sampled_from(["", "(", ")", '"', "<", "\0", "{", "\n", "é"])
)
def test_corrupt_file_raises_only_input_error(tmp_path, syntax, position, length, replacement):
    text = serialize_ontologies("a")[syntax]
    position %= len(text)
    (path := tmp_path / "o.owl").write_text(text[:position] + replacement + text[position + length :])
    try:
        assert all(triple.predicate.value for triple in read_triples(path))
        read_ontology(path)
    except InputError as error:
        assert str(error).startswith("o.owl")


@pytest.mark.parametrize("syntax", [name for name in SYNTAXES if name != "OBO"])
def test_truncated_file_error_has_line_number(tmp_path, syntax):
    (path := tmp_path / "o.owl").write_text(
        serialize_ontologies("a")[syntax].strip().rpartition("\n")[0].rstrip(".")
    )
    with pytest.raises(InputError, match=r"o\.owl, line \d"):
        read_ontology(path)


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ('<!ENTITY e SYSTEM "secret.txt">', "is external"),
        ('<!ENTITY d "' + "x" * 100 + '"><!ENTITY e "&d;&d;&d;&d;&d;&d;">', "expands past"),
    ],
)
def test_external_and_oversized_entities_are_rejected(tmp_path, entities, message):
    (tmp_path / "secret.txt").write_text("secret")
    body = f'<owl:Class rdf:about="{CHILD}"><rdfs:label>&e;</rdfs:label></owl:Class>'
    (path := tmp_path / "o.owl").write_text(f"<!DOCTYPE rdf:RDF [{entities}]>" + RDF_XML % body)
    with pytest.raises(InputError, match=message):
        read_ontology(path)


def test_declared_xml_encoding_is_used(tmp_path):
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + serialize_ontologies("Sjögren")["RDF/XML"]
    (tmp_path / "o.owl").write_bytes(text.encode("latin-1"))
    assert read_ontology(tmp_path / "o.owl").terms[CHILD].label == "Sjögren"


@pytest.mark.parametrize("text", ["", "a\tb\n", "<!DOCTYPE html><html></html>", '{"@context": "x"}'])
def test_non_ontology_files_are_rejected(tmp_path, text):
    (tmp_path / "o.owl").write_text(text)
    with pytest.raises(InputError, match=r"not|empty|never fetched"):
        read_ontology(tmp_path / "o.owl")


def test_decompressed_size_is_limited(tmp_path):
    (tmp_path / "big.gz").write_bytes(gzip.compress(b" " * 200_000))
    with pytest.raises(InputError, match="limit of 1,000"):
        read_text(tmp_path / "big.gz", 1000)


def test_terms_are_found_by_id_label_or_synonym(tmp_path):
    (tmp_path / "o.ttl").write_text(
        serialize_ontologies("Chest pain")["Turtle"] + f'<{CHILD}> <{SKOS}altLabel> "thoracalgia" .'
    )
    finder = TermFinder(read_ontology(tmp_path / "o.ttl"))
    assert [
        finder.find_iri(["nothing", name]) for name in (CHILD, "x:1", "ChestPain", "Thoracalgia", "pain")
    ] == [
        *[CHILD] * 4,
        None,
    ]


def test_statement_count_matches_rdflib(datasets):
    path = datasets / "cohorts/heart/paper_graph_small.owl"
    statements = list(read_statements(path))
    assert len(set(statements)) == len(rdflib.Graph().parse(path, format="xml"))
    assert statements == list(read_statements(path))
