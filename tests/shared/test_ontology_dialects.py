import json

import pytest

from bioinfuse.shared.contracts.read_summary import collect_reads
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.ontology import detect_syntax, read_ontology
from bioinfuse.shared.io.ontology.lookup import TermFinder
from bioinfuse.shared.io.ontology.vocabulary import OBO, OWL, RDF, RDFS

A, B, C = (f"{OBO}X_{number}" for number in (1, 2, 3))
TRIPLE = f"<{A}> <{RDFS}subClassOf> <{B}>"
NODE = {"@id": A, RDFS + "subClassOf": {"@id": B}}


@pytest.fixture
def write_file(tmp_path):
    def write_text(text):
        (tmp_path / "input").write_text(text)
        return tmp_path / "input"

    return write_text


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("N-Quads", f'{TRIPLE} .\n<{A}> <{RDFS}label> "a b"@en <{C}> .\n'),
        ("TriG", f"@prefix : <{OBO}> .\n:g {{ {TRIPLE} }}"),
        ("TriG", f"GRAPH <{C}> {{ {TRIPLE} }}"),
        ("JSON-LD", json.dumps([NODE])),
        ("JSON-LD", json.dumps({"@graph": [NODE], "@context": {}})),
        ("OBO", "saved-by: x\n[Other]\nkey: value\n[Term]\nid: X:1! a\nis_a: \\\n X:2! b"),
    ],
)
def test_syntax_is_read_and_reported(write_file, syntax, text):
    with collect_reads() as summaries:
        assert read_ontology(write_file(text)).terms[A].parents == (B,)
    assert [(summary.format, summary.rows) for summary in summaries] == [(syntax, 2)]


@pytest.mark.parametrize(
    "text", ['<graphml xmlns="x"></graphml>', '{"source": "a"}', '[{"a": 1}]', "HP:1\tHP:2\t{}\n"]
)
def test_other_files_have_no_syntax(write_file, text):
    assert detect_syntax(write_file(text)) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps({"@context": "context.jsonld"} | NODE), "never fetched"),
        (f"Prefix: : <{OBO}>\nClass: :A", "Manchester"),
        ("format-version: 1.2\n[Terms]\nid: X:1", r"expected \[Term\]"),
    ],
)
def test_refusal_names_the_cause(write_file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_ontology(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        '[Term]\nid: X:1\nis_a: X:2 {gci_relation="r", gci_filler="X:3"}',
        "[Term]\nid: X:1\nrelationship: r X:2 {minCardinality=0}",
        '[Term]\nid: X:1\nintersection_of: r X:2 {cardinality="0"} ! b',
        f"Ontology(SubClassOf(<{A}> ObjectExactCardinality(0 <{C}> <{B}>)))",
        f"Ontology(SubClassOf(Annotation(oboInOwl:gci_filler <{C}>) <{A}> <{B}>))",
        f"<{A}> <{RDFS}subClassOf> [<{OWL}onProperty> <{C}>; <{OWL}onClass> <{B}>; <{OWL}cardinality> 0] .",
    ],
)
def test_conditional_axioms_are_not_facts(write_file, text):
    ontology = read_ontology(write_file(text))
    assert not ontology.relations
    assert not any(term.parents for term in ontology.terms.values())


@pytest.mark.parametrize(
    "literals",
    [
        '"Aaa", "b & c"@en',
        f'"b & c@en"^^<{RDF}PlainLiteral>, "a@de"^^<{RDF}PlainLiteral>',
        f'"<i>b</i> &amp; c"^^<{RDF}XMLLiteral>',
    ],
)
def test_label_is_english_plain_text(write_file, literals):
    assert read_ontology(write_file(f"<{A}> <{RDFS}label> {literals} .")).terms[A].label == "b & c"


def test_all_equivalent_classes_get_the_parent(write_file):
    axioms = f"EquivalentClasses(<{A}> <{B}> ObjectIntersectionOf(<{C}>))"
    axioms += f'AnnotationAssertion(rdfs:label <{A}> "a"@en_US)'
    terms = read_ontology(write_file(f"Ontology({axioms})")).terms
    assert (terms[A].label, terms[A].parents, terms[B].parents) == ("a", (C,), (C,))


@pytest.mark.parametrize("text", ['a "b c" d', 'a "b" [c] d', '"a" b', 'a 5" b', "a"])
def test_obo_text_keeps_inner_quotes(write_file, text):
    term = read_ontology(
        write_file(f'[Term]\nid: X:1\ndef: "{text}" [P:1 "x"]\nsynonym: "{text}" EXACT []')
    ).terms[A]
    assert term.definitions == term.synonyms == (text,)


def test_merged_and_replaced_ids_resolve(write_file):
    text = "[Term]\nid: X:1\nalt_id: X:9\n" + "".join(
        f"[Term]\nid: X:{old}\nis_obsolete: true\nreplaced_by: X:{new}\n"
        for old, new in [(2, 9), (3, 2), (4, 4)]
    )
    finder = TermFinder(read_ontology(write_file(text)))
    assert [finder.find_iri([name]) for name in ("X:9", "X:2", C, "X:4")] == [A, A, A, None]


def test_xml_literal_is_read_when_a_namespace_is_an_entity(write_file):
    text = f"""<!DOCTYPE r:RDF [<!ENTITY s "{RDFS}">]><r:RDF xmlns:r="{RDF}" xmlns:s="&s;">
    <s:Class r:about="{A}"><s:label r:parseType="Literal">a <i>b</i></s:label></s:Class></r:RDF>"""
    assert read_ontology(write_file(text)).terms[A].label == "a b"
