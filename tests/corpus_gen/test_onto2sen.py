import json
from collections import Counter

import pyarrow.parquet as pq
import pytest

from bioinfuse.client import JobFailed, Refused
from bioinfuse.corpus_gen.onto2sen import generate_corpus
from bioinfuse.corpus_gen.tables import OntologyTables
from bioinfuse.corpus_gen.text_cleaning import clean_text
from bioinfuse.shared.contracts.templates import SparqlTemplate
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.ontology import read_ontology

PREFIXES = """@prefix : <http://example.org/> . @prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
ANATOMY_TURTLE = """:organ a owl:Class ; rdfs:label "organ", "Organ"@de .
:heart rdfs:label "heart"@en-GB ; rdfs:subClassOf :organ, :unlabelled, :old ;
    skos:altLabel "HEART", "cor", "Herz"@de, "cor"@en ;
    obo:IAO_0000115 "a pump that is part_of\\n the chest" .
:valve rdfs:label "valve" ; rdfs:subClassOf [ owl:onProperty obo:BFO_0000050 ; owl:someValuesFrom :heart ] .
:old rdfs:label "old" ; owl:deprecated true ; rdfs:subClassOf :organ .
"""


@pytest.fixture
def write_turtle(tmp_path):
    def write_file(name, text):
        (tmp_path / name).write_text(PREFIXES + text)
        return tmp_path / name

    return write_file


def build_corpus(*paths, **templates):
    return generate_corpus(
        [OntologyTables.from_ontology(read_ontology(path)) for path in paths], templates, paths
    )


def get_rows(corpus):
    return [tuple(row.values()) for row in corpus.sentences.to_pylist()]


def get_sentences(*paths, **templates):
    return build_corpus(*paths, **templates).sentences["sentence"].to_pylist()


def test_default_templates_match_paper(write_turtle):
    assert get_sentences(write_turtle("a.ttl", ANATOMY_TURTLE), write_turtle("copy.ttl", ANATOMY_TURTLE)) == [
        "heart is a organ",
        "heart has synonym cor",
        "heart is defined as a pump that is part of the chest",
    ]


def test_custom_patterns_and_relation_templates(write_turtle):
    sentences = get_sentences(
        write_turtle("a.ttl", ANATOMY_TURTLE), is_a="{Y} {0.x} has the kind {x}", synonym=False, part_of=True
    )
    assert (sentences[0], sentences[-1], len(sentences)) == (
        "organ {0.x} has the kind heart",
        "valve is part of heart",
        3,
    )


def test_sparql_template_generates_sentences(write_turtle):
    query = SparqlTemplate(query="SELECT * { ?a rdfs:subClassOf ?b }", template="Every {a} is some {b}.")
    rows = get_rows(build_corpus(write_turtle("a.ttl", ANATOMY_TURTLE), every=query))
    assert [row[:4] for row in rows if row[1] == "every"] == [
        ("Every heart is some organ.", "every", "http://example.org/heart", "a.ttl")
    ]
    with pytest.raises(InputError, match="selects only a, b"):
        build_corpus(
            write_turtle("a.ttl", ANATOMY_TURTLE), every=SparqlTemplate(query=query.query, template="{c}")
        )


def test_imports_resolve_among_the_files(write_turtle):
    top = write_turtle("top.ttl", ":top a owl:Ontology ; owl:imports :mid, :gone .")
    mid = write_turtle(
        "m.ttl", ':mid a owl:Ontology . :atrium rdfs:label "atrium" ; rdfs:subClassOf :organ .'
    )
    corpus = build_corpus(top, mid, write_turtle("a.ttl", ANATOMY_TURTLE))
    assert get_rows(corpus)[0][:4] == ("atrium is a organ", "is_a", "http://example.org/atrium", "m.ttl")
    assert corpus.absent_imports == {"top.ttl": ["http://example.org/gone"]}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (":top a owl:Ontology ; owl:imports :gone .", "imports http://example.org/gone"),
        (':a rdfs:label "Herz"@de ; rdfs:subClassOf :b .', "English"),
        (":a :b :c .", "no classes"),
    ],
)
def test_empty_ontology_error_gives_reason(write_turtle, text, reason):
    with pytest.raises(InputError, match=f"empty.ttl: yields no sentence.*{reason}"):
        build_corpus(write_turtle("a.ttl", ANATOMY_TURTLE), write_turtle("empty.ttl", text))


def test_duplicate_sentences_merge_references(write_turtle):
    edge = """:a rdfs:label "TP53" ; obo:RO_0002434 :b . :b rdfs:label "MDM2" .
    @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
    [] rdf:subject :a ; rdf:predicate obo:RO_0002434 ; rdf:object :b ; <http://purl.org/dc/terms/source> """
    [row] = get_rows(
        build_corpus(
            write_turtle("a.ttl", edge + '"PMID:1" .'), write_turtle("b.ttl", edge + '"PMID:1", "PMID:2" .')
        )
    )
    assert (row[0], row[-1]) == ("TP53 interacts with MDM2", "PMID:1, PMID:2")


def test_clean_text_removes_urls():
    assert (
        clean_text("A cyst (see http://example.org/a_(b)). From <https://example.org/x>.") == "A cyst. From."
    )


def test_job_writes_corpus_and_metrics(run_job, write_turtle):
    out = run_job({"kind": "onto2sen", "ontologies": [write_turtle("a.ttl", ANATOMY_TURTLE)]})
    metrics, lines = json.loads((out / "metrics.json").read_text()), (out / "corpus.txt").read_text()
    assert [metrics[key] for key in ("is_a", "synonym", "definition", "words")] == [
        1,
        1,
        1,
        len(lines.split()),
    ]
    assert pq.read_table(out / "sentences.parquet")["sentence"].to_pylist() == lines.splitlines()
    with pytest.raises(JobFailed, match=r"bad\.ttl, line 4"):
        run_job({"kind": "onto2sen", "ontologies": [write_turtle("bad.ttl", ":a :b .")]})


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ({"x": {"query": "SELECT * { sErViCe ?somewhere { ?a ?b ?c } }", "template": "{a}"}}, "SERVICE"),
        ({"synonyms": False}, "Did you mean synonym"),
        ({"is_a": "{term} is a {Y}"}, "must use"),
    ],
)
def test_invalid_templates_are_rejected_on_submit(run_job, templates, message):
    with pytest.raises(Refused, match=message):
        run_job({"kind": "onto2sen", "ontologies": ["builtin:heart-small"], "templates": templates})


@pytest.mark.parametrize(
    ("pattern", "counts"), [("symptom/*", (898, 247, 424)), ("hp.obo.gz", (23_392, 22_464, 16_449))]
)
def test_sentence_counts_of_real_ontologies(datasets, pattern, counts):
    paths = list((datasets / "ontologies").glob(pattern))
    assert paths
    for path in paths:
        kinds = Counter(build_corpus(path).sentences["kind"].to_pylist())
        assert (kinds["is_a"], kinds["synonym"], kinds["definition"]) == counts


@pytest.mark.parametrize("directory", ["mental", "bioassay", "dental"])
def test_multi_file_ontologies_give_clean_sentences(datasets, directory):
    sentences = get_sentences(*sorted((datasets / "ontologies" / directory).iterdir()))
    assert len(sentences) > 1000
    assert not [text for text in sentences if "_" in text or "://" in text or "\n" in text]


def test_unlabelled_classes_are_named_from_their_iris(write_turtle):
    path = write_turtle("a.ttl", ":Type2Diabetes rdfs:subClassOf :DNARepair_disorder, obo:HP_0000001 .")
    assert get_sentences(path) == ["Type 2 Diabetes is a DNA Repair disorder"]


def test_unbounded_sparql_query_is_refused(write_turtle):
    patterns = " . ".join(f"?s{index} ?p{index} ?o{index}" for index in range(12))
    query = SparqlTemplate(query=f"SELECT ?o0 {{ {patterns} }} ORDER BY ?o0", template="{o0}")
    with pytest.raises(InputError, match=r"templates\.slow: the query exceeds its (time|memory) limit"):
        build_corpus(write_turtle("a.ttl", ANATOMY_TURTLE), slow=query)
